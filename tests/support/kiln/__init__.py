"""Kiln: a small made-up API, as a project of its own, for tests of the engine."""

import asyncio
import ssl
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import aiohttp
import httpx

from troth._background import Background
from troth._registry import find_api
from troth.serving._http.server import MockServer, bind
from troth.serving._world import WorldOptions
from troth.serving._worlds import Worlds

PROJECT = Path(__file__).parent
KEY = {"Authorization": "Bearer kiln_test"}
RAW_POST = (
    b"POST /firings HTTP/1.1\r\nHost: kiln\r\n"
    b"Authorization: Bearer kiln_test\r\nContent-Type: application/json\r\n"
)


@cache
def api():
    return find_api("kiln", PROJECT)


def client_of(url, headers=KEY):
    # An empty context spares loading the system's certificates, which takes longer than most tests.
    return httpx.Client(
        base_url=url, headers=headers, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), timeout=60
    )


@contextmanager
def serve(host="127.0.0.1", token=None, tls=None):
    """The mock as `troth mock` serves it. Gives its URL."""
    worlds = Worlds("kiln", api().spec, api().mock, WorldOptions(pace="real", frozen=True))
    background, listening = Background("kiln"), bind(host, 0)
    server = MockServer(worlds, listening, tls=tls, control_token=token)
    background.run(server.start())
    try:
        yield server.origin
    finally:
        background.run(server.close())
        background.close()


def talk(url, *texts, headers=KEY, **options):
    """Say each text on the socket, and return the answers that came before it closed."""

    async def converse():
        heard = []
        async with (
            aiohttp.ClientSession(headers=headers) as session,
            session.ws_connect(f"{url}/talk", **options) as ws,
        ):
            for text in texts:
                try:
                    await ws.send_str(text)
                    heard.append(await ws.receive_json())
                except (TypeError, ConnectionError):
                    break
        return heard

    return asyncio.run(converse())
