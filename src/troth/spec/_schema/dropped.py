"""Which values go unjudged because loading dropped a part of their schema, or a pattern has a limit."""

from collections.abc import Iterator

from troth._json import Json
from troth.spec._flaws import Flaw, Origins, Place
from troth.spec._loader.grammar import SUBSCHEMAS
from troth.spec._schema import pointers
from troth.spec._schema.dialect import Schema
from troth.spec._schema.regex import LONGEST_FOR_LOOKAROUND, has_length_limit
from troth.spec._schema.roles import subschemas

ANY_VALUE: Json = object()

_FOR_ITEMS = ("items", "prefixItems", "contains", "unevaluatedItems")
_FOR_UNNAMED = ("patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames")


class DroppedParts:
    def __init__(self, document: Json, origins: Origins, flaws: list[Flaw]) -> None:
        self._document = document
        self._places = origins.loosened
        # A flaw stands at the schema or at one of its keywords.
        self._flaws = {(flaw.file, flaw.pointer.rpartition("/")[0]): flaw for flaw in reversed(flaws)}
        self._flaws |= {(flaw.file, flaw.pointer): flaw for flaw in flaws}
        self._reachable: dict[str, list[str]] = {}
        self._limited: dict[str, list[str]] = {}

    def reasons(self, pointer: str, value: Json = ANY_VALUE) -> list[str]:
        """A sentence for each dropped part of the schema at `pointer` that a value reaches."""
        if pointer not in self._reachable:
            self._reachable[pointer] = self._walk(pointer, ANY_VALUE)
        if value is ANY_VALUE or not self._reachable[pointer]:
            return self._reachable[pointer]
        return self._walk(pointer, value)

    def skipped_patterns(self, pointer: str, value: Json = ANY_VALUE) -> list[str]:
        """The patterns under the schema at `pointer` for which a text in a value is too long."""
        if pointer not in self._limited:
            self._limited[pointer] = self._find_skipped(pointer, ANY_VALUE)
        return self._find_skipped(pointer, value) if self._limited[pointer] else []

    def _find_skipped(self, pointer: str, whole: Json) -> list[str]:
        patterns = {
            schema["pattern"]
            for schema, value in self._applied(pointer, whole)
            if isinstance(schema.get("pattern"), str)
            if value is ANY_VALUE or (isinstance(value, str) and len(value) > LONGEST_FOR_LOOKAROUND)
        }
        return sorted(filter(has_length_limit, patterns))

    def _walk(self, pointer: str, whole: Json) -> list[str]:
        reached = {self._places.get(id(schema)) for schema, _ in self._applied(pointer, whole)}
        return sorted(map(self._sentence, filter(None, reached)))

    def _applied(self, pointer: str, whole: Json) -> Iterator[tuple[Schema, Json]]:
        """Each schema that bears on a part of a value, with that part."""
        waiting = [(pointers.look_up(self._document, pointer), whole)]
        seen = set()
        while waiting:
            schema, value = waiting.pop()
            if not isinstance(schema, dict) or (id(schema), id(value)) in seen:
                continue
            seen.add((id(schema), id(value)))
            yield schema, value
            waiting += self._below(schema, value)

    def _below(self, schema: Schema, value: Json) -> Iterator[tuple[Json, Json]]:
        """Each schema that this one applies next, with the value that it applies it to."""
        if "$ref" in schema:
            yield pointers.look_up(self._document, schema["$ref"]), value
        for keyword in schema.keys() & SUBSCHEMAS.keys():
            for key, inner in subschemas(schema, keyword).items():
                yield from ((inner, each) for each in _values_under(schema, keyword, key, value))

    def _sentence(self, place: Place) -> str:
        file, pointer = place[0], pointers.join("#", *place[1:])
        unknown = Flaw(file, None, pointer, "a part of the schema could not be read")
        return str(self._flaws.get((file, pointer), unknown))


def _values_under(schema: Schema, keyword: str, key: str, value: Json) -> list[Json]:
    if value is ANY_VALUE:
        return [value]
    if keyword in _FOR_ITEMS:
        return value if isinstance(value, list) else []
    fields = value if isinstance(value, dict) else {}
    if keyword == "properties":
        return [fields[key]] if key in fields else []
    if keyword in _FOR_UNNAMED:
        return [each for name, each in fields.items() if name not in schema.get("properties", ())]
    return [value]
