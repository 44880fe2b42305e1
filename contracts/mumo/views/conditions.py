"""The circumstances of an exchange: staged settings, the server's time and the catalogue."""

from math import inf

from troth._json import Json
from troth.checking import Exchange, History, Staged, derived
from troth.history import Span

from ..api import MODELS
from .observations import Sight, whole
from .order import Series, Spans, series, spans

SLACK = 2  # seconds by which a Date header, rounded and perhaps a proxy's, may be off
CATALOGUE_LIFE = 600  # seconds for which the registry is taken to stand still


def setting(history: History, exchange: Exchange, name: str) -> tuple[Json, Staged | None]:
    """A setting of the caller's account, and the staging that showed it."""
    known = history.complete and exchange.account and name in _changes(history)
    staged = history.setting(exchange, name) if known else None
    return (staged.shown[name] if staged else None), staged


def restaged(history: History, first: Span, last: Span, name: str = "") -> bool:
    """Whether this setting, or any, may have been changed between two entries."""
    changes = _changes(history)
    return name in changes and bool(changes[name].touching(first, last))


@derived
def _changes(history: History) -> dict[str, Spans]:
    changes = (staged for staged in history.stagings if staged.action in ("stage", "account"))
    return spans((name, staged) for staged in changes for name in ("", *staged.asked))


def server_time(history: History, exchange: Exchange) -> tuple[float, float]:
    """The earliest and the latest that the server's clock can have read while it answered."""
    if (date := exchange.date) is None:
        return -inf, inf
    earliest, latest = date - exchange.seconds - SLACK, date + 1 + SLACK
    # A staging hook may move the application's clock, and leave that of the Date header alone.
    if moved := _moved_from(history):
        latest = max(latest, exchange.ended + (moved.date or 0) - moved.started + 1 + SLACK)
    return earliest, latest


@derived
def _moved_from(history: History) -> Exchange | None:
    moved = any(staged.action == "clock" for staged in history.stagings)
    return next((each for each in history if each.date), None) if moved else None


@derived
def catalogues(history: History) -> dict[str | None, Series[Sight]]:
    """By caller."""
    return series(map(whole, history.ok(MODELS)), lambda each: each.exchange.caller)


def catalogue_before(history: History, exchange: Exchange) -> Sight | None:
    seen = catalogues(history)[exchange.caller].before(exchange)
    return seen if seen and exchange.started - seen.exchange.ended < CATALOGUE_LIFE else None


def model_ids(catalogue: Sight) -> set[str]:
    return {model["id"] for model in catalogue.data}


def switched_off(history: History, exchange: Exchange) -> tuple[set[str], Sight] | None:
    """The models that were off for the caller, if the catalogue says the same before and after."""
    before, after = catalogue_before(history, exchange), catalogues(history)[exchange.caller].after(exchange)
    if not (history.complete and before and after) or restaged(history, before.exchange, after.exchange):
        return None
    off, still_off = (
        {model["id"] for model in each.data if model.get("unavailable_reason") == "disabled_for_account"}
        for each in (before, after)
    )
    return (off, before) if off == still_off else None
