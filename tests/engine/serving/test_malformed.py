import gzip
import json
from random import Random

import pytest

from support.kiln import RAW_POST


def post(body, *headers):
    return (
        RAW_POST + b"".join(h + b"\r\n" for h in headers) + b"Content-Length: %d\r\n\r\n" % len(body) + body
    )


def get(target, *headers):
    lines = [b"GET %s HTTP/1.1" % target, b"Host: kiln", b"Authorization: Bearer kiln_test", *headers]
    return b"\r\n".join([*lines, b"", b""])


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (post(b""), 400),
        (post(b'{"name": '), 400),
        (post(b'{"name": NaN}'), 400),
        (post(b'{"name": "\xff"}'), 400),
        (post(b'{"name": "\\ud800"}'), 400),
        (post(b"[" * 60_000), 400),
        (post(b"not gzip", b"Content-Encoding: gzip"), 400),
        (post(b'{"name": "Jug"}', b"Authorization: Bearer kiln_other"), 401),
        (post(b'{"name": "Jug"}', b"X-Troth-Fault: \xff\xfe"), 400),
        (get(b"/firings/%FF%00%0D%0A"), 400),
        (get(b"/firings/a%2Fb?%FF=%zz&&="), 404),
        (get(b"/firings/" + b"a" * 60_000), 404),
        (get(b"//firings/../.."), 404),
        (get(b"/talk", b"Upgrade: websocket", b"Connection: upgrade"), 400),
        (get(b"/pots", b"Origin: \xe9\xff"), 404),
        (b"OPTIONS * HTTP/1.1\r\nHost: kiln\r\n\r\n", 404),
        (b"GET /whoami HTTP/1.0\r\nAuthorization: \xff\r\n\r\n", 401),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_malformed_request_gets_a_4xx_in_the_apis_shape(kiln, sent, status):
    got, body = kiln.raw(sent)
    assert (got, list(json.loads(body))) == (status, ["error", "message"])
    assert kiln.world.account()["fuel"] == 10_000
    assert kiln.client.get("/_troth/journal").json()["entries"][0]["status"] == status


@pytest.mark.parametrize(
    "sent",
    [
        b"\x16\x03\x01\x02\x00\x01\r\n\r\n",
        get(b"/" + b"a" * 70_000),
        RAW_POST + b"Content-Length: -1\r\n\r\n",
    ],
    ids=["tls", "long-line", "negative-length"],
)
def test_what_is_not_http_gets_400_and_the_mock_goes_on(kiln, sent):
    assert kiln.raw(sent)[0] == 400
    assert kiln.post().status_code == 201


def test_a_whole_url_as_target_and_a_compressed_body_are_understood(kiln):
    assert kiln.raw(get(b"http://kiln/whoami?a=1")) == (200, b'{"name":"test"}')
    assert kiln.raw(post(gzip.compress(b'{"name": "Jug"}'), b"Content-Encoding: gzip"))[0] == 201


@pytest.mark.parametrize("host", ["a b", "<i>", "kiln/x?", ""])
def test_a_host_that_cannot_stand_in_a_url_is_not_repeated(kiln, host):
    reply = kiln.client.post("/firings", json={"name": "Jug"}, headers={"Host": host})
    assert reply.json()["ticket"] == f"{kiln.world.url}/ticket"


def test_a_client_that_leaves_in_mid_body_changes_nothing(kiln):
    with kiln.connect() as connection:
        connection.sendall(post(b'{"name": "Jug"}      ')[:-3])
    kiln.fire()
    assert kiln.world.account()["fuel"] == 9_999


def test_no_damage_to_a_body_or_a_header_provokes_a_5xx(kiln):
    chance, statuses = Random(1), set()
    for _ in range(150):
        parts = [bytearray(b'{"name": "Jug", "labels": {"a": "b"}}'), bytearray(b"cracks=1,cracks")]
        part = chance.choice(parts)
        part[chance.randrange(len(part) - 1)] = chance.choice(b'\x00\xff\xc3"\\{[,=% a')
        statuses.add(kiln.raw(post(bytes(parts[0]), b"X-Troth-Fault: " + parts[1]))[0])
    assert statuses == {201, 400}
