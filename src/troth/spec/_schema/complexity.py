"""How many schemas one value must be held against. References can double that number at every step."""

from collections.abc import Iterator

from troth._json import Json
from troth.spec._flaws import Origins
from troth.spec._loader.limits import MAX_COMBINED, MAX_REPEATED, LimitError
from troth.spec._schema import pointers
from troth.spec._schema.dialect import Schema

_COMBINING = frozenset(("$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"))
_MAX_KNOTS = 3  # a parent that lists its children makes one or two


def refuse_heavy(document: Json, schemas: list[Schema], origins: Origins) -> None:
    scale = _Scale(document, MAX_REPEATED + len(schemas))
    for schema in schemas:
        if scale.weigh(schema)[0] > MAX_COMBINED:
            heavy = (
                name for name, target in list(scale.targets.items()) if scale.weigh(target)[0] > MAX_COMBINED
            )
            reference = next(heavy, None)
            place = origins.locate(document, reference) if reference else origins.of(schema, (origins.entry,))
            cause = f"through its references, the schema combines more than {MAX_COMBINED:,} schemas."
            raise LimitError(str(origins.flaws([(place, cause)])[0]))


def is_tangled(standalone: Json) -> bool:
    """Whether many schemas include each other. A verdict is quick then, but a list of errors never ends."""
    scale = _Scale(standalone, MAX_REPEATED)
    for schema in standalone["$defs"].values():
        scale.weigh(schema)
    return scale.most_knots > _MAX_KNOTS


class _Scale:
    def __init__(self, document: Json, steps: int) -> None:
        self._document, self._steps = document, steps
        self.targets: dict[str, Json] = {}
        self._weights: dict[int, int] = {}
        self._depths: dict[int, int] = {}  # of the schemas on the way to the present one
        self._ring: list[int] = []  # those that lead back to one of them
        self._knots: set[int] = set()  # those that are led back to
        self.most_knots = 0  # in one ring

    def weigh(self, schema: Json) -> tuple[int, int]:
        """The weight, and the least depth that it leads back to. Like a validator, it stops at a circle."""
        key, depth = id(schema), len(self._depths)
        if key in self._depths:
            self._knots.add(key)
            return 1, self._depths[key]
        if key in self._weights or not isinstance(schema, dict) or _COMBINING.isdisjoint(schema):
            return self._weights.get(key, 1), depth
        self._steps -= 1
        weight = 1 if self._steps > 0 else MAX_COMBINED + 1
        reach = depth
        first = len(self._ring)
        self._depths[key] = depth
        for part in self._parts(schema):
            if weight <= MAX_COMBINED:
                more, back = self.weigh(part)
                weight, reach = weight + more, min(reach, back)
        del self._depths[key]
        self._ring.append(key)
        if reach == depth:  # the members of a ring all reach each other, so they weigh about the same
            self._weights.update(dict.fromkeys(self._ring[first:], weight))
            self.most_knots = max(self.most_knots, len(self._knots.intersection(self._ring[first:])))
            del self._ring[first:]
        return weight, reach

    def _parts(self, schema: Schema) -> Iterator[Json]:
        if reference := schema.get("$ref"):
            if reference not in self.targets:
                self.targets[reference] = pointers.look_up(self._document, reference)
            yield self.targets[reference]
        for keyword in ("allOf", "anyOf", "oneOf"):
            yield from schema.get(keyword, ())
        yield from (schema[keyword] for keyword in ("not", "if", "then", "else") if keyword in schema)
        yield from schema.get("dependentSchemas", {}).values()
