"""Valid, believable values for a schema, the same for the same seed.

One walk both invents a value and fits a given one to a schema, keeping as much of it as the schema allows.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random
from typing import Literal

from troth._errors import TrothError
from troth._inference import scalars
from troth._inference.choices import choose
from troth._inference.containers import container
from troth._inference.drafts import ANY, BLANK, FAIL, Draft, Spot
from troth._json import Json
from troth.spec._schema.view import Outline, type_of

_RICH_DEPTH = 3  # optional properties are invented down to here
_RICH_STEPS = 300  # and for this long
_MOST_STEPS = 5000
_MOST_DEPTH = 24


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
    for each, leaner in ((wanted, lean), (wanted, True), (ANY, lean), (ANY, True)):
        value = _Walk(role).value(outline, each, Spot(seed, name, lean=leaner, examples=examples))
        if value is not FAIL:
            return value
    raise Unsatisfiable


@dataclass
class _Walk:
    role: Literal["request", "reply"]

    def value(self, outline: Outline, wanted: Json, spot: Spot) -> Json:
        if isinstance(wanted, Draft) and wanted.seed is not None:
            spot = Spot(wanted.seed, spot.name, lean=spot.lean, now=wanted.now)
        if wanted is ANY:
            spot.steps[0] += 1
            if spot.steps[0] > _MOST_STEPS or spot.depth > _MOST_DEPTH or spot.trail.count(outline) > 2:
                return FAIL
            if spot.steps[0] > _RICH_STEPS or spot.depth > _RICH_DEPTH or outline in spot.trail:
                spot = spot.leaner()
            for example in self.examples(outline, spot):
                if (value := self.value(outline, example, spot)) is not FAIL:
                    return value
        elif wanted is BLANK:
            found = self._first_valid(outline, [*outline.stated("default"), None, [], {}, False])
            return self.value(outline, ANY, spot.leaner()) if found is FAIL else found
        elif wanted is None or spot.depth > _MOST_DEPTH:
            return self._first_valid(outline, [wanted])
        return choose(self, outline, wanted, spot) if outline.choice else self._settled(outline, wanted, spot)

    def examples(self, outline: Outline, spot: Spot) -> list[Json]:
        given = [*outline.examples, *filter(None, outline.stated("default"))]
        return [each for each in given if spot.examples and outline.accepts(each, self.role)]

    def _first_valid(self, outline: Outline, candidates: Iterable[Json]) -> Json:
        return next((each for each in candidates if outline.accepts(each, self.role)), FAIL)

    def _settled(self, outline: Outline, wanted: Json, spot: Spot) -> Json:
        if outline.allowed == ():
            return FAIL
        if wanted is not ANY:
            if (kind := type_of(wanted)) not in ("object", "array"):
                return self._first_valid(outline, scalars.spellings(outline, spot.name, wanted))
            fits = outline.allowed is None or kind in outline.allowed
            return container(self, outline, kind, wanted, spot) if fits else FAIL
        chance = Random(spot.seed)
        if listed := outline.stated("const") or [value for each in outline.stated("enum") for value in each]:
            return self._first_valid(outline, scalars.members(listed, chance, varied=not spot.examples))
        untyped = ("string", "integer", "object") if spot.depth else ("object", "string", "integer")
        for kind in sorted(outline.allowed or outline.implied or untyped, key=lambda kind: kind == "null"):
            if kind in ("object", "array"):
                value = container(self, outline, kind, ANY, spot)
            else:
                value = self._first_valid(outline, scalars.invent(outline, kind, spot, chance))
            if value is not FAIL:
                return value
        return FAIL
