"""The three buckets, the monthly grant and the automatic top-up. Amounts are microdollars."""

import heapq
from datetime import UTC, datetime

from troth.serving import Ledger, Transaction

BUCKETS = ("free", "subscription", "refill")
MONTHLY_GRANT_USD = 1.5


def micro(dollars: float) -> int:
    """The nearest amount, except that the least balance above zero still admits a write."""
    return round(dollars * 1e6) or int(dollars > 0)


def usd(amount: float) -> float:
    return amount / 1e6


def next_month(now: float) -> float:
    today = datetime.fromtimestamp(now, UTC)
    return datetime(today.year + today.month // 12, today.month % 12 + 1, 1, tzinfo=UTC).timestamp()


class Wallet:
    def __init__(self, now: float) -> None:
        self.top_up: tuple[int, int] | None = None  # the threshold and the amount
        self._ledger = Ledger(**dict.fromkeys(BUCKETS, 0))
        self._next_grant = next_month(now)
        self._charges: list[float] = []
        self._last_set = now

    def balance(self, now: float, *buckets: str) -> int:
        while self._next_grant <= now:
            self._ledger.set(self._next_grant, "free", micro(MONTHLY_GRANT_USD))
            self._next_grant = next_month(self._next_grant)
        while self._charges and self._charges[0] <= now:
            at = heapq.heappop(self._charges)
            if self.top_up and self._ledger.balance(at) < self.top_up[0]:
                self._ledger.credit(at, "refill", self.top_up[1])
        return self._ledger.balance(now, *buckets)

    def breakdown(self, now: float) -> dict[str, int]:
        return {bucket: self.balance(now, bucket) for bucket in BUCKETS}

    def set(self, now: float, *balances: int) -> None:
        self.balance(now)  # enters the grants and top-ups that came before
        for bucket, balance in zip(BUCKETS, balances, strict=True):
            self._ledger.set(now, bucket, balance)
        self._last_set = now

    def charge(self, at: float, amount: int, refund_at: float | None) -> None:
        # An entry that is dated before the balances were set would be wiped out by that.
        at = max(at, self._last_set)
        charge = self._ledger.charge(at, amount)
        heapq.heappush(self._charges, at)
        if refund_at is not None:
            self._ledger.refund(max(refund_at, at), charge)

    def statement(self, now: float) -> list[Transaction]:
        """In dollars."""
        self.balance(now)  # enters the grants and top-ups that are due
        lines = self._ledger.statement(now)
        return [line._replace(amount=usd(line.amount), balance=usd(line.balance)) for line in lines]
