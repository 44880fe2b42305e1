"""The circumstances of an exchange: the account's settings, and the time on the server's clock."""

from math import inf
from typing import NamedTuple

from troth._json import Json
from troth.checking import ControlEvent, Exchange, History, derived
from troth.patterns._order import Series, Timed

DATE_SLACK = 2  # seconds by which a Date header, rounded and perhaps a proxy's, may be off


class Setting(NamedTuple):
    """A setting's value and the control event that showed it. Both are None if it is not known."""

    value: Json
    source: ControlEvent | None


def setting(history: History, exchange: Exchange | None, name: str) -> Setting:
    """A setting of the caller's account when a request was made, as the control API showed it."""
    source = history.setting(exchange, name) if exchange and exchange.account and history.stagings else None
    return Setting(source.shown[name] if source else None, source)


def restaged(history: History, first: Timed, last: Timed, *names: str) -> bool:
    """Whether one of these settings, or any if none is named, may have changed between two entries."""
    changes = _setting_changes(history)
    return any(changes[name].touching(first, last) for name in names or ("",) if name in changes)


def server_time(history: History, exchange: Exchange) -> tuple[float, float]:
    """The earliest and the latest that the server's clock can have read while it answered.

    With no Date header in the reply, that is any time at all.
    """
    if exchange.date is None:
        return -inf, inf
    earliest = exchange.date - exchange.seconds - DATE_SLACK
    latest = exchange.date + 1 + DATE_SLACK
    reference = _first_dated(history)
    if not _clock_moves(history) or reference is None or reference.date is None:
        return earliest, latest
    # A control API may move the application's clock and leave that of the Date header alone.
    by_our_clock = exchange.ended + reference.date - reference.started
    moves = _clock_moves(history).begun_between(reference, exchange)
    moved = sum(move.asked.get("seconds", 0) for move in moves if move.before(exchange))
    doubt = 2 * DATE_SLACK + reference.seconds
    if moved > 2 * doubt and abs(exchange.date + moved - by_our_clock) <= doubt:
        earliest += moved
    return earliest, max(latest, by_our_clock + 1 + DATE_SLACK)


@derived
def _setting_changes(history: History) -> dict[str, Series[ControlEvent]]:
    """By the setting's name, and all of them under the empty name."""
    found: dict[str, list[ControlEvent]] = {}
    for event in history.stagings:
        if event.action in ("stage", "account"):
            for name in ("", *event.asked):
                found.setdefault(name, []).append(event)
    return {name: Series(events) for name, events in found.items()}


@derived
def _clock_moves(history: History) -> Series[ControlEvent]:
    return Series(event for event in history.stagings if event.action == "clock")


@derived
def _first_dated(history: History) -> Exchange | None:
    return next((exchange for exchange in history if exchange.date), None)
