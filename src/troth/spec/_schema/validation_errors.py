"""Why a value breaks its schema.

A validator lists every error of every alternative, which under a recursive union takes exponential time
and memory. So it is asked about one level of the value at a time, and only the likeliest alternative is
followed down.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import jsonschema_rs

from troth._json import Json, encode_json, shorten
from troth.spec._loader.grammar import SUBSCHEMAS
from troth.spec._messages import Problem
from troth.spec._schema.complexity import is_tangled
from troth.spec._schema.formats import FORMATS
from troth.spec._schema.roles import WRITE_ONLY

MAX_PROBLEMS = 20
_MAX_MEMBERS = 20_000  # of one list or object, each of which could be an error
_DESCENDING = ("properties", "patternProperties", "additionalProperties", "items", "prefixItems")
_PART = "#/$defs/part"
_VALUE = "\ufffc"  # stands for the value in a validator's message
_LONGEST_QUOTE = 120

Field = tuple[str | int, ...]


class _Inner(NamedTuple):
    """A value that is known to break a part of the schema, and has not been looked into yet."""

    part: str
    value: Json
    field: Field


class Explainer:
    def __init__(self, standalone: Json, patterns: Mapping[str, str]) -> None:
        self._patterns = patterns  # as the document has each, by its translation
        self._tangled = is_tangled(standalone)
        self._parts: dict[str, Json] = {}
        definitions = {name: self._sealed(each) for name, each in standalone["$defs"].items()}
        self._root = self._add_part({"allOf": standalone["allOf"]})
        definitions |= {part.rpartition("/")[2]: each for part, each in self._parts.items()}
        # One validator serves all the parts: `{part: value}` chooses one.
        schema = {"properties": {part: {"$ref": part} for part in self._parts}, "$defs": definitions}
        self._validator = jsonschema_rs.Draft202012Validator(
            schema, validate_formats=True, formats=FORMATS, offline=True, mask=_VALUE
        )

    def problems(self, value: Json, where: str, field: Field) -> list[Problem]:
        if self._tangled:
            return [Problem(where, "schema", field, "breaks its schema, which is too circular to say where")]
        found: dict[Problem, None] = {}
        waiting: list[Problem | _Inner] = [_Inner(self._root, value, field)]
        seen = set()
        while waiting and len(found) < MAX_PROBLEMS:
            if isinstance(each := waiting.pop(), Problem):
                found[each] = None
            elif (each.part, each.field) not in seen:
                seen.add((each.part, each.field))
                waiting += reversed(self._look_into(each, where))
        return list(found)

    def _add_part(self, schema: Json) -> str:
        sealed = self._sealed(schema)
        part = f"{_PART}{len(self._parts)}"
        self._parts[part] = sealed
        return part

    def _sealed(self, schema: Json, descends: bool = False) -> Json:
        """The same schema, but that `not not` turns all the errors inside a member into one."""
        if not isinstance(schema, dict) or not ("$ref" in schema or schema.keys() & SUBSCHEMAS):
            return schema
        if descends:
            return {"not": {"not": {"$ref": self._add_part(schema)}}}
        copy = dict(schema)
        for keyword in [keyword for keyword in schema if keyword in SUBSCHEMAS]:
            inner, down = schema[keyword], keyword in _DESCENDING
            if SUBSCHEMAS[keyword] == "map schema":
                copy[keyword] = {name: self._sealed(each, down) for name, each in inner.items()}
            elif SUBSCHEMAS[keyword] == "list schema":
                copy[keyword] = [self._sealed(each, down) for each in inner]
            else:
                copy[keyword] = self._sealed(inner, down)
        return copy

    def _look_into(self, inner: _Inner, where: str) -> list[Problem | _Inner]:
        if isinstance(inner.value, dict | list) and len(inner.value) > _MAX_MEMBERS:
            return [Problem(where, "schema", inner.field, "breaks its schema, and is too long to say where")]
        return self._explain_all(self._validator.iter_errors({inner.part: inner.value}), inner, where)

    def _explain_all(self, errors: Json, outer: _Inner, where: str) -> list[Problem | _Inner]:
        return [each for error in islice(errors, MAX_PROBLEMS) for each in self._explain(error, outer, where)]

    def _explain(self, error: Json, outer: _Inner, where: str) -> list[Problem | _Inner]:
        keyword = error.kind.name
        field = outer.field
        value = outer.value
        if (key := _member_of(value, error)) is not None:
            field, value = (*field, key), value[key]
        # An alternative with no errors means that several of a `oneOf` fit.
        if (alternatives := getattr(error.kind, "context", ())) and all(alternatives):
            explained = [self._explain_all(errors, outer, where) for errors in alternatives]
            nearest = min(explained, key=lambda found: _distance(found, len(field)))
            return _with_unknown_tag(nearest, explained, value, len(field))
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded):
            return []  # the pattern was not decided
        detail = error.kind.as_dict()
        if keyword == "not" and (part := _part_of(detail["schema"])):
            inner = _Inner(part, value, field)
            # A scalar has no levels below it, and may be the tag that tells alternatives apart.
            if isinstance(value, dict | list):
                return [inner]
            return self._look_into(inner, where)
        if keyword == "not" and (problem := _added_problem(detail["schema"], value, where, field)):
            return [problem]
        if keyword == "required":
            return [Problem(where, keyword, (*field, detail["property"]), "is required but missing")]
        if keyword.endswith("Properties") and (unexpected := detail.get("unexpected")):
            return [Problem(where, keyword, (*field, name), "is not allowed here") for name in unexpected]
        message = error.message
        if (pattern := _pattern_of(error)) in self._patterns:
            message = message.replace(pattern, self._patterns[pattern])
        return [Problem(where, keyword, field, shorten(message).replace(_VALUE, _quote(error.instance)))]


def _added_problem(negated: Json, value: Json, where: str, field: Field) -> Problem | None:
    """The problem behind a `not` that stands for one of OpenAPI's own rules."""
    if negated == WRITE_ONLY:
        return Problem(where, "writeOnly", field, "is writeOnly, so no reply may show it")
    match negated:
        case {"$comment": str(name), "type": "number", "not": {"minimum": _, "maximum": _}}:
            return Problem(where, "format", field, f"{_quote(value)} is outside the range of {name}")
    return None


def _pattern_of(error: Json) -> str:
    """The pattern that a value, or the name of a property, does not match."""
    cause = getattr(error.kind, "error", error)
    return str(getattr(getattr(cause, "kind", None), "pattern", ""))


def _quote(value: Json) -> str:
    """Whole or not at all: part of a secret would not be recognised, and so not be hidden."""
    text = encode_json(value).decode()
    if len(text) <= _LONGEST_QUOTE:
        return text
    if isinstance(value, str):
        return f"a string of {len(value):,} characters"
    if isinstance(value, dict):
        return "an object"
    return "an array" if isinstance(value, list) else "a number"


def _member_of(value: Json, error: Json) -> str | int | None:
    """The member that an error is about. Its path has 7 for `007`, and nothing for an empty name."""
    if len(error.instance_path) == 1:
        if isinstance(value, dict) and "" in value and error.instance != value:
            return ""
        return None
    key: str | int = error.instance_path[1]
    if isinstance(key, str) or isinstance(value, list):
        return key
    names: list[str] = [name for name in value if re.fullmatch(rf"\+?0*{key}", name)]
    return next((name for name in names if value[name] == error.instance), names[0])


def _part_of(negated: Json) -> str | None:
    match negated:
        case {"not": {"$ref": str(reference)}} if reference.startswith(_PART):
            return reference
    return None


def _distance(found: list[Problem | _Inner], depth: int) -> tuple[bool, int, int]:
    """How far a value is from one alternative. A wrong type or tag means that another one was meant."""
    problems = [each for each in found if isinstance(each, Problem)]
    wrong_type = any(p.kind == "type" and len(p.field) == depth for p in problems)
    return wrong_type, len(_wrong_tags(found, depth)), len(found)


def _wrong_tags(found: list[Problem | _Inner], depth: int) -> list[Problem]:
    problems = (each for each in found if isinstance(each, Problem))
    return [each for each in problems if each.kind in ("const", "enum") and len(each.field) == depth + 1]


def _with_unknown_tag(
    nearest: list[Problem | _Inner], alternatives: list[list[Problem | _Inner]], value: Json, depth: int
) -> list[Problem | _Inner]:
    """Where every alternative refuses a tag, each for its own reason, none of them was meant."""
    for problem in _wrong_tags(nearest, depth):
        refusals = [
            {each.message for each in _wrong_tags(found, depth) if each.field == problem.field}
            for found in alternatives
        ]
        if all(refusals) and any(each != refusals[0] for each in refusals):
            message = f"{_quote(value[problem.field[-1]])} chooses none of the {len(refusals)} alternatives"
            return [replace(problem, message=message)]
    return nearest
