"""Valid, believable values for a schema, the same for the same seed.

One walk both invents a value and fits a given one to a schema, keeping as much of it as the schema allows.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from random import Random
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from troth._errors import TrothError
from troth._json import Json, encode_json
from troth._samples import scalars, vocabulary
from troth._samples.drafts import ANY, BLANK, Draft
from troth._samples.moments import EPOCH
from troth.spec._schema.view import SchemaView, type_of

_FAIL = object()  # what a step of the walk gives when it finds no valid value

_RICH_DEPTH = 3  # optional properties are invented down to here
_RICH_STEPS = 300  # and for this long
_MAX_STEPS = 5000
_MAX_DEPTH = 24
_MAX_MEMBERS = 2000
# A container is valid if its members are, unless it has one of these.
_HARD = {"not", "if", "enum", "const", "contains", "propertyNames", "dependentSchemas", "patternProperties"}
_HARD |= {"unevaluatedProperties", "unevaluatedItems", "minProperties", "maxProperties", "uniqueItems"}
# How well a value suits a `oneOf`.
_OVERLAP_EXCUSED, _SET_APART, _ALONE = range(3)


class Unsatisfiable(TrothError):
    def __init__(self) -> None:
        super().__init__("troth found no value that satisfies the schema.")


def sample(
    view: SchemaView,
    seed: str,
    wanted: Json = ANY,
    *,
    role: Literal["request", "reply"] = "reply",
    name: str = "",
    lean: bool = False,
    examples: bool = True,
) -> Json:
    """A value for a schema, as near to `wanted` as it allows. A `lean` one has only what is required.

    What is invented for a request reaches nobody: its hosts cannot exist, and its ids are not small.
    """
    first = _Position(seed, name, lean=lean, examples=examples)
    for each in (wanted, ANY):
        for spot in (first, first.retried()):
            value = _Sampler(role).value(view, each, replace(spot, steps=_Steps()))
            if value is not _FAIL:
                return value
    raise Unsatisfiable


@dataclass
class _Steps:
    """How many values a walk has invented."""

    count: int = 0


class _Position(Struct, frozen=True):
    """Where in a sample the walk has come to."""

    seed: str
    name: str  # of the nearest property
    owner: str = ""  # the name of the property around that one
    index: int = 0  # in the nearest array
    depth: int = 0
    lean: bool = False  # whether to invent only what is required
    retrying: bool = False  # whether a more believable value has failed already
    examples: bool = True
    now: float = EPOCH
    trail: tuple[SchemaView, ...] = ()  # the objects around it that are being invented
    steps: _Steps = field(default_factory=_Steps)

    def into(self, key: str | int) -> _Position:
        if isinstance(key, int):
            name, owner, index = self.name, self.owner, key
        else:
            name, owner, index = key, self.name, self.index
        return replace(
            self, seed=f"{self.seed}/{key}", name=name, owner=owner, index=index, depth=self.depth + 1
        )

    def leaner(self) -> _Position:
        return replace(self, lean=True)

    def retried(self, times: int = 0) -> _Position:
        return replace(self, lean=True, retrying=True, seed=self.seed + "'" * times)


@dataclass
class _Sampler:
    role: Literal["request", "reply"]

    def value(self, view: SchemaView, wanted: Json, spot: _Position) -> Json:
        """A valid value, or _FAIL."""
        if wanted is ANY:
            return self._invent(view, spot)
        if wanted is BLANK:
            return self._blank(view, spot)
        if wanted is None or spot.depth > _MAX_DEPTH:
            return self._first_valid(view, [wanted])
        if isinstance(wanted, Draft) and wanted.seed is not None:
            spot = _Position(wanted.seed, spot.name, lean=spot.lean, retrying=spot.retrying, now=wanted.now)
        return self._choose(view, wanted, spot) if view.choice else self._fit(view, wanted, spot)

    def _invent(self, view: SchemaView, spot: _Position) -> Json:
        spot.steps.count += 1
        if spot.steps.count > _MAX_STEPS or spot.depth > _MAX_DEPTH or spot.trail.count(view) > 2:
            return _FAIL
        if spot.steps.count > _RICH_STEPS or spot.depth > _RICH_DEPTH or view in spot.trail:
            spot = spot.leaner()
        for example in self._examples(view, spot):
            if (value := self.value(view, example, spot)) is not _FAIL:
                return value
        return self._choose(view, ANY, spot) if view.choice else self._invent_settled(view, spot)

    def _invent_settled(self, view: SchemaView, spot: _Position) -> Json:
        """A new value for a schema that leaves no choice of branches."""
        if view.allowed == ():
            return _FAIL
        about = vocabulary.Field(spot.name, spot.owner, Random(spot.seed), spot.now, self.role, spot.index)
        if listed := view.stated("const") or [value for each in view.stated("enum") for value in each]:
            return self._first_valid(view, scalars.members(listed, about, varied=not spot.examples))
        untyped = ("string", "integer", "object") if spot.depth else ("object", "string", "integer")
        for kind in sorted(view.allowed or view.implied or untyped, key=lambda kind: kind == "null"):
            if kind in ("object", "array"):
                value = self._container(view, kind, ANY, spot)
            else:
                value = self._first_valid(view, scalars.invent(view, kind, about))
            if value is not _FAIL:
                return value
        return _FAIL

    def _fit(self, view: SchemaView, wanted: Json, spot: _Position) -> Json:
        kind = type_of(wanted)
        if kind not in ("object", "array"):
            return self._first_valid(view, scalars.representations(view, spot.name, wanted))
        if view.allowed is not None and kind not in view.allowed:
            return _FAIL
        return self._container(view, kind, wanted, spot)

    def _blank(self, view: SchemaView, spot: _Position) -> Json:
        empties: list[Json] = [[], {}, False]
        fitting = [each for each in empties if not view.types or type_of(each) in view.types]
        value = self._first_valid(view, [*view.stated("default"), None, *fitting])
        return self._invent(view, spot.leaner()) if value is _FAIL else value

    def _examples(self, view: SchemaView, spot: _Position) -> list[Json]:
        if not spot.examples:
            return []
        # A default of 0 or "" is mostly a placeholder, and says less than an invented value.
        defaults = [each for each in view.stated("default") if each or each is False]
        return [each for each in (*view.examples, *defaults) if view.accepts(each, self.role)]

    def _first_valid(self, view: SchemaView, candidates: Iterable[Json]) -> Json:
        for each in candidates:
            if view.accepts(each, self.role):
                return each
        return _FAIL

    # Objects and arrays.

    def _container(self, view: SchemaView, kind: str, wanted: Json, spot: _Position) -> Json:
        build = self._object if kind == "object" else self._array
        if _HARD.isdisjoint(view.keywords):
            return build(view, wanted, spot)
        built = (build(view, wanted, each) for each in (spot, *map(spot.retried, range(3))))
        candidates = chain(built, view.values if isinstance(wanted, Draft) else ())
        return self._first_valid(view, (each for each in candidates if each is not _FAIL))

    def _object(self, view: SchemaView, wanted: Json, spot: _Position) -> Json:
        drafted = wanted is ANY or isinstance(wanted, Draft)
        given = self._assumed(view, wanted, spot) if drafted else wanted
        if wanted is ANY:
            spot = replace(spot, trail=(*spot.trail, view))
        names = dict.fromkeys([*view.own, *view.required, *(given if view.free_form or not drafted else ())])
        value: dict[str, Json] = {}

        def add(name: str, needed: bool) -> bool:
            """False if a needed property has no valid value."""
            inner = view.own.get(name) or view.field(name)
            if inner.write_only if self.role == "reply" else inner.read_only:
                return True
            each = given.get(name, ANY)
            if each is ANY and not needed and (spot.lean or not drafted):
                return True
            if (
                name not in given
                and not spot.retrying
                and vocabulary.is_unusual(name, inner, view, self.role)
            ):
                each = BLANK
            if (made := self._property(inner, each, needed, spot.into(name))) is not _FAIL:
                value[name] = made
            return made is not _FAIL or not needed

        # The required ones come first, since the walk grows lean as it goes on.
        if not all(add(name, True) for name in view.required):
            return _FAIL
        for name in names:
            if name not in view.required:
                add(name, False)
        for needs in view.stated("dependentRequired"):
            dependants = [other for name in value for other in needs.get(name, ())]
            if not all(other in value or add(other, True) for other in dependants):
                return _FAIL
        least = min(int(max(view.stated("minProperties"), default=0)), _MAX_MEMBERS)
        if wanted is ANY and not names and not spot.lean and view.field("").schemas:  # a map
            least = max(least, min(view.stated("maxProperties"), default=1) > 0)
        for name in chain(view.own, self._new_names(view, least, spot)):
            if len(value) >= least:
                break
            if name not in value:
                add(name, True)
        if wanted is ANY and self.role == "reply":
            totals = vocabulary.totals(value)
            value |= {name: total for name, total in totals.items() if view.field(name).accepts(total)}
        return {name: value[name] for name in names if name in value} | value

    def _property(self, view: SchemaView, wanted: Json, needed: bool, spot: _Position) -> Json:
        if wanted is BLANK and not needed:
            return self._first_valid(view, view.stated("default"))
        value = self.value(view, wanted, spot)
        if value is _FAIL and needed and wanted is not ANY:
            return self._invent(view, spot)
        return value

    def _assumed(self, view: SchemaView, wanted: Json, spot: _Position) -> dict[str, Json]:
        """What a draft asks for, over the schema's example and the name that its discriminator gives it."""
        given: dict[str, Json] = {}
        if view.names and not view.keywords & {"oneOf", "anyOf"} and (tag := _tag(view, view.names[0])):
            given[tag[0]] = tag[1]
        if wanted is ANY:
            return given
        examples = (each for each in self._examples(view, spot) if isinstance(each, dict))
        return {**given, **next(examples, {}), **wanted}

    def _new_names(self, view: SchemaView, count: int, spot: _Position) -> Iterator[str]:
        for index in range(2 * count + 2 if count else 0):
            name = self._invent(view.keys, replace(spot.into(index), name="slug", examples=False))
            if isinstance(name, str):
                yield name

    def _array(self, view: SchemaView, wanted: Json, spot: _Position) -> Json:
        least = int(max(view.stated("minItems"), default=0))
        most = min(view.stated("maxItems"), default=float("inf"))
        contained = view.stated("contains") if wanted is ANY else []
        containing = int(max(view.stated("minContains"), default=1)) if contained else 0
        unique = any(view.stated("uniqueItems"))
        items: list[Json] = []
        seen: set[bytes] = set()

        def add(each: Json, own: _Position) -> None:
            inner = view.item(len(items))
            if len(items) < containing:
                inner = view.outlines.of(*inner.schemas, *contained)
            item = self.value(inner, each, own)
            if item is _FAIL or len(items) >= most or (unique and encode_json(item) in seen):
                return
            items.append(item)
            if unique:
                seen.add(encode_json(item))

        count = max(least, containing)
        if wanted is not ANY:
            for index, each in enumerate(wanted):
                add(each, spot.into(index))
        elif not spot.lean:
            count = max(count, 2 if spot.depth < 2 else 1, *map(len, view.stated("prefixItems")))
        attempts = count + (20 * least if unique else 0)
        for index in range(min(attempts, _MAX_MEMBERS)):
            if len(items) < count:  # an example would make every item the same
                add(ANY, replace(spot.into(index), examples=spot.examples and index == 0))
        return items if len(items) >= least else _FAIL

    # `oneOf`, `anyOf` and `if`.

    def _choose(self, view: SchemaView, wanted: Json, spot: _Position) -> Json:
        """A value of the branch that keeps the most of what is wanted."""
        assert view.choice
        keyword, every = view.choice
        branches = [branch for branch in every if branch.allowed not in (("null",), ())]
        spare = wanted is ANY and spot.lean and len(branches) < len(every)
        if spare and view.types & {"object", "array"} and view.accepts(None, self.role):
            return None
        if len(branches) > 1 and type(wanted) in (dict, list):
            judges = {branch: branch if keyword == "if" else _alone(branch) for branch in branches}
            accepting = self._accepting(list(judges.values()), wanted)
            branches = [branch for branch in branches if judges[branch] in accepting] or branches
        exclusive = keyword == "oneOf" and len(branches) > 1
        rivals = list(map(_alone, branches)) if exclusive else []

        best, best_score = _FAIL, (-1, -1)
        for attempt in (spot, spot.retried()) if exclusive and not spot.retrying else (spot,):
            for branch in branches:
                value, rank = self._of_branch(view, branch, rivals, wanted, attempt)
                if value is _FAIL:
                    continue
                if rank == _ALONE and (wanted is ANY or value == wanted):
                    return value
                if (score := (_kept(wanted, value), rank)) > best_score:
                    best, best_score = value, score
            if best_score[1] == _ALONE:
                break
        if best is _FAIL and wanted is ANY:
            return self._first_valid(view, [None])
        return best

    def _of_branch(
        self, view: SchemaView, branch: SchemaView, rivals: list[SchemaView], wanted: Json, spot: _Position
    ) -> tuple[Json, int]:
        """A value of one branch, and how well it stands apart from the `rivals` of a `oneOf`."""
        steps = spot.steps.count
        value = self.value(branch, wanted, spot)
        if value is _FAIL:
            if not spot.depth:  # a hopeless branch must not use up the others' steps
                spot.steps.count = steps
            return _FAIL, _OVERLAP_EXCUSED
        value = self._tagged(view, branch, value, wanted)
        overlap = self._accepting(rivals, value)
        if len(overlap) <= 1:
            return value, _ALONE
        if self.role == "reply" and (wanted is ANY or isinstance(wanted, Draft)):
            apart = _set_apart(value, branch, overlap)
            if sum(rival.accepts(apart) for rival in rivals) == 1 and view.accepts(apart):
                return apart, _SET_APART
        return self._first_valid(view, [value]), _OVERLAP_EXCUSED

    def _accepting(self, branches: list[SchemaView], value: Json) -> list[SchemaView]:
        """The branches that a value may belong to.

        To ask a branch, it must be compiled, which is slow in a large document, so plain signs come first.
        """
        possible = [branch for branch in branches if not _rules_out(branch, value)]
        if len(possible) < 2:
            return possible
        return [branch for branch in possible if branch.accepts(value, self.role)]

    def _tagged(self, view: SchemaView, branch: SchemaView, value: Json, wanted: Json) -> Json:
        """The value with its discriminator naming the branch, unless another name was asked for."""
        tag = _tag(view, branch.schemas[-1].get("$ref"))
        if not (tag and isinstance(value, dict) and tag[0] in value):
            return value
        name, label = tag
        if isinstance(wanted, dict) and wanted.get(name) == value[name]:
            return value
        return value | {name: label} if branch.field(name).accepts(label) else value


def _alone(branch: SchemaView) -> SchemaView:
    """A branch without the schema around it, which refers to all the other branches too."""
    return branch.outlines.of(*branch.schemas[-1:])


def _rules_out(branch: SchemaView, value: Json) -> bool:
    """Whether a value has the wrong type for a branch, or a tag such as `type` that names another."""
    if branch.allowed is not None and isinstance(value, dict | list) and type_of(value) not in branch.allowed:
        return True
    if not isinstance(value, dict):
        return False
    tags = (
        (name, view) for name, view in branch.own.items() if isinstance(value.get(name), str) and view.values
    )
    return any(not view.accepts(value[name]) for name, view in tags)


def _tag(view: SchemaView, reference: str | None) -> tuple[str, str] | None:
    """The discriminator's property, and the value by which it names a schema."""
    discriminator = next(iter(view.stated("discriminator")), None)
    if not (isinstance(discriminator, dict) and reference and "propertyName" in discriminator):
        return None
    own, mapping = reference.rpartition("/")[2], discriminator.get("mapping") or {}
    label = next((label for label, target in mapping.items() if target in (reference, own)), own)
    return discriminator["propertyName"], label


def _set_apart(value: Json, branch: SchemaView, overlap: list[SchemaView]) -> Json:
    """Open objects overlap. A null in a property that only another branch names can rule that one out."""
    if not isinstance(value, dict):
        return value
    foreign = (
        [name for name, each in rival.own.items() if name not in branch.own and not each.accepts(None)]
        for rival in overlap
    )
    return value | {names[0]: None for names in foreign if names}


def _kept(wanted: Json, value: Json) -> int:
    """How many of the wanted scalars a value has."""
    if isinstance(wanted, dict) and isinstance(value, dict):
        return sum(_kept(each, value[name]) for name, each in wanted.items() if name in value)
    if isinstance(wanted, list) and isinstance(value, list):
        return sum(map(_kept, wanted, value))
    return int(wanted == value)
