"""What a schema expects of text, worked out once: parameters, headers and form fields carry no types."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from troth._json import Json, decode_or_none
from troth.spec._wire import media

if TYPE_CHECKING:
    from troth.spec.schemas import Schemas

_NUMBER = re.compile(r"(-?)0*(\d+(\.\d+)?([eE][-+]?\d+)?)", re.ASCII)
_LONGEST_NUMBER = 1000
_NAMES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_IMPLIED = {
    "properties": "object",
    "additionalProperties": "object",
    "items": "array",
    "prefixItems": "array",
}


class Shape:
    def __init__(self, schemas: Schemas, schema: Json) -> None:
        self._schemas, self._schema = schemas, schema
        self._branches = list(schemas.branches(schema))
        declared = {name for branch in self._branches for name in _types(branch)}
        self.types = frozenset(declared - {"null"})  # none, if anything goes
        self.array, self.object = "array" in declared, "object" in declared
        self.scalar = not self.types or bool(self.types - {"array", "object"})
        self._text_only = self.types == {"string"}

    @cached_property
    def binary(self) -> bool:
        """Whether the value is a file."""
        return any(
            branch.get("format") == "binary"
            or ("contentMediaType" in branch and not branch.keys() & {"contentEncoding", "contentSchema"})
            for branch in self._branches
        )

    @cached_property
    def deprecated(self) -> bool:
        """Whether it is in every alternative that describes the value."""
        alternatives = self._schema.get("anyOf", ())
        surely = (self._schemas.branches(each, through=("allOf",)) for each in alternatives)
        return bool(alternatives) and all(any(branch.get("deprecated") for branch in each) for each in surely)

    @cached_property
    def json_text(self) -> bool:
        """Whether the value is a string that holds JSON."""
        return self._text_only and any(
            media.is_json(media.essence(branch.get("contentMediaType", ""))) for branch in self._branches
        )

    @cached_property
    def items(self) -> Shape:
        found = (each for b in self._branches for each in (*b.get("prefixItems", ()), b.get("items")))
        return self._either(found)

    @cached_property
    def properties(self) -> dict[str, Shape]:
        owners = [branch["properties"] for branch in self._branches if "properties" in branch]
        names = dict.fromkeys(name for owner in owners for name in owner)
        return {name: self._either(owner.get(name) for owner in owners) for name in names}

    @cached_property
    def others(self) -> Shape:
        """The shape of properties that have no name in the schema."""
        return self._either(
            each
            for branch in self._branches
            for each in (*branch.get("patternProperties", {}).values(), branch.get("additionalProperties"))
        )

    @cached_property
    def free_form(self) -> bool:
        """Whether the object is meant to have such properties."""
        stated = [b["additionalProperties"] for b in self._branches if "additionalProperties" in b]
        patterned = any("patternProperties" in branch for branch in self._branches)
        return patterned or (any(each is not False for each in stated) if stated else not self.properties)

    def property(self, name: str) -> Shape:
        return self.properties.get(name) or self.others

    def convert(self, text: str) -> Json:
        """The value that the text spells. Text that spells none stays text, for the schema to refuse."""
        if self._text_only:
            return text
        value = _spelled(text)
        if isinstance(value, float) and value.is_integer() and self.types == {"integer"}:
            return int(value)
        if "string" in self.types or not self.types:
            return self.choose([text, value] if value is not text else [text])
        return value if self.object or not isinstance(value, dict) else text

    def choose(self, readings: list[Json]) -> Json:
        """The first reading that is valid, or else the first."""
        if len(readings) == 1:
            return readings[0]
        return next((value for value in readings if self.accepts(value)), readings[0])

    def accepts(self, value: Json) -> bool:
        try:
            return self._validator is None or self._validator.is_valid(value)
        except ValueError:
            return False

    @cached_property
    def _validator(self) -> Json:
        return self._schemas.compile(self._schema, "request")

    def _either(self, schemas: Iterable[Json]) -> Shape:
        found = [schema for schema in schemas if isinstance(schema, dict)]
        return self._schemas.shape_of(*found)


def _types(schema: dict[str, Json]) -> Iterable[str]:
    if declared := schema.get("type"):
        return [declared] if isinstance(declared, str) else list(declared)
    listed = [schema["const"]] if "const" in schema else schema.get("enum", ())
    implied = [name for keyword, name in _IMPLIED.items() if keyword in schema]
    return [*implied, *(_NAMES.get(type(value), "null") for value in listed)]


def _spelled(text: str) -> Json:
    if text in ("true", "false"):
        return text == "true"
    if number := len(text) <= _LONGEST_NUMBER and _NUMBER.fullmatch(text):
        value = decode_or_none(number[1] + number[2])
    else:
        value = decode_or_none(text) if text.startswith("{") else None
    return text if value is None else value
