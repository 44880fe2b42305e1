import json
import queue
import signal
import ssl
import threading
import time
from dataclasses import replace

import pytest
import trustme
from websockets.sync.client import connect
from websockets.sync.server import serve

from support import kiln
from support.archives import having, verdicts_in
from support.command import run_troth, started, url_from
from support.proxying import proxying
from troth._proxy import live_history
from troth.testing import Server


async def forgetful(call, proceed):
    reply = await proceed(call)
    return replace(reply, body={"state": "hot"}) if call.operation_id == "fire" else reply


@pytest.fixture
def defective():
    with Server(kiln.api(), mock=kiln.api().mock.wrapped(forgetful)) as server, server.world() as world:
        yield world


def test_a_socket_is_judged_while_it_is_open():
    def chatter(socket):
        for message in socket:
            socket.send(message if isinstance(message, bytes) else ['{"heard": ', message, "}"])

    told = queue.Queue()
    with serve(chatter, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.socket.getsockname()[1]}"
        with (
            proxying(kiln.api(), url, tell=told.put) as proxied,
            connect(proxied.url.replace("http", "ws") + "/talk?api_key=k", proxy=None) as socket,
        ):
            assert socket.protocol.extensions  # the frames are compressed
            for message in ('"é"', b"\0" * 640, "5"):
                socket.send(message)
                socket.recv(60)
            assert told.get(timeout=60).promise.id == "body-matches-schema"
            socket.close(4000)

    [exchange] = proxied.exchanges
    assert [(each.sender[0], each.text or each.size) for each in exchange.messages] == [
        *[("c", '"é"'), ("s", '{"heard": "é"}'), ("c", 640), ("s", 640), ("c", "5"), ("s", '{"heard": 5}')]
    ]
    assert (exchange.closed_by, exchange.close_code) == ("client", 4000)


def test_what_is_forgotten_has_been_judged(defective, monkeypatch):
    monkeypatch.setattr(live_history, "MAX_EXCHANGES", 4)
    with (
        proxying(kiln.api(), defective.url, tell=lambda _: None) as proxied,
        kiln.client_of(proxied.url) as client,
    ):
        client.post("/firings", json={"name": "jug"})
        for _ in range(4):
            client.get("/whoami")
        while not proxied.live_history.forgotten:
            time.sleep(0.02)

    counts = {each.promise.id: each.tally.witnesses for each in proxied.checked.verdicts}
    assert ([each.number for each in proxied.exchanges], counts["status-documented"]) == ([4, 5], 5)
    assert having("broken", proxied.verdicts) == {"body-matches-schema"}


def test_only_the_apis_own_traffic_is_kept():
    with (
        Server(kiln.api()) as server,
        server.world(variants=["base-path"]) as world,
        proxying(kiln.api(), world.url) as proxied,
        kiln.client_of(proxied.url) as client,
    ):
        client.get("/ticket?early")
        ticket = client.post("/firings", json={"name": "jug"}).json()["ticket"]
        assert ticket == f"{proxied.url}/ticket"
        assert client.get(ticket).status_code == 200
        kiln.client_of(proxied.url, headers={}).get("/firings/1")

    assert [(each.operation, each.request.path) for each in proxied.exchanges] == [
        ("fire", "/firings"),
        ("", "/ticket"),
        ("look", "/firings/1"),
    ]
    assert proxied.verdicts["auth-enforced"] == "held"


def test_a_server_that_has_gone_is_not_blamed_for_the_proxys_502():
    with kiln.serve() as url:
        pass
    with proxying(kiln.api(), url) as proxied:
        assert kiln.client_of(proxied.url).get("/whoami").status_code == 502

    assert proxied.exchanges == []
    assert proxied.warnings == [f"Cannot reach {url.removeprefix('http://')}: Connection refused."]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_breach_is_told_at_once_and_the_reports_are_written_at_the_end(defective, tmp_path, stop):
    own = ("kiln", "--project", kiln.PROJECT)
    with started("proxy", *own, "--url", defective.url, "--port", 0, cwd=tmp_path) as proxy:
        url = url_from(proxy)
        kiln.client_of(url).post("/firings", json={"name": "jug"})
        assert next(line for line in proxy.stdout if "BROKEN" in line) == "BROKEN kiln/body-matches-schema\n"
        with connect(url.replace("http", "ws") + "/talk?api_key=kiln_test", proxy=None):
            proxy.send_signal(stop)
            _, errors = proxy.communicate()

    verdicts, history = verdicts_in(tmp_path / "reports"), (tmp_path / "reports/history.har").read_text()
    assert (url.startswith("http://127.0.0.1:"), proxy.returncode, errors) == (True, 1, "")
    assert (verdicts["body-matches-schema"], verdicts["conduct-valid-requests"]) == ("broken", "held")
    assert len(json.loads(history)["log"]["entries"]) == 2
    assert "kiln_test" not in history
    run_troth("audit", *own, "reports/history.har", "--judge", "both", cwd=tmp_path)
    assert verdicts_in(tmp_path / "reports") == verdicts


def test_certificates_are_verified_and_offered(tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    own = authority.issue_cert("client.test")
    own.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    own.private_key_pem.write_to_path(tmp_path / "key.pem")

    with kiln.serve(tls=tls) as url:
        command = ("proxy", "kiln", "--project", kiln.PROJECT, "--url", url, "--port", 0)
        untrusted = run_troth(*command, cwd=tmp_path)
        with started(
            *command, "--ca", "ca.pem", "--cert", "cert.pem", "--cert-key", "key.pem", cwd=tmp_path
        ) as proxy:
            proxy_url = url_from(proxy)
            firing = kiln.client_of(proxy_url).post("/firings", json={"name": "jug"}).json()

    assert (untrusted.returncode, "is not trusted" in untrusted.stderr) == (2, True)
    assert firing["ticket"] == f"{proxy_url}/ticket"
