"""What a handler gives back."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from troth._json import Json, encode_json
from troth.spec import Operation, media

# These say how a body travels. The server sets them, so that they are true.
FRAMING_HEADERS = frozenset(
    ["content-length", "content-encoding", "transfer-encoding", "connection", "keep-alive", "trailer"]
)


def usual_success(operation: Operation) -> int:
    """The first 2xx that an operation lists with a body, or else without one, or else its redirect or 200."""
    listed = [int(name) for name in operation.responses if name.isdecimal() and name[0] in "23"]
    return min(
        listed,
        key=lambda status: (status >= 300, not operation.responses[str(status)].content, status),
        default=200,
    )


def message_text(message: Json) -> str:
    return message if isinstance(message, str) else encode_json(message).decode()


@dataclass(frozen=True, slots=True)
class Event:
    """One server-sent event. Its data is sent as JSON, unless it is text already."""

    name: str | None
    data: Json

    @property
    def text(self) -> str:
        """The data as it is sent."""
        return message_text(self.data)

    def lines(self) -> list[str]:
        """The event's lines, without their ends."""
        data = self.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        return ([f"event: {self.name}"] if self.name else []) + [f"data: {line}" for line in data]

    def framed(self) -> bytes:
        """The event as it travels, with the blank line that ends it."""
        return "\n".join([*self.lines(), "", ""]).encode()


class Connection(Protocol):
    """The server's end of a WebSocket."""

    async def send(self, message: Json) -> None:
        """Send bytes as a binary frame, text as it is, and the rest as JSON. A closed socket drops it."""

    async def receive(self) -> str | bytes | None:
        """The next frame, or None once the socket has closed."""

    async def close(self, code: int = 1000) -> None:
        """Close the socket with a close code."""


@dataclass(frozen=True)
class Sending:
    """A connection whose text messages pass through a function on their way out."""

    connection: Connection
    through: Callable[[str], str]

    async def send(self, message: Json) -> None:
        binary = isinstance(message, bytes)
        await self.connection.send(message if binary else self.through(message_text(message)))

    async def receive(self) -> str | bytes | None:
        return await self.connection.receive()

    async def close(self, code: int = 1000) -> None:
        await self.connection.close(code)


@dataclass(slots=True)
class Reply:
    """A handler's answer: `Reply(201, {"id": 7}, {"Location": call.url("/pets/7")})`.

    The body is sent as JSON, unless it is bytes, or text with another `media_type`. The reply is checked
    against the document before it leaves. See `stream` and `socket` for the other kinds.
    """

    status: int
    body: Json = None  # None is no body, and bytes go as they are
    headers: dict[str, str] = field(default_factory=dict)
    media_type: str = media.JSON
    events: AsyncIterator[Event | bytes] | None = None
    converse: Callable[[Connection], Awaitable[None]] | None = None
    # Sets up another connection over the socket, such as a LiveKit room, and runs `converse` on that one.
    tunnel: Callable[[Any, Callable[[Connection], Awaitable[None]]], Awaitable[None]] | None = None

    @classmethod
    def stream(cls, events: AsyncIterator[Event | bytes], media_type: str = media.EVENT_STREAM) -> "Reply":
        """Send each item as it comes. Commit any state first: the client may leave before the end."""
        return cls(200, headers={"Cache-Control": "no-cache"}, media_type=media_type, events=events)

    @classmethod
    def socket(cls, converse: Callable[[Connection], Awaitable[None]], subprotocol: str = "") -> "Reply":
        """Upgrade to a WebSocket until `converse` returns. It is cancelled if the client vanishes."""
        return cls(
            101, headers={"Sec-WebSocket-Protocol": subprotocol} if subprotocol else {}, converse=converse
        )

    def header(self, name: str) -> str | None:
        """The value of one of the reply's headers, in whatever case its name is written."""
        name = name.lower()
        return next((value for own, value in self.headers.items() if own.lower() == name), None)

    def content(self) -> bytes:
        """The body as it is sent, before any compression."""
        if self.body is None or isinstance(self.body, bytes):
            return self.body or b""
        if isinstance(self.body, str) and not media.is_json(media.essence(self.media_type)):
            return self.body.encode()
        return encode_json(self.body)


class Refusal(Exception):
    """Raised to answer with an error. The mock's `error_body` gives it the API's own shape.

    `code` names the error for programs, and `message` for people. `extras` are more fields for the body.
    """

    def __init__(
        self,
        status: int,
        code: str,
        message: str = "",
        /,
        headers: dict[str, str] | None = None,
        **extras: Json,
    ) -> None:
        self.status = status
        self.code = code
        self.message = message or code.replace("_", " ").capitalize() + "."
        self.headers = headers or {}
        self.extras = extras
