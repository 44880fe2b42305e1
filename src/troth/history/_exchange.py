"""The entries of a history."""

from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from troth._json import Json, decode_json_or_none, share_strings
from troth.history._redaction import Secret
from troth.history._sse import read_events
from troth.spec import Inputs, Problem, Request
from troth.spec._wire import media

FAULT = "x-troth-fault"

# `abandoned` means that the client stopped listening, and so says nothing about the server.
Failure = Literal["", "timeout", "dropped", "too-large", "abandoned"]
# `bogus` was made up by the run. `unknown` is for a recording that leaves credentials out.
Credential = Literal["offered", "none", "bogus", "unknown"]


def get_path(value: Json, path: str) -> Json:
    """The value at a dotted path such as `rounds.0.id` or `rounds.-1.id`, or None if it is not there."""
    for key in path.split(".") if "." in path else (path,):
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and key.lstrip("-").isdecimal() and -len(value) <= int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value


def parse_timestamp(text: Json) -> float | None:
    """Seconds since the epoch for any spelling of an ISO 8601 time, or None if it is not one."""
    try:
        parsed = datetime.fromisoformat(text.upper())
    except (AttributeError, ValueError):
        return None
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()


@lru_cache(maxsize=256)
def _http_time(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text).timestamp()
    except (ValueError, OverflowError):
        return None


_essence = lru_cache(maxsize=256)(media.essence)


_parts_of_request = attrgetter("method", "path", "query", "headers", "body")
_UNREAD = ...  # no JSON value, and the same object after a trip between processes
_LARGE = 2**18  # bytes of a body whose parsed form, which is several times as large, is not kept with it
_decode_large = lru_cache(maxsize=2)(decode_json_or_none)


@dataclass(eq=False, kw_only=True, slots=True, weakref_slot=True)
class Span:
    """Something that took place between two times: an exchange, or a call of the control API.

    The times are seconds since the epoch on the observer's clock, plus all that a mock's clock was moved
    by. The server acted at some moment between them, so compare two spans with `before`.
    """

    started: float
    ended: float
    number: int = 0  # by which the reports refer to it
    world: str = ""
    source: str = ""  # the label of the task that made it
    shrunk: bool = False  # that task is a walk that was cut down to what shows a breach
    slack: float = 0  # what was added to `ended`, because the recording's clock is coarse

    def before(self, other: "Span") -> bool:
        """Whether this ended before the other began, which is the only order that can be relied on."""
        return self.ended < other.started

    def overlaps(self, other: "Span") -> bool:
        """Whether the server may have dealt with the two in either order."""
        return not (self.before(other) or other.before(self))

    @property
    def seconds(self) -> float:
        """How long it took."""
        return self.ended - self.slack - self.started


@dataclass(frozen=True)
class Frame:
    """One server-sent event: its name, which is `message` if it has none, and its data as text."""

    event: str
    data: str
    fields: dict[str, str | int] = field(default_factory=dict, compare=False)  # its own `id` and `retry`

    @cached_property
    def json(self) -> Json:
        """The data, or None if it is not JSON."""
        return decode_json_or_none(self.data)


@dataclass(frozen=True, eq=False)
class Message:
    """One WebSocket message. Of a binary one only the size is kept, and `text` is None."""

    at: float
    sender: Literal["client", "server"]
    text: str | None
    size: int = 0

    @cached_property
    def json(self) -> Json:
        """The text, or None if it is not JSON."""
        return None if self.text is None else decode_json_or_none(self.text)

    def get(self, path: str) -> Json:
        """The value at a dotted path in the message's JSON, or None if it is not there."""
        return get_path(self.json, path)


class Content(NamedTuple):
    """The parts of an exchange that can hold a secret."""

    url: str
    request: Request
    headers: dict[str, str]
    body: bytes | None
    messages: list[Message]


class Original(NamedTuple):
    """What an exchange held before its secrets were hidden. It serves to judge, and is never written."""

    content: Content
    hidden: Content  # what took its place
    inputs: Inputs
    secrets: tuple[Secret, ...]


@dataclass(eq=False, kw_only=True, slots=True)
class Exchange(Span):
    """A request and what came of it.

    `path`, `query` and `sent` are the request's values. `status`, `headers`, `body`, `json` and `get` are
    the reply's. `caller` is the same for all requests with one credential, and equals the field of any
    reply that issued that credential.
    """

    url: str
    request: Request  # its path is relative to the API's base, if it belongs to an operation
    status: int | None = None  # None: the outcome is unknown, and the request may have taken effect
    headers: dict[str, str] = field(default_factory=dict)  # the reply's, with names in lower case
    body: bytes | None = None  # None if it was not seen. After a failure, as much of a stream as came.
    body_dropped: bool = False  # the body was checked against its schema, and then not kept
    masked: bool = False  # a recording has a mask such as `****` in place of some value of the reply
    failure: Failure = ""
    messages: list[Message] = field(default_factory=list)
    closed_by: Literal["", "client", "server"] = ""  # of a socket, if that was seen
    close_code: int | None = None
    request_seen: bool = True  # False if a recording left the request's body out
    logged: bool = False  # it stands for a log of messages: no handshake was seen, and none is implied
    credential: Credential = "unknown"
    account: str | None = None  # known in a run only: different names are different accounts
    case: int | None = None  # which of its operation's generated requests it is
    # The recorder works these out.
    operation: str = ""
    caller: str | None = None
    inputs: Inputs = field(default_factory=Inputs)
    problems: list[Problem] = field(default_factory=list)  # of the reply, its frames and its messages
    # An exchange with aliases has its `original`. The one with the real values knows what it is `shown_as`.
    original: Original | None = field(default=None, repr=False)
    shown_as: "Exchange | None" = field(default=None, repr=False)
    # In a stored history, which lacks the real values: the promises that those values did not break.
    vouched_for: frozenset[str] = frozenset()
    _json: Json = field(default=_UNREAD, init=False, repr=False)
    _frames: list[Frame] | None = field(default=None, init=False, repr=False)

    @property
    def ok(self) -> bool:
        """Whether the status is a 2xx."""
        return self.status is not None and 200 <= self.status < 300

    @property
    def refused(self) -> bool:
        """Whether the status is a 4xx."""
        return self.status is not None and 400 <= self.status < 500

    @property
    def valid(self) -> bool:
        """Whether the request is known to satisfy the schema."""
        return self.request_seen and not self.inputs.problems

    @property
    def malformed(self) -> bool:
        """Whether the reply's body is not what the document describes, or is not described at all."""
        return any(problem.where != "header" for problem in self.problems)

    @property
    def path(self) -> dict[str, Json]:
        """The request's path parameters by name, with the types that the document gives them."""
        return self.inputs.path

    @property
    def query(self) -> dict[str, Json]:
        """The request's documented query parameters by name, with their types."""
        return self.inputs.query

    @property
    def sent(self) -> Json:
        """The request's body, decoded."""
        return self.inputs.body

    @property
    def json(self) -> Json:
        """The reply's body, or None if it is not JSON."""
        if self._json is not _UNREAD:
            return self._json
        if not self.body:
            return None
        if len(self.body) > _LARGE:
            return _decode_large(self.body)
        self._json = share_strings(decode_json_or_none(self.body))
        return self._json

    def get(self, path: str) -> Json:
        """The value at a dotted path such as `items.0.id` in the reply's JSON, or None if it is not there."""
        return get_path(self.json, path)

    @property
    def media_type(self) -> str:
        """The reply's content type, in lower case and without parameters."""
        return _essence(self.headers.get("content-type", ""))

    @property
    def streamed(self) -> bool:
        """Whether the reply is a stream of server-sent events or of JSON lines."""
        return self.media_type == media.EVENT_STREAM or media.is_json_lines(self.media_type)

    @property
    def is_room(self) -> bool:
        """Whether it joins a LiveKit room. Only troth's own recordings hold the room's messages, as text."""
        return not self.operation and self.request.path.endswith(("/rtc", "/rtc/v1"))

    @property
    def frames(self) -> list[Frame]:
        """The reply's server-sent events, as far as they came."""
        if self.media_type != media.EVENT_STREAM:
            return []
        if self._frames is None:
            self._frames = [Frame(*event) for event in read_events(self.body or b"")]
        return self._frames

    @property
    def faults(self) -> dict[str, str]:
        """The faults that the request asked a mock for, with their arguments."""
        if FAULT not in self.request.headers:
            return {}
        asked = (each.strip().partition("=") for each in self.request.headers[FAULT].split(","))
        return {name: argument for name, _, argument in asked if name}

    @property
    def date(self) -> float | None:
        """The server's own time, rounded down to a second. Its clock may be far from ours."""
        return _http_time(self.headers.get("date", ""))

    def revealed(self) -> "Exchange":
        """The same with the real values in place of aliases. Nothing of it may reach an output."""
        if self.original is None:
            return self
        twin = replace(self, inputs=self.original.inputs, original=None, shown_as=self)
        set_content(twin, _restored(content_of(self), self.original.hidden, self.original.content))
        return twin

    def __str__(self) -> str:
        query = f"?{self.request.query}" if self.request.query else ""
        outcome = self.failure or self.status or "no reply"
        return f"{self.request.method} {self.request.path}{query} -> {outcome}"


_FIELDS = tuple(each.name for each in fields(Exchange) if each.init)
_values_of = attrgetter(*_FIELDS)


def copy_of(exchange: Exchange) -> Exchange:
    """As `dataclasses.replace` with no changes, in a third of the time."""
    return Exchange(**dict(zip(_FIELDS, _values_of(exchange), strict=True)))


def content_of(exchange: Exchange) -> Content:
    return Content(exchange.url, exchange.request, exchange.headers, exchange.body, exchange.messages)


def _restored(current: Any, hidden: Any, real: Any) -> Any:
    """The real form of some content. A part that was changed after it was hidden stays as it is now."""
    if current == hidden:
        return real
    if isinstance(current, Content):
        return Content(*map(_restored, current, hidden, real))
    if isinstance(current, Request):
        return Request(*map(_restored, *map(_parts_of_request, (current, hidden, real))))
    if isinstance(current, dict):
        return {name: _restored(value, hidden.get(name), real.get(name)) for name, value in current.items()}
    return current


def set_content(exchange: Exchange, content: Content) -> None:
    exchange.url, exchange.request, exchange.headers, exchange.body, exchange.messages = content
    exchange._json, exchange._frames = _UNREAD, None


def without_body(exchange: Exchange) -> Exchange:
    """A copy of a recorded exchange that keeps only the verdict on its reply's body."""
    original = exchange.original
    if original:
        content, hidden = original.content._replace(body=None), original.hidden._replace(body=None)
        original = original._replace(content=content, hidden=hidden)
    return replace(exchange, body=None, body_dropped=True, original=original)


@dataclass(eq=False, kw_only=True)
class ControlEvent(Span):
    """A call of the control API, by which a check set up an account, issued a key or moved the clock."""

    action: Literal["view", "stage", "account", "key", "clock"]
    account: str = ""
    asked: dict[str, Json] = field(default_factory=dict)  # the settings, `revoked` or `seconds`
    shown: dict[str, Json] = field(default_factory=dict)  # the account's settings afterwards, or a `key`
