"""The entries of a history."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property, lru_cache
from typing import Literal

from troth._json import Json, decode_or_none
from troth.history._sse import parse_events
from troth.spec import Inputs, Problem, Request
from troth.spec._wire import media

FAULT = "x-troth-fault"

# `abandoned` means that the client stopped listening, and so says nothing about the server.
Failure = Literal["", "timeout", "dropped", "too-large", "abandoned"]
# `bogus` was made up by the run. `unknown` is for a recording that leaves credentials out.
Credential = Literal["offered", "none", "bogus", "unknown"]


def dig(value: Json, path: str) -> Json:
    """The value at a dotted path such as `rounds.0.id` or `rounds.-1.id`, or None if it is not there."""
    for key in path.split(".") if "." in path else (path,):
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and key.lstrip("-").isdecimal() and -len(value) <= int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value


def moment(text: Json) -> float | None:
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


@dataclass(eq=False, kw_only=True)
class Span:
    """Times are on the observer's clock, plus all that the world's clock was moved by."""

    started: float
    ended: float
    number: int = 0  # its place in the report
    world: str = ""
    source: str = ""  # the task that made it
    slack: float = 0  # what was added to `ended`, because the recording's clock is coarse

    def before(self, other: "Span") -> bool:
        """The only order that can be relied on: this ended before the other began."""
        return self.ended < other.started

    def overlaps(self, other: "Span") -> bool:
        return not (self.before(other) or other.before(self))

    @property
    def seconds(self) -> float:
        return self.ended - self.slack - self.started


@dataclass(frozen=True)
class Frame:
    """One server-sent event."""

    event: str
    data: str

    @cached_property
    def json(self) -> Json:
        return decode_or_none(self.data)


@dataclass(frozen=True, eq=False)
class Message:
    """One WebSocket message. Of a binary one only the size is kept."""

    at: float
    sender: Literal["client", "server"]
    text: str | None
    size: int = 0

    @cached_property
    def json(self) -> Json:
        return None if self.text is None else decode_or_none(self.text)

    def get(self, path: str) -> Json:
        return dig(self.json, path)


@dataclass(eq=False, kw_only=True)
class Exchange(Span):
    """A request and what came of it."""

    url: str
    request: Request  # its path is relative to the API's base, if it belongs to an operation
    status: int | None = None  # None: the outcome is unknown, and the request may have taken effect
    headers: dict[str, str] = field(default_factory=dict)  # the reply's, with names in lower case
    body: bytes | None = None  # None if it was not seen. After a failure, as much of a stream as came.
    failure: Failure = ""
    messages: list[Message] = field(default_factory=list)
    closed_by: Literal["", "client", "server"] = ""  # of a socket, if that was seen
    close_code: int | None = None
    request_seen: bool = True  # False if a recording left the request's body out
    logged: bool = False  # it stands for a log of messages: no handshake was seen, and none is implied
    credential: Credential = "unknown"
    account: str | None = None  # known in a run only: different names are different accounts
    # The rest is worked out by the recorder.
    operation: str = ""
    caller: str | None = None  # the credential's alias: the same alias is the same credential
    inputs: Inputs = field(default_factory=Inputs)
    problems: list[Problem] = field(default_factory=list)  # of the reply, its frames and its messages

    @property
    def ok(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def refused(self) -> bool:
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
        return self.inputs.path

    @property
    def query(self) -> dict[str, Json]:
        return self.inputs.query

    @property
    def sent(self) -> Json:
        """The request's body, decoded."""
        return self.inputs.body

    @cached_property
    def json(self) -> Json:
        """The reply's body, or None if it is not JSON."""
        return decode_or_none(self.body) if self.body else None

    def get(self, path: str) -> Json:
        return dig(self.json, path)

    @property
    def media_type(self) -> str:
        return _essence(self.headers.get("content-type", ""))

    @property
    def streamed(self) -> bool:
        return self.media_type == media.EVENT_STREAM or media.is_json_lines(self.media_type)

    @cached_property
    def frames(self) -> list[Frame]:
        if self.media_type != media.EVENT_STREAM:
            return []
        return [Frame(event, data) for event, data in parse_events(self.body or b"")]

    @cached_property
    def faults(self) -> dict[str, str]:
        """The faults that were asked for, with their arguments."""
        asked = (each.strip().partition("=") for each in self.request.headers.get(FAULT, "").split(","))
        return {name: argument for name, _, argument in asked if name}

    @property
    def date(self) -> float | None:
        """The server's own time, rounded down to a second. Its clock may be far from ours."""
        return _http_time(self.headers.get("date", ""))

    def copy(self) -> "Exchange":
        """As `dataclasses.replace` with no changes, in a tenth of the time."""
        twin = object.__new__(Exchange)
        twin.__dict__ = self.__dict__.copy()
        for worked_out in ("json", "frames", "faults"):
            twin.__dict__.pop(worked_out, None)
        return twin

    def __str__(self) -> str:
        query = f"?{self.request.query}" if self.request.query else ""
        return (
            f"{self.request.method} {self.request.path}{query} -> {self.failure or self.status or 'no reply'}"
        )


@dataclass(eq=False, kw_only=True)
class Staged(Span):
    """What the staging hook did or showed."""

    action: Literal["view", "stage", "account", "key", "clock"]
    account: str = ""
    asked: dict[str, Json] = field(default_factory=dict)  # the settings, `revoked` or `seconds`
    shown: dict[str, Json] = field(default_factory=dict)  # the account's settings afterwards, or a `key`
