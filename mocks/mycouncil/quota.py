"""Rounds: the pool that a team draws on, and what each account has drawn."""

import heapq
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

from troth.serving import Ledger, Transaction


class Bill(NamedTuple):
    """Work takes `upfront` rounds as it starts, and has cost `final` once it ends."""

    starts: float
    upfront: int
    ends: float
    final: int


class Pool:
    def __init__(self, rounds: int) -> None:
        self.granted = rounds
        # What a debate still owes at its end may have been spent meanwhile. That part is waived.
        self._ledger = Ledger(rounds=rounds, waived=0)

    def remaining(self, now: float) -> int:
        return self._ledger.balance(now, "rounds")

    def total(self, now: float) -> int:
        return max(self.granted, self.remaining(now))

    def statement(self, now: float) -> list[Transaction]:
        return self._ledger.statement(now)

    def set_remaining(self, now: float, rounds: int) -> None:
        self._ledger.set(now, "rounds", rounds)
        self.granted = self.total(now)

    def enter(self, bill: Bill) -> Callable[[], int]:
        """Returns what to ask, once the work has ended, for the rounds that the end took or gave back."""
        self._ledger.charge(bill.starts, bill.upfront)
        refund = max(bill.upfront - bill.final, 0)
        self._ledger.credit(bill.ends, "rounds", refund)
        rest = self._ledger.charge(bill.ends, max(bill.final - bill.upfront, 0))

        def settlement() -> int:
            self.remaining(bill.ends)  # brings the ledger up to that date
            return rest.taken["rounds"] - refund

        return settlement


class Usage:
    """One account's rounds and sessions, under the month in which each piece of work began."""

    def __init__(self) -> None:
        self.sessions: Counter[str] = Counter()
        self.last_active: float | None = None
        self._rounds: Counter[str] = Counter()
        self._unsettled: list[tuple[float, int, str, Callable[[], int]]] = []
        self._sequence = count()

    def note(self, bill: Bill, settlement: Callable[[], int]) -> None:
        month = month_of(bill.starts)
        self.last_active = bill.starts
        self.rounds(bill.starts)[month] += bill.upfront
        heapq.heappush(self._unsettled, (bill.ends, next(self._sequence), month, settlement))

    def rounds(self, now: float) -> Counter[str]:
        while self._unsettled and self._unsettled[0][0] <= now:
            _, _, month, settlement = heapq.heappop(self._unsettled)
            self._rounds[month] += settlement()
        return self._rounds


def month_of(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m}"
