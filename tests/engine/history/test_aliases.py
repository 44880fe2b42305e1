import html
import json
from urllib.parse import quote

import pytest

from support import kiln
from troth.history import Exchange
from troth.history._recorder import Recorder
from troth.history._redaction import Redactor
from troth.history._secret_names import secret_names
from troth.spec import Request


@pytest.mark.parametrize(
    "spelling", ["s3cret/k+y=1", "s3cret%2Fk%2By%3D1", r"s3cret\/k+y=1", "czNjcmV0L2sreT0x"]
)
def test_a_key_is_hidden_however_it_is_spelled(spelling):
    aliases = Redactor()
    aliases.add("s3cret/k+y=1", "key")

    assert aliases.hide_text(f"bad key {spelling}!") == "bad key redacted-key!"


ODD_KEY = 'sk/Zq81+"odd" <SÉCRET>&=\\x9'


@pytest.mark.parametrize(
    "escape",
    [
        quote,
        lambda key: quote(quote(key, safe="")),
        lambda key: quote(key).replace("%2B", "%2b"),
        html.escape,
        lambda key: json.dumps(key)[1:-1].replace("<", r"\u003c"),
        lambda key: json.dumps(json.dumps(key)[1:-1])[1:-1],
    ],
)
def test_a_key_with_odd_characters_is_hidden_however_they_are_escaped(escape):
    aliases = Redactor()
    aliases.add(ODD_KEY, "key")

    assert aliases.hide_text(f"bad key {escape(ODD_KEY)}!") == "bad key redacted-key!"


def test_a_short_key_is_hidden_only_as_a_whole_word():
    aliases = Redactor()
    aliases.add("test", "key")

    assert aliases.hide_text("test, latest") == "redacted-key, latest"


def test_an_alias_is_stable_and_can_be_sent_back():
    aliases = Redactor()

    first, second, third = json.loads(
        aliases.scanner(secret_names(aliases.names)).scan(
            b'[{"jwt": "a.b.c"}, {"token":"a.b.c"}, {"jwt": "d.e.f"}]'
        )
    )

    assert first["jwt"] == second["token"] != third["jwt"]
    assert aliases.reveal_text(f"Bearer {first['jwt']}") == "Bearer a.b.c"


def test_a_signed_url_keeps_its_origin_and_loses_its_signature():
    aliases = Redactor({"url"})
    body = b'{"url": "https://cdn.example/abcdefgh?x=1", "link": "/f?X-Amz-Signature=0123456789&page=2"}'

    hidden = json.loads(aliases.scanner(secret_names(aliases.names)).scan(body))

    assert hidden["url"].startswith("https://cdn.example/redacted-")
    assert aliases.reveal_text(hidden["url"]) == "https://cdn.example/abcdefgh?x=1"
    assert "0123456789" not in hidden["link"]
    assert hidden["link"].endswith("&page=2")


def test_shapes_are_judged_before_secrets_are_hidden():
    key = "0b5c1f0e-6a5d-4f0b-9c3e-2d7f8a9b1c4d"
    headers = {"authorization": f"Bearer {key}", "cookie": "session=private"}
    raw = Exchange(
        url="http://kiln/firings/1",
        request=Request("GET", "/firings/1", "", headers),
        started=0,
        ended=1,
        status=200,
        headers={"content-type": "application/json", "x-auth-token": "another-secret"},
        body=json.dumps({"id": key, "state": "hot"}).encode(),
    )

    exchange = Recorder(kiln.api().spec, Redactor()).record(raw)

    assert (exchange.operation, exchange.problems) == ("look", [])
    assert exchange.json["id"] == exchange.caller
    assert not any(secret in repr(exchange) for secret in (key, "private", "another-secret"))
