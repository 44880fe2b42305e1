"""What a world was asked and what it answered."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from troth.jsontext import Json, decode_or_none
from troth.spec import Request

MOST_ENTRIES = 1000
MOST_BYTES = 16 * 2**20
MOST_MESSAGES = 1000  # of one socket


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
    size: int = 0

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

    def add(self, entry: Entry) -> None:
        self.total += 1
        entry.number = self.total
        self._entries.append(entry)
        self.grow(entry, len(entry.request.body))

    def grow(self, entry: Entry, size: int) -> None:
        """Count bytes that were added to an entry."""
        if self._entries and entry.number >= self._entries[0].number:
            entry.size += size
            self._bytes += size
        while len(self._entries) > MOST_ENTRIES or self._bytes > MOST_BYTES:
            self._bytes -= self._entries.popleft().size

    def note_message(self, entry: Entry, at: float, sender: str, text: str) -> None:
        if len(entry.messages) < MOST_MESSAGES and entry.size < MOST_BYTES // 4:
            entry.messages.append((at, sender, text))
            self.grow(entry, len(text))
