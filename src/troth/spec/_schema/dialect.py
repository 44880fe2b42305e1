"""One schema of any OpenAPI version as JSON Schema 2020-12, without the keywords that cannot be applied."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from troth._json import Json, encode_json, shorten
from troth.spec._loader.grammar import SUBSCHEMAS, members
from troth.spec._schema import pointers, regex

Schema = dict[str, Json]

_TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
_ANNOTATIONS = (
    "title",
    "description",
    "default",
    "example",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "xml",
)
# References are resolved by now, and these would only change what they mean.
_IDENTIFIERS = {"$id", "$schema", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"}
_COUNTS = [f"{end}{what}" for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")]
_COMBINING = ("$ref", "allOf", "anyOf", "oneOf", "not", "const")


def _is_number(value: Json) -> bool:
    return type(value) in (int, float)


def _is_names(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_type(value: Json) -> bool:
    return bool(value) and all(name in _TYPES for name in (value if isinstance(value, list) else [value]))


def _is_pattern(pattern: str) -> bool:
    return regex.for_validator(pattern) is not None


_RULES: dict[str, tuple[Callable[[Json], bool], str]] = {
    "type": (_is_type, "a JSON type"),
    "required": (_is_names, "a list of property names"),
    "pattern": (lambda value: isinstance(value, str) and _is_pattern(value), "a usable regular expression"),
    "patternProperties": (
        lambda value: isinstance(value, dict) and all(map(_is_pattern, value)),
        "a map from usable regular expressions",
    ),
    "dependentRequired": (
        lambda value: isinstance(value, dict) and all(map(_is_names, value.values())),
        "a map of lists of names",
    ),
    "multipleOf": (lambda value: _is_number(value) and value > 0, "a positive number"),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), (_is_number, "a number")),
    **dict.fromkeys(_COUNTS, (lambda value: _is_number(value) and value >= 0 and value % 1 == 0, "a count")),
    **dict.fromkeys(
        ("enum", "allOf", "anyOf", "oneOf", "prefixItems"),
        (lambda value: isinstance(value, list) and bool(value), "a list with something in it"),
    ),
}


def upgrade(schema: Schema, *, siblings_apply: bool) -> None:
    """Respell the keywords of older drafts, in place."""
    if "$ref" in schema and not siblings_apply:
        kept = ("$ref", "nullable", *_ANNOTATIONS)
        for key in [key for key in schema if key not in kept and not key.startswith("x-")]:
            del schema[key]
    for key in schema.keys() & _IDENTIFIERS:
        del schema[key]
    if schema.get("type") == "file":
        schema.update(type="string", format="binary")
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema["additionalItems"]
    schema.pop("additionalItems", None)
    for name, needs in members(schema.pop("dependencies", None)):
        keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
        schema[keyword] = {**dict(members(schema.get(keyword))), name: needs}
    if isinstance(schema.get("discriminator"), str):
        schema["discriminator"] = {"propertyName": schema["discriminator"]}
    if schema.get("required") == []:
        del schema["required"]
    for key in ("required", "type"):
        if isinstance(schema.get(key), list) and _is_names(schema[key]):
            schema[key] = list(dict.fromkeys(schema[key]))


def drop_unusable(schema: Schema) -> Iterator[tuple[str, str]]:
    """Remove each keyword whose value makes no sense, and say why."""
    for key in [key for key in schema if key in _RULES and not _RULES[key][0](schema[key])]:
        if key == "enum" and schema[key] == [] and "type" not in schema:
            continue  # it means no value at all. Beside a type, it is a generator's slip.
        value = shorten(encode_json(schema.pop(key)).decode(), 80)
        yield key, f"{value} is not {_RULES[key][1]}, so it is ignored"
        if key == "patternProperties":
            schema.pop("additionalProperties", None)


def admit_null(schema: Schema) -> Schema | None:
    """Apply `nullable` as authors mean it, also beside `enum`, `$ref` or `allOf`. Gives an added schema."""
    if True not in (schema.pop("nullable", None), schema.pop("x-nullable", None)):
        return None
    if any(key in schema for key in _COMBINING):
        moved = [key for key in schema if key not in _ANNOTATIONS and not key.startswith("x-")]
        inner = {key: schema.pop(key) for key in moved}
        schema["anyOf"] = [inner, {"type": "null"}]
        return inner
    if "type" in schema:
        types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        schema["type"] = list(dict.fromkeys([*types, "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return None


def as_any_of(schema: Schema) -> None:
    """Let the alternatives of `oneOf` overlap."""
    if "anyOf" in schema:
        schema["allOf"] = [*schema.get("allOf", ()), {"anyOf": schema.pop("oneOf")}]
    else:
        schema["anyOf"] = schema.pop("oneOf")


def contain(document: Json, schemas: list[Schema], loosened: list[Schema]) -> None:
    """A schema that lost a keyword accepts more. Under `not` or `oneOf` that would refuse valid values."""
    if not loosened:
        return
    holders: dict[int, list[tuple[Schema, str]]] = defaultdict(list)
    for schema in schemas:
        for key, value in schema.items():
            if key == "$ref":
                holders[id(pointers.look_up(document, value))].append((schema, key))
            elif key in SUBSCHEMAS:
                for inner in [value] if SUBSCHEMAS[key] == "schema" else dict(members(value)).values():
                    holders[id(inner)].append((schema, key))
    waiting = list(loosened)
    while waiting:
        schema = waiting.pop()
        for key in ("unevaluatedProperties", "unevaluatedItems", "maxContains"):
            schema.pop(key, None)
        for holder, key in holders.pop(id(schema), ()):
            waiting.append(holder)
            if key == "oneOf" and key in holder:
                as_any_of(holder)
            for dropped in {"not": ("not",), "if": ("if", "then", "else")}.get(key, ()):
                holder.pop(dropped, None)
