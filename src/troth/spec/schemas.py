"""Schema verdicts. Each schema is compiled once, when first needed, and nothing is ever fetched."""

from collections.abc import Iterator
from functools import cached_property
from urllib.parse import quote

import jsonschema_rs

from troth.jsontext import Json, shorten
from troth.spec import pointers
from troth.spec.messages import Problem

MOST_PROBLEMS = 20
_BASE = "urn:troth:document"


class Schemas:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._validators: dict[str, jsonschema_rs.Validator] = {}

    def problems(self, pointer: str, value: Json, where: str = "body", *field: str | int) -> list[Problem]:
        """What is wrong with a value under the schema at `pointer`."""
        validator = self._validators.get(pointer) or self._compile(pointer)
        try:
            if validator.is_valid(value):
                return []
            found = [
                problem for error in validator.iter_errors(value) for problem in _explain(error, where, field)
            ]
        except ValueError as error:  # a lone surrogate, or nesting too deep to walk
            return [Problem(where, "syntax", field, shorten(str(error)))]
        return list(dict.fromkeys(found))[:MOST_PROBLEMS]

    def branches(self, schema: Json) -> Iterator[dict[str, Json]]:
        """A schema and all that it refers to or combines, for a look at its types and properties."""
        waiting, seen = [schema], set()
        while waiting:
            node = waiting.pop(0)
            if not isinstance(node, dict) or id(node) in seen:
                continue
            seen.add(id(node))
            yield node
            if "$ref" in node:
                waiting.append(pointers.look_up(self._document, node["$ref"]))
            for keyword in ("allOf", "anyOf", "oneOf"):
                waiting.extend(node.get(keyword, ()))

    @cached_property
    def _registry(self) -> jsonschema_rs.Registry:
        return jsonschema_rs.Registry([(_BASE, self._document)], draft=jsonschema_rs.Draft202012)

    def _compile(self, pointer: str) -> jsonschema_rs.Validator:
        reference = {"$ref": _BASE + quote(pointer, safe="#/%")}
        validator = jsonschema_rs.Draft202012Validator(
            reference, registry=self._registry, validate_formats=True, offline=True
        )
        self._validators[pointer] = validator
        return validator


def _explain(error: jsonschema_rs.ValidationError, where: str, root: tuple[str | int, ...]) -> list[Problem]:
    detail: Json = error.kind.as_dict()
    keyword, field = error.kind.name, (*root, *error.instance_path)
    if branches := [branch for branch in getattr(error.kind, "context", ()) if branch]:
        if len(branches) == len(getattr(error.kind, "context", ())):
            explained = [[p for inner in branch for p in _explain(inner, where, root)] for branch in branches]
            return min(explained, key=lambda problems: _distance(problems, len(field)))
    if keyword == "required":
        return [Problem(where, keyword, (*field, detail["property"]), "is required but missing")]
    if unexpected := detail.get("unexpected"):
        return [Problem(where, keyword, (*field, name), "is not allowed here") for name in unexpected]
    return [Problem(where, keyword, field, shorten(error.message))]


def _distance(problems: list[Problem], depth: int) -> tuple[bool, int, int]:
    """How far a value is from one alternative. A wrong type or tag means that another one was meant."""
    wrong_type = any(p.kind == "type" and len(p.field) == depth for p in problems)
    wrong_tags = sum(p.kind in ("const", "enum") and len(p.field) == depth + 1 for p in problems)
    return wrong_type, wrong_tags, len(problems)
