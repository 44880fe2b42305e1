"""Writing histories as HAR 1.2. What HAR has no place for stands under `_troth`."""

import base64
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Literal
from urllib.parse import parse_qsl

from msgspec import Raw, Struct

from troth import __version__
from troth._json import Json, encode
from troth.history._exchange import Credential, Exchange, Failure, Message, Staged
from troth.history._record import Circumstances, Record
from troth.spec import Problem

FORMAT = 1
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Run(Struct):
    api: str
    circumstances: Circumstances
    stagings: list[Staged]
    exchanges: int  # how many, which shows whether some were taken out since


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
    operation: str = ""
    caller: str | None = None
    credential: Credential = "unknown"
    account: str | None = None
    failure: Failure = ""
    request_seen: bool = True
    logged: bool = False
    closed_by: Literal["", "client", "server"] = ""
    close_code: int | None = None
    problems: list[Problem] = []  # shapes were judged before the secrets were hidden


class Notes(Observed, kw_only=True):
    api: str
    path: str
    query: str = ""
    request_problems: list[Problem] = []

    @classmethod
    def of(cls, api: str, exchange: Exchange) -> "Notes":
        request, problems = exchange.request, exchange.inputs.problems
        observed = {name: getattr(exchange, name) for name in Observed.__struct_fields__}
        return cls(api=api, path=request.path, query=request.query, request_problems=problems, **observed)


def write_har(records: Iterable[Record]) -> bytes:
    records = list(records)
    runs = [Run(each.api, each.circumstances, each.stagings, len(each.exchanges)) for each in records]
    log = {
        "version": "1.2",
        "creator": {"name": "troth", "version": __version__},
        "_troth": Runs(FORMAT, runs),
        # One by one, since an entry takes far more memory as objects than as text.
        "entries": [Raw(encode(entry_of(r.api, each))) for r in records for each in r.exchanges],
    }
    return encode({"log": log})


def entry_of(api: str, exchange: Exchange) -> dict[str, Json]:
    request, milliseconds = exchange.request, round(exchange.seconds * 1000, 3)
    common = {"httpVersion": "HTTP/1.1", "cookies": [], "headersSize": -1}
    sent = {
        "method": request.method,
        "url": exchange.url,
        "headers": _pairs(request.headers.items()),
        "queryString": _pairs(parse_qsl(request.query, keep_blank_values=True)),
        "bodySize": len(request.body),
    }
    if request.body:
        sent["postData"] = _content(request.headers, request.body)
    received = {
        "status": exchange.status or 0,
        "statusText": _PHRASES.get(exchange.status or 0, ""),
        "headers": _pairs(exchange.headers.items()),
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
