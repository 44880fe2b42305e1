"""What a world was asked and what it answered."""

from collections import deque
from collections.abc import Callable, Iterator

import msgspec

from troth._json import Json, decode_json_or_none
from troth.spec import Problem, Request

MAX_ENTRIES = 1000
MAX_BYTES = 16 * 2**20
MAX_MESSAGES = 1000  # of one socket
LONGEST_STREAM = 4 * 2**20  # bytes that are kept of one stream or socket


class Entry(msgspec.Struct):
    """One exchange: a request to the mock, or a callback or webhook from it if `outgoing`."""

    request: Request
    operation: str | None  # or the name of the callback or webhook
    started: float  # on the world's clock
    number: int = 0
    ended: float | None = None  # None while the reply is still being sent
    account: str | None = None
    faults: tuple[str, ...] = ()
    status: int | None = None  # None if there was no reply
    headers: dict[str, str] = {}
    body: bytes = b""
    messages: list[tuple[float, str, str]] = []  # a socket's: when, sender, text
    clipped: bool = False  # whether a stream or a socket went on beyond what is kept
    refusal: str = ""  # why the mock refused the request, in troth's words
    stub: int | None = None  # the id of the stub that answered
    near_misses: tuple[str, ...] = ()  # why other stubs for the operation did not
    replayed: bool = False  # whether the reply came from a recording
    tolerated: tuple[Problem, ...] = ()  # departures from the document that were let pass
    outgoing: bool = False
    failure: str = ""  # why an outgoing request has no reply
    size: int = 0
    base_url: str = ""
    sent_path: str = ""  # with the base path, which `request.path` is without
    streaming: bytearray | None = None  # what a stream has sent so far, until it ends and is the `body`
    came: float = 0  # `started` and `ended` as the client lived them
    left: float | None = None

    @property
    def sent(self) -> Json:
        """The request's body, if it is JSON."""
        return decode_json_or_none(self.request.body)

    @property
    def json(self) -> Json:
        """The reply's body, if it is JSON."""
        return decode_json_or_none(self.body)


class Journal:
    """The latest entries, oldest first. Older ones are dropped, so that memory stays flat."""

    def __init__(self, resolve: Callable[[str], str] = str) -> None:
        """`resolve` gives the name that an operation's entries have, and raises for an unknown one."""
        self.total = 0  # counts the dropped entries too
        self._resolve = resolve
        self._entries: deque[Entry] = deque()
        self._bytes = 0

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self._entries))

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: int) -> Entry:
        return self._entries[index]

    def of(self, operation: str) -> list[Entry]:
        """The entries of one operation, callback or webhook. Raises TrothError for an unknown name."""
        name = self._resolve(operation)
        return [entry for entry in self if entry.operation == name]

    def clear(self) -> None:
        """Drop all entries. Later ones go on counting from `total`."""
        self._entries.clear()
        self._bytes = 0

    def numbered(self, number: int) -> Entry | None:
        """The entry with that `number`, if it is still kept."""
        index = number - (self.total - len(self._entries) + 1)
        return self._entries[index] if 0 <= index < len(self._entries) else None

    def add(self, entry: Entry) -> None:
        """Give an entry its number, and keep it."""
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
        while len(self._entries) > MAX_ENTRIES or (self._bytes > MAX_BYTES and len(self._entries) > 1):
            self._bytes -= self._entries.popleft().size

    def note_message(self, entry: Entry, at: float, sender: str, text: str) -> None:
        """Add a text message to a socket's entry, unless that is full."""
        full = len(entry.messages) >= MAX_MESSAGES or entry.size + len(text) > LONGEST_STREAM
        entry.clipped = entry.clipped or full
        if not entry.clipped:
            entry.messages.append((at, sender, text))
            self.grow(entry, len(text))
