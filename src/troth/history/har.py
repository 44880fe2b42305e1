"""Writing histories as HAR 1.2. What HAR has no place for stands under `_troth`."""

import base64
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from urllib.parse import parse_qsl

import msgspec

from troth import __version__
from troth.history.exchange import Exchange, Message
from troth.history.record import Record
from troth.jsontext import Json, encode

FORMAT = 1
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def write_har(records: Iterable[Record]) -> bytes:
    records = list(records)
    runs = [{"api": r.api, "circumstances": r.circumstances, "stagings": r.stagings} for r in records]
    log = {
        "version": "1.2",
        "creator": {"name": "troth", "version": __version__},
        "_troth": {"format": FORMAT, "runs": runs},
        "entries": [entry_of(record.api, each) for record in records for each in record.exchanges],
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
        "_troth": {"api": api, **_own(exchange)},
    }
    if exchange.messages:
        entry["_webSocketMessages"] = [_message(each) for each in exchange.messages]
    return entry


def _own(exchange: Exchange) -> dict[str, Json]:
    """Shapes were judged before the secrets were hidden, so those findings are kept too."""
    names = (
        "number world source started ended operation caller credential account failure "
        "request_seen closed_by close_code"
    )
    return {name: getattr(exchange, name) for name in names.split()} | {
        "path": exchange.request.path,
        "request_problems": msgspec.to_builtins(exchange.inputs.problems),
        "problems": msgspec.to_builtins(exchange.problems),
    }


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
