"""Writing histories as HAR 1.2. What HAR has no place for stands under `_troth`."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from operator import attrgetter
from typing import Literal
from urllib.parse import parse_qsl

from msgspec import Struct

from troth import __version__
from troth._json import Json, encode_json
from troth.history._exchange import ControlEvent, Credential, Exchange, Failure, Message
from troth.history._headers import header_lines
from troth.history._record import Record, RunMetadata
from troth.spec import Problem

FORMAT = 1
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Run(Struct):
    api: str
    circumstances: RunMetadata
    stagings: list[ControlEvent]
    exchanges: int  # how many, which shows whether some were taken out since
    unbroken: list[str] = []  # the promises that its real values did not break


class Runs(Struct):
    format: int
    runs: list[Run]


class Observed(Struct, kw_only=True, omit_defaults=True):
    """The fields of an exchange that HAR has no place for."""

    started: float
    ended: float
    slack: float = 0
    number: int = 0
    world: str = ""
    source: str = ""
    shrunk: bool = False
    case: int | None = None
    operation: str = ""
    caller: str | None = None
    credential: Credential = "unknown"
    account: str | None = None
    failure: Failure = ""
    request_seen: bool = True
    body_dropped: bool = False
    masked: bool = False
    logged: bool = False
    closed_by: Literal["", "client", "server"] = ""
    close_code: int | None = None
    problems: list[Problem] = []  # shapes were judged before the secrets were hidden


class Notes(Observed, kw_only=True):
    api: str
    path: str
    query: str = ""
    request_problems: list[Problem] = []
    aliased: bool = False  # it was judged on other values than those that stand here

    @classmethod
    def of(cls, api: str, exchange: Exchange) -> "Notes":
        return cls(
            api=api,
            path=exchange.request.path,
            query=exchange.request.query,
            request_problems=exchange.inputs.problems,
            aliased=bool(exchange.original or exchange.vouched_for),
            **dict(zip(Observed.__struct_fields__, _observed(exchange), strict=True)),
        )


_observed = attrgetter(*Observed.__struct_fields__)


def write_har(records: Iterable[Record]) -> bytes:
    return b"".join(har_pieces(records))


def har_pieces(records: Iterable[Record], unbroken: Mapping[str, list[str]] | None = None) -> Iterator[bytes]:
    """The file's text, an entry at a time, since the whole may be larger than the history itself.

    `unbroken` has for each API the ids of the promises that were judged and not broken.
    """
    records, unbroken = list(records), unbroken or {}
    runs = [
        Run(each.api, each.metadata, each.stagings, len(each.exchanges), unbroken.get(each.api, []))
        for each in records
    ]
    log = {
        "version": "1.2",
        "creator": {"name": "troth", "version": __version__},
        "_troth": Runs(FORMAT, runs),
    }
    yield encode_json({"log": log}).removesuffix(b"}}") + b',"entries":['
    separator = b""
    for record in records:
        for exchange in record.exchanges:
            yield separator + encode_json(entry_of(record.api, exchange))
            separator = b","
    yield b"]}}"


def entry_of(api: str, exchange: Exchange) -> dict[str, Json]:
    request = exchange.request
    milliseconds = round(exchange.seconds * 1000, 3)
    common = {"httpVersion": "HTTP/1.1", "cookies": [], "headersSize": -1}
    sent = {
        "method": request.method,
        "url": exchange.url,
        "headers": _pairs(request.headers.items()),
        "queryString": _pairs(parse_qsl(request.query, keep_blank_values=True)) if request.query else [],
        "bodySize": len(request.body),
    }
    if request.body:
        sent["postData"] = _content(request.headers, request.body)
    received = {
        "status": exchange.status or 0,
        "statusText": _PHRASES.get(exchange.status or 0, ""),
        "headers": _pairs(header_lines(exchange.headers)),
        "content": {"size": len(exchange.body or b""), **_content(exchange.headers, exchange.body)},
        "redirectURL": exchange.headers.get("location", ""),
        "bodySize": -1,
    }
    entry = {
        "startedDateTime": datetime.fromtimestamp(exchange.started, UTC).isoformat(),
        "time": milliseconds,
        "request": common | sent,
        "response": common | received,
        "cache": {},
        "timings": {"send": 0, "wait": milliseconds, "receive": 0},
        "_troth": Notes.of(api, exchange),
    }
    if exchange.messages:
        entry["_webSocketMessages"] = [_message(each) for each in exchange.messages]
    return entry


def _pairs(pairs: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]


def _content(headers: Mapping[str, str], body: bytes | None) -> dict[str, str]:
    content = {"mimeType": headers.get("content-type", "")}
    try:
        return content if body is None else content | {"text": body.decode()}
    except UnicodeDecodeError:
        return content | {"text": base64.b64encode(body or b"").decode(), "encoding": "base64"}


def _message(message: Message) -> dict[str, Json]:
    return {
        "type": "send" if message.sender == "client" else "receive",
        "time": message.at,
        "opcode": 2 if message.text is None else 1,
        "data": message.text or "",
        "_size": message.size,
    }
