"""A long recording to audit: one round with mumo, again and again, with fresh ids and keys."""

import re
from datetime import UTC, datetime
from http.client import HTTPConnection
from itertools import count, islice
from pathlib import Path
from urllib.parse import urlsplit

from troth._json import Json, decode_json, encode_json
from troth.testing import Server

_UUID = re.compile(rb"[0-9a-f]{8}(?=(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_ALIAS = re.compile(rb"redacted-\w+")
ROUNDS_PER_KEY = 10


def write_recording(file: Path, exchanges: int) -> None:
    template = _one_round()
    entries = (_copy(entry, round_) for round_ in count() for entry in template)
    # Piece by piece, since a command's peak memory counts that of the process that started it.
    with file.open("wb") as stream:
        stream.write(b'{"log": {"entries": [' + next(entries))
        stream.writelines(b",\n" + entry for entry in islice(entries, exchanges - 1))
        stream.write(b"]}}")


def _one_round() -> list[Json]:
    with Server("mumo") as server, server.world() as world:
        connection = HTTPConnection(urlsplit(world.url).netloc)

        def ask(path: str, body: Json = None) -> Json:
            headers = world.headers | {"Content-Type": "application/json"}
            connection.request("POST" if body else "GET", path, body and encode_json(body), headers)
            return decode_json(connection.getresponse().read())

        ack = ask("/api/deliberation", {"prompt": "Postgres or SQLite?"})
        for _ in range(7):
            world.clock.advance(4)
            ask(ack["progress_url"])
        ask(f"/api/sessions/{ack['session_id']}")
        ask("/api/credit")
        entries: list[Json] = ask("/_troth/journal.har")["log"]["entries"]
        return entries


def _copy(entry: Json, round_: int) -> bytes:
    started = datetime.fromtimestamp(entry["_troth"]["started"] + 60 * round_, UTC).isoformat()
    text = encode_json(
        {name: value for name, value in entry.items() if name != "_troth"} | {"startedDateTime": started}
    )
    key = b"mmo_live_%016x" % (round_ // ROUNDS_PER_KEY * 0x9E3779B97F4A7C15 % 2**64)
    return _ALIAS.sub(key, _UUID.sub(b"%08x" % round_, text))
