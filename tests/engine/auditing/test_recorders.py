"""HAR files and logs as particular tools write them."""

import base64
import gzip
import json

import brotli
import pytest

from support import kiln
from support.archives import FIRING, START, archive, entry
from troth._audit import files, read_recordings
from troth._errors import TrothError
from troth._registry import find_api
from troth.history._har import write_har

PLAIN = json.dumps(FIRING).encode()


def chunks(data, encode):
    return json.dumps([encode(data[:9]), encode(data[9:])])


def in_base64(data):
    return base64.b64encode(data).decode()


@pytest.mark.parametrize(
    ("coding", "content"),
    [
        ("gzip", {"_isBinary": True, "text": chunks(gzip.compress(PLAIN), bytes.hex)}),
        ("br", {"encoding": "base64", "text": chunks(brotli.compress(PLAIN), in_base64)}),
        ("gzip", {"encoding": "base64", "text": in_base64(gzip.compress(PLAIN))}),
        ("gzip", {"encoding": "base64", "text": in_base64(PLAIN)}),
    ],
)
def test_a_body_in_chunks_or_still_compressed_is_read(read, coding, content):
    told = {"Content-Type": "application/json", "Content-Encoding": coding}

    [exchange] = read(entry(body=None, told=told, content=content)).exchanges

    assert exchange.json == FIRING


def test_a_list_of_header_lines_stays_lines(read):
    told = [("Content-Type", "application/json"), ("Set-Cookie", ["a=1; Path=/", "b=2"]), ("X-Count", 3)]

    record = read(entry(told=told), creator=None)

    headers = record.exchanges[0].revealed().headers
    assert (headers["set-cookie"], headers["x-count"]) == ("a=1; Path=/\nb=2", "3")
    written = json.loads(write_har([record]))["log"]["entries"][0]["response"]["headers"]
    assert [each["name"] for each in written].count("set-cookie") == 2


@pytest.mark.parametrize(
    ("charset", "text"),
    [("iso-8859-1", "café"), ("windows-1252", "5 €"), ("utf-16le", "tea"), ("koi8-r", "чай")],
)
def test_text_is_already_decoded(read, charset, text):
    [exchange] = read(entry(body=text, told={"Content-Type": f"text/plain; charset={charset}"})).exchanges

    assert exchange.body.decode(charset) == text


def test_a_log_may_spell_a_code_as_a_float(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        json.dumps({"at": START, "session": 7, "from": "client", "close": 1000.0})
    )

    [socket] = read_recordings(kiln.api(), [tmp_path / "a.jsonl"]).record.exchanges

    assert repr(socket.close_code) == "1000"


def test_every_entry_is_judged_or_named(tmp_path):
    entries = [
        entry(),
        entry("/v1/firings/1"),
        entry("https://kiln.test/v1/unlisted"),
        entry("https://cdn.test/app.js"),
        entry("https://cdn.test/beacon", sent={}),
        entry(_fromCache="disk"),
    ]
    (tmp_path / "a.har").write_text(archive(*entries))

    reading = read_recordings(kiln.api(), [tmp_path / "a.har"])

    assert len(reading.record.exchanges) == 1
    assert sorted(reading.left_out.numbers.values()) == [[2], [3], [4, 5], [6]]
    assert "Left out: 2 entries to other hosts (in the file, number 4, 5)." in reading.left_out.lines()


def test_server_variables_and_an_operations_own_server_are_followed(read):
    replies = {"responses": {"200": {"description": ""}}}
    api = find_api(
        {
            "openapi": "3.1.0",
            "info": {"title": "Pets", "version": "1"},
            "servers": [{"url": "https://a.test/{tenant}/v1", "variables": {"tenant": {"default": "demo"}}}],
            "paths": {
                "/pets/all": {"get": replies},
                "/new": {"get": replies | {"servers": [{"url": "/v2"}]}},
                "/photo": {"get": replies, "servers": [{"url": "https://files.test/up"}]},
            },
        }
    )
    urls = ["a.test/demo/v1/pets/all", "a.test/north/v1/pets/all", "a.test/v2/new", "files.test/up/photo"]

    record = read(*(entry(f"https://{url}", at=at) for at, url in enumerate(urls)), api=api)

    assert [each.request.path for each in record.exchanges] == ["/pets/all", "/pets/all", "/new", "/photo"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_that_is_too_large_to_hold_reads_the_same(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(files, "_MAPPED_FROM", 0)
    text = archive(entry(body='{"state": "STATE"}'), entry(asked={"X-Cut": "\ud83d"}, at=1))
    (tmp_path / "a.har").write_text(text.replace("STATE", "hôt"), encoding)

    first, _ = read_recordings(kiln.api(), [tmp_path / "a.har"]).record.exchanges

    assert first.get("state") == "hôt"


def test_a_large_file_in_another_encoding_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MAPPED_FROM", 0)
    (tmp_path / "a.har").write_text(archive(entry(body="STATE")).replace("STATE", "hôt"), "latin-1")

    with pytest.raises(TrothError, match="UTF-8"):
        read_recordings(kiln.api(), [tmp_path / "a.har"])
