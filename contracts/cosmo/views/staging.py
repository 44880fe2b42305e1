"""What the staging hook showed, and the server's time while the hook moves it."""

from troth._json import Json
from troth.checking import Exchange, History, derived


def staged(history: History, exchange: Exchange | None, name: str) -> Json:
    """A setting of the caller's workspace when a request was made, or None if it is not known."""
    shown = history.setting(exchange, name) if exchange and exchange.account else None
    return shown.shown[name] if shown else None


def server_time(history: History, exchange: Exchange) -> float | None:
    """The server's time at a reply, up to a second early."""
    moved, skew = _clock(history)
    if not moved:
        return exchange.date
    return None if skew is None else exchange.ended + skew


@derived
def _clock(history: History) -> tuple[bool, float | None]:
    """A hook may move the application's clock and not that of `Date`, so only the earlier dates count."""
    move = next((each for each in history.stagings if each.action == "clock"), None)
    earlier = (each for each in history if move and each.before(move) and each.date)
    quickest = min(earlier, key=lambda each: each.seconds, default=None)
    usable = quickest and quickest.date and quickest.seconds < 2
    return bool(move), (quickest.date or 0) - quickest.ended if quickest and usable else None
