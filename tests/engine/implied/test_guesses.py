"""What a document does not support must not break a run."""

import re

import pytest

from support.documents import array, enum, obj, op
from support.zoo import verdicts, zoo
from troth.checking.judging import promises_of
from troth.serving import Reply

ITEM = obj(id="string", name="string", owner="string", colour="string", status=enum("open cancelled"))
ITEMS = {"POST /items": op(ITEM, ITEM, 201), "GET /items/{id}": op(ITEM, operationId="read")}


def test_only_the_promises_that_apply_are_listed(tmp_path):
    api = zoo(tmp_path, ITEMS | {"GET /items": op(array(ITEM), query={"limit": "integer"})})

    assert [each.id for each in promises_of(api) if each.topic == "Implied"] == ["created-reads-back"]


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
    ("taken", "result"), [("[a-z0-9]+", "held"), (".{1,39}", "broken")], ids=["unstated rule", "other bound"]
)
def test_only_a_stated_bound_makes_a_refusal_wrong(tmp_path, taken, result):
    async def strict(call, proceed):
        name = call.body.get("name") if isinstance(call.body, dict) else None
        return await proceed(call) if re.fullmatch(taken, str(name or "")) else Reply(400, {})

    new = obj("name", name={"type": "string", "maxLength": 40})
    api = zoo(tmp_path, ITEMS | {"POST /items": op(ITEM, new, 201)})

    assert verdicts(api, strict, only=["valid-*"])["valid-input-accepted"].result == result
