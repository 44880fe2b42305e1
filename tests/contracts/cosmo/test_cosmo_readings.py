"""Where the document can be read in two ways, a server may follow either."""

from dataclasses import replace

from troth._gate.settings import Settings
from troth._registry import find_api
from troth.checking.runner import check
from troth.contracts.cosmo.payloads import LOOK_UP
from troth.history import get_path
from troth.history._record import Task
from troth.spec import decode_json_or_none, encode_json
from troth.spec._wire.requests import read_request

API = find_api("cosmo")


def test_a_malformed_tool_may_be_dropped_and_named_in_place_of_a_refusal():
    async def drop_the_tool(call, proceed):
        body, settings = decode_json_or_none(call.request.body), call.world.accounts["test"].settings
        tools = get_path(body, "agent.tools") or []
        if {tool.get("name") for tool in tools} == {LOOK_UP["name"]} and tools != [LOOK_UP]:
            body["agent"]["tools"], settings.unavailable_tools = [LOOK_UP], [LOOK_UP["name"]]
            request = replace(call.request, body=encode_json(body))
            call.inputs = read_request(call.world.spec, call.operation, request, call.path)
        return await proceed(call)

    lenient = API.with_mock(API.mock.wrapped(drop_the_tool))

    checked = check(lenient, Settings(), replay=Task("scenario", "break_each_rule_every_way"))

    results = {each.promise.id: each.result for each in checked.verdicts}
    assert any(each.messages for each in checked.record.exchanges)
    assert results["malformed-tools-refused"] == results["invalid-input-refused"] == "held"
    assert set(results.values()) == {"held", "not_exercised"}
