"""Typed values from the text of parameters and form fields."""

from troth.jsontext import Json, decode_or_none
from troth.spec.schemas import Schemas


def types_of(schemas: Schemas, schema: Json) -> set[str]:
    found: set[str] = set()
    for branch in schemas.branches(schema):
        declared = branch.get("type", ())
        found.update([declared] if isinstance(declared, str) else declared)
    return found


def items_of(schemas: Schemas, schema: Json) -> Json:
    return {"anyOf": [branch["items"] for branch in schemas.branches(schema) if "items" in branch]}


def property_of(schemas: Schemas, schema: Json, name: str) -> Json:
    owners = (branch.get("properties", {}) for branch in schemas.branches(schema))
    return {"anyOf": [properties[name] for properties in owners if name in properties]}


def convert(schemas: Schemas, schema: Json, text: str) -> Json:
    """The value that the text spells under the schema's types. Text that spells none stays text."""
    types, value = types_of(schemas, schema), decode_or_none(text)
    if "string" in types or text != text.strip():
        return text
    if isinstance(value, bool):
        return value if "boolean" in types else text
    if isinstance(value, int | float):
        return value if types & {"integer", "number"} else text
    return value if isinstance(value, dict) and "object" in types else text
