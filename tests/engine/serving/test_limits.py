import asyncio
import gc
import gzip
import json
import socket
import threading
import weakref
from contextlib import suppress
from http.client import HTTPResponse
from urllib.parse import urlsplit

import aiohttp
import httpx
import pytest

from support.kiln import KEY, RAW_POST, api, client_of, talk
from troth._errors import TrothError
from troth._registry import find_api
from troth.serving import Reply, _worlds
from troth.serving._http.server import raise_file_limit
from troth.serving._http.sockets import LARGEST_MESSAGE
from troth.serving._world import MAX_ACCOUNTS, WorldOptions
from troth.testing import Server

LIMIT = 2**16
BOMB = gzip.compress(bytes(2**24))


def test_a_body_may_be_as_large_as_the_limit(kiln):
    for size, status in [(LIMIT, 201), (LIMIT + 1, 400)]:
        body = b'{"name": "Jug"}'.ljust(size)
        assert kiln.raw(RAW_POST + b"Content-Length: %d\r\n\r\n" % size + body)[0] == status


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 1000000000000\r\n\r\n",
        b"Content-Length: 1000000000000\r\nExpect: 100-continue\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\nffffff\r\n" + b" " * (LIMIT + 1),
        b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(BOMB) + BOMB,
    ],
    ids=["announced", "expecting", "endless", "compressed"],
)
def test_a_larger_body_is_refused_without_waiting_for_its_end(kiln, rest):
    status, body = kiln.raw(RAW_POST + rest)
    assert (status, json.loads(body)["message"]) == (400, f"body: is larger than {LIMIT} bytes")


def test_a_client_that_asks_first_is_told_to_go_on(kiln):
    with kiln.connect() as connection:
        connection.sendall(RAW_POST + b"Content-Length: 15\r\nExpect: 100-continue\r\n\r\n")
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b'{"name": "Jug"}')
        with HTTPResponse(connection) as reply:
            reply.begin()
            assert reply.status == 201


def test_worlds_are_limited_and_deleting_one_makes_room(kiln, monkeypatch):
    monkeypatch.setattr(_worlds, "MAX_WORLDS", 2)
    first, _, third = (kiln.client.post("/_troth/worlds").json() for _ in range(3))
    assert "limit of 2 worlds" in third["error"]
    kiln.client.delete(f"/_troth/worlds/{first['id']}")
    assert kiln.client.post("/_troth/worlds").status_code == 201


def test_accounts_are_limited(kiln):
    for number in range(MAX_ACCOUNTS - 2):
        kiln.world.add_account(str(number))
    with pytest.raises(TrothError, match="at most 1000 accounts"):
        kiln.world.add_account("one-more")


@pytest.mark.usefixtures("no_collector")  # which would take a third of the time
def test_a_thousand_worlds_hold_a_stream_and_a_socket_each_with_nothing_crossed_or_lost(kiln):
    count = 1000
    raise_file_limit()

    async def visit(session, number, all_open):
        async def post(url, body):
            async with session.post(url, json=body) as reply:
                return await reply.json()

        url = kiln.world.url + (await post(f"{kiln.world.url}/_troth/worlds", {"seed": number}))["path"]
        firing = await post(f"{url}/firings", {"name": f"pot {number}"})
        async with (
            session.get(f"{url}/firings/{firing['id']}/events") as stream,
            session.ws_connect(f"{url}/talk") as ws,
        ):
            await all_open.wait()
            await ws.send_str(str(number))
            assert (await ws.receive_json())["heard"] == str(number)
            await post(f"{url}/_troth/clock", {"seconds": 1800})
            frames = [json.loads(line[5:]) async for line in stream.content if line.startswith(b"data:")]
        assert frames == [firing | {"state": state} for state in ("loading", "hot", "cooling", "cold")]
        async with session.get(f"{url}/_troth/journal?brief=true") as reply:
            assert [entry["operation"] for entry in (await reply.json())["entries"]] == [
                "fire",
                "watch",
                "talk",
            ]
        return firing["id"]

    async def crowd():
        all_open = asyncio.Barrier(count)
        async with aiohttp.ClientSession(headers=KEY, connector=aiohttp.TCPConnector(limit=0)) as session:
            return await asyncio.gather(*(visit(session, number, all_open) for number in range(count)))

    assert len(set(asyncio.run(crowd()))) == count


def test_closing_a_world_waits_for_no_client_and_ends_every_handler():
    """Each of these clients would hold a graceful shutdown for ever."""
    ended = threading.Semaphore(0)

    async def flood():
        try:
            while True:
                yield b":" * 2**16
        finally:
            ended.release()

    async def listen(connection):
        try:
            await asyncio.Event().wait()
        finally:
            ended.release()

    handlers = {"watch": lambda *_: Reply.stream(flood()), "talk": lambda *_: Reply.socket(listen)}
    get = b" HTTP/1.1\r\nHost: kiln\r\nAuthorization: Bearer kiln_test\r\n"
    upgrade = b"Upgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
    requests = [
        b"",
        RAW_POST + b"Content-Length: 15\r\n\r\n{",
        b"GET /whoami" + get + b"X-Troth-Fault: delay=3600\r\n\r\n",
        b"GET /firings/x/events" + get + b"\r\n",
        b"GET /talk" + get + upgrade + b"A" * 22 + b"==\r\n\r\n",
    ]
    with Server(api(), mock=api().mock.wrapped(handlers=handlers)) as server:
        world = server.world()
        clients = [socket.create_connection(("127.0.0.1", urlsplit(world.url).port), 60) for _ in requests]
        for client, request in zip(clients, requests, strict=True):
            client.sendall(request)
        assert [client.recv(12) for client in clients[-2:]] == [b"HTTP/1.1 200", b"HTTP/1.1 101"]
        world.close()
        assert [entry.ended is not None for entry in world.journal] == [True] * 3
        assert [ended.acquire(timeout=60) for _ in range(2)] == [True, True]
        for client in clients:
            with client, suppress(ConnectionError):
                while client.recv(2**20):
                    pass
        with pytest.raises(httpx.ConnectError), client_of(world.url) as client:
            client.get("/whoami")


def test_a_connection_made_just_before_closing_is_closed_too(kiln_server):
    for _ in range(100):
        with kiln_server.world() as world:
            client = socket.create_connection(("127.0.0.1", urlsplit(world.url).port), 60)
        with client, suppress(ConnectionError):
            assert client.recv(1) == b""


def test_a_socket_closes_on_a_message_that_is_too_large(kiln):
    assert [message["heard"] for message in talk(kiln.world.url, "a", "b" * (LARGEST_MESSAGE + 1), "c")] == [
        "a"
    ]


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_a_refused_request_is_let_go_without_the_collector(open_kiln, no_collector):
    class Load(dict):
        pass

    loads = weakref.WeakValueDictionary()

    async def mark(call, proceed):
        loads["refused"] = call.inputs.cookie = Load()
        return await proceed(call)

    kiln = open_kiln(mark)
    assert kiln.post(name=1).status_code == 400
    kiln.client.get("/_troth/clock")
    assert not loads


def test_a_deleted_world_lets_go_of_its_state_without_the_collector(no_collector):
    mumo = find_api("mumo")
    held = _worlds.Worlds(mumo.name, mumo.spec, mumo.mock, WorldOptions())
    name = held.add(WorldOptions())
    parts = [weakref.ref(part) for part in (held.named[name].journal, held.named[name].account())]
    held.remove(name)
    assert [part() for part in parts] == [None, None]


def test_a_kept_body_is_checked_again_whenever_it_differs(open_kiln, caplog):
    bodies = []
    kiln = open_kiln(handlers={"fire": lambda *_: Reply(201, bodies[-1])})
    good = open_kiln().post().content
    for body, status in [(good, 201), (good, 201), (b"{}", 500), (b"{}", 500), (good, 201)]:
        bodies.append(body)
        assert kiln.post().status_code == status
    caplog.clear()
