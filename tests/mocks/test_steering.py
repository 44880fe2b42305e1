"""Stubs and faults work on every built-in mock."""

import pytest

from support.kiln import client_of
from troth._errors import TrothError
from troth._registry import catalogue
from troth.serving import Call
from troth.serving._http.pipeline import _refusal_with
from troth.serving._http.reply_checks import check_reply
from troth.serving._world import WorldOptions
from troth.serving._worlds import Worlds
from troth.spec import Request

ASK = {"prompt": "Tabs or spaces?"}


@pytest.mark.parametrize("api", catalogue().values(), ids=list(catalogue()))
def test_every_operation_has_a_valid_refusal_for_any_status(api):
    world = Worlds(api.name, api.spec, api.mock, WorldOptions()).main
    for operation in api.spec.operations.values():
        for status in (402, 418, 500, 502, 503):
            call = Call(world, Request(operation.method, operation.path), "http://mock", 0, operation)
            reply = api.mock.refuse(call, _refusal_with(api.mock, call, status))
            assert reply.status == status
            check_reply(api.spec, operation, reply)


def test_a_stub_changes_a_real_reply_and_an_error_has_the_apis_shape(troth):
    mumo = troth("mumo")
    mumo.stub("createDeliberation", status=503, times=1)
    mumo.stub("createDeliberation", merge={"poll_after_ms": 1})
    with client_of(mumo.url, mumo.headers) as client:
        refused, ack = (client.post("/api/deliberation", json=ASK) for _ in range(2))

        assert (refused.status_code, refused.json()["retryable"]) == (503, True)
        assert ack.json()["poll_after_ms"] == 1
        assert client.get("/api/sessions").json()["total"] == 1


@pytest.mark.parametrize(
    ("api", "fault"),
    [
        ("mumo", "round-fails=bad"),
        ("mumo", "round-slow=9"),
        ("asktone", "model-fails=x"),
        ("mycouncil", "job-slow=1"),
    ],
)
def test_a_faults_argument_is_checked_when_it_is_queued(troth, api, fault):
    with pytest.raises(TrothError, match=repr(fault.partition("=")[2])):
        troth(api).faults.add(fault)


def test_a_fault_in_the_work_waits_out_a_request_that_the_handler_refuses(troth):
    mumo = troth("mumo")
    mumo.faults.add("round-fails")
    with client_of(mumo.url, mumo.headers) as client:
        assert client.post("/api/deliberation", json={"prompt": " "}).status_code == 400
        assert client.post("/api/deliberation", json=ASK).status_code == 202

    assert [entry.faults for entry in mumo.journal] == [(), ("round-fails",)]
