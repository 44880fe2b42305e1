"""Candidates for a string or a number, the most believable first. The caller checks them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from random import Random

from troth._inference.names import singular, words
from troth._inference.states import success_among
from troth._json import Json, decode_json_or_none, encode_json
from troth._samples import regex, vocabulary
from troth._samples.moments import Moment, is_moment, moment_for, read_moment
from troth._samples.vocabulary import Field
from troth.spec._schema.view import SchemaView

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
_USUALLY_TRUE |= {"healthy", "ready", "exists", "acknowledged", "done"}
_STRETCHES = (7, 3, 1, 0, 12, 2, 5, 20)
_ROUNDS = 12


def representations(view: SchemaView, name: str, value: Json) -> Iterator[Json]:
    """A value, and then the same in the other types that a document might give it."""
    if isinstance(value, Moment):
        yield from _moment_spellings(view, name, value)
        return
    yield value
    if type(value) in (int, float):
        yield encode_json(value).decode()
    elif isinstance(value, str):
        if type(number := decode_json_or_none(value[:100])) in (int, float):
            yield number
        elif is_moment(name) and (seconds := read_moment(value)) is not None:
            yield int(seconds)


def _moment_spellings(view: SchemaView, name: str, moment: Moment) -> Iterator[Json]:
    for like in (moment.like, *view.examples[:1]):
        if isinstance(like, str):
            yield replace(moment, like=like).text(str(view.first("format")))
        elif type(like) in (int, float):
            yield replace(moment, like=like).count(name)
    yield Moment(moment.seconds).text(str(view.first("format")))
    yield moment.count(name)


def members(values: list[Json], field: Field, varied: bool) -> list[Json]:
    """The members of an enum, with null and placeholders such as UNSPECIFIED last."""
    likeliest = None
    if field.role == "reply" and not varied:
        if words(field.name)[-1:] in (("status",), ("state",)):
            likeliest = success_among(values)
        elif "assistant" in values and "user" in values:  # a reply is never the user's turn
            likeliest = "assistant"

    def rank(value: Json) -> tuple[bool, bool]:
        return value is None or str(value).lower().endswith(("unspecified", "unknown")), value != likeliest

    return sorted(field.chance.sample(values, len(values)) if varied else values, key=rank)


def invent(view: SchemaView, kind: str, field: Field) -> Iterable[Json]:
    """Candidates of one JSON type."""
    if kind == "null":
        return [None]
    if kind == "string":
        return _texts(view, field)
    if kind == "boolean":
        usual = not field.name or bool(_USUALLY_TRUE & {*words(field.name)})
        return usual, not usual
    return _numbers(view, field, whole=kind == "integer")


def _texts(view: SchemaView, field: Field) -> Iterator[str]:
    least = int(max(view.stated("minLength"), default=0))
    most = int(min(view.stated("maxLength"), default=regex.LONGEST))
    if least > regex.LONGEST:
        return
    form = str(view.first("contentEncoding") or view.first("format"))
    text = "{}" if view.first("contentSchema") is not None else vocabulary.text_for(field, form)
    yield text
    yield from vocabulary.other_addresses(text, least)

    def resized(each: str) -> str:
        cut = each[:most].rstrip(" -").ljust(least, "x")
        # Cut short, `example.invalid` could be a real host.
        if cut == each or field.role == "reply":
            return cut
        return cut.replace(".", "-")

    yield resized(text)
    yield resized(text.lower().replace(" ", "-"))
    for attempt in range(_ROUNDS):
        for pattern in view.stated("pattern"):
            for match in _matches(pattern, text, least, field.chance, varied=attempt > 0):
                if field.role == "reply":
                    yield match
                else:
                    yield from vocabulary.out_of_reach(match, text)
        yield resized(vocabulary.text_for(field, form))


def _matches(pattern: str, text: str, least: int, chance: Random, varied: bool) -> Iterator[str]:
    for stretch in (*_STRETCHES, least, max(least - 1, 0), chance.randint(0, least)):
        match = regex.matching(pattern, chance, stretch)
        if not pattern.endswith("$"):
            yield match + text.replace(" ", "-")
        yield match
        if varied:  # a pattern need not cover the whole text, and a lookahead may want variety
            yield from (match.ljust(least, "x"), match.rjust(least, "x"), match[:-4] + "aA1!")


def _numbers(view: SchemaView, field: Field, whole: bool) -> Iterator[int | float]:
    yield from _meant_numbers(view, field)
    start, end = _range(view, field)
    steps = [Decimal(str(step)) for step in view.stated("multipleOf")]
    for attempt in range(_ROUNDS):
        if steps:
            step = math.prod(steps)
            further = attempt - 1 if attempt else field.chance.randint(0, 5)
            multiple = (math.ceil(Decimal(str(start)) / step) + further) * step
            yield int(multiple) if multiple == int(multiple) else float(multiple)
        elif whole or vocabulary.is_id(field.name):
            yield field.chance.randint(math.ceil(start), max(math.floor(end), math.ceil(start)))
        else:
            yield round(field.chance.uniform(start, end), 2)
    yield from (start, start + 1, end - 1, (start + end) / 2, 0, -1, 100)


def _meant_numbers(view: SchemaView, field: Field) -> Iterator[int]:
    """The numbers that a field's name calls for."""
    parts = words(field.name)
    if (is_moment(field.name) and parts[-1] != "time") or "unix" in str(view.first("format")):
        yield moment_for(field.name, field.now).count(field.name)
    if field.role == "request":
        return
    if parts in (("index",), ("position",)):
        yield field.index
    described = f"{' '.join(parts)} {view.first('description')}".lower()
    if vocabulary.TROUBLE & {*parts} or "exit code" in described or "exit status" in described:
        yield 0


def _range(view: SchemaView, field: Field) -> tuple[float, float]:
    """The usual values for a field's name, moved inside the schema's bounds."""
    floor, ceiling = view.integer_range or (-math.inf, math.inf)
    low = max([floor, *view.stated("minimum"), *view.stated("exclusiveMinimum")])
    high = min([ceiling, *view.stated("maximum"), *view.stated("exclusiveMaximum")])
    if field.role == "request" and vocabulary.is_id(field.name):
        start, end = map(float, vocabulary.UNUSED_IDS)
    else:
        meanings = map(singular, reversed(words(field.name)))
        start, end = next((_USUAL_RANGES[word] for word in meanings if word in _USUAL_RANGES), (1, 20))
    if low <= start == end <= high:
        return start, end
    if end <= low:
        start, end = low, low + 20
    elif start >= high:
        start = max(high - 20, 0) if high > 0 else high - 20
        end = high
    return max(start, low), min(end, high)
