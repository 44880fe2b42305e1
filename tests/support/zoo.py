"""A made-up API with all that a document can imply, and its inferred mock with defects put in."""

from contextlib import contextmanager

from support.documents import array, enum, obj, op, reply, write_document
from troth._gate.settings import Settings
from troth._registry import find_api
from troth.checking.runner import check
from troth.testing import Server

KEY = "troth:test"
NAME = {"type": "string", "minLength": 2, "maxLength": 40}
FIELDS = {"name": NAME, "age": {"type": "integer", "minimum": 0, "maximum": 30}, "size": enum("small large")}
NEW_PET = obj("name", **FIELDS) | {"additionalProperties": False}
PET = obj("id name", id="string", **FIELDS)
TOY = obj("id label", id="integer", label="string")
LIMIT = {"type": "integer", "minimum": 1, "maximum": 50}
REFUSALS = {status: reply(obj(message="string")) for status in ("400", "401", "404", "412")}
ETAG = {"headers": {"ETag": {"schema": {"type": "string", "pattern": '^".*"$'}}}}
TAGGED = {"responses": REFUSALS | {"200": reply(PET) | ETAG, "304": reply()}}
PLAIN = {"responses": REFUSALS}
PAGE = obj("items", items=array(TOY), next_cursor={"type": ["string", "null"]})
OPERATIONS = {
    "GET /pets": op(array(PET), query={"limit": LIMIT, "offset": "integer"}, operationId="listPets", **PLAIN),
    "POST /pets": op(PET, NEW_PET, 201, headers=["Idempotency-Key"], operationId="addPet", **PLAIN),
    "GET /pets/{id}": op(PET, operationId="getPet", **TAGGED),
    "PATCH /pets/{id}": op(PET, obj(**FIELDS), headers=["If-Match"], operationId="editPet", **TAGGED),
    "DELETE /pets/{id}": op(status=204, operationId="deletePet", **PLAIN),
    "GET /pets/{id}/toys": op(
        PAGE, query={"limit": LIMIT, "cursor": "string"}, operationId="listToys", **PLAIN
    ),
    "POST /pets/{id}/toys": op(TOY, obj("label", label="string"), 201, operationId="addToy", **PLAIN),
    "GET /pets/{id}/toys/{toy_id}": op(TOY, operationId="getToy", **PLAIN),
    "POST /pets/bulk_delete": op(obj(), obj(), operationId="deletePets", **PLAIN),
    "GET /settings": op(obj(title="string"), operationId="getSettings", **PLAIN),
    "PUT /settings": op(obj(title="string"), obj(title="string"), operationId="putSettings", **PLAIN),
}
SECURED = {
    "security": [{"key": []}],
    "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
}


def zoo(folder, operations=OPERATIONS):
    return find_api(write_document(folder, operations, **SECURED))


def verdicts(api, *middleware, **settings):
    changed = api.with_mock(api.mock_to_check.wrapped(*middleware))
    checked = check(changed, Settings(**{"shrink": False} | settings))
    return {verdict.promise.id: verdict for verdict in checked.verdicts}


def results(found, wanted):
    return {name for name, verdict in found.items() if verdict.result == wanted}


@contextmanager
def deployed(api, *middleware):
    """A world that starts empty, to be checked by its URL as any deployment is."""
    mock = api.inferred_mock(KEY, empty=True).wrapped(*middleware)
    with Server(api, mock=mock) as server, server.world(pace="quick", frozen=False) as world:
        yield world
