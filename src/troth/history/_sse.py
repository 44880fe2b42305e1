"""Server-sent events, as the HTML standard has a client read them."""

import re
from collections.abc import Iterator

_LINE_END = re.compile(r"\r\n|\r|\n")


def parse_events(stream: bytes) -> Iterator[tuple[str, str]]:
    """Each event's name and data. One that the stream leaves unfinished is not an event."""
    event = ""
    data: list[str] = []
    for line in _LINE_END.split(stream.decode("utf-8-sig", errors="replace"))[:-1]:
        name, _, value = line.partition(":")
        if not line:
            if data:
                yield event or "message", "\n".join(data)
            event, data = "", []
        elif name == "event":
            event = value.removeprefix(" ")
        elif name == "data":
            data.append(value.removeprefix(" "))
