"""An account's credits and models, and its keys."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated
from uuid import UUID

import msgspec

from troth.serving import Account, Credential, Ledger, RateWindow, Resource, Timeline, World

from .catalogue import FALLBACKS, MODELS

RATE_SECONDS = 60
MAX_CALLS_SHOWN = 100

Count = Annotated[int, msgspec.Meta(ge=0)]


class Settings(msgspec.Struct):
    subscription_credits: Count = 100_000
    topup_credits: Count = 10_000
    promotional_credits: Count = 500
    blocked: bool = False
    rate_limit: Count = 30
    models: Annotated[dict[UUID, str], msgspec.Meta(min_length=1)] = msgspec.field(
        default_factory=MODELS.copy
    )
    fallbacks: dict[str, str] = msgspec.field(default_factory=FALLBACKS.copy)


class ToneAccount(Account[Settings]):
    def __init__(self, name: str) -> None:
        settings = Settings()
        super().__init__(name, settings)
        # Promotional credits stay out of the ledger, since nothing may draw on them.
        self.ledger = Ledger(subscription=settings.subscription_credits, topup=settings.topup_credits)
        self.calls: deque[tuple[str, Timeline[str]]] = deque(maxlen=MAX_CALLS_SHOWN)

    def read(self, now: float) -> Settings:
        return msgspec.structs.replace(
            self.settings,
            subscription_credits=self.ledger.balance(now, "subscription"),
            topup_credits=self.ledger.balance(now, "topup"),
        )

    def write(self, settings: Settings, now: float) -> None:
        self.settings = settings
        self.ledger.set(now, "subscription", settings.subscription_credits)
        self.ledger.set(now, "topup", settings.topup_credits)

    def note_call(self, world: World, starts: float, ends: float) -> str:
        """Give a call its id, and keep it for those who look inside the mock."""
        call_id = f"apiv1:{world.uuid()}"
        self.calls.append((call_id, Timeline(starts, "running").then(ends - starts, "settled")))
        return call_id

    def resources(self, now: float) -> Iterator[Resource]:
        return (Resource("call", call_id, life.at(now)) for call_id, life in reversed(self.calls))


@dataclass(eq=False)
class Key(Credential):
    window: RateWindow = field(default_factory=lambda: RateWindow(RATE_SECONDS))
