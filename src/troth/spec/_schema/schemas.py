"""Schema verdicts. Each schema is compiled when first needed, and nothing is ever fetched."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, TypeVar

import jsonschema_rs

from troth._json import Json, shorten
from troth.spec._messages import Problem
from troth.spec._schema import pointers, roles
from troth.spec._schema.formats import FORMATS
from troth.spec._schema.validation_errors import Explainer

T = TypeVar("T")

# A validator holds a copy of every schema that it reaches, which in a large document is megabytes.
_LARGE = 100
_MAX_LARGE_KEPT = 16


class Schemas:
    """The judge of values under one document's schemas."""

    def __init__(self, document: Json) -> None:
        self._document = document
        self._cutter = roles.SchemaExtractor(document)
        self._validators = _Compiled(self._cutter, _validator)
        self._explainers = _Compiled(self._cutter, partial(Explainer, patterns=self._cutter.patterns))
        self._roots: dict[str, Json] = {}

    def problems(
        self, pointer: str, value: Json, where: str = "body", *field: str | int, role: roles.Role = None
    ) -> list[Problem]:
        """What is wrong with a value under the schema at `pointer`.

        A `request` needs no readOnly property, and a `reply` must have no writeOnly one.
        """
        schema = self._root(pointer)
        validator = self._validators.get(pointer, schema, role)
        try:
            if validator is None or validator.is_valid(value):
                return []
            explainer = self._explainers.get(pointer, schema, role)
            return explainer.problems(value, where, field) if explainer else []
        except (ValueError, RecursionError) as error:  # a lone surrogate, or nesting too deep to walk
            return [Problem(where, "syntax", field, shorten(str(error)))]

    def accepts(self, key: Hashable, schema: Json, value: Json, role: roles.Role) -> bool:
        """Whether a value is valid under a schema, whose validator is kept under `key`."""
        validator = self._validators.get(key, schema, role if isinstance(value, dict | list) else "scalar")
        try:
            return validator is None or validator.is_valid(value)
        except (ValueError, RecursionError):
            return False

    def compiles(self, pointer: str, role: roles.Role) -> bool:
        """Whether the schema at `pointer` can judge at all."""
        return self._validators.get(pointer, self._root(pointer), role) is not None

    def compile(self, schema: Json, role: roles.Role) -> jsonschema_rs.Validator | None:
        """A validator for the caller to keep, or None if the schema cannot be compiled."""
        return self._validators.build(schema, role)[0]

    def _root(self, pointer: str) -> Json:
        if pointer not in self._roots:
            self._roots[pointer] = pointers.look_up(self._document, pointer)
        return self._roots[pointer]


def _validator(standalone: Json) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator(
        standalone, validate_formats=True, formats=FORMATS, offline=True
    )


class _Compiled(Generic[T]):
    """What has been compiled from schemas. Of the large ones, only the last few that were used are kept."""

    def __init__(self, cutter: roles.SchemaExtractor, compile_standalone: Callable[[Json], T]) -> None:
        self._cutter = cutter
        self._compile = compile_standalone
        self._small: dict[tuple[Hashable, roles.Role], T | None] = {}
        self._large: dict[tuple[Hashable, roles.Role], T | None] = {}

    def get(self, name: Hashable, schema: Json, role: roles.Role) -> T | None:
        key = (name, role)
        if key in self._small:
            return self._small[key]
        compiled = self._large.pop(key, None)
        if compiled is None:
            compiled, size = self.build(schema, role)
            if size <= _LARGE:
                self._small[key] = compiled
                return compiled
        self._large[key] = compiled
        for stale in list(self._large)[:-_MAX_LARGE_KEPT]:
            self._large.pop(stale, None)
        return compiled

    def build(self, schema: Json, role: roles.Role) -> tuple[T | None, int]:
        """The compiled schema, if it compiles, and how many others it refers to."""
        try:
            standalone = self._cutter.standalone(schema, role)
            return self._compile(standalone), len(standalone["$defs"])
        except (ValueError, LookupError):
            return None, 0
