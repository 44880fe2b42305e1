"""Which model ids resolve. No route lists them, so it is known only from the user or the staging hook."""

from collections.abc import Mapping
from typing import NamedTuple

from troth.checking import Exchange, History, derived, get_path
from troth.patterns import setting

# Well-formed ids that were drawn at random for this file, so that no catalogue holds them.
NO_MODELS = ("b6d1f3a7-42c9-4e58-9b07-d35e81c6f2a4", "5e90c8d4-7b13-4fa6-8c2e-09a7d4b1e635")


class Board(NamedTuple):
    """The bounds on a call's number of answers."""

    fewest: int
    most: int | None
    dropped: bool = False  # it surely names an id of no enabled model


def listed_ids(values: Mapping[str, str]) -> list[str]:
    ids = (each.strip() for each in values.get("models", "").split(","))
    return list(dict.fromkeys(filter(None, ids)))


def named_ids(exchange: Exchange) -> list[str]:
    return list(get_path(exchange.sent, "models") or ()) if exchange.valid else []


def board_of(history: History, exchange: Exchange) -> Board:
    """For a valid request. A repeated id may count once, or each time."""
    catalogue, named = setting(history, exchange, "models").value, named_ids(exchange)
    enabled = _vouched_for(history) if catalogue is None else set(catalogue)
    if not named:
        return Board(len(enabled), None if catalogue is None else len(enabled))
    if catalogue is None:
        possible = [each for each in named if each not in NO_MODELS]
    else:
        possible = [each for each in named if each.lower() in map(str.lower, catalogue)]
    return Board(len(enabled.intersection(named)), len(possible), len(possible) < len(named))


def must_run(history: History, exchange: Exchange) -> bool:
    """Whether no reading of the document lets a server refuse this request as invalid."""
    if not exchange.valid or not str(get_path(exchange.sent, "prompt") or "").strip():
        return False  # a blank prompt may count as an empty one
    return not named_ids(exchange) or board_of(history, exchange).fewest > 0


@derived
def _vouched_for(history: History) -> set[str]:
    """The user's ids, but for a mistyped or retired one: it is refused alone, and never answers."""
    refused: set[str] = set()
    served: set[str] = set()
    for exchange in history.decided("synthesize"):
        if len(real := set(named_ids(exchange)).difference(NO_MODELS)) == 1:
            refused |= real if exchange.status == 400 else set()
            served |= real if exchange.ok else set()
        served.update(str(get_path(frame.json, "modelId")) for frame in exchange.frames)
    return set(listed_ids(history.values)) - (refused - served)
