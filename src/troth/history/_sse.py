"""Server-sent events, as the HTML standard has a client read them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE_END = re.compile(r"\r\n|\r|\n")


class Event(NamedTuple):
    name: str
    data: str
    fields: dict[str, str | int]  # its `id` and `retry`, if it has its own


def read_events(stream: bytes) -> Iterator[Event]:
    """Each event of a stream. One that the stream leaves unfinished is not an event."""
    event = ""
    data: list[str] = []
    fields: dict[str, str | int] = {}
    for line in _LINE_END.split(stream.decode("utf-8-sig", errors="replace"))[:-1]:
        name, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if not line:
            if data:
                yield Event(event or "message", "\n".join(data), fields)
            event, data, fields = "", [], {}
        elif name == "event":
            event = value
        elif name == "data":
            data.append(value)
        elif name == "id" and "\0" not in value:
            fields["id"] = value
        elif name == "retry" and re.fullmatch("[0-9]{1,30}", value):
            fields["retry"] = int(value)


def parse_events(stream: bytes) -> Iterator[tuple[str, str]]:
    """Each event's name and data."""
    return ((event.name, event.data) for event in read_events(stream))
