"""The proxy reaches its server through the proxy that the environment names."""

import os
import select
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import pytest
import trustme
from aiohttp import web

from support import kiln
from support.proxying import proxying
from support.recording import recording

LOGIN = "Basic YWRhOnBAc3M="  # ada:p@ss


@pytest.fixture
def name_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return lambda variable, address: monkeypatch.setenv(variable, f"http://ada:p%40ss@{address}")


def whoami(url):
    return httpx.get(f"{url}/whoami", trust_env=False, timeout=60, headers={"Connection": "close"})


def answering(status):
    async def answer(request):
        return web.json_response({}, status=status)

    return answer


def test_plain_http_goes_to_it_with_the_whole_url(name_proxy):
    with recording(answering(200)) as upstream:
        name_proxy("HTTP_PROXY", urlsplit(upstream.url).netloc)
        with proxying(kiln.api(), "http://kiln.invalid") as proxied:
            assert whoami(proxied.url).status_code == 200

    assert upstream.lines == ["GET http://kiln.invalid/whoami"]
    assert upstream.requests[0].headers["proxy-authorization"] == LOGIN
    assert "proxy-authorization" not in proxied.exchanges[0].request.headers


def tunnel_once(listening, server_url):
    """Answer one CONNECT with a tunnel to the server, whichever host it names. Gives the request."""
    server = urlsplit(server_url)
    with listening.accept()[0] as near, socket.create_connection((server.hostname, server.port)) as far:
        head = near.recv(4096).decode()
        near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        while ready := select.select([near, far], [], [], 60)[0]:
            if not (data := ready[0].recv(4096)):
                break
            (far if ready[0] is near else near).sendall(data)
    return head


def test_https_goes_through_a_tunnel_and_is_verified(name_proxy):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("kiln.invalid").configure_cert(serving)
    authority.configure_trust(trusting)

    with (
        kiln.serve(tls=serving) as url,
        socket.create_server(("127.0.0.1", 0)) as listening,
        ThreadPoolExecutor(1) as pool,
    ):
        listening.settimeout(60)
        asked = pool.submit(tunnel_once, listening, url)
        name_proxy("HTTPS_PROXY", f"127.0.0.1:{listening.getsockname()[1]}")
        with proxying(kiln.api(), "https://kiln.invalid", trusting) as proxied:
            whoami(proxied.url)

    assert asked.result().startswith("CONNECT kiln.invalid:443 ") and LOGIN in asked.result()
    assert (proxied.warnings, [each.failure for each in proxied.exchanges]) == ([], [""])


def test_a_refused_tunnel_is_named_without_the_password(name_proxy):
    with recording(answering(407)) as upstream:
        name_proxy("HTTPS_PROXY", urlsplit(upstream.url).netloc)
        with proxying(kiln.api(), "https://kiln.invalid") as proxied:
            assert whoami(proxied.url).status_code == 502

    assert proxied.warnings == ["Cannot reach kiln.invalid: the proxy in the environment answered 407."]
