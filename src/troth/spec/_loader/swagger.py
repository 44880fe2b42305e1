"""A mended Swagger 2.0 document in the form of OpenAPI 3.1."""

from troth._json import Json
from troth.spec._loader.grammar import operations_of
from troth.spec._schema import pointers
from troth.spec._schema.dialect import Schema
from troth.spec._wire import media

_DELIMITED = {"ssv": "spaceDelimited", "pipes": "pipeDelimited"}
_FLOWS = {"application": "clientCredentials", "accessCode": "authorizationCode"}
_GONE = ("swagger", "host", "basePath", "schemes", "consumes", "produces", "parameters", "responses")


def upgrade_swagger(document: Json, schemas: list[Schema]) -> None:
    for path, item in document.get("paths", {}).items():
        if not path.startswith("x-"):
            shared = item.pop("parameters", [])
            for _, _, operation in operations_of(item):
                _upgrade_operation(document, operation, shared)
    for schema in schemas:
        if "$ref" in schema:
            schema["$ref"] = schema["$ref"].replace("#/definitions/", "#/components/schemas/", 1)
    schemes = document.pop("securityDefinitions", {})
    document["components"] = {
        "schemas": document.pop("definitions", {}),
        "securitySchemes": {name: _security_scheme(scheme) for name, scheme in schemes.items()},
    }
    path = "/" + document.get("basePath", "").strip("/")
    origins = [f"{scheme}://{document.get('host')}" for scheme in document.get("schemes") or ["https"]]
    document["servers"] = [{"url": origin + path} for origin in (origins if "host" in document else [""])]
    for key in _GONE:
        document.pop(key, None)


def _upgrade_operation(document: Json, operation: Json, shared: list[Json]) -> None:
    consumes = operation.pop("consumes", document.get("consumes")) or []
    produces = operation.pop("produces", document.get("produces")) or [media.JSON]
    operation.pop("schemes", None)
    listed = (pointers.resolve(document, each) for each in [*shared, *operation.get("parameters", [])])
    parameters = {(each["in"], each["name"]): each for each in listed}.values()
    operation["parameters"] = [_parameter(p) for p in parameters if p["in"] not in ("body", "formData")]
    if bodies := [each for each in parameters if each["in"] == "body"]:
        body = bodies[-1]
        content = {name: _only(body, "schema") for name in consumes or [media.JSON]}
        operation["requestBody"] = {**_only(body, "description", "required"), "content": content}
    elif fields := [each for each in parameters if each["in"] == "formData"]:
        operation["requestBody"] = _form(fields, consumes)
    responses = operation.get("responses", {})
    for status, response in responses.items():
        if not status.startswith("x-"):
            responses[status] = _response(pointers.resolve(document, response), produces)


def _parameter(parameter: Json) -> Json:
    upgraded = _without(parameter, "collectionFormat", "x-example") | _style(parameter)
    return upgraded | ({"example": parameter["x-example"]} if "x-example" in parameter else {})


def _style(parameter: Json) -> dict[str, Json]:
    schema = parameter.get("schema")
    collection = parameter.get("collectionFormat", "csv")
    if not isinstance(schema, dict) or "array" not in schema.get("type", ()):
        return {}
    if parameter.get("in") not in ("query", "formData"):
        style = {"style": "simple", "explode": False}
    elif collection in _DELIMITED:
        return {"style": _DELIMITED[collection], "explode": False}
    else:
        style = {"style": "form", "explode": collection == "multi"}
    # OpenAPI 3 has no style for tabs, nor for spaces and pipes outside a query.
    delimiter = {"tsv": "\t", "ssv": " ", "pipes": "|"}.get(collection)
    return style | ({"x-troth-delimiter": delimiter} if delimiter else {})


def _form(fields: list[Json], consumes: list[str]) -> Json:
    properties = {field["name"]: field.get("schema", {}) for field in fields}
    required = [field["name"] for field in fields if field.get("required")]
    schema: dict[str, Json] = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    described: dict[str, Json] = {"schema": schema}
    if encoding := {field["name"]: style for field in fields if (style := _style(field))}:
        described["encoding"] = encoding
    types = [name for name in consumes if media.essence(name) in (media.FORM, media.MULTIPART)]
    if not types:
        has_file = any(isinstance(own, dict) and own.get("format") == "binary" for own in properties.values())
        types = [media.MULTIPART if has_file else media.FORM]
    content = {name: dict(described) for name in types}
    return {"required": bool(required), "content": content}


def _response(response: Json, produces: list[str]) -> Json:
    upgraded = _without(response, "schema", "examples")
    if "headers" in response:
        upgraded["headers"] = {name: _parameter(header) for name, header in response["headers"].items()}
    content = {name: _only(response, "schema") for name in produces} if "schema" in response else {}
    for name, example in response.get("examples", {}).items():
        if "/" in name:
            content[name] = _only(response, "schema") | {"example": example}
    if content and "schema" not in response:  # an example alone does not rule out the other types
        content |= {name: {} for name in produces if name not in content}
    return upgraded | ({"content": content} if content else {})


def _security_scheme(scheme: Json) -> Json:
    if scheme["type"] == "basic":
        return scheme | {"type": "http", "scheme": "basic"}
    if scheme["type"] != "oauth2":
        return scheme
    keys = ("authorizationUrl", "tokenUrl", "scopes")
    flow = scheme.get("flow", "implicit")
    flows: Json = {_FLOWS.get(flow, flow): {"scopes": {}} | _only(scheme, *keys)}
    return _without(scheme, "flow", *keys) | {"flows": flows}


def _only(node: Json, *keys: str) -> dict[str, Json]:
    return {key: node[key] for key in keys if key in node}


def _without(node: Json, *keys: str) -> dict[str, Json]:
    return {key: value for key, value in node.items() if key not in keys}
