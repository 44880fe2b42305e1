"""A made-up API with something for each family of implied promises."""

from support.documents import array, enum, obj, op, reply
from support.zoo import LIMIT, NAME

TIME = {"type": "string", "format": "date-time"}
COUNT = {"type": "integer", "minimum": 0, "maximum": 500}
SETTABLE = {
    "name": NAME,
    "note": "string",
    "stock": COUNT,
    "grade": enum("low high"),
    "fragile": "boolean",
    "tags": array({"type": "string"}),
}
NEW_PART = obj("name", **SETTABLE)
PART = obj("id name", id="integer", **SETTABLE, created_at=TIME, updated_at=TIME)
PAGE = obj("items total", items=array(PART), total="integer")
QUERY = {
    "page": {"type": "integer", "minimum": 1},
    "per_page": LIMIT,
    "grade": enum("low high"),
    "fragile": "boolean",
    "name": "string",
    "min_stock": "integer",
    "sort": enum("name -name stock -stock"),
}
REMARK = obj("id text", id="integer", text="string")
ORDER = obj("id part_id", id="integer", part_id="integer")
STATUS = enum("queued running succeeded failed cancelled")
EXPORT = obj("id status", id="string", status=STATUS, row_count=COUNT | {"minimum": 1, "maximum": 5})
NOTICE = op(takes=obj("id status", id="string", status=STATUS))
CALLBACKS = {"finished": {"{$request.body#/callback_url}": {"post": NOTICE}}}
EVENTS = {"200": reply(obj("status", status=STATUS), "text/event-stream")}


def named(name, *arguments, **more):
    refusals = {status: reply(obj(message="string")) for status in ("400", "401", "403", "404", "409", "412")}
    return op(*arguments, operationId=name, responses=refusals | more.pop("responses", {}), **more)


OPERATIONS = {
    "GET /parts": named("listParts", PAGE, query=QUERY),
    "POST /parts": named("addPart", PART, NEW_PART, 201, headers=["Idempotency-Key"]),
    "GET /parts/{id}": named("getPart", PART),
    "PATCH /parts/{id}": named("editPart", PART, obj(**SETTABLE)),
    "PUT /parts/{id}": named("putPart", PART, NEW_PART, headers=["If-Match"]),
    "DELETE /parts/{id}": named("deletePart", status=204, summary="Delete a part with its orders"),
    "GET /parts/{id}/remarks": named("listRemarks", array(REMARK)),
    "POST /parts/{id}/remarks": named("addRemark", REMARK, obj("text", text="string"), 201),
    "GET /parts/{id}/remarks/{remark_id}": named("getRemark", REMARK),
    "POST /orders": named("addOrder", ORDER, obj("part_id", part_id="integer"), 201),
    "GET /orders/{id}": named("getOrder", ORDER),
    "POST /exports": named(
        "addExport", EXPORT, obj(callback_url={"type": "string", "format": "uri"}), 202, callbacks=CALLBACKS
    ),
    "GET /exports/{id}": named("getExport", EXPORT),
    "POST /exports/{id}/cancel": named("cancelExport", EXPORT),
    "GET /exports/{id}/result": named("getResult", obj("rows", rows=array({"type": "string"}))),
    "GET /exports/{id}/events": named("getEvents", responses=EVENTS),
}
