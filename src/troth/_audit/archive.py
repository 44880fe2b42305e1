"""A HAR file, as far as troth reads it. Names that start with `_` are recorders' extensions."""

import re
from pathlib import Path

import msgspec
from msgspec import Struct, field

from troth._audit.files import without_surrogates
from troth._errors import TrothError
from troth.history._har import Notes, Runs


class Pair(Struct, gc=False):
    name: str = ""
    value: str | None = None


class Content(Struct, rename="camel"):
    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None
    size: float | None = None
    params: list[Pair] | None = None


class Sent(Struct, rename="camel"):
    method: str
    url: str
    headers: list[Pair] | None = None
    post_data: Content | None = None
    body_size: float | None = None


class Received(Struct, rename="camel"):
    status: int | None = None
    headers: list[Pair] | None = None
    content: Content | None = None
    body_size: float | None = None
    transfer_size: float | None = field(default=None, name="_transferSize")
    error: str | None = field(default=None, name="_error")
    failure: str | None = field(default=None, name="_failureText")
    from_worker: bool | None = field(default=None, name="_fetchedViaServiceWorker")


class Timings(Struct):
    blocked: float | None = None


class SocketMessage(Struct):
    type: str = ""
    time: float = 0
    opcode: int = 1
    data: str | None = None
    size: int | None = field(default=None, name="_size")


class StreamEvent(Struct, rename="camel"):
    event_name: str = ""
    data: str | None = None


class Entry(Struct, rename="camel"):
    started_date_time: str
    request: Sent
    response: Received | None = None
    time: float | None = None
    timings: Timings | None = None
    from_cache: str | bool | None = field(default=None, name="_fromCache")
    fulfilled: bool | None = field(default=None, name="_wasFulfilled")
    messages: list[SocketMessage] | None = field(default=None, name="_webSocketMessages")
    events: list[StreamEvent] | None = field(default=None, name="_eventSourceMessages")
    notes: Notes | None = field(default=None, name="_troth")


class Creator(Struct):
    name: str = ""


class Archive(Struct):
    entries: list[Entry]
    creator: Creator = field(default_factory=Creator)
    own: Runs | None = field(default=None, name="_troth")


class _File(Struct):
    log: Archive


_decode = msgspec.json.Decoder(_File, strict=False).decode


def read_archive(file: Path, data: bytes) -> Archive:
    try:
        return _decode(without_surrogates(data)).log
    except RecursionError:
        raise TrothError(f"{file}: is not a HAR file: it is nested too deeply.") from None
    except msgspec.ValidationError as error:
        raise TrothError(f"{file}: is not a HAR file: {error}.") from None
    except msgspec.DecodeError as error:
        if "truncated" in str(error):
            raise TrothError(f"{file}: ends in the middle of its JSON. Export or copy it again.") from None
        offset = re.search(r" \(byte (\d+)\)", str(error))
        line = data.count(b"\n", 0, int(offset[1])) + 1 if offset else 1
        cause = str(error).partition(" (byte ")[0]
        raise TrothError(f"{file}:{line}: is not a HAR file: {cause}.") from None
