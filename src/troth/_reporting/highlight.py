"""Finding a breach's offending value in the reply. Where there is doubt, nothing is marked."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import groupby
from uuid import uuid4

from troth._json import Json, pretty_json, shorten
from troth._reporting.report import Excerpt
from troth.checking._findings import Finding, short_json
from troth.history import Exchange

ABSENT = "(absent)"
LINES_AROUND = 8
LONGEST_LINE = 200
LONGEST_VALUE = 1500

Keys = list[str | int]


def excerpt_of(finding: Finding) -> Excerpt | None:
    exchange = finding.evidence[0] if finding.evidence else None
    if not isinstance(exchange, Exchange):
        return None
    if finding.actual.startswith(f"status {exchange.status}"):
        body = shorten((exchange.body or b"").decode(errors="replace"), 400)
        return Excerpt("the status", "Status ", str(exchange.status), f"\n{body}".rstrip())
    with suppress(RecursionError):
        if finding.field and (found := _in_json(finding, exchange)):
            return found
    return _in_headers(finding, exchange) or _outline(exchange)


def _in_headers(finding: Finding, exchange: Exchange) -> Excerpt | None:
    by_type = exchange.media_type and exchange.media_type in finding.actual
    name = "content-type" if by_type else finding.field.lower()
    value = exchange.headers.get(name)
    if value is None:
        return None
    return Excerpt("the headers", f"{name}: ", shorten(value, LONGEST_VALUE), "")


def _outline(exchange: Exchange) -> Excerpt | None:
    """Where no one value is at fault in a stream or on a socket, it is mostly the order."""
    names = [frame.event or "message" for frame in exchange.frames]
    names += [f"{each.sender}: {each.get('type') or 'a message'}" for each in exchange.messages]
    runs = [(name, len(list(same))) for name, same in groupby(names)]
    lines = _lines([name if count == 1 else f"{name} ({count} times)" for name, count in runs])
    if not runs:
        return None
    return Excerpt("the order of its parts", shorten(lines, LONGEST_VALUE), "", "")


def _in_json(finding: Finding, exchange: Exchange) -> Excerpt | None:
    present, absent = [], []
    for place, document, path in _candidates(exchange, finding.field):
        keys, value, rest = _follow(document, path)
        if not rest:
            present.append((place, document, keys, value))
        elif isinstance(value, dict) and re.fullmatch(r"[\w-]+", rest):
            absent.append((place, document, [*keys, rest], None))
    if finding.cause.endswith(" required") or (not present and finding.actual.endswith("= null")):
        # Every frame lacks most fields, so one counts only if the path says which frames it means.
        meant = absent if len(absent) == 1 or finding.field.startswith("<") else []
        return _cut(*meant[0][:3], ABSENT) if meant else None
    if len(present) > 1:
        present = [each for each in present if _quotes(finding.actual, each[3])]
    if not present:
        return None
    return _cut(*present[0][:3], _text(present[0][3]))


def _candidates(exchange: Exchange, field: str) -> Iterator[tuple[str, Json, str]]:
    """Each JSON text that the path may lead into. It may start with a frame's index, or its `<name>`."""
    parts = [(f"frame {n}", each.event, each.json) for n, each in enumerate(exchange.frames, 1)]
    parts += [(f"message {n}", each.get("type"), each.json) for n, each in enumerate(exchange.messages, 1)]
    if not parts:
        yield "the body", exchange.json, field
    named = re.fullmatch(r"(?:<(.*?)>|([0-9]+))(?:\.(.*))?", field, re.DOTALL)
    for index, (place, name, document) in enumerate(parts):
        if not named:
            yield place, document, field
        elif named[2] == str(index) or named[1] == (name or "message"):
            yield place, document, named[3] or ""


def _first_key(value: Json, path: str) -> str | int | None:
    """The key or the index in the value that a dotted path begins with."""
    first = path.partition(".")[0]
    if isinstance(value, dict):
        if first in value:
            return first
        return next((key for key in value if f"{path}.".startswith(f"{key}.")), None)  # it may hold a dot
    is_index = isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", first)
    if is_index and -len(value) <= int(first) < len(value):
        return int(first)
    return None


def _follow(value: Json, path: str) -> tuple[Keys, Json, str]:
    """The keys as far as they lead, the value there, and the rest of the path."""
    keys: Keys = []
    while path:
        first = path.partition(".")[0]
        key = _first_key(value, path)
        if key is None:
            break
        keys.append(key)
        value = value[key]
        path = path[len(key if isinstance(key, str) else first) + 1 :]
    return keys, value, path


def _quotes(actual: str, value: Json) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(short_json(value))}(?!\w|\.\d)", actual) is not None


def _cut(place: str, document: Json, keys: Keys, shown: str) -> Excerpt:
    if not keys:
        return Excerpt(place, "", shown, "")
    holder = document = deepcopy(document)
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = stand_in = uuid4().hex
    before, _, after = pretty_json(document).decode().rstrip().partition(f'"{stand_in}"')
    above, below = before.split("\n"), after.split("\n")
    most = LINES_AROUND + 1  # with the value's own line
    if len(above) > most:
        above = ["...", *above[-most:]]
    if len(below) > most:
        below = [*below[:most], "..."]
    indent = "\n" + "  " * len(keys)
    return Excerpt(place, _lines(above), shown.replace("\n", indent), _lines(below))


def _text(value: Json) -> str:
    return shorten(pretty_json(value).decode().rstrip(), LONGEST_VALUE)


def _lines(lines: list[str]) -> str:
    return "\n".join(shorten(line, LONGEST_LINE) for line in lines)
