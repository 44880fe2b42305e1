"""Tokens and their cost. They follow from lengths alone, so a round is priced before any text is written."""

import msgspec

from .catalogue import CONTEXT_WINDOW, Model, Panel
from .script import Turn
from .sessions import Round

MARKUP = 0.2
TAKEAWAY_COST = 400  # microdollars, which carry no markup
_INSTRUCTION_TOKENS = 40
_TOKENS_OF_A_ROUND = 300


class Usage(msgspec.Struct):
    tokens_in: int
    tokens_out: int
    tokens_cached: int | None
    tokens_cache_write: int | None
    cost: int  # microdollars


def usage(round: Round, model: Model, turn: Turn) -> Usage:
    fresh = min(_INSTRUCTION_TOKENS + round.characters // 4, CONTEXT_WINDOW)
    history = min(round.index * _TOKENS_OF_A_ROUND, CONTEXT_WINDOW - fresh)
    written = 50 if turn.cut_short else 40 + 18 * model.points
    cost = (
        fresh * (model.cache_write_price or model.input_price)
        + history * (model.cached_price or model.input_price)
        + written * model.output_price
    )
    cached = history if model.cached_price else None
    return Usage(fresh + history, written, cached, fresh if model.cache_write_price else None, int(cost))


def price(round: Round, panel: Panel) -> tuple[int, int]:
    """What a round costs the platform, and what the wallet is charged for it."""
    failed = round.script.failure_code is not None
    # A failed round is charged in full until its refund. In any other, a failed model is free.
    models = 0
    for model, turn in zip(panel, round.script.turns, strict=True):
        if failed or not turn.error_code:
            models += usage(round, model, turn).cost
    cost = models + (TAKEAWAY_COST if round.takeaway and not failed else 0)
    return cost, cost + int(models * MARKUP)
