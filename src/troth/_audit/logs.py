"""A JSON Lines log of live messages, for a transport that no HAR file shows. See docs/auditors.md."""

from datetime import datetime
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import msgspec
from msgspec import Struct, field

from troth._audit.clocks import allow_for_clock, seconds_of
from troth._errors import TrothError, unknown_name
from troth._json import Json, encode_json, without_surrogates
from troth.history import Exchange, Message
from troth.spec import Operation, Request, Spec
from troth.spec._routing import VARIABLE, route_of
from troth.spec._wire.replies import MESSAGES


class LogLine(Struct):
    at: float | str
    session: str | int
    sender: Literal["client", "server"] = field(name="from")
    message: Json = None
    close: int | None = None
    operation: str | None = None


_decode = msgspec.json.Decoder(LogLine, strict=False).decode


def sockets_of(file: Path, data: bytes, spec: Spec, base_url: str) -> list[Exchange]:
    """One exchange for each session, with its messages in the order of the lines."""
    operations = {name: each for name, each in spec.operations.items() if MESSAGES in each.raw}
    if not operations:
        raise TrothError(f"{file}: is a log of messages, and this API has no operation with {MESSAGES}.")
    sockets: dict[tuple[str, str], Exchange] = {}
    for number, text in enumerate(without_surrogates(data).splitlines(), 1):
        if not text.strip():
            continue
        try:
            line = _decode(text)
            operation = _operation(line, operations)
            at = _time(line.at)
            if (key := (operation.id, str(line.session))) not in sockets:
                sockets[key] = _socket(operation, str(line.session), base_url, at)
            _add(sockets[key], line, at)
        except (ValueError, RecursionError, msgspec.DecodeError, TrothError) as error:
            raise TrothError(f"{file}:{number}: {str(error).rstrip('.')}.") from None
    allow_for_clock(list(sockets.values()), omits_queues=False)
    return list(sockets.values())


def _operation(line: LogLine, operations: dict[str, Operation]) -> Operation:
    if line.operation is None and len(operations) == 1:
        return next(iter(operations.values()))
    if line.operation is None:
        raise ValueError(f"`operation` must say which socket it is: {', '.join(operations)}")
    if line.operation not in operations:
        raise unknown_name("socket operation", line.operation, operations)
    return operations[line.operation]


def _zoned_time(text: str) -> float | None:
    try:
        parsed = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    return parsed.timestamp() if parsed.tzinfo else None


def _time(at: float | str) -> float:
    seconds = _zoned_time(at) if isinstance(at, str) else seconds_of(float(at))
    if seconds is None or not 0 <= seconds < 2**33:
        raise ValueError(
            "`at` must be seconds since 1970, or a time with a zone, as 2030-01-31T12:00:00.123Z"
        )
    return seconds


def _socket(operation: Operation, session: str, base_url: str, at: float) -> Exchange:
    if not session:
        raise ValueError("`session` is empty")
    path = VARIABLE.sub(lambda _: quote(session, safe=""), route_of(operation.path))
    return Exchange(
        url=base_url + path,
        request=Request(operation.method, path),
        request_seen=False,
        logged=True,
        operation=operation.id,
        status=101,
        body=b"",
        started=at,
        ended=at,
    )


def _add(socket: Exchange, line: LogLine, at: float) -> None:
    socket.ended = at = max(at, socket.ended)
    if line.close is not None:
        if not socket.closed_by:
            socket.closed_by, socket.close_code = line.sender, line.close
    elif line.message is None:
        raise ValueError("a line needs a `message` or a `close`")
    else:
        text = line.message if isinstance(line.message, str) else encode_json(line.message).decode()
        socket.messages.append(Message(at, line.sender, text, len(text)))
