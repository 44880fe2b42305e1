import asyncio
import json
import socket

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from support.cosmo import LOUD, WEATHER, chunk, finals, hook, only

PING = b'{"type": "ping"}'
BAD_FRAMES = [
    "",
    "{",
    "[]",
    "null",
    "[" * 100_000,
    b"odd",
    {"type": ["ping"]},
    {"type": "pong"},
    {"type": "ping", "more": 1},
    {"type": "send-text"},
    {"type": "send-context", "content": "x" * 4097},
    {"type": "connect-timings"},
    {"type": "send-image", "mime_type": "image/png", "data": "é", "stream_id": "s"},
    chunk(PING, 1, 1),
    chunk(PING, -1, 2),
    chunk(PING, 0, 0),
    chunk(PING, 0, 1) | {"data": "*"},
    chunk(b"\xff", 0, 1),
    chunk(json.dumps(chunk(PING, 0, 1)).encode(), 0, 1),
]


def complaints(messages):
    return [(message["type"], message["code"], message["fatal"]) for message in messages].count(
        ("error", "invalid_message", False)
    )


def send_chunks(live, *chunks):
    for each in chunks:
        live.socket.send(json.dumps(each))
    return live.drain()


def test_each_bad_frame_gets_one_error_and_the_session_goes_on(cosmo):
    live = cosmo.live()
    for frame in BAD_FRAMES:
        live.socket.send(json.dumps(frame) if isinstance(frame, dict) else frame)
        assert complaints(live.drain()) == 1, frame
    assert finals(live.say("Hello"))


def test_interleaved_envelopes_reassemble_across_a_split_character(cosmo):
    live = cosmo.live()
    one, two = ('{"type": "send-text", "content": "é"}'.replace("é", text).encode() for text in "éø")
    answers = send_chunks(
        live,
        chunk(one[:-3], 0, 2),
        chunk(two[:-3], 0, 2, "e2"),
        chunk(two[-3:], 1, 2, "e2"),
        chunk(one[-3:], 1, 2),
    )
    assert len(finals(answers)) == 2
    assert [line["text"] for line in cosmo.read(live.id, "transcript")[::2]] == ["ø", "é"]


@pytest.mark.parametrize("second", [chunk(b"x", 0, 2), chunk(b"x", 1, 3)], ids=["repeated", "other total"])
def test_a_chunk_that_contradicts_its_envelope_drops_it(cosmo, second):
    live = cosmo.live()
    assert complaints(send_chunks(live, chunk(b"x", 0, 2), second)) == 1
    cosmo.world.clock.advance(30)
    assert live.drain() == []


def test_an_envelope_that_never_completes_is_given_up(cosmo):
    live = cosmo.live()
    assert send_chunks(live, chunk(b"{", 0, 10**30)) == []
    cosmo.world.clock.advance(29)
    assert live.drain() == []
    cosmo.world.clock.advance(1)
    assert complaints(live.drain()) == 1
    assert finals(send_chunks(live, chunk(b'{"type": "send-text", "content": "Hi"}', 0, 1)))


def test_unfinished_envelopes_hold_no_more_than_their_limit(cosmo):
    live, piece = cosmo.live(), bytes(2**21)
    assert send_chunks(live, *(chunk(piece, seq, 99) for seq in range(3))) == []
    assert complaints(send_chunks(live, chunk(piece, 3, 99))) == 1
    assert send_chunks(live, chunk(piece, 0, 2, "e2")) == []


def test_a_session_that_grows_too_large_ends_cleanly(cosmo):
    talker, waiter = cosmo.live(), cosmo.live(tools=[WEATHER])
    talker.send("send-text", content="x" * 4_000_001)
    for _ in range(102):
        waiter.send("send-text", content="get_weather")
    for live in (talker, waiter):
        assert live.rest()[-1] == {"type": "session-ended", "reason": "session_too_large"}


def test_a_frame_over_the_limit_closes_only_its_own_socket(cosmo):
    live, neighbour = cosmo.live(), cosmo.live()
    with pytest.raises(ConnectionClosed):
        live.socket.send(bytes(4 * 2**20 + 2))
        live.drain()
    assert finals(neighbour.say("Hello"))


def test_a_vanished_client_completes_its_session_and_leaves_no_task(cosmo):
    neighbour = cosmo.live()

    def tasks():
        assert neighbour.drain() == []
        running = cosmo.world._inside(asyncio.all_tasks)
        return sum(task.get_coro().__name__ in ("receive", "wait", "sleep_until") for task in running)

    before, live = tasks(), cosmo.live(tools=[WEATHER], hooks=[hook(1000)])
    assert only(live.say("get_weather"), "rpc-request")
    live.socket.send(LOUD)
    send_chunks(live, chunk(b"{", 0, 2))
    assert tasks() > before
    live.socket.socket.shutdown(socket.SHUT_RDWR)
    cosmo.world.advance_until(lambda: cosmo.read(live.id)["status"] == "completed", step=0.01, within=20)
    cosmo.world.advance_until(lambda: tasks() <= before, step=0.01, within=20)


def test_deleting_a_running_session_closes_its_socket(cosmo):
    live = cosmo.live()
    cosmo.call("DELETE", f"/sessions/{live.id}").raise_for_status()
    assert live.rest() == [{"type": "session-ended", "reason": "session_deleted"}]


def test_the_subprotocol_admits_one_socket_to_one_live_session(cosmo):
    def refused(invitation):
        with pytest.raises(InvalidStatus) as caught:
            cosmo.join(invitation)
        return caught.value.response.status_code

    first, late, deleted = cosmo.invite(), cosmo.invite(), cosmo.invite()
    assert refused(first | {"ws_subprotocol": late["ws_subprotocol"]}) == 401
    offered = {"Sec-WebSocket-Protocol": first["ws_subprotocol"]}
    assert cosmo.client.get(first["ws_url"].replace("ws", "http", 1), headers=offered).status_code == 400
    live = cosmo.join(first)
    live.drain()
    cosmo.call("DELETE", f"/sessions/{deleted['session_id']}")
    cosmo.world.clock.advance(120)
    assert [refused(each) for each in (first, late, deleted)] == [409, 409, 404]
    assert finals(live.say("Hello"))
