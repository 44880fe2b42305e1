"""Candidates for a string or a number, the most believable first. The caller checks them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from random import Random

from troth._inference import vocabulary
from troth._inference.drafts import Spot
from troth._inference.names import singular, words
from troth._json import Json, decode_or_none, encode
from troth._samples import regex as patterns
from troth.spec._schema.view import Outline

_USUAL_RANGES: dict[str, tuple[float, float]] = {
    "id": (1, 9999),
    **dict.fromkeys(("size", "byte", "length", "ms", "token"), (100, 5000)),
    **dict.fromkeys(("price", "amount", "cost", "balance"), (5, 200)),
    **dict.fromkeys(("page", "version"), (1, 1)),
    **dict.fromkeys(("lat", "latitude", "lon", "lng", "longitude"), (-60, 60)),
    **dict.fromkeys(("ratio", "rate", "score", "probability", "confidence"), (0, 1)),
    **dict.fromkeys(("offset", "index"), (0, 0)),
    "age": (18, 80),
    "year": (2015, 2025),
    "port": (8000, 8999),
}
_USUALLY_TRUE = {"ok", "success", "result", "active", "enabled", "valid", "verified", "available", "allowed"}
_USUALLY_TRUE |= {"healthy", "ready", "exists"}
_STRETCHES = (7, 3, 1, 0, 12, 2, 5, 20)
_ROUNDS = 12


@dataclass(frozen=True)
class Moment:
    """A time, to be spelled as its schema asks: as a date, a date and time, or a count."""

    seconds: float


def spellings(outline: Outline, name: str, value: Json) -> Iterator[Json]:
    """A value, and then the same in the other types that a document might give it."""
    if isinstance(value, Moment):
        if "string" in (outline.allowed or ("string",)):
            yield vocabulary.moment_text(value.seconds, str(outline.first("format")))
        yield int(value.seconds * (1000 if {"ms", "millis"} & {*words(name)} else 1))
        return
    yield value
    if isinstance(value, str):
        if type(number := decode_or_none(value[:100])) in (int, float):
            yield number
    elif type(value) in (int, float):
        yield encode(value).decode()


def members(values: list[Json], chance: Random, varied: bool) -> list[Json]:
    """The members of an enum, with null and placeholders such as UNSPECIFIED last."""
    return sorted(
        chance.sample(values, len(values)) if varied else values,
        key=lambda value: value is None or str(value).lower().endswith(("unspecified", "unknown")),
    )


def invent(outline: Outline, kind: str, spot: Spot, chance: Random) -> Iterable[Json]:
    if kind == "string":
        return _texts(outline, spot.name, spot.owner, chance, spot.now)
    if kind == "boolean":
        usual = bool(_USUALLY_TRUE & {*words(spot.name)})
        return usual, not usual
    return [None] if kind == "null" else _numbers(outline, spot.name, kind == "integer", chance, spot.now)


def _texts(outline: Outline, name: str, owner: str, chance: Random, now: float) -> Iterator[str]:
    least = min(int(max(outline.stated("minLength"), default=0)), patterns.LONGEST)
    most = int(min(outline.stated("maxLength"), default=patterns.LONGEST))
    form = str(outline.first("contentEncoding") or outline.first("format"))
    text = vocabulary.text_for(name, owner, form, chance, now)
    if outline.first("contentSchema") is not None:
        text = "{}"
    yield text
    for each in (text, text.lower().replace(" ", "-"), "a@b.co", "http://a.co"):
        yield each[:most].rstrip(" -").ljust(least, "x")
    for attempt in range(_ROUNDS):
        for pattern in outline.stated("pattern"):
            for stretch in (*_STRETCHES, least, max(least - 1, 0), chance.randint(0, least)):
                match = patterns.matching(pattern, chance, stretch)
                yield from (match,) if pattern.endswith("$") else (match + text.replace(" ", "-"), match)
                if attempt:  # a pattern need not cover the whole text, and a lookahead may want variety
                    yield from (match.ljust(least, "x"), match.rjust(least, "x"), match[:-4] + "aA1!")
        yield vocabulary.text_for(name, owner, form, chance, now)[:most].ljust(least, "x")


def _numbers(outline: Outline, name: str, whole: bool, chance: Random, now: float) -> Iterator[int | float]:
    lows = outline.stated("minimum") + outline.stated("exclusiveMinimum")
    highs = outline.stated("maximum") + outline.stated("exclusiveMaximum")
    low, high = max(lows, default=-math.inf), min(highs, default=math.inf)
    if vocabulary.is_moment(name) and words(name)[-1] != "time":
        yield int(vocabulary.moment_for(name, now))
    meanings = map(singular, reversed(words(name)))
    start, end = next((_USUAL_RANGES[word] for word in meanings if word in _USUAL_RANGES), (1, 20))
    if start == end:
        yield start
    if start >= high or end <= low:
        start, end = (low, low + 20) if end <= low else (high - 20, high)
        start = max(start, 0) if high > 0 else start
    start, end = max(start, low), min(end, high)
    steps = [Decimal(str(step)) for step in outline.stated("multipleOf")]
    for attempt in range(_ROUNDS):
        if steps:
            step = math.prod(steps)
            count = math.ceil(Decimal(str(start)) / step) + (
                chance.randint(0, 5) if not attempt else attempt - 1
            )
            yield int(count * step) if count * step == int(count * step) else float(count * step)
        elif whole:
            yield chance.randint(math.ceil(start), max(math.floor(end), math.ceil(start)))
        else:
            yield round(chance.uniform(start, end), 2)
    yield from (start, start + 1, end - 1, (start + end) / 2, 0, -1, 100)
