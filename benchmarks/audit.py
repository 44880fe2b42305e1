"""`troth audit` of a long recording: one round with mumo, again and again, with fresh ids and keys."""

import re
from datetime import UTC, datetime
from http.client import HTTPConnection
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from benchmarks.processes import TROTH, cost
from troth._json import Json, decode, encode
from troth.testing import Server

_UUID = re.compile(rb"[0-9a-f]{8}(?=(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_ALIAS = re.compile(rb"redacted-\w+")
ROUNDS_PER_KEY = 10


def audit_seconds(exchanges: int) -> float:
    """By the wall clock, from start to written reports."""
    with TemporaryDirectory() as scratch:
        write_recording(Path(scratch, "long.har"), exchanges)
        return cost([TROTH, "audit", "mumo", Path(scratch, "long.har"), "--report-dir", scratch]).wall


def write_recording(file: Path, exchanges: int) -> None:
    template = _one_round()
    entries = (_copy(entry, round_) for round_ in count() for entry in template)
    file.write_bytes(b'{"log": {"entries": [%b]}}' % b",\n".join(islice(entries, exchanges)))


def _one_round() -> list[Json]:
    with Server("mumo") as server, server.world() as world:
        connection = HTTPConnection(urlsplit(world.url).netloc)

        def ask(path: str, body: Json = None) -> Json:
            headers = world.headers | {"Content-Type": "application/json"}
            connection.request("POST" if body else "GET", path, body and encode(body), headers)
            return decode(connection.getresponse().read())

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
    text = encode(
        {name: value for name, value in entry.items() if name != "_troth"} | {"startedDateTime": started}
    )
    key = b"mmo_live_%016x" % (round_ // ROUNDS_PER_KEY * 0x9E3779B97F4A7C15 % 2**64)
    return _ALIAS.sub(key, _UUID.sub(b"%08x" % round_, text))
