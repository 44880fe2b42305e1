"""A HAR file, as far as troth reads it. Names that start with `_` are recorders' extensions."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from troth._audit.files import Text, not_text, release
from troth._errors import TrothError
from troth._json import without_surrogates
from troth.history._har import Notes, Runs


class Pair(Struct, gc=False):
    name: str | None = None
    value: str | int | float | list[str] | None = None  # Polly.JS lists the lines of a repeated header

    def values(self) -> list[str]:
        if isinstance(self.value, list):
            return self.value
        return ["" if self.value is None else str(self.value)]


class Content(Struct, rename="camel"):
    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None
    size: float | None = None
    params: list[Pair] | None = None
    is_binary: bool | None = field(default=None, name="_isBinary")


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


class _Creator(Struct):
    name: str | None = None


class _Log(Struct):
    entries: list[Raw]
    creator: _Creator | None = None
    own: Runs | None = field(default=None, name="_troth")


class _File(Struct):
    log: _Log


_decode_file = msgspec.json.Decoder(_File, strict=False).decode
_decode_entry = msgspec.json.Decoder(Entry, strict=False).decode
_AT_A_TIME = 2000  # entries whose text is in memory together


class Archive:
    """Entries are decoded one by one, since together they would take several times the file's size."""

    def __init__(self, file: Path, data: Text) -> None:
        self.file = file
        self._data = data
        self._log = _read_log(file, data)
        self.own = self._log.own
        self.creator = ((self._log.creator and self._log.creator.name) or "").lower()

    def __len__(self) -> int:
        return len(self._log.entries)

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """Each with its number, from 1."""
        for index, text in enumerate(self._log.entries):
            if index % _AT_A_TIME == 0:
                release(self._data)
            try:
                yield index + 1, _decode_entry(text)
            except msgspec.ValidationError as error:
                cause, _, place = str(error).partition(" - at `$")
                place = f"$.log.entries[{index}]{place.removesuffix('`')}"
                raise TrothError(f"{self.file}: is not a HAR file: {cause} - at `{place}`.") from None
            except (UnicodeDecodeError, msgspec.DecodeError):  # its syntax has been checked already
                raise not_text(self.file, self._data) from None


def _read_log(file: Path, data: Text) -> _Log:
    try:
        return _decode_file(without_surrogates(data)).log
    except RecursionError:
        raise TrothError(f"{file}: is not a HAR file: it is nested too deeply.") from None
    except UnicodeDecodeError:
        raise not_text(file, data) from None
    except msgspec.ValidationError as error:
        raise TrothError(f"{file}: is not a HAR file: {error}.") from None
    except msgspec.DecodeError as error:
        if "truncated" in str(error):
            raise TrothError(f"{file}: ends in the middle of its JSON. Export or copy it again.") from None
        offset = re.search(r" \(byte (\d+)\)", str(error))
        line = data[: int(offset[1])].count(b"\n") + 1 if offset else 1
        cause = str(error).partition(" (byte ")[0]
        raise TrothError(f"{file}:{line}: is not a HAR file: {cause}.") from None
