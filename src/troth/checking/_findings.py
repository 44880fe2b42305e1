"""What a promise yields: one look at the evidence, which held or did not."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from troth._json import Json, encode, shorten
from troth.history import Exchange, Span


class Finding(NamedTuple):
    held: bool
    evidence: tuple[Span, ...]  # the first is where the breach shows
    expected: str = ""
    actual: str = ""
    field: str = ""  # the dotted path of the offending value in the first exchange's reply
    cause: str = ""  # breaches with one cause are reported as one


def holds(
    condition: object, expected: str, actual: Json, *evidence: Span | None, field: str = "", cause: str = ""
) -> Finding:
    """`expected` is in words, such as "at most 3 models". `actual` is words too, or the value seen."""
    shown = tuple(filter(None, evidence))
    if condition:
        return Finding(True, shown)
    words = shorten(actual, 400) if isinstance(actual, str) else spell(actual)
    return Finding(False, shown, expected, words, field, cause or field or expected)


def equal(what: str, actual: Json, expected: Json, *evidence: Span | None) -> Finding:
    """`what` names the value, best by its dotted path in the first exchange's reply."""
    if _same(actual, expected):
        return Finding(True, tuple(filter(None, evidence)))
    return holds(False, f"{what} = {spell(expected)}", f"{what} = {spell(actual)}", *evidence, field=what)


def expect(
    exchange: Exchange,
    status: int | Collection[int] | None = None,
    /,
    *,
    because: Span | Iterable[Span] | None = None,
    **fields: Json,
) -> Finding:
    """The reply has this status and fields. `error__code` is `error.code`, and None is null or absent."""
    evidence = (exchange, *([because] if isinstance(because, Span) else because or ()))
    statuses = [status] if isinstance(status, int) else status
    if statuses is not None and exchange.status not in statuses:
        ranged = isinstance(statuses, range)
        wanted = f"{min(statuses)} to {max(statuses)}" if ranged else " or ".join(map(str, statuses))
        return holds(False, f"status {wanted}", f"status {exchange.status}", *evidence)
    for name, value in fields.items():
        path = name.replace("__", ".")
        if not _same(exchange.get(path), value):
            return equal(path, exchange.get(path), value, *evidence)
    return Finding(True, evidence)


def spell(value: Json) -> str:
    try:
        return shorten(encode(value).decode(), 400)
    except TypeError:
        return shorten(repr(value), 400)


def _same(actual: Json, expected: Json) -> bool:
    return bool(actual == expected) and isinstance(actual, bool) == isinstance(expected, bool)  # True == 1
