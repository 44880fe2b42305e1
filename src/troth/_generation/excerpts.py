"""One operation as a document of its own, for Schemathesis to draw requests from."""

import re
from functools import cache
from random import Random

from troth._generation.prune import LONGEST, REACHING, fixed
from troth._inference.bodies import main_part
from troth._json import Json
from troth.spec import Operation, Spec
from troth.spec._schema import pointers

MAX_SCHEMAS = 300  # in one operation. Drawing from more takes seconds.
_SAMPLES = 6
_MAPS = ("properties", "patternProperties", "dependentSchemas")
_INNER = {"items", "prefixItems", "contains", "additionalProperties", "propertyNames", "not", "if", "then"}
_INNER |= {"else", "allOf", "anyOf", "oneOf", "unevaluatedProperties", "unevaluatedItems"}
_UNWANTED = {
    "example",
    "examples",
    "discriminator",
    "description",
    "contentSchema",
    "$defs",
    "$id",
    "$schema",
}
# Schemathesis runs patterns on Python's `re`, where a repeated group can take any time.
_REPEATED_GROUP = re.compile(r"\)[*+{]")


class _TooLarge(Exception):
    pass


@cache
def excerpt(spec: Spec, operation: Operation) -> Json:
    """The operation's body and its parameters outside the path, as `POST /`.

    None if it has neither, or if its schemas are too many.
    """
    copier, described = _Copier(spec), dict[str, Json]()
    try:
        parameters = [
            {name: each.raw[name] for name in ("required", "style", "explode") if name in each.raw}
            | {"name": each.name, "in": each.where, "schema": copier.copy(each.schema)}
            for each in operation.parameters
            if each.where in ("query", "header", "cookie")
        ]
        if part := main_part(operation.body):
            # The body is drawn as data, and troth writes it in the operation's own media type.
            content = {"application/json": {"schema": copier.copy(part.schema)}}
            described["requestBody"] = {"required": operation.body_required, "content": content}
    except (_TooLarge, RecursionError):
        return None
    if not (parameters or described):
        return None
    paths = {"/": {"post": described | {"parameters": parameters}}}
    return {"paths": paths, "components": {"schemas": copier.components}}


class _Copier:
    def __init__(self, spec: Spec) -> None:
        self.components: dict[str, Json] = {}
        self._spec = spec
        self._names: dict[str, str] = {}  # by reference
        self._count = 0

    def copy(self, schema: Json) -> Json:
        if isinstance(schema, list):
            return [self.copy(each) for each in schema]
        if not isinstance(schema, dict):
            return schema
        self._count += 1
        if self._count > MAX_SCHEMAS:
            raise _TooLarge
        if _is_unfit_for_drawing(schema):
            chance = Random(self._count)
            samples = [fixed(self._spec.views.of(schema), chance) for _ in range(_SAMPLES)]
            return {"enum": [each["const"] for each in samples if each]} if any(samples) else False
        return {name: self._member(name, value) for name, value in schema.items() if name not in _UNWANTED}

    def _member(self, keyword: str, value: Json) -> Json:
        if keyword == "$ref":
            if value not in self._names:
                name = self._names[value] = f"s{len(self._names)}"
                self.components[name] = self.copy(pointers.look_up(self._spec.document, value))
            return f"#/components/schemas/{self._names[value]}"
        if keyword in _MAPS:
            if keyword == "patternProperties" and any(map(_REPEATED_GROUP.search, value)):
                raise _TooLarge
            return {name: self.copy(each) for name, each in value.items()}
        return self.copy(value) if keyword in _INNER else value


def _is_unfit_for_drawing(schema: dict[str, Json]) -> bool:
    """Whether a random value could take very long to find, or be somebody's address."""
    is_vast = schema.get("minLength", 0) > LONGEST or schema.get("minItems", 0) > LONGEST // 100
    is_slow = _REPEATED_GROUP.search(schema.get("pattern", "")) or schema.get("pattern", "").count("*") > 3
    return bool(is_vast or is_slow or REACHING.search(str(schema.get("format"))))
