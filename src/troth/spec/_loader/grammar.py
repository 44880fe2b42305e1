"""Which object stands where in a document, for Swagger 2.0 and OpenAPI 3 alike.

A field's kind is the name of an object, a Python type, or one of those behind `map ` or `list `.
`open ` is a map that may also hold extensions. Fields that are not listed are data, and pass untouched.
"""

from collections.abc import Iterator

from troth._json import Json

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")

# OpenAPI 3.1 cannot describe either of these, so errata do, under names of our own.
FRAMES = "x-troth-frames"  # on a media type: the schema of each event's JSON data, by event name
MESSAGES = "x-troth-messages"  # on an operation: the schema of what the `server` and the `client` send

# Loading leaves these, for what it has worked out.
INHERITED = "x-troth-inherited"  # on a schema: the properties that its closed parts must admit
VARIANTS = "x-troth-variants"  # on a media type: those that differ only in their parameters, by name

BROKEN = "x-troth-broken"  # stands in for a reference that leads nowhere, while a document loads

PLAIN: dict[str, type] = {"text": str, "flag": bool, "object": dict, "array": list}

SUBSCHEMAS = {
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "prefixItems"), "list schema"),
    **dict.fromkeys(("properties", "patternProperties", "dependentSchemas"), "map schema"),
    **dict.fromkeys(("items", "contains", "unevaluatedItems", "not", "if", "then", "else"), "schema"),
    **dict.fromkeys(("additionalProperties", "unevaluatedProperties", "propertyNames"), "schema"),
    "contentSchema": "schema",
}

# The section of `components` that holds each object that can be referred to, and Swagger's name for it.
SECTIONS = {
    "schema": "schemas",
    "parameter": "parameters",
    "response": "responses",
    "requestBody": "requestBodies",
    "header": "headers",
    "example": "examples",
    "link": "links",
    "securityScheme": "securitySchemes",
    "callback": "callbacks",
}
SWAGGER_SECTIONS = {"schema": "definitions", "parameter": "parameters", "response": "responses"}

_PROSE = {"summary": "text", "description": "text"}
_STYLED = {"style": "text", "explode": "flag"}
_SHARED = {"security": "list requirement", "consumes": "list text", "produces": "list text"}
_FLOW = {**dict.fromkeys(("authorizationUrl", "tokenUrl", "refreshUrl"), "text"), "scopes": "object"}
_HEADER = {
    **_PROSE,
    **_STYLED,
    "required": "flag",
    "schema": "schema",
    "items": "schema",
    "collectionFormat": "text",
    "content": "map mediaType",
    "examples": "map example",
}

FIELDS: dict[str, dict[str, str]] = {
    "document": {
        **_SHARED,
        "info": "info",
        "servers": "list server",
        "components": "components",
        "paths": "open pathItem",
        "webhooks": "map pathItem",
        "tags": "list object",
    },
    "components": {
        **{section: f"map {kind}" for kind, section in SECTIONS.items()},
        "pathItems": "map pathItem",
        "mediaTypes": "map mediaType",
    },
    "info": _PROSE,
    "server": {"url": "text", "variables": "map variable"},
    "variable": {"enum": "array"},
    "pathItem": {
        **dict.fromkeys(METHODS, "operation"),
        "additionalOperations": "map operation",
        "parameters": "list parameter",
        "servers": "list server",
    },
    "operation": {
        **_PROSE,
        **_SHARED,
        "operationId": "text",
        "tags": "list text",
        "parameters": "list parameter",
        "requestBody": "requestBody",
        "responses": "open response",
        "callbacks": "map callback",
        "servers": "list server",
        MESSAGES: "map schema",
    },
    "parameter": {**_HEADER, "name": "text", "in": "text"},
    "header": _HEADER,
    "requestBody": {**_PROSE, "required": "flag", "content": "map mediaType"},
    "response": {**_PROSE, "headers": "map header", "content": "map mediaType", "links": "map link"},
    "mediaType": {
        "schema": "schema",
        "itemSchema": "schema",
        "examples": "map example",
        "encoding": "map encoding",
        FRAMES: "map schema",
    },
    "encoding": {**_STYLED, "contentType": "text", "headers": "map header"},
    "example": {},
    "xml": dict.fromkeys(("name", "namespace", "prefix", "nodeType"), "text"),
    "link": {"operationId": "text", "operationRef": "text", "parameters": "object"},
    "callback": {},
    "requirement": {},
    "securityScheme": {
        **dict.fromkeys(("type", "name", "in", "scheme", "flow", "openIdConnectUrl"), "text"),
        "flows": "open flow",
        **_FLOW,
    },
    "flow": _FLOW,
    "discriminator": {"propertyName": "text", "mapping": "map text", "defaultMapping": "text"},
    "schema": {
        **SUBSCHEMAS,
        **dict.fromkeys(("title", "description", "format", "contentMediaType", "contentEncoding"), "text"),
        **dict.fromkeys(("readOnly", "writeOnly", "uniqueItems", "deprecated"), "flag"),
        **dict.fromkeys(("$defs", "definitions"), "map schema"),
        "additionalItems": "schema",
        "dependencies": "map schema",
        "discriminator": "discriminator",
        "xml": "xml",
        "enum": "array",
        "examples": "array",
    },
}
FIELDS["swagger"] = {
    **FIELDS["document"],
    **{section: f"map {kind}" for kind, section in SWAGGER_SECTIONS.items()},
    "securityDefinitions": "map securityScheme",
    "host": "text",
    "basePath": "text",
    "schemes": "list text",
}
FIELDS["response"] |= {"schema": "schema", "examples": "object"}  # Swagger's


def kind_of(kind: str, key: str) -> str | None:
    """The kind of a member of an object, map or list."""
    if kind in FIELDS:
        if kind == "callback" and not key.startswith("x-"):
            return "pathItem"
        return FIELDS[kind].get(key)
    container, _, inner = kind.partition(" ")
    if container == "open" and key.startswith("x-"):
        return None
    return inner or None


def members(node: Json) -> Iterator[tuple[str, Json]]:
    if isinstance(node, dict):
        yield from node.items()
    elif isinstance(node, list):
        yield from ((str(index), item) for index, item in enumerate(node))


def operations_of(item: Json) -> Iterator[tuple[str, tuple[str, ...], Json]]:
    """Each operation of a path item: its method, the keys that lead to it, and itself."""
    for method in METHODS:
        if method in item:
            yield method.upper(), (method,), item[method]
    for method, operation in item.get("additionalOperations", {}).items():
        yield method.upper(), ("additionalOperations", method), operation
