"""What a document does not support must not break a run."""

import re

import pytest
from aiohttp import web

from support.documents import array, enum, obj, op, write_document
from support.lived_in import check_at
from support.recording import recording
from support.zoo import verdicts, zoo
from troth._gate.settings import Settings
from troth._registry import find_api
from troth._runner.judging import promises_of
from troth.checking.runner import check
from troth.serving import Reply

ITEM = obj(id="string", name="string", owner="string", colour="string", status=enum("open cancelled"))
TIME = "2030-01-01T00:00:00Z"
ITEMS = {"POST /items": op(ITEM, ITEM, 201), "GET /items/{id}": op(ITEM, operationId="read")}


def test_only_the_promises_that_apply_are_listed(tmp_path):
    count = obj(id="string", count="integer")
    api = zoo(tmp_path, {"POST /counts": op(count, count, 201), "GET /counts/{id}": op(count)})

    implied = [each.id for each in promises_of(api) if each.topic == "Implied"]
    assert implied == ["created-reads-back", "other-account-kept-out"]


def test_a_field_that_may_be_the_servers_is_not_expected_back(tmp_path):
    async def overruling(call, proceed):
        reply = await proceed(call)
        return (
            Reply(reply.status, reply.body | {"owner": "me", "colour": "red"})
            if reply.status < 300
            else reply
        )

    found = verdicts(zoo(tmp_path, ITEMS), overruling, search=False)

    assert found["created-reads-back"].result == "held"


@pytest.mark.parametrize(
    ("status", "shown", "result"),
    [(204, "cancelled", "not_exercised"), (202, "open", "not_exercised"), (204, "open", "broken")],
)
def test_a_delete_may_only_mark_a_thing_or_begin_on_it(tmp_path, status, shown, result):
    async def keeping(call, proceed):
        if call.request.method == "DELETE":
            return Reply(status)
        reply = await proceed(call)
        return Reply(200, reply.body | {"status": shown}) if call.operation_id == "read" else reply

    api = zoo(tmp_path, ITEMS | {"DELETE /items/{id}": op(status=status)})

    assert verdicts(api, keeping, search=False)["deleted-is-gone"].result == result


@pytest.mark.parametrize(
    ("mark", "result"),
    [
        ({"lifecycle": {"phase": "archived"}}, "not_exercised"),
        ({"meta": {"deleted_at": "2030-01-01T00:00:00Z"}}, "not_exercised"),
        ({"meta": {"deleted_at": None, "flags": {"active": True}}}, "broken"),
    ],
)
def test_the_mark_of_a_delete_may_be_nested(tmp_path, mark, result):
    async def keeping(call, proceed):
        if call.request.method == "DELETE":
            return Reply(204)
        reply = await proceed(call)
        return Reply(200, reply.body | {"status": "open"} | mark) if call.operation_id == "read" else reply

    api = zoo(tmp_path, ITEMS | {"DELETE /items/{id}": op(status=204)})

    assert verdicts(api, keeping, search=False)["deleted-is-gone"].result == result


def test_a_list_that_ignores_the_page_size_is_broken(tmp_path):
    async def endless(call, proceed):
        call.query.pop("limit", None)
        return await proceed(call)

    listing = op(array(ITEM), query={"limit": "integer", "offset": "integer"}, operationId="list")
    found = verdicts(zoo(tmp_path, ITEMS | {"GET /items": listing}), endless, search=False)

    assert "list exceeds the page size" in found["pages-neither-overlap-nor-skip"].tally.breaches


@pytest.mark.parametrize(
    ("taken", "result"), [("[a-z0-9]+", "held"), (".{1,39}", "broken")], ids=["unstated rule", "other bound"]
)
def test_only_a_stated_bound_makes_a_refusal_wrong(tmp_path, taken, result):
    async def strict(call, proceed):
        name = call.body.get("name") if isinstance(call.body, dict) else None
        return await proceed(call) if re.fullmatch(taken, str(name or "")) else Reply(400, {})

    new = obj("name", name={"type": "string", "maxLength": 40})
    api = zoo(tmp_path, ITEMS | {"POST /items": op(ITEM, new, 201)})

    assert verdicts(api, strict, only=["valid-*"])["valid-input-accepted"].result == result


@pytest.mark.parametrize(("said", "result"), [("No such driver.", "held"), ("Wrong distance.", "broken")])
def test_a_refusal_may_be_for_a_reference_that_has_gone(tmp_path, said, result):
    worlds = set()

    async def losing_the_driver(call, proceed):
        if isinstance(call.body, dict) and call.body.get("distance") == 900:
            worlds.add(call.world)
        return Reply(422, {"message": said}) if call.body and call.world in worlds else await proceed(call)

    new = obj("distance driver_id", distance={"type": "integer", "maximum": 900}, driver_id="string")
    api = zoo(tmp_path, {"POST /trips": op(ITEM, new, 201)})

    assert verdicts(api, losing_the_driver, only=["valid-*"])["valid-input-accepted"].result == result


def test_an_update_may_take_a_field_that_the_record_calls_read_only(tmp_path):
    status = enum("open packed")
    order = obj("id status", id="string", name="string", status=status | {"readOnly": True})
    operations = {
        "POST /orders": op(order, obj("name", name="string"), 201),
        "GET /orders/{id}": op(order),
        "PATCH /orders/{id}": op(order, obj("status", status=status)),
    }

    assert verdicts(zoo(tmp_path, operations))["read-only-field-ignored"].result == "held"


def test_the_mocks_second_account_can_log_in_with_basic(tmp_path):
    basic = {"securitySchemes": {"login": {"type": "http", "scheme": "basic"}}}
    api = find_api(write_document(tmp_path, ITEMS, security=[{"login": []}], components=basic))

    exchanges = check(api, Settings(search=False)).record.exchanges

    statuses = {each.status for each in exchanges if each.caller == "redacted-other"}
    assert statuses and 401 not in statuses


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [
        ({"status": "grazing"}, {"status": "sold"}, "not_exercised"),
        ({"status": "open", "on_show": True}, {"status": "open", "on_show": False}, "not_exercised"),
        ({"status": "open", "left_at": None}, {"status": "open", "left_at": TIME}, "not_exercised"),
        ({"status": "open", "updated_at": None}, {"status": "open", "updated_at": TIME}, "broken"),
    ],
)
def test_a_mark_is_whatever_state_a_delete_is_seen_to_set(tmp_path, before, after, result):
    deleted = set()

    async def marking(call, proceed):
        if call.request.method == "DELETE":
            deleted.add((call.world, call.request.path))
            return Reply(204)
        reply, mark = await proceed(call), after if (call.world, call.request.path) in deleted else before
        return Reply(reply.status, reply.body | mark) if reply.status < 300 else reply

    api = zoo(tmp_path, ITEMS | {"DELETE /items/{id}": op(status=204)})

    assert verdicts(api, marking, search=False)["deleted-is-gone"].result == result


@pytest.mark.parametrize(("heeded", "result"), [(True, "held"), (False, "broken")])
def test_format_is_a_filter_where_the_items_have_the_same_formats(tmp_path, heeded, result):
    async def listing(call, proceed):
        if not heeded:
            call.query.pop("format", None)
        return await proceed(call)

    formats = enum("hardback paperback")
    book = obj("id format", id="string", format=formats)
    operations = {
        "GET /books": op(array(book), query={"format": formats}),
        "POST /books": op(book, obj("format", format=formats), 201),
        "GET /books/{id}": op(book),
    }

    found = verdicts(zoo(tmp_path, operations), listing, search=False)

    assert found["filter-keeps-what-matches"].result == result


def test_a_job_is_given_work_through_what_it_refers_to(tmp_path):
    shop, row = obj("id", id="string", name="string"), obj("id", id="string", text="string")
    job = obj("id status", id="string", shop_id="string", status=enum("queued running succeeded failed"))
    operations = {
        "POST /shops": op(shop, obj(name="string"), 201),
        "GET /shops/{id}": op(shop),
        "POST /shops/{id}/rows": op(row, obj(text="string"), 201, operationId="addRow"),
        "GET /shops/{id}/rows/{row_id}": op(row),
        "POST /exports": op(job, obj("shop_id", shop_id="string"), 202, operationId="export"),
        "GET /exports/{id}": op(job),
    }

    settings = Settings(only=["other-account-kept-out"], search=False)
    exchanges = check(zoo(tmp_path, operations), settings).record.exchanges

    filled = {each.path["id"] for each in exchanges if each.operation == "addRow" and each.ok}
    exported = {each.sent["shop_id"] for each in exchanges if each.operation == "export" and each.ok}
    assert exported & filled


@pytest.mark.parametrize(
    ("said", "is_judged"),
    [
        ("Its rows are deleted with it. Its exports are kept.", True),
        ("Its exports are deleted with it. Its rows are kept.", False),
        ("Its rows are removed from it. They are kept for a year.", False),
        ("Its contents are kept.", False),
    ],
)
def test_a_delete_may_keep_some_children_and_take_others(tmp_path, said, is_judged):
    shop, row = obj("id", id="string", name="string"), obj("id", id="string", text="string")
    operations = {
        "POST /shops": op(shop, obj(name="string"), 201),
        "GET /shops/{id}": op(shop),
        "DELETE /shops/{id}": op(status=204, description=said),
        "POST /shops/{id}/rows": op(row, obj(text="string"), 201),
        "GET /shops/{id}/rows/{row_id}": op(row),
    }

    assert ("child-goes-with-parent" in zoo(tmp_path, operations).contract.promises) == is_judged


def test_a_write_is_refused_for_a_code_that_is_taken(tmp_path):
    code = {"type": "string", "pattern": r"^[A-Z]{4}-\d{4}$", "example": "ABCD-1234"}
    van = obj("id", id="string", code=code, note="string")
    operations = {
        "POST /vans": op(van, obj("code", code=code, note="string"), 201),
        "GET /vans/{id}": op(van),
        "PATCH /vans/{id}": op(van, obj(code=code, note="string")),
    }
    codes = set()

    async def saving_before_the_check(call, proceed):
        reply = await proceed(call)
        if call.request.method == "GET" or reply.status >= 300 or "code" not in call.body:
            return reply
        is_taken = (call.world, call.body["code"]) in codes
        codes.add((call.world, call.body["code"]))
        return Reply(409) if is_taken else reply

    promise = "refused-write-changes-nothing"
    found = verdicts(zoo(tmp_path, operations), saving_before_the_check, only=[promise], search=False)

    assert found[promise].result == "broken"


@pytest.mark.parametrize(("required", "result"), [("name", "broken"), ("", "held")])
def test_a_body_with_required_fields_is_also_sent_under_a_wrong_media_type(tmp_path, required, result):
    async def crashing(request):
        return web.Response(status=500 if request.content_type == "multipart/form-data" else 400)

    api = find_api(write_document(tmp_path, {"POST /items": op(ITEM, obj(required, name="string"), 201)}))
    with recording(crashing) as server:
        checked = check_at(api, server, allow=["write"], disposable=True, only=["no-server-error"])

    assert [each.result for each in checked.verdicts] == [result]
