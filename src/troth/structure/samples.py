"""Valid, believable values for a schema, the same for the same seed.

One walk both invents a value and fits a given one to a schema, keeping as much of it as the schema allows.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import chain
from random import Random
from typing import Literal

from troth.errors import TrothError
from troth.jsontext import Json
from troth.structure import scalars
from troth.structure.names import plain
from troth.structure.outline import Outline, type_of

EPOCH = 1_736_933_400.0  # invented times are near this one, so that they do not depend on the day
_RICH_DEPTH = 3  # optional properties are invented down to here
_RICH_STEPS = 300  # and for this long
_MOST_STEPS = 5000
_MOST_DEPTH = 24
_MOST_ITEMS = 2000
# A container is valid if its members are, unless it has one of these.
_HARD = {"not", "if", "enum", "const", "contains", "propertyNames", "dependentSchemas", "patternProperties"}
_HARD |= {"unevaluatedProperties", "unevaluatedItems", "minProperties", "maxProperties", "uniqueItems"}


# These are left blank unless asked for: all is well in a sample.
_UNLUCKY = {"error", "errors", "lasterror", "errormessage", "errorcode", "deletedat", "archivedat"}


class _Mark(Enum):
    ANY = "invent a value"
    BLANK = "nothing if the property is optional, else the least that it allows"
    FAIL = "no value was found"


ANY, BLANK, _FAIL = _Mark


class Draft(dict[str, Json]):
    """An object to be completed: optional properties are invented, and those the schema lacks are dropped."""

    seed: str | None = None  # set it for an object that must come out the same wherever it stands
    now = EPOCH


class Unsatisfiable(TrothError):
    def __init__(self) -> None:
        super().__init__("troth found no value that satisfies the schema.")


def sample(
    outline: Outline,
    seed: str,
    wanted: Json = ANY,
    *,
    role: Literal["request", "reply"] = "reply",
    name: str = "",
    lean: bool = False,
    examples: bool = True,
) -> Json:
    """A value for the outline, as near to `wanted` as it allows. A `lean` one has only what is required."""
    spot = _Spot(seed, name, lean=lean)
    for attempt in (wanted, ANY):
        if (value := _Walk(role, examples).value(outline, attempt, spot)) is not _FAIL:
            return value
    raise Unsatisfiable


@dataclass(frozen=True, slots=True)
class _Spot:
    seed: str
    name: str
    owner: str = ""
    depth: int = 0
    lean: bool = False
    now: float = EPOCH
    trail: tuple[Outline, ...] = ()  # the objects around it that are being invented
    steps: list[int] = field(default_factory=lambda: [0])

    def into(self, key: str | int) -> _Spot:
        name, owner = (self.name, self.owner) if isinstance(key, int) else (key, self.name)
        return _Spot(
            f"{self.seed}/{key}", name, owner, self.depth + 1, self.lean, self.now, self.trail, self.steps
        )


@dataclass
class _Walk:
    role: Literal["request", "reply"]
    examples: bool

    def value(self, outline: Outline, wanted: Json, spot: _Spot) -> Json:
        if isinstance(wanted, Draft) and wanted.seed is not None:
            spot = _Spot(wanted.seed, spot.name, now=wanted.now)
        if wanted is ANY:
            spot.steps[0] += 1
            if spot.steps[0] > _MOST_STEPS or spot.depth > _MOST_DEPTH or spot.trail.count(outline) > 2:
                return _FAIL
            if spot.steps[0] > _RICH_STEPS or spot.depth > _RICH_DEPTH or outline in spot.trail:
                spot = replace(spot, lean=True)
            for example in self._examples(outline):
                if (value := self.value(outline, example, spot)) is not _FAIL:
                    return value
        elif wanted is BLANK:
            blanks = [*outline.stated("default"), None, [], {}, False]
            found = self._first_valid(outline, blanks)
            return self.value(outline, ANY, replace(spot, lean=True)) if found is _FAIL else found
        elif wanted is None or spot.depth > _MOST_DEPTH:
            return self._first_valid(outline, [wanted])
        return self._choose(outline, wanted, spot) if outline.choice else self._settled(outline, wanted, spot)

    def _examples(self, outline: Outline) -> Iterator[Json]:
        listed = [each for some in outline.stated("examples") if isinstance(some, list) for each in some]
        given = [*listed, *outline.stated("example"), *filter(None, outline.stated("default"))]
        return (each for each in given if self.examples and outline.accepts(each, self.role))

    def _first_valid(self, outline: Outline, candidates: Iterable[Json]) -> Json:
        return next((each for each in candidates if outline.accepts(each, self.role)), _FAIL)

    def _choose(self, outline: Outline, wanted: Json, spot: _Spot) -> Json:
        assert outline.choice
        keyword, branches = outline.choice
        real = [branch for branch in branches if branch.allowed not in (("null",), ())]
        spare = wanted is ANY and spot.lean and len(real) < len(branches)
        if spare and outline.types & {"object", "array"} and outline.accepts(None, self.role):
            return None
        if len(real) > 1 and type(wanted) in (dict, list):
            real = [branch for branch in real if branch.accepts(wanted, self.role)] or real
        rivals = [outline.outlines.of(branch.schemas[-1]) for branch in real if branch.schemas]
        best, best_score = _FAIL, (False, -1)
        for attempt in (spot, replace(spot, lean=True))[: 1 if spot.lean or len(real) == 1 else 2]:
            for branch in real:
                value = self.value(branch, wanted, attempt)
                if value is _FAIL:
                    continue
                alone = keyword != "oneOf" or len(real) == 1
                alone = alone or sum(rival.accepts(value, self.role) for rival in rivals) <= 1
                # With a discriminator, branches may overlap. A value that fits only one is still better.
                if alone or outline.accepts(value, self.role):
                    value = self._tagged(outline, branch, value, wanted)
                    if alone and (wanted is ANY or value == wanted):
                        return value
                    if (score := (alone, _kept(wanted, value))) > best_score:
                        best, best_score = value, score
            if best_score[0]:
                break
        return self._first_valid(outline, [None]) if best is _FAIL and wanted is ANY else best

    def _tagged(self, outline: Outline, branch: Outline, value: Json, wanted: Json) -> Json:
        """Make the discriminator name the branch that was taken."""
        discriminator = next(iter(outline.stated("discriminator")), None)
        reference = branch.schemas[-1].get("$ref") if branch.schemas else None
        if not (isinstance(discriminator, dict) and reference and isinstance(value, dict)):
            return value
        name, own = discriminator.get("propertyName"), reference.rpartition("/")[2]
        if name not in value or (isinstance(wanted, dict) and wanted.get(name) == value[name]):
            return value
        tags = [tag for tag, target in discriminator.get("mapping", {}).items() if target in (reference, own)]
        tagged = value | {name: (tags or [own])[0]}
        return tagged if value[name] not in tags and outline.accepts(tagged, self.role) else value

    def _settled(self, outline: Outline, wanted: Json, spot: _Spot) -> Json:
        if wanted is not ANY:
            kind = type_of(wanted)
            if kind in ("object", "array"):
                fits = outline.allowed is None or kind in outline.allowed
                return self._container(outline, kind, wanted, spot) if fits else _FAIL
            return self._first_valid(outline, scalars.spellings(outline, spot.name, wanted))
        chance = Random(spot.seed)
        if listed := outline.stated("const") or [v for each in outline.stated("enum") for v in each]:
            return self._first_valid(outline, _ordered(listed, chance, varied=not self.examples))
        unnamed = ("object",) if not spot.depth else ("string", "integer", "object")
        for kind in sorted(outline.allowed or outline.implied or unnamed, key=lambda kind: kind == "null"):
            if kind in ("object", "array"):
                value = self._container(outline, kind, ANY, spot)
            else:
                value = self._first_valid(outline, _scalars(outline, kind, spot, chance))
            if value is not _FAIL:
                return value
        return _FAIL

    def _container(self, outline: Outline, kind: str, wanted: Json, spot: _Spot) -> Json:
        build = self._object if kind == "object" else self._array
        if not _HARD & outline.keywords:
            return build(outline, wanted, spot)
        spots = (spot, *(replace(spot, lean=True, seed=spot.seed + "'" * again) for again in range(3)))
        built = (build(outline, wanted, each) for each in spots)
        listed = outline.values if isinstance(wanted, Draft) else ()
        return self._first_valid(outline, chain((each for each in built if each is not _FAIL), listed))

    def _object(self, outline: Outline, wanted: Json, spot: _Spot) -> Json:
        given, drafted = {} if wanted is ANY else wanted, wanted is ANY or isinstance(wanted, Draft)
        if wanted is ANY:
            spot = replace(spot, trail=(*spot.trail, outline))
        elif drafted and isinstance(example := next(self._examples(outline), None), dict):
            given = example | given
        required = dict(outline.required)
        least = min(int(max(outline.stated("minProperties"), default=0)), _MOST_ITEMS)
        names = [*outline.own, *required, *(given if outline.free_form or not drafted else ())]
        if wanted is ANY and not names and outline.first("additionalProperties") not in (None, True, {}):
            least = max(least, 0 if spot.lean or _HARD & outline.keywords else 1)
        value: dict[str, Json] = {}

        def add(name: str, needed: bool) -> bool:
            inner = outline.own.get(name) or outline.field(name)
            if inner.write_only if self.role == "reply" else inner.read_only:
                return True
            each, made = given.get(name, BLANK if plain(name) in _UNLUCKY and not spot.lean else ANY), _FAIL
            if each is BLANK and not needed:
                made = self._first_valid(inner, inner.stated("default"))
            elif each is not ANY or needed or (drafted and not spot.lean):
                made = self.value(inner, each, spot.into(name))
            if made is _FAIL and needed and each is not ANY:
                made = self.value(inner, ANY, spot.into(name))
            if made is not _FAIL:
                value[name] = made
            return made is not _FAIL or not needed

        if not all(add(name, name in required) for name in dict.fromkeys(names)):
            return _FAIL
        for needs in outline.stated("dependentRequired"):
            if not all(n in value or add(n, True) for name in list(value) for n in needs.get(name, ())):
                return _FAIL
        for name in chain(outline.own, self._new_names(outline, least, spot)) if least else ():
            if len(value) < least and name not in value:
                add(name, True)
        return value

    def _new_names(self, outline: Outline, count: int, spot: _Spot) -> Iterator[str]:
        names = outline.keys
        for index in range(2 * count):
            name = _Walk(self.role, False).value(names, ANY, replace(spot.into(index), name="slug"))
            if isinstance(name, str):
                yield name

    def _array(self, outline: Outline, wanted: Json, spot: _Spot) -> Json:
        least = int(max(outline.stated("minItems"), default=0))
        most = min(outline.stated("maxItems"), default=float("inf"))
        unique, items = any(outline.stated("uniqueItems")), list[Json]()
        contained = outline.stated("contains") if wanted is ANY else []
        holding = int(max(outline.stated("minContains"), default=1)) if contained else 0

        def add(walk: _Walk, each: Json, index: int) -> None:
            inner = outline.item(len(items))
            if len(items) < holding:
                inner = outline.outlines.of(*inner.schemas, *contained)
            item = walk.value(inner, each, spot.into(index))
            if item is not _FAIL and len(items) < most and not (unique and item in items):
                items.append(item)

        count = max(least, holding)
        if wanted is not ANY:
            for index, each in enumerate(wanted):
                add(self, each, index)
        elif not spot.lean:
            count = max(count, 2 if spot.depth < 2 else 1, *map(len, outline.stated("prefixItems")))
        # An example would make every item the same.
        for index in range(min(count + (20 * least if unique else 0), _MOST_ITEMS)):
            if len(items) < count:
                add(self if index == 0 else _Walk(self.role, False), ANY, index)
        return items if len(items) >= least else _FAIL


def _scalars(outline: Outline, kind: str, spot: _Spot, chance: Random) -> Iterable[Json]:
    if kind == "string":
        return scalars.texts(outline, spot.name, spot.owner, chance, spot.now)
    if kind == "boolean":
        return scalars.flags(spot.name)
    return (
        [None] if kind == "null" else scalars.numbers(outline, spot.name, kind == "integer", chance, spot.now)
    )


def _ordered(values: list[Json], chance: Random, varied: bool) -> list[Json]:
    """The members of an enum, with null and placeholders such as UNSPECIFIED last."""
    return sorted(
        chance.sample(values, len(values)) if varied else values,
        key=lambda value: value is None or str(value).lower().endswith(("unspecified", "unknown")),
    )


def _kept(wanted: Json, value: Json) -> int:
    """How much of what was wanted is in the value."""
    if isinstance(wanted, dict) and isinstance(value, dict):
        return sum(_kept(each, value[name]) for name, each in wanted.items() if name in value)
    if isinstance(wanted, list) and isinstance(value, list):
        return sum(map(_kept, wanted, value))
    return int(wanted == value)
