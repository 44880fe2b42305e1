"""What a world was asked and what it answered."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from troth._json import Json, decode_or_none
from troth.spec import Request

MOST_ENTRIES = 1000
MOST_BYTES = 16 * 2**20
MOST_MESSAGES = 1000  # of one socket
LONGEST_STREAM = 4 * 2**20  # bytes that are kept of one stream or socket


@dataclass(slots=True)
class Entry:
    request: Request
    operation: str | None
    started: float  # on the world's clock
    number: int = 0
    ended: float | None = None  # None while the reply is still being sent
    account: str | None = None
    faults: tuple[str, ...] = ()
    status: int | None = None  # None if the client got no reply
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    messages: list[tuple[float, str, str]] = field(default_factory=list)  # a socket's: when, sender, text
    clipped: bool = False  # whether a stream or a socket went on beyond what is kept
    size: int = 0
    base_url: str = ""
    came: float = 0  # `started` and `ended` as the client lived them
    left: float | None = None

    @property
    def sent(self) -> Json:
        """The request's body, if it is JSON."""
        return decode_or_none(self.request.body)

    @property
    def json(self) -> Json:
        """The reply's body, if it is JSON."""
        return decode_or_none(self.body)


class Journal:
    """The latest entries, oldest first. Older ones are dropped, so that memory stays flat."""

    def __init__(self) -> None:
        self.total = 0
        self._entries: deque[Entry] = deque()
        self._bytes = 0

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self._entries))

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: int) -> Entry:
        return self._entries[index]

    def of(self, operation: str) -> list[Entry]:
        return [entry for entry in self if entry.operation == operation]

    def numbered(self, number: int) -> Entry | None:
        index = number - (self.total - len(self._entries) + 1)
        return self._entries[index] if 0 <= index < len(self._entries) else None

    def add(self, entry: Entry) -> None:
        self.total += 1
        entry.number = self.total
        self._entries.append(entry)
        request = entry.request
        head = len(request.path) + len(request.query) + sum(map(len, request.headers.values()))
        self.grow(entry, head + len(request.body))

    def grow(self, entry: Entry, size: int) -> None:
        """Count bytes that were added to an entry. The newest entry stays, however large it is."""
        entry.size += size
        if self.numbered(entry.number) is entry:
            self._bytes += size
        while len(self._entries) > MOST_ENTRIES or (self._bytes > MOST_BYTES and len(self._entries) > 1):
            self._bytes -= self._entries.popleft().size

    def note_message(self, entry: Entry, at: float, sender: str, text: str) -> None:
        full = len(entry.messages) >= MOST_MESSAGES or entry.size + len(text) > LONGEST_STREAM
        entry.clipped = entry.clipped or full
        if not entry.clipped:
            entry.messages.append((at, sender, text))
            self.grow(entry, len(text))
