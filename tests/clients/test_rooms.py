"""The mock's LiveKit rooms under LiveKit's own client, and under clients that misbehave."""

import asyncio
import gc
import json
import re
import socket
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import httpx
import pytest
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from livekit import rtc
from livekit.protocol import models
from livekit.protocol import rtc as signals

from support.cosmo import API, chunk, config
from support.cosmo_sdk import in_a_loop
from troth._livekit import host, packets
from troth._livekit.peers import Peer

pytestmark = pytest.mark.usefixtures("isolated")


@pytest.fixture
def world(troth):
    return troth("cosmo")


@pytest.fixture
def api(world):
    with httpx.Client(base_url=world.url + API, headers=world.headers) as client:
        yield client


def start(api, **agent):
    return api.post("/realtime/session/start", json=config(**agent)).json()


def status(api, started):
    return api.get(f"/sessions/{started['session_id']}").json()["status"]


async def eventually(condition):
    while not condition():
        await asyncio.sleep(0.02)


class Visitor:
    """LiveKit's own client."""

    def __init__(self):
        self.room = rtc.Room()
        self.events = []
        self.room.on("data_received", lambda packet: self.events.append(json.loads(packet.data)))

    async def send(self, message):
        await self.room.local_participant.publish_data(json.dumps(message))

    async def expect(self, kind):
        await eventually(lambda: any(event["type"] == kind for event in self.events))
        while (event := self.events.pop(0))["type"] != kind:
            pass
        return event

    async def ping(self):
        await self.send({"type": "ping"})
        await self.expect("pong")


@asynccontextmanager
async def visiting(started, **options):
    visitor = Visitor()
    await visitor.room.connect(started["livekit_url"], started["token"], rtc.RoomOptions(**options))
    try:
        yield visitor
    finally:
        await visitor.room.disconnect()


class RawClient:
    """One that sends what it is told to."""

    def __init__(self, signalling):
        self.signalling = signalling
        self.peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self.channel = self.peer.createDataChannel("_reliable")

    async def expect(self, kind):
        async for frame in self.signalling:
            response = signals.SignalResponse.FromString(frame.data)
            if response.HasField(kind):
                return getattr(response, kind)
        pytest.fail(f"The socket closed with no {kind}.")

    async def offer(self, change=str):
        await self.peer.setLocalDescription()
        await self.signalling.send_bytes(offer_of(change(self.peer.localDescription.sdp)))
        return (await self.expect("answer")).sdp

    async def connect(self):
        heard = asyncio.Event()
        self.channel.on("message", lambda _: heard.set())
        await self.peer.setRemoteDescription(RTCSessionDescription(await self.offer(), "answer"))
        await heard.wait()


@asynccontextmanager
async def raw_client(started, query=""):
    url = f"{started['livekit_url']}/rtc/v1?access_token={started['token']}{query}"
    async with aiohttp.ClientSession() as http, http.ws_connect(url) as signalling:
        client = RawClient(signalling)
        try:
            yield client
        finally:
            await client.peer.close()


def offer_of(sdp):
    return signals.SignalRequest(offer=signals.SessionDescription(type="offer", sdp=sdp)).SerializeToString()


async def nothing_is_left():
    """No room of the mock's is alive, and so none of its tasks, and it has no decoder and no media socket."""

    def is_clean():
        gc.collect()
        alive = any(type(each) in (host.Host, Peer) for each in gc.get_objects())
        decoding = any("decoder" in thread.name for thread in threading.enumerate())
        return not alive and not decoding and not udp_sockets_on_loopback()

    while not is_clean():
        await asyncio.sleep(0.2)


def udp_sockets_on_loopback():
    """Of this process alone, since other workers share the namespace."""
    rows = (line.split() for line in Path("/proc/self/net/udp").read_text().splitlines()[1:])
    on_loopback = {f"socket:[{row[9]}]" for row in rows if row[1].startswith("0100007F")}
    return on_loopback & {each.resolve().name for each in Path("/proc/self/fd").iterdir()}


@pytest.mark.parametrize("single", [True, False], ids=["one connection", "two connections"])
@in_a_loop
async def test_the_agent_is_heard(api, single):
    async with visiting(start(api), single_peer_connection=single) as visitor:
        [agent] = visitor.room.remote_participants.values()
        [voice] = agent.track_publications.values()
        ready = await visitor.expect("ready")
        await eventually(lambda: voice.track and agent.attributes)
        assert json.loads(agent.attributes["cosmo.ready"]) == ready
        stream = rtc.AudioStream(voice.track)
        await visitor.send({"type": "send-text", "content": "Hello."})
        assert await anext(True async for event in stream if max(event.frame.data) > 3000)
        await stream.aclose()


@in_a_loop
async def test_a_clients_packets_are_joined_checked_and_judged(world, api):
    async with visiting(start(api)) as visitor:
        for seq, piece in enumerate((b'{"type":', b'"ping"}')):
            await visitor.send(chunk(piece, seq, 2))
        await visitor.expect("pong")
        await visitor.send({"type": "rpc-response", "request_id": "r1", "payload": "{}"})
        assert "RPC" in (await visitor.expect("error"))["message"]
        world.assert_polite()
        await visitor.send({"type": "send-text"})
        await visitor.expect("error")
    with pytest.raises(AssertionError, match="valid-requests"):
        world.assert_polite()


@in_a_loop
async def test_a_room_is_joined_once_and_with_its_own_token(api):
    started = start(api)
    with pytest.raises(rtc.ConnectError, match="401"):
        await rtc.Room().connect(started["livekit_url"], start(api)["token"])
    async with visiting(started) as visitor:
        await visitor.expect("ready")
        with pytest.raises(rtc.ConnectError, match="409"):
            await rtc.Room().connect(started["livekit_url"], started["token"])
        await visitor.ping()


@in_a_loop
async def test_a_prepared_room_that_no_start_takes_closes_when_its_token_expires(world, api):
    async with visiting(api.post("/realtime/session/prepare-room", json={}).json()) as visitor:
        world.clock.advance(1801)
        await eventually(lambda: not visitor.room.isconnected())
        assert visitor.events == []
    await nothing_is_left()


@in_a_loop
async def test_broken_signalling_is_sent_away_and_costs_nobody_a_session(api, caplog):
    started = start(api)
    sections = "v=0\r\n" + "m=audio 9 UDP/TLS/RTP/SAVPF 0\r\n" * 101
    frames = ["text", b"\xff\xff\xff", offer_of("m=audio"), offer_of(""), offer_of(sections), bytes(2**20)]
    async with visiting(start(api)) as neighbour:
        for frame in frames:
            async with raw_client(started) as client:
                send = client.signalling.send_str if isinstance(frame, str) else client.signalling.send_bytes
                await send(frame)
                assert (await client.expect("leave")).reason == models.JOIN_FAILURE
        async with raw_client(started, "&join_request=____") as client:
            assert (await client.expect("leave")).reason == models.JOIN_FAILURE
        await neighbour.ping()
    async with visiting(started) as visitor:
        await visitor.expect("ready")
    logged = [record for record in caplog.records if record.name == "troth.mock"]
    assert [(record.levelname, record.exc_info) for record in logged] == [("WARNING", None)] * 7
    await nothing_is_left()


@in_a_loop
async def test_an_offer_that_never_connects_is_closed_and_its_candidates_get_nothing(api, monkeypatch):
    monkeypatch.setattr(host, "CONNECT_SECONDS", 2)
    started = start(api)
    with socket.socket(type=socket.SOCK_DGRAM) as named:
        named.bind(("127.0.0.1", 0))
        named.setblocking(False)
        candidate = f"a=candidate:1 1 udp 1 127.0.0.1 {named.getsockname()[1]} typ host"
        async with raw_client(started) as client:
            assert not (await client.expect("join")).ice_servers
            answer = await client.offer(lambda sdp: re.sub("a=candidate:[^\r]*", candidate, sdp))
            assert re.findall(r"a=candidate:\S+ 1 udp \d+ (\S+) \d+ typ (\w+)", answer) == [
                ("127.0.0.1", "host")
            ]
            assert len(udp_sockets_on_loopback()) == 2
            assert (await client.expect("leave")).reason == models.JOIN_FAILURE
        with pytest.raises(BlockingIOError):
            named.recv(1)
    assert status(api, started) == "active"
    await nothing_is_left()


@pytest.mark.parametrize("what", ["its socket", "its media"])
@in_a_loop
async def test_a_client_that_loses_something_ends_its_session(api, what):
    started = start(api)
    async with raw_client(started) as client:
        await client.connect()
        if what == "its socket":
            client.signalling.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        else:
            await client.peer.close()
            await client.expect("leave")
        await eventually(lambda: status(api, started) == "completed")
    await nothing_is_left()


@pytest.mark.parametrize(
    "sent",
    [
        [b"\xff\xff\xff"],
        [
            models.DataPacket(stream_header=models.DataStream.Header(stream_id=str(n))).SerializeToString()
            for n in range(packets.MAX_OPEN_STREAMS + 1)
        ],
    ],
    ids=["no packet", "endless streams"],
)
@in_a_loop
async def test_a_client_that_breaks_the_data_protocol_is_sent_away(api, sent):
    async with raw_client(start(api)) as client:
        await client.connect()
        for packet in sent:
            client.channel.send(packet)
        assert (await client.expect("leave")).reason == models.STATE_MISMATCH
    await nothing_is_left()


@in_a_loop
async def test_fifty_sessions_in_a_row_leave_nothing(api):
    for _ in range(50):
        async with visiting(start(api, greeting="Hello.")) as visitor:
            await visitor.expect("turn-complete")
    await nothing_is_left()
