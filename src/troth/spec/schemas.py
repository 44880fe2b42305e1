"""Schema verdicts. Each schema is compiled once, when first needed, and nothing is ever fetched."""

from collections.abc import Iterator

import jsonschema_rs

from troth._json import Json, shorten
from troth.spec._messages import Problem
from troth.spec._schema import pointers, roles
from troth.spec._schema.validation_errors import Explainer
from troth.spec.shapes import Shape


class Schemas:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._cutter = roles.Cutter(document)
        self._validators: dict[tuple[str, roles.Role], jsonschema_rs.Validator | None] = {}
        self._explainers: dict[tuple[str, roles.Role], Explainer] = {}
        self._shapes_at: dict[str | None, Shape] = {}
        self._shapes: dict[tuple[int, ...], Shape] = {}

    def problems(
        self, pointer: str, value: Json, where: str = "body", *field: str | int, role: roles.Role = None
    ) -> list[Problem]:
        """What is wrong with a value under the schema at `pointer`.

        A `request` needs no readOnly property, and a `reply` no writeOnly one.
        """
        validator = self._validators.get((pointer, role)) or self._validator(pointer, role)
        try:
            if validator is None or validator.is_valid(value):
                return []
            return self._explainer(pointer, role).problems(value, where, field)
        except (ValueError, RecursionError) as error:  # a lone surrogate, or nesting too deep to walk
            return [Problem(where, "syntax", field, shorten(str(error)))]

    def branches(
        self, schema: Json, through: tuple[str, ...] = ("allOf", "anyOf", "oneOf")
    ) -> Iterator[dict[str, Json]]:
        """A schema and all that it refers to or combines, for a look at its types and properties."""
        return roles.branches(self._document, schema, through)

    def shape(self, pointer: str | None) -> Shape:
        if pointer not in self._shapes_at:
            found = [pointers.look_up(self._document, pointer)] if pointer else []
            self._shapes_at[pointer] = self.shape_of(*found)
        return self._shapes_at[pointer]

    def shape_of(self, *alternatives: Json) -> Shape:
        key = tuple(map(id, alternatives))  # the shape holds on to them
        if key not in self._shapes:
            self._shapes[key] = Shape(self, {"anyOf": list(alternatives)} if alternatives else {})
        return self._shapes[key]

    def compile(self, schema: Json, role: roles.Role) -> jsonschema_rs.Validator | None:
        """None for a schema that cannot be compiled, which must judge nothing."""
        try:
            standalone = self._cutter.standalone(schema, role)
            return jsonschema_rs.Draft202012Validator(standalone, validate_formats=True, offline=True)
        except (ValueError, LookupError):
            return None

    def _validator(self, pointer: str, role: roles.Role) -> jsonschema_rs.Validator | None:
        if (pointer, role) not in self._validators:
            self._validators[pointer, role] = self.compile(pointers.look_up(self._document, pointer), role)
        return self._validators[pointer, role]

    def _explainer(self, pointer: str, role: roles.Role) -> Explainer:
        if (pointer, role) not in self._explainers:
            standalone = self._cutter.standalone(pointers.look_up(self._document, pointer), role)
            self._explainers[pointer, role] = Explainer(standalone)
        return self._explainers[pointer, role]
