"""What a document does not support must not break a run."""

import pytest

from support.documents import array, enum, obj, op
from support.zoo import results, verdicts, zoo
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


def test_a_rule_that_the_schema_omits_is_no_refusal_of_valid_input(tmp_path):
    async def strict(call, proceed):
        return Reply(400, {}) if call.request.body == b"{}" else await proceed(call)

    found = verdicts(zoo(tmp_path, ITEMS), strict, only=["valid-input-accepted"])

    assert results(found, "held") == {"valid-input-accepted"}
