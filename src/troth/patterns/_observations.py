"""Parts of replies, and what can be expected of their fields."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from sys import intern
from types import UnionType
from typing import Any, Self, TypeAlias

from troth._json import Json
from troth.checking import Exchange, Finding, equal, get_path, holds, parse_timestamp
from troth.checking._findings import short_json
from troth.patterns._order import Timed, span_of
from troth.patterns._witnesses import evidence_of

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_TYPE_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "an object", object: "present"}


@dataclass(frozen=True)
class Rule:
    """An expectation of a field that no single value expresses.

    Attributes:
        words: What the value must be, as in "`progress` is ...".
        test: Says whether a value is right.
        optional: Whether a field that is null or absent goes unjudged.
    """

    words: str
    test: Callable[[Json], object]
    optional: bool = False


PRESENT = Rule("set", lambda value: value is not None)
"""Any value but null."""

FILLED = Rule("not empty", bool)
"""Any value but null, false, zero and an empty one."""

Expected: TypeAlias = Any
"""A value, a set of values, a type that the field must be there with, or a `Rule`."""

Fields: TypeAlias = Mapping[str, Expected]
"""What is expected at each dotted path."""


def between(low: float, high: float) -> Rule:
    """A number from `low` to `high`, both included. A field that is null or absent goes unjudged."""
    return Rule(
        f"from {low:.10g} to {high:.10g}",
        lambda value: isinstance(value, int | float) and low <= value <= high,
        optional=True,
    )


def at_least(low: float) -> Rule:
    """A number of `low` or more. A field that is null or absent goes unjudged."""
    return Rule(
        f"{low:.10g} or more", lambda value: isinstance(value, int | float) and low <= value, optional=True
    )


def other_than(*values: Json) -> Rule:
    """Any value but these."""
    return Rule(f"not {' or '.join(map(in_words, values))}", lambda value: value not in values)


def fits(value: Json, expected: Expected) -> bool:
    if isinstance(expected, str):
        return bool(value == expected)
    if isinstance(expected, Rule):
        return bool(expected.test(value))
    if isinstance(expected, set | frozenset):
        return any(fits(value, option) for option in expected)
    if isinstance(expected, type | UnionType):
        return isinstance(value, expected)
    return bool(value == expected) and isinstance(value, bool) == isinstance(expected, bool)


def in_words(expected: Expected) -> str:
    if isinstance(expected, Rule):
        return expected.words
    if isinstance(expected, set | frozenset):
        return " or ".join(sorted(map(in_words, expected)))
    if isinstance(expected, type | UnionType):
        return _TYPE_NAMES.get(expected, "a number")  # type: ignore[arg-type]
    return expected if isinstance(expected, str) else short_json(expected)


def fields_in_words(fields: Fields) -> str:
    return listing(f"`{path}` is {in_words(expected)}" for path, expected in fields.items())


def listing(words: Iterable[str]) -> str:
    """Join words as "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def id_text(value: Json) -> str:
    """An id as text that is the same in a path and in a reply. A UUID means the same in either case."""
    return "" if value is None else _one_spelling(str(value))


@lru_cache(maxsize=1024)
def _one_spelling(text: str) -> str:
    return text.lower() if _UUID.fullmatch(text) else text


@dataclass(eq=False)
class Observation:
    """One part of one reply, such as a job or an item of a list.

    Its methods make findings that point at the right place in the reply. Each takes further evidence as
    `because`: exchanges, control events or other observations.

    Attributes:
        exchange: The request and reply that showed it.
        data: Its JSON.
        at: Its dotted path in the reply with a dot after it, or nothing for the whole reply.
        key: Which thing it shows. Observations of one thing have the same key.
    """

    exchange: Exchange
    data: Json
    at: str = ""
    key: Hashable = None

    @classmethod
    def of(cls, exchange: Exchange, key: Hashable = None) -> Self:
        """The whole of a reply."""
        return cls(exchange, exchange.json, key=key)

    def __getitem__(self, field: str) -> Json:
        return self.data[field]

    def get(self, path: str) -> Json:
        """The value at a dotted path, or None if it is not there."""
        if "." not in path and isinstance(self.data, dict):
            return self.data.get(path)  # the usual case, and much the quickest
        return get_path(self.data, path)

    def time(self, path: str) -> float | None:
        """The ISO 8601 time at a dotted path, in seconds since the epoch."""
        return parse_timestamp(self.get(path))

    def each(self, path: str = "", key: str = "") -> list[Self]:
        """The items of the list at a path, or of this one. `key` names the field that is each item's key."""
        items = self.get(path) if path else self.data
        prefix = f"{self.at}{path}." if path else self.at
        found = []
        for index, item in enumerate(items if isinstance(items, list) else ()):
            name = id_text(get_path(item, key)) if key else self.key
            found.append(self.but(data=item, at=intern(f"{prefix}{index}."), key=name))
        return found

    def but(self, **attributes: Json) -> Self:
        """A copy with other attributes. It is several times quicker than `dataclasses.replace`."""
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | attributes
        return copy

    def before(self, other: Timed, by: float = 0) -> bool:
        """Whether this was seen more than `by` seconds before the other began."""
        return self.exchange.ended + by < span_of(other).started

    def matches(self, fields: Fields) -> bool:
        """Whether every one of these fields is as expected."""
        return all(map(fits, map(self.get, fields), fields.values()))

    def equal(self, field: str, expected: Json, *because: Timed | None) -> Finding:
        """A finding on whether a field has this value. None stands for null or absent."""
        evidence = evidence_of(self, *because) if because else (self.exchange,)
        return equal(self.at + field, self.get(field), expected, *evidence, cause=field)

    def holds(self, field: str, condition: object, expected: str, *because: Timed | None) -> Finding:
        """A finding on whether a condition about a field is true. `expected` says it in words."""
        evidence = evidence_of(self, *because) if because else (self.exchange,)
        if condition:
            return Finding(True, evidence)
        return holds(False, expected, self.get(field), *evidence, field=self.at + field, cause=field)

    def near(self, field: str, expected: float, tolerance: float, *because: Timed | None) -> Finding:
        """A finding on whether a field is a number within `tolerance` of the one expected."""
        value = self.get(field)
        close = isinstance(value, int | float) and abs(value - expected) <= tolerance
        return self.holds(field, close, f"{expected:.15g}", *because)

    def check(self, fields: Fields, *because: Timed | None) -> Iterator[Finding]:
        """One finding for each of these fields."""
        for path, expected in fields.items():
            value = self.get(path)
            if value is None and isinstance(expected, Rule) and expected.optional:
                continue
            right = fits(value, expected)
            if value is None and isinstance(expected, type | UnionType):
                right = right and self._has(path)
            yield self.holds(path, right, "" if right else in_words(expected), *because)

    def keeps(self, earlier: Observation, *fields: str) -> Iterator[Finding]:
        """One finding for each field, on whether it is as the earlier observation showed it."""
        return (self.equal(field, earlier.get(field), earlier) for field in fields)

    def _has(self, path: str) -> bool:
        parent, _, name = path.rpartition(".")
        holder = self.get(parent) if parent else self.data
        return isinstance(holder, dict) and name in holder
