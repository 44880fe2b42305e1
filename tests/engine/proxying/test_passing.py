"""What passes through the proxy, byte by byte."""

import gzip
import socket
import zlib
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import brotli
import h11
import pytest

from support import kiln
from support.proxying import proxying
from troth._proxy import in_flight, replies
from troth._proxy.codings import coding_of, unpacked, zstd
from troth._proxy.rewriting import Rewrites

GET = b"GET /whoami HTTP/1.1\r\nHost: PROXY\r\n\r\n"
JSON = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}


class Wire:
    """The test plays both the client and the server. PROXY and SERVER stand for their addresses."""

    def __init__(self, stack, listening, proxied):
        self._stack, self._listening, self.proxied = stack, listening, proxied
        self.names = {
            b"PROXY": urlsplit(proxied.url).netloc.encode(),
            b"SERVER": b"%b:%d" % (b"127.0.0.1", listening.getsockname()[1]),
        }
        self.client = stack.enter_context(
            socket.create_connection(("127.0.0.1", urlsplit(proxied.url).port), 60)
        )
        self.server = None

    def spell(self, text):
        return text.replace(b"PROXY", self.names[b"PROXY"]).replace(b"SERVER", self.names[b"SERVER"])

    def ask(self, request, until=b"\r\n\r\n"):
        """What the server gets of a request."""
        self.client.sendall(self.spell(request))
        if not self.server:
            self.server = self._stack.enter_context(self._listening.accept()[0])
            self.server.settimeout(60)
        return read(self.server, until)

    def answer(self, reply, until):
        """What the client gets of a reply."""
        self.server.sendall(self.spell(reply))
        return read(self.client, until and self.spell(until))


def read(connection, until):
    data = b""
    while not (until and until in data) and (more := connection.recv(2**16)):
        data += more
    return data


def parsed(reply):
    http = h11.Connection(h11.CLIENT)
    http.send(h11.Request(method="GET", target="/", headers=[("Host", "a")]))
    http.receive_data(reply)
    head, *pieces, _ = iter(
        lambda: None if http.their_state in (h11.DONE, h11.MUST_CLOSE) else http.next_event(), None
    )
    return dict(head.headers), b"".join(each.data for each in pieces)


@contextmanager
def wired():
    with ExitStack() as stack, socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(60)
        with proxying(kiln.api(), f"http://127.0.0.1:{listening.getsockname()[1]}") as proxied:
            yield Wire(stack, listening, proxied)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(replies, "HOLD", 60)  # or a busy machine would change the framing


def test_nothing_changes_but_the_host():
    request = b"POST /firings?b=%2f&a HTTP/1.1\r\nHost: PROXY\r\nx-b: 1\r\nX-A: 2\r\nX-b: 3\r\n"
    request += b"Content-Length: 2\r\n\r\n{}"
    reply = b"HTTP/1.1 302 Go Away\r\nlocation: http://a.test/\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\n"
    reply += b"Content-Length: 2\r\n\r\n\xff\x00"
    with wired() as wire:
        for _ in range(2):  # both connections are kept alive
            assert wire.ask(request, b"{}") == wire.spell(request.replace(b"PROXY", b"SERVER"))
            assert wire.answer(reply, b"\xff\x00") == reply

    assert [(each.operation, each.status, each.body) for each in wire.proxied.exchanges] == [
        ("fire", 302, b"\xff\x00")
    ] * 2


def test_neither_an_upload_nor_a_stream_waits_for_its_end():
    with wired() as wire:
        wire.ask(
            b"POST /firings HTTP/1.1\r\nHost: PROXY\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n"
        )
        assert wire.answer(b"HTTP/1.1 100 Continue\r\n\r\n", b"\r\n\r\n").startswith(b"HTTP/1.1 100")
        assert wire.ask(b"half", b"half") == b"half"
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
        assert wire.answer(head, b"\r\n\r\n") == head
        assert wire.answer(b"9\r\ndata: 1\n\n\r\n", b"\n\n\r\n") == b"9\r\ndata: 1\n\n\r\n"

    [exchange] = wire.proxied.exchanges
    assert (exchange.body, exchange.failure, exchange.request_seen) == (b"data: 1\n\n", "abandoned", False)


def test_a_url_of_the_server_comes_to_point_at_the_proxy():
    with wired() as wire:
        body = wire.spell(rb'["ws://SERVER/talk", "http:\/\/SERVER", "http://SERVER0/", "http://a.test/"]')
        wire.ask(GET.replace(b"PROXY", b"localhost:9"))
        head = JSON + b"Link: <http://SERVER/next>\r\nContent-Length: %d\r\n\r\n" % len(body)
        headers, shown = parsed(wire.answer(head + body, b"]"))

    assert shown == wire.spell(
        rb'["ws://localhost:9/talk", "http:\/\/localhost:9", "http://SERVER0/", "http://a.test/"]'
    )
    assert (headers[b"link"], int(headers[b"content-length"])) == (b"<http://localhost:9/next>", len(shown))
    assert wire.proxied.exchanges[0].body == body


def test_a_slow_body_goes_on_in_chunks(monkeypatch):
    monkeypatch.setattr(replies, "HOLD", 0.001)
    with wired() as wire:
        wire.ask(GET)
        start = wire.answer(
            JSON + b'Content-Length: %d\r\n\r\n[1, "http:/' % len(wire.spell(b'[1, "http://SERVER"]')),
            b'[1, "',
        )
        _, body = parsed(start + wire.answer(b'/SERVER"]', b"0\r\n\r\n"))

    assert body == wire.spell(b'[1, "http://PROXY"]')


def test_a_url_is_rewritten_wherever_a_stream_is_cut():
    rewrites = Rewrites("https://API.test/v1", "proxy:1")
    text = b"https://api.test:443/a wss://Api.test. https://api.test.evil "
    text += b"https://api.test:8443 http://api.test https://api.test@a"

    for cut in range(len(text)):
        ready, rest = rewrites.split(text[:cut])
        assert (
            rewrites.apply(ready) + rewrites.apply(rest + text[cut:])
            == b"http://proxy:1/a ws://proxy:1." + text[text.index(b" https://api.test.evil") :]
        )


@pytest.mark.parametrize("coding", PACKERS)
@pytest.mark.parametrize("plain", [b'{"name": "nobody"}', b'{"name": "http://SERVER"}'])
def test_a_compressed_reply_is_read_and_stays_compressed(coding, plain):
    with wired() as wire:
        packed = PACKERS[coding](wire.spell(plain))
        wire.ask(GET)
        head = b"Content-Encoding: %b\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % (
            coding.encode(),
            len(packed),
        )
        wire.server.sendall(JSON + head + packed)
        _, body = parsed(read(wire.client, None))

    assert unpacked(coding, body, 100) == wire.spell(plain.replace(b"SERVER", b"PROXY"))
    assert (body == packed) == (b"SERVER" not in plain)
    assert wire.proxied.exchanges[0].body == wire.spell(plain)


@pytest.mark.parametrize("name", PACKERS)
def test_a_coding_holds_nothing_back_and_unpacks_no_bomb(name):
    sender, receiver = coding_of(name), coding_of(name)

    for piece in (b"data: 1\n\n", bytes(2**20), b"end"):
        assert b"".join(receiver.unpack(sender.pack(piece, last=piece == b"end"))) == piece
    assert unpacked(name, coding_of(name).pack(bytes(2**23), last=True), 2**20) is None
    assert unpacked(name, b"\xff" * 20, 2**20) is None


def test_a_reply_past_the_limit_passes_unseen(monkeypatch):
    monkeypatch.setattr(in_flight, "MAX_BYTES", 10)
    with wired() as wire:
        wire.ask(GET)
        assert wire.answer(JSON + b'Content-Length: 18\r\n\r\n{"name": "nobody"}', b"}").endswith(
            b'"nobody"}'
        )

    assert wire.proxied.verdicts["body-matches-schema"] == "not_exercised"


def test_a_server_that_hangs_up_is_seen_to():
    with wired() as wire:
        wire.ask(GET)
        wire.server.sendall(JSON + b"Content-Length: 99\r\n\r\n[1,")
        wire.server.close()
        assert read(wire.client, None).endswith(b"[1,\r\n")

    assert [(each.status, each.failure, each.body) for each in wire.proxied.exchanges] == [
        (200, "dropped", None)
    ]


def test_a_client_that_hangs_up_is_seen_to():
    with wired() as wire:
        wire.ask(GET)
        wire.client.close()
        assert read(wire.server, None) == b""

    assert [(each.status, each.failure) for each in wire.proxied.exchanges] == [(None, "abandoned")]


@pytest.mark.parametrize(
    "start",
    [
        b"GET /whoami HTTP/1.1\r\nHost: OTHER",
        b"GET //OTHER/ HTTP/1.1\r\nHost: PROXY",
        b"GET http://SERVER/whoami HTTP/1.1\r\nHost: OTHER",
    ],
)
def test_a_request_goes_to_the_one_origin_whatever_it_names(start):
    with socket.create_server(("127.0.0.1", 0)) as other, wired() as wire:
        seen = wire.ask(start.replace(b"OTHER", b"127.0.0.1:%d" % other.getsockname()[1]) + b"\r\n\r\n")

    assert seen.startswith(b"GET /")
    assert wire.spell(b"Host: SERVER\r\n") in seen


@pytest.mark.parametrize(
    ("start", "status"),
    [
        (b"GET http://OTHER/ HTTP/1.1\r\nHost: OTHER", b"421"),
        (b"CONNECT OTHER HTTP/1.1\r\nHost: OTHER", b"421"),
        (b"GET /whoami HTTP/1.1\r\nHost: rebound.test\r\nUser-Agent: Mozilla/5.0", b"421"),
        (b"hello", b"400"),
    ],
)
def test_it_is_no_general_proxy(start, status):
    with socket.create_server(("127.0.0.1", 0)) as other, wired() as wire:
        wire.client.sendall(start.replace(b"OTHER", b"127.0.0.1:%d" % other.getsockname()[1]) + b"\r\n\r\n")
        assert read(wire.client, None).split()[1] == status
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()

    assert wire.proxied.exchanges == []
