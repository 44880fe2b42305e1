"""The examples of a document that break their own schemas."""

from collections.abc import Iterator

from troth._json import Json
from troth.spec._document import Spec
from troth.spec._flaws import Flaw
from troth.spec._loader.grammar import kind_of, members
from troth.spec._messages import Problem
from troth.spec._schema import pointers
from troth.spec._schema.roles import Role
from troth.spec._wire import media

_ROLES: tuple[Role, ...] = ("reply", "request")


def example_flaws(spec: Spec) -> list[Flaw]:
    """The examples of a document that break their own schemas.

    They are not among `spec.flaws`, because finding them compiles every schema that has an example.
    """
    noted = [
        (spec.origins.locate(spec.document, pointer), f"the example breaks its schema: {problems[0]}")
        for schema, pointer, value in _examples(spec.document, spec.document, "document", "#")
        if (problems := _problems(spec, schema, value))
    ]
    return spec.origins.flaws(noted)


def _problems(spec: Spec, schema: str, value: Json) -> list[Problem]:
    """An example may show either direction."""
    problems: list[Problem] = []
    for role in _ROLES:
        if not (problems := spec.schemas.problems(schema, value, "value", role=role)):
            break
    return problems


def _examples(document: Json, node: Json, kind: str, pointer: str) -> Iterator[tuple[str, str, Json]]:
    """The pointer of a schema, that of an example of it, and the example."""
    if isinstance(node, dict) and kind == "schema":
        if "example" in node:
            yield pointer, pointers.join(pointer, "example"), node["example"]
        for index, value in members(node.get("examples")):
            yield pointer, pointers.join(pointer, "examples", index), value
    elif kind in ("parameter", "header", "mediaType") and "schema" in node:
        # Any other type's example is its text, which the schema does not describe.
        media_type = media.essence(pointers.split(pointer)[-1]) if kind == "mediaType" else media.JSON
        if media.is_json(media_type):
            schema = pointers.join(pointer, "schema")
            if "example" in node:
                yield schema, pointers.join(pointer, "example"), node["example"]
            for name in node.get("examples", ()):
                own, example = pointers.follow(document, pointers.join(pointer, "examples", name))
                if "value" in example:
                    yield schema, pointers.join(own, "value"), example["value"]
    for key, value in members(node):
        if isinstance(value, dict | list) and (inner := kind_of(kind, key)):
            yield from _examples(document, value, inner, pointers.join(pointer, key))
