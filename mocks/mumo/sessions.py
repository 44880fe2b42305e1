"""Sessions and rounds. They hold what was asked and when: all the rest is worked out when it is read.

An account may hold very many, so they are hidden from the garbage collector and must form no cycle.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from troth.serving import RateWindow

from .catalogue import Panel
from .script import Script

IN_FLIGHT = ("streaming", "processing")
# Without this slack, rounding could leave a clock that is moved by exactly 0.7 s short of an event at 0.7.
_SLACK = 1e-5


class Steer(NamedTuple):
    """A moderator's snippet."""

    type: str
    quote: str
    quoted_model: str
    comment: str | None


class Round(msgspec.Struct, eq=False, gc=False):
    id: str
    index: int
    start: float
    script: Script
    prompt: str
    characters: int  # of all that the models were given, the reference included
    takeaway: bool = False
    steers: Sequence[Steer] = ()
    cost: int = 0  # microdollars, before the markup

    def age(self, now: float) -> float:
        return now - self.start + _SLACK

    def due(self, age: float) -> float:
        """The first moment at which the round is that old."""
        return self.start + (age - _SLACK)

    def status(self, now: float) -> str:
        return self.script.status.at(self.age(now))

    def refund_status(self, now: float) -> str:
        return self.script.refund.at(self.age(now))

    def version(self, now: float) -> int:
        return bisect_right(self.script.changes, self.age(now))

    def cost_at(self, now: float) -> int:
        unpaid = self.status(now) == "streaming" or self.refund_status(now) == "credited"
        return 0 if unpaid else self.cost

    @property
    def ends(self) -> float:
        return self.start + self.script.status.end

    @property
    def failure_event(self) -> float:
        return self.start + self.script.refund.start_of("pending")

    @property
    def refund_deadline(self) -> float:
        return self.failure_event + 60


class Share(msgspec.Struct):
    slug: str
    status: str = "shared"


class Session(msgspec.Struct, eq=False, gc=False):
    id: str
    place: int  # in its account, counted from the oldest
    panel: Panel
    account_consents: bool
    consent_requested: bool | None = None
    moderator_name: str | None = None
    application: str | None = None
    source: str = "api"
    rounds: list[Round] = msgspec.field(default_factory=list)
    share: Share | None = None
    appends: RateWindow | None = None  # made at the first append, since most sessions have none
    revision: int = 0  # counts the requests that changed it
    settles: float = 0  # from then on, time alone changes nothing

    def status(self, now: float) -> str:
        return self.rounds[-1].status(now)

    def add(self, round: Round) -> None:
        self.rounds.append(round)
        self.revision += 1
        self.settles = max(self.settles, round.ends, round.start + round.script.refund.end)
