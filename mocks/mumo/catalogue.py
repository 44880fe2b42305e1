"""The models on offer, and how a panel is picked from them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

CLASSES = ("frontier", "mid", "cheap")
MINIMUM_USD = 0.05
CONTEXT_WINDOW = 200_000


@dataclass(frozen=True, eq=False)
class Model:
    id: str
    name: str
    provider: str
    size: str  # one of CLASSES
    # Dollars for a million tokens, which is also microdollars for one.
    input_price: float
    output_price: float
    cached_price: float | None = None
    cache_write_price: float | None = None
    host: str | None = None  # where it runs, if not at its provider

    @property
    def tier(self) -> int:
        return CLASSES[::-1].index(self.size)

    @cached_property
    def points(self) -> int:
        """How many points it makes in an answer."""
        return 2 + self.tier

    def finish_reason(self, truncated: bool) -> str:
        whole, cut = _FINISH_REASONS.get(self.provider, ("stop", "length"))
        return cut if truncated else whole


Panel: TypeAlias = tuple[Model, ...]

_FINISH_REASONS = {"anthropic": ("end_turn", "max_tokens"), "google": ("STOP", "MAX_TOKENS")}

MODELS = {
    model.id: model
    for model in (
        Model("gpt-5.4", "GPT-5.4", "openai", "frontier", 2.5, 15, 0.25),
        Model("claude-opus-4-6", "Claude Opus 4.6", "anthropic", "frontier", 15, 75, 1.5, 18.75),
        Model("grok-4-20-reasoning", "Grok 4.20 Reasoning", "xai", "mid", 2, 6),
        Model("claude-sonnet-4-6", "Claude Sonnet 4.6", "anthropic", "mid", 3, 15, 0.3, 3.75),
        Model("gemini-3-flash", "Gemini 3 Flash", "google", "cheap", 0.5, 3, 0.05),
        Model("gpt-5.4-mini", "GPT-5.4 mini", "openai", "cheap", 0.75, 4.5, 0.075),
        Model("kimi-k2.5", "Kimi K2.5", "moonshot", "cheap", 0.6, 3, host="fireworks"),
    )
}


def curate(disabled: Collection[str]) -> Panel:
    """One model of each class, each from another provider. A class with none left borrows from the rest."""
    picked: dict[str, Model] = {}
    for size in CLASSES:
        left = [
            model for model in MODELS.values() if model.id not in disabled and model.provider not in picked
        ]
        if choice := [model for model in left if model.size == size] or left:
            picked[choice[0].provider] = choice[0]
    return tuple(picked.values())


def ids(panel: Panel) -> list[str]:
    return [model.id for model in panel]
