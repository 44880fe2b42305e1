import time
from contextlib import suppress

import httpx
import pytest

from support.kiln import KEY, talk
from troth._errors import TrothError
from troth.serving._faults import MAX_QUEUED


def test_a_header_applies_faults_with_arguments_to_one_request(kiln):
    assert kiln.post("cracks=wide , delay=0,").json()["name"] == "crack wide"
    assert kiln.post().json()["name"] == "Jug"
    assert [entry.faults for entry in kiln.world.journal] == [("cracks", "delay"), ()]


@pytest.mark.parametrize("status", [402, 418, 429, 502, 599])
def test_any_error_status_is_a_fault_of_any_operation(kiln, status):
    kiln.world.faults.add(f"status-{status}", "POST /firings")
    for reply in (kiln.post(f"status-{status}"), kiln.post()):
        assert (reply.status_code, set(reply.json())) == (status, {"error", "message"})
    assert kiln.world.account()["fuel"] == 10_000


@pytest.mark.parametrize("fault", ["status-503", "no-fuel", "cracks", "reset-after-commit"])
def test_a_queued_fault_is_not_spent_on_a_request_that_is_refused_first(kiln, fault):
    kiln.world.faults.add(fault)
    assert kiln.client.post("/firings", json={}, headers={"Authorization": ""}).status_code == 401
    assert kiln.client.post("/firings", json={}).status_code == 400
    with suppress(httpx.TransportError):
        kiln.post()
    assert [entry.faults for entry in kiln.world.journal] == [(), (), (fault,)]


@pytest.mark.parametrize(
    ("fault", "hint"),
    [
        ("crakcs", "Did you mean 'cracks'?"),
        ("delay=nan", "0 to 3600"),
        ("reset=2", "no argument"),
        ("status-500=x", "no argument"),
        ("status-600", "Unknown fault"),
    ],
)
def test_a_mistyped_fault_is_named(kiln, fault, hint):
    reply = kiln.post(fault)
    assert reply.status_code == 400
    assert hint in reply.json()["message"]
    with pytest.raises(TrothError) as error:
        kiln.world.faults.add(fault)
    assert hint in str(error.value)


def test_queued_faults_wait_in_order_for_requests_that_they_fit(kiln):
    kiln.world.faults.add("status-429", operation="look")
    kiln.world.faults.add("no-fuel", times=2)
    kiln.world.faults.add("status-400", operation="fire")
    assert kiln.client.get("/pots").status_code == 404
    assert [kiln.post().status_code for _ in range(4)] == [402, 402, 400, 201]
    assert [kiln.client.get("/firings/x").status_code for _ in range(2)] == [429, 404]


def test_the_queue_refuses_what_could_never_apply_and_has_a_limit(kiln):
    faults = kiln.world.faults
    with pytest.raises(TrothError, match="fits only fire"):
        faults.add("cracks", operation="look")
    with pytest.raises(TrothError, match="Unknown operation"):
        faults.add("reset", operation="bake")
    for _ in range(MAX_QUEUED):
        faults.add("reset")
    with pytest.raises(TrothError, match="at most 1000"):
        faults.add("reset")


def test_a_delay_is_in_real_time_even_on_a_frozen_clock(kiln):
    start = time.monotonic()
    assert kiln.post("delay=0.05").status_code == 201
    assert time.monotonic() - start >= 0.05


@pytest.mark.parametrize(("fault", "fuel"), [("reset", 10_000), ("reset-after-commit", 9_999)])
def test_a_reset_comes_before_or_after_the_effect(kiln, fault, fuel):
    with pytest.raises(httpx.ReadError, match="reset"):
        kiln.post(fault)
    assert kiln.world.account()["fuel"] == fuel
    assert kiln.world.journal[0].status is None


def test_a_cut_body_ends_halfway(open_kiln):
    kiln = open_kiln()
    with pytest.raises(httpx.RemoteProtocolError):
        kiln.post("stream-cut")
    assert len(kiln.world.journal[0].body) == len(kiln.post().content) // 2


@pytest.mark.parametrize("variants", [[], ["odd-frames"], ["gzip", "comment-lines"]])
def test_a_cut_stream_ends_after_two_frames(open_kiln, variants):
    kiln, received = open_kiln(pace="instant", variants=variants), []
    with kiln.watch(kiln.fire(), "stream-cut") as stream, pytest.raises(httpx.RemoteProtocolError):
        received.extend(stream.iter_bytes())
    assert b"".join(received).count(b'"state"') == 2


def test_a_cut_socket_ends_after_two_messages(kiln):
    heard = talk(kiln.world.url, "a", "b", "c", headers=KEY | {"X-Troth-Fault": "stream-cut"})
    assert [message["heard"] for message in heard] == ["a", "b"]


def test_split_frames_end_inside_characters_and_add_up(open_kiln):
    kiln = open_kiln(pace="instant")
    firing = kiln.fire(name="Chawan 茶碗")
    with kiln.watch(firing, "split-frames") as split, kiln.watch(firing) as whole:
        pieces = list(split.iter_raw())
        assert b"".join(pieces) == whole.read()
    assert sum(piece.endswith("茶".encode()[:1]) for piece in pieces) == 4
