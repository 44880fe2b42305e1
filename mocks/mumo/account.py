"""An account: its settings, wallet, sessions and idempotency keys."""

from collections.abc import Collection, Iterator
from typing import Annotated, Literal

import msgspec

from troth.serving import Account, Resource, Transaction, World
from troth.spec import unknown_name

from .catalogue import MODELS, Panel, curate
from .replays import Replays
from .script import Luck, write_script
from .sessions import Round, Session
from .shelves import SessionIndex
from .usage import price
from .wallet import MONTHLY_GRANT_USD, Wallet, micro, usd

DAY = 86400

Count = Annotated[int, msgspec.Meta(ge=0)]
Balance = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class Settings(msgspec.Struct):
    free_usd: Balance = MONTHLY_GRANT_USD
    subscription_usd: Balance = 30.0
    refill_usd: Balance = 1000.0
    subscription_status: Literal["active", "past_due", "cancelled", "expired"] | None = "active"
    auto_refill_enabled: bool = False
    auto_refill_threshold_usd: Amount = 5.0
    auto_refill_amount_usd: Amount = 20.0
    disabled_models: list[str] = []
    terms_pending: bool = False
    improvement_consent: bool = True
    appends_per_minute: Count = 1000
    daily_limit: Count = 1_000_000
    daily_used: Count = 0
    wait_sunset: bool = False
    registered: bool = True
    web_session: bool = False


def next_midnight(now: float) -> float:
    return (now // DAY + 1) * DAY


class MumoAccount(Account[Settings]):
    def __init__(self, world: World, name: str, listed_as_streaming: Collection[str]) -> None:
        super().__init__(name, Settings())
        self._world = world
        now = world.clock.now()
        self.wallet = Wallet(now)
        self.sessions = SessionIndex(listed_as_streaming)
        self.replays = Replays()
        self.write(self.settings, now)

    def read(self, now: float) -> Settings:
        balances = {f"{bucket}_usd": usd(left) for bucket, left in self.wallet.breakdown(now).items()}
        return msgspec.structs.replace(self.settings, daily_used=self.rounds_today(now), **balances)

    def write(self, settings: Settings, now: float) -> None:
        if strange := set(settings.disabled_models) - MODELS.keys():
            raise unknown_name("model", min(strange), MODELS)
        adds_web_session = settings.web_session and not self.settings.web_session
        self.settings = settings
        self.curated = curate(settings.disabled_models)
        self._day_ends, self._rounds_today = next_midnight(now), settings.daily_used
        self.wallet.set(now, *map(micro, (settings.free_usd, settings.subscription_usd, settings.refill_usd)))
        top_up = micro(settings.auto_refill_threshold_usd), micro(settings.auto_refill_amount_usd)
        self.wallet.top_up = top_up if settings.auto_refill_enabled else None
        if adds_web_session:
            self._add_web_session(now)

    def resources(self, now: float) -> Iterator[Resource]:
        return (Resource("session", s.id, s.status(now)) for s in reversed(self.sessions.in_order))

    def statement(self, now: float) -> list[Transaction]:
        return self.wallet.statement(now)

    def rounds_today(self, now: float) -> int:
        return self._rounds_today if now < self._day_ends else 0

    def count_round(self, now: float) -> None:
        self._day_ends, self._rounds_today = next_midnight(now), self.rounds_today(now) + 1

    def open_session(self, panel: Panel) -> Session:
        """A session without a round yet. Give it one before the request ends."""
        session = Session(
            self._world.uuid(), len(self.sessions.in_order), panel, self.settings.improvement_consent
        )
        self.sessions.add(session)
        return session

    def draft_round(self, session: Session, start: float, prompt: str, luck: Luck) -> Round:
        script = write_script(self._world.conditions.pace, len(session.panel), luck)
        return Round(self._world.uuid(), len(session.rounds), start, script, prompt, len(prompt))

    def commit(self, session: Session, round: Round) -> None:
        """Start a round, and enter its charge and any refund under their dates."""
        script = round.script
        round.cost, charge = price(round, session.panel)
        refund_at = round.due(script.refund.end) if script.failure_code else None
        self.wallet.charge(round.due(script.answered), charge, refund_at)
        session.add(round)
        self.sessions.follow(session)

    def _add_web_session(self, now: float) -> None:
        session, prompt = self.open_session(curate(())), "Should our docs live beside the code or in a wiki?"
        session.source = "web"
        script = write_script("instant", len(session.panel), Luck())
        session.add(Round(self._world.uuid(), 0, now, script, prompt, len(prompt)))
        self.sessions.follow(session)
