"""What a promise yields: one look at the evidence, which held or did not."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from troth._json import Json, encode_json, shorten
from troth.history import Exchange, Span

LONGEST_VALUE = 400

# What differs from one run to the next: an index in a path, a UUID, or a long id with a digit in it.
_PARTICULAR = re.compile(
    r"(?<=[A-Za-z_>]\.)-?\d+\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=\w*\d\w*\d)\w{10,}\b"
)


class Doubt(NamedTuple):
    """Why an exchange that a promise is about could not be judged."""

    reason: str
    remedy: str
    prevents_pass: bool = False  # it may have been a breach, so other witnesses do not make up for it


class Finding(NamedTuple):
    """One witness of a promise, or one breach. Make it with `holds`, `equal`, `expect` or `witness`."""

    held: bool
    evidence: tuple[Span, ...]  # the first is where the breach shows
    expected: str = ""
    actual: str = ""
    field: str = ""  # the dotted path of the offending value in the first exchange's reply
    cause: str = ""  # breaches with one cause are reported as one
    doubt: Doubt | None = None  # with this, it is neither a witness nor a breach


def witness(*evidence: Span | None) -> Finding:
    """The promise was put to the test by these exchanges, and held."""
    return Finding(True, tuple(filter(None, evidence)))


def undecided(doubt: Doubt, exchange: Exchange) -> Finding:
    """The promise is about this exchange, but cannot be judged on it."""
    return Finding(False, (exchange,), doubt=doubt)


def holds(
    condition: object, expected: str, actual: Json, *evidence: Span | None, field: str = "", cause: str = ""
) -> Finding:
    """A witness if the condition is true, and otherwise a breach.

    `expected` is in words, such as "at most 3 models". `actual` is words too, or the value seen. The first
    evidence is where the breach shows, and `field` is the dotted path of the offending value in its reply.
    Breaches with the same `cause` are one finding, and a known failure can name it, so keep ids out of it.
    It defaults to `field`, or else to `expected`.
    """
    if condition:
        return witness(*evidence)
    words = shorten(actual, LONGEST_VALUE) if isinstance(actual, str) else short_json(actual)
    cause = cause or _PARTICULAR.sub("*", field or expected)
    return Finding(False, tuple(filter(None, evidence)), expected, words, field, cause)


def equal(what: str, actual: Json, expected: Json, *evidence: Span | None, cause: str = "") -> Finding:
    """A witness if two JSON values are the same, and otherwise a breach.

    `what` names the value, best by its dotted path in the first exchange's reply.
    """
    if _same(actual, expected):
        return witness(*evidence)
    wanted = f"{what} = {short_json(expected)}"
    found = f"{what} = {short_json(actual)}"
    return holds(False, wanted, found, *evidence, field=what, cause=cause)


def expect(
    exchange: Exchange,
    status: int | Collection[int] | None = None,
    /,
    *,
    because: Span | Iterable[Span] | None = None,
    **fields: Json,
) -> Finding:
    """A witness if the reply has this status and these fields, and otherwise a breach.

    `error__code` stands for `error.code`, and None for a value that is null or absent. `because` adds the
    exchanges that explain why this was expected.
    """
    reasons = [because] if isinstance(because, Span) else because or ()
    evidence = (exchange, *reasons)
    statuses = [status] if isinstance(status, int) else status
    if statuses is not None and exchange.status not in statuses:
        return holds(False, f"status {_in_words(statuses)}", f"status {exchange.status}", *evidence)
    for name, value in fields.items():
        path = name.replace("__", ".")
        if not _same(exchange.get(path), value):
            return equal(path, exchange.get(path), value, *evidence)
    return witness(*evidence)


def short_json(value: Json) -> str:
    """A value as short JSON text, for a finding's words."""
    try:
        return shorten(encode_json(value).decode(), LONGEST_VALUE)
    except TypeError:
        return shorten(repr(value), LONGEST_VALUE)


def _in_words(statuses: Collection[int]) -> str:
    if isinstance(statuses, range):
        return f"{min(statuses)} to {max(statuses)}"
    return " or ".join(map(str, statuses))


def _same(actual: Json, expected: Json) -> bool:
    return bool(actual == expected) and isinstance(actual, bool) == isinstance(expected, bool)  # True == 1
