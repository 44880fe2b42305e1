"""Takes out of a bundled document whatever has the wrong form, so that nothing later need look for it."""

from troth._json import Json
from troth.spec._flaws import Origins, Place
from troth.spec._loader.grammar import BROKEN, PLAIN, SUBSCHEMAS, kind_of, members
from troth.spec._schema import dialect, pointers

_DROPPED = object()
_WORDS = {str: "text", bool: "true or false", dict: "an object", list: "a list"}
_LOCATIONS = ("path", "query", "header", "cookie", "querystring")
_SCHEME_TYPES = ("apiKey", "http", "basic", "oauth2", "openIdConnect", "mutualTLS")
# What a Swagger parameter or header says of its value, beside its name.
_INLINE_SCHEMA = (
    *("type", "format", "items", "default", "enum", "pattern", "multipleOf", "x-nullable"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
)


def mend(document: Json, root: str, origins: Origins) -> list[dialect.Schema]:
    """Mend in place, and upgrade each schema. Gives all the schemas."""
    mender = _Normalizer(document, root == "swagger", origins)
    mender.visit(document, root, (origins.entry,))
    dialect.contain(document, mender.schemas, mender.loosened)
    return mender.schemas


class _Normalizer:
    def __init__(self, document: Json, swagger: bool, origins: Origins) -> None:
        self._document = document
        self._swagger = swagger
        self._origins = origins
        self._siblings_apply = not swagger and not str(document["openapi"]).startswith("3.0")
        self._endless: dict[str, bool] = {}
        self.schemas: list[dialect.Schema] = []
        self.loosened: list[dialect.Schema] = []

    def visit(self, node: Json, kind: str, place: Place) -> Json:
        if kind == "schema":
            return self._schema(node, self._origins.of(node, place))
        expected = PLAIN.get(kind) or (list if kind.startswith("list ") else dict)
        if kind == "text" and type(node) in (int, float):
            return str(node)
        if isinstance(node, dict) and BROKEN in node:
            del node[BROKEN]
            if kind != "pathItem":
                return self._stand_in(kind)
        if not isinstance(node, expected):
            if node is None and kind in ("mediaType", "response"):
                return {}
            self._origins.note(place, f"must be {_WORDS[expected]}, so it is ignored")
            return self._stand_in(kind)
        if kind in PLAIN:
            return node
        return self._object(node, kind, self._origins.of(node, place))

    def _stand_in(self, kind: str) -> Json:
        """A status or a media type is still documented when its description is lost."""
        return {"response": {"description": ""}, "mediaType": {}}.get(kind, _DROPPED)

    def _object(self, node: Json, kind: str, place: Place) -> Json:
        self._origins.pin(node, place)
        if " " not in kind and "$ref" in node:
            try:
                target = pointers.resolve(self._document, node)
            except LookupError:
                self._origins.note(place, "the reference leads to nothing usable")
                return self._stand_in(kind)
            usable = isinstance(target, dict) and BROKEN not in target and not self._fault(target, kind)
            if not usable or (kind == "example" and _is_external(target)):
                return self._stand_in(kind)
            return {"$ref": node["$ref"]}
        if fault := self._fault(node, kind):
            self._origins.note(place, f"{fault}, so it is ignored")
            return _DROPPED
        if kind in ("parameter", "header") and "schema" not in node and "content" not in node:
            if inline := {key: node.pop(key) for key in _INLINE_SCHEMA if key in node}:
                node["schema"] = inline
                self._origins.pin(inline, place)
        elif kind == "example":
            if _is_external(node):
                return _DROPPED
            node.pop("externalValue", None)
            if "dataValue" in node:
                node["value"] = node.pop("dataValue")
        self._members(node, kind, place)
        return node

    def _members(self, node: Json, kind: str, place: Place) -> list[str]:
        """Visit each member, and give the keys of those that were dropped."""
        dropped = []
        for key, value in list(members(node)):
            if inner := kind_of(kind, key):
                mended = self.visit(value, inner, (*place, key))
                if mended is not value:
                    node[int(key) if isinstance(node, list) else key] = mended
                    self._origins.pin(mended, (*place, key))
                if mended is _DROPPED:
                    dropped.append(key)
                elif inner == "schema" and kind != "schema" and " " not in kind:
                    self._origins.pin(mended, self._origins.of(mended, (*place, key)))
        for key in reversed(dropped):
            del node[int(key) if isinstance(node, list) else key]
        return dropped

    def _fault(self, node: Json, kind: str) -> str | None:
        named = type(node.get("name")) in (str, int) if " " not in kind else False
        if kind == "parameter":
            locations = (*_LOCATIONS, "body", "formData") if self._swagger else _LOCATIONS
            if not named or node.get("in") not in locations:
                return f"a parameter needs a `name`, and an `in` that is one of {', '.join(locations)}"
        elif kind == "securityScheme":
            if node.get("type") not in _SCHEME_TYPES:
                return "the security scheme has no known `type`"
            if node["type"] == "apiKey" and not (named and node.get("in") in ("header", "query", "cookie")):
                return "an API key needs a `name`, and an `in` that is header, query or cookie"
        elif kind == "discriminator" and not isinstance(node.get("propertyName"), str):
            return "a discriminator needs a `propertyName`"
        return None

    def _schema(self, node: Json, place: Place) -> Json:
        if isinstance(node, bool):
            return node
        if not isinstance(node, dict):
            self._origins.note(place, "a schema must be an object, so this one accepts anything")
            node = {BROKEN: True}
        loose = bool(node.pop(BROKEN, False))
        if "$ref" in node and self._is_endless(node["$ref"]):
            self._origins.note(
                (*place, "$ref"), f"the reference {node.pop('$ref')!r} leads only to more references"
            )
            self._endless.clear()
            loose = True
        dialect.upgrade(node, siblings_apply=self._siblings_apply)
        for key, message in dialect.drop_unusable(node):
            self._origins.note((*place, key), message)
            loose = True
        dropped = self._members(node, "schema", place)
        if "properties" in dropped:
            node.pop("additionalProperties", None)
        inner = dialect.admit_null(node)
        made = [node] if inner is None else [node, inner]
        self._origins.pin(inner, place)
        self.schemas += made
        if loose or any(key in SUBSCHEMAS or key in ("enum", "uniqueItems") for key in dropped):
            self.loosened += made
            self._origins.loosened[id(node)] = place
        if "allOf" in node or id(node) in self._origins.loosened:
            self._origins.pin(node, place)
        return node

    def _is_endless(self, reference: str) -> bool:
        if reference not in self._endless:
            try:
                pointers.follow(self._document, reference)
                self._endless[reference] = False
            except LookupError:
                self._endless[reference] = True
        return self._endless[reference]


def _is_external(example: Json) -> bool:
    return "externalValue" in example and "value" not in example and "dataValue" not in example
