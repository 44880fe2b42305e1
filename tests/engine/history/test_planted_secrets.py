"""Secrets under generated names, in generated places: no output holds one, and no verdict changes."""

import json
from dataclasses import dataclass
from html import escape
from random import Random
from string import ascii_letters, digits
from urllib.parse import quote, urlencode

import pytest

from support.archives import archive, entry
from troth._audit import read_recordings
from troth._registry import find_api
from troth._reporting.build import compile_report
from troth._reporting.files import write_reports
from troth._runner.judging import judge
from troth.checking import Contract, holds

URL = "https://vault.test/things"
OWNERS = ["", "user", "db", "new", "admin", "webhook", "smtp", "old mail", "x"]
SECRET_WORDS = ["password", "passphrase", "secret", "access token", "api key", "secret key", "jwt", "pwd"]
PLAIN_WORDS = ["quince", "harbour code", "tax number", "left sock", "answer two"]
SPELLINGS = [
    "_".join,
    "-".join,
    lambda words: "_".join(words).upper(),
    lambda words: "".join(map(str.title, words)),
    lambda words: words[0] + "".join(map(str.title, words[1:])),
]


def as_json(value):
    return {"body": json.dumps(value)}


def as_text(media_type, text):
    return {"body": text, "told": {"Content-Type": media_type}}


def posted(media_type, text):
    return {"request": {"method": "POST", "postData": {"mimeType": media_type, "text": text}}}


def multipart(name, value):
    part = f'--b\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n--b--\r\n'
    return posted("multipart/form-data; boundary=b", part)


def split_event(name, value):
    return as_text("text/event-stream", f'data: {{"{name}"\ndata: :\ndata: {json.dumps(value)}}}\n\n')


def on_socket(name, value):
    message = {"type": "receive", "time": 1_900_000_001, "opcode": 1, "data": json.dumps({name: value})}
    return {"status": 101, "_webSocketMessages": [message]}


PLACES = {
    "reply": lambda name, value: as_json({name: value}),
    "deep in a reply": lambda name, value: as_json({"a": [{"b": {name: [value]}}]}),
    "JSON in JSON": lambda name, value: as_json({"a": json.dumps({name: value})}),
    "link in a reply": lambda name, value: as_json({"next": "/more?a=1&" + urlencode({name: value})}),
    "request": lambda name, value: {"sent": {"a": {name: value}}},
    "form": lambda name, value: posted("application/x-www-form-urlencoded", urlencode({f"u[{name}]": value})),
    "multipart": multipart,
    "query": lambda name, value: {"url": f"{URL}?{urlencode({name: value})}"},
    "fragment": lambda name, value: {"told": {"Location": f"/back#{name}={quote(value, safe='')}"}},
    "request header": lambda name, value: {"asked": {name: value}},
    "reply header": lambda name, value: {"told": {"Content-Type": "application/json", name: value}},
    "XML element": lambda name, value: as_text("text/xml", f"<a><{name}>{escape(value)}</{name}></a>"),
    "XML attribute": lambda name, value: as_text("text/xml", f'<a b="1" {name}="{escape(value)}"/>'),
    "event": split_event,
    "socket": on_socket,
}


@dataclass
class Planted:
    place: str
    name: str
    core: str  # the part of the value that every escaping leaves alone
    value: str


def plant(chance, declared, given):
    """One secret for each place. A name that is not secret by its words is declared, or given."""
    for place in PLACES:
        spell, how = chance.choice(SPELLINGS), chance.choice(["words", "words", "document", "user"])
        words = f"{chance.choice(OWNERS)} {chance.choice(SECRET_WORDS if how == 'words' else PLAIN_WORDS)}"
        name = spell(words.split())
        if how == "document":
            declared[name] = {"type": "string"} | chance.choice([{"format": "password"}, {"writeOnly": True}])
        elif how == "user":
            given.append(chance.choice(SPELLINGS)(words.split()))
        core = "Q" + "".join(chance.choices(ascii_letters + digits, k=chance.choice([5, 11, 40, 600])))
        yield Planted(place, name, core, core + chance.choice(["", "", "/+=", ' "é" &<b>', "%41'"]))


def document(declared):
    content = {
        "application/json": {"schema": {"type": "object", "additionalProperties": {"type": "integer"}}}
    }
    operation = {"responses": {"200": {"description": "", "content": content}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Vault", "version": "1"},
        "paths": {"/things": {"get": operation, "post": operation}},
        "components": {"schemas": {"Login": {"properties": declared}}},
    }


def telling_all(history):
    """A promise that quotes all that it sees, whole and cut short."""
    for exchange in history:
        texts = [exchange.url, *exchange.request.headers.values(), *exchange.headers.values()]
        texts += [(exchange.body or b"").decode(), exchange.request.body.decode()]
        texts += [each.text for each in exchange.messages]
        yield holds(False, "nothing", " ".join(texts), exchange, cause=f"#{exchange.number}")


@pytest.mark.parametrize("seed", range(25))
def test_no_output_holds_a_planted_secret(tmp_path, seed):
    chance, declared, given = Random(seed), {}, []
    planted = list(plant(chance, declared, given))
    entries = [{"url": URL} | PLACES[each.place](each.name, each.value) for each in planted]
    # A server echoes the longer ones with no name, some before they were first seen under one.
    entries += [{"url": URL} | as_json({"echo": each.value}) for each in planted if len(each.core) > 8]
    chance.shuffle(entries)
    (tmp_path / "a.har").write_text(archive(*(entry(at=at, **each) for at, each in enumerate(entries))))
    api = find_api(document(declared))
    api.contract = Contract()
    api.contract.promise("tells-all", cites="#/paths")(telling_all)

    checked = judge(api, read_recordings(api, [tmp_path / "a.har"], secret_names=given).record)
    write_reports(tmp_path / "out", compile_report([checked]), [checked.record])

    written = "".join(file.read_text() for file in (tmp_path / "out").iterdir())
    assert [each for each in planted if each.core[:12] in written or each.core[-12:] in written] == []
    assert len(checked.record.exchanges) == len(entries)
    assert len(checked.verdicts[-1].tally.breaches) == len(entries)
