"""Small OpenAPI documents, written in few words."""

import json
import re


def obj(required="", **properties):
    """An object schema. A property may be given by its type alone."""
    named = {name: {"type": each} if isinstance(each, str) else each for name, each in properties.items()}
    return {"type": "object", "properties": named} | ({"required": required.split()} if required else {})


def array(items):
    return {"type": "array", "items": items}


def enum(values):
    return {"type": "string", "enum": values.split()}


def reply(schema=None, media_type="application/json", headers=(), **more):
    content = {} if schema is None else {"content": {media_type: {"schema": schema, **more}}}
    return {
        "description": "",
        "headers": {name: {"schema": {"type": "string"}} for name in headers},
    } | content


def op(gives=None, takes=None, status=200, media_type="application/json", query=None, headers=(), **more):
    parameters = [
        {"name": n, "in": "query", "schema": each} for n, each in obj(**query or {})["properties"].items()
    ]
    parameters += [{"name": name, "in": "header", "schema": {"type": "string"}} for name in headers]
    body = {} if takes is None else {"requestBody": {"content": {media_type: {"schema": takes}}}}
    responses = {str(status): reply(gives)} | more.pop("responses", {})
    return {"parameters": parameters, "responses": responses, **body, **more}


def write_document(folder, operations, **more):
    """`operations` are by method and path, as in `GET /pets`. Gives the file's name."""
    paths = {}
    for call, operation in operations.items():
        method, path = call.split()
        variables = [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in re.findall(r"{(\w+)}", path)
        ]
        paths.setdefault(path, {"parameters": variables})[method.lower()] = operation
    file = folder / "openapi.json"
    file.write_text(
        json.dumps({"openapi": "3.1.0", "info": {"title": "T", "version": "1"}, "paths": paths} | more)
    )
    return str(file)


NEW_PET = obj("name", name="string", tag="string")
PET = obj(
    "id name", id="integer", name="string", tag="string", created_at={"type": "string", "format": "date-time"}
)
PETS = {
    "GET /pets": op(array(PET), query={"tag": "string"}),
    "POST /pets": op(PET, NEW_PET, 201),
    "GET /pets/{petId}": op(PET),
    "PUT /pets/{petId}": op(PET, NEW_PET),
    "PATCH /pets/{petId}": op(PET, obj(name="string", tag="string")),
    "DELETE /pets/{petId}": op(status=204),
}
JOB = obj(
    "id status",
    id={"type": "string", "example": "job_1a2b"},
    status=enum("queued running succeeded failed cancelled"),
    prompt="string",
    result="string",
    error="string",
    finished_at={"type": "string", "format": "date-time"},
    refunded="boolean",
)
JOBS = {
    "POST /jobs": op(JOB, obj(prompt="string"), 202, headers=["Idempotency-Key"], operationId="createJob"),
    "GET /jobs": op(array(JOB)),
    "GET /jobs/{id}": op(JOB, operationId="getJob"),
    "POST /jobs/{id}/cancel": op(JOB),
}
