"""Money, or any other allowance, as dated entries. Amounts are whole numbers of the smallest unit."""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count


@dataclass
class Charge:
    amount: int
    taken: dict[str, int] = field(default_factory=dict)  # from each bucket, once it has fallen due


class Ledger:
    """Entries may be dated in the future. They take effect in date order as the clock passes them."""

    def __init__(self, **buckets: int) -> None:
        """Give the opening balances, in the order in which a charge drains them."""
        self._balances = Counter(buckets)
        self._order = list(buckets)
        self._future: list[tuple[float, int, Callable[[], None]]] = []
        self._sequence = count()

    def balance(self, now: float, *buckets: str) -> int:
        """The sum of the named buckets, or of all."""
        while self._future and self._future[0][0] <= now:
            heapq.heappop(self._future)[2]()
        return sum(self._balances[bucket] for bucket in buckets or self._order)

    def credit(self, at: float, bucket: str, amount: int) -> None:
        self._enter(at, lambda: self._balances.update({bucket: amount}))

    def set(self, at: float, bucket: str, balance: int) -> None:
        self._enter(at, lambda: self._balances.update({bucket: balance - self._balances[bucket]}))

    def charge(self, at: float, amount: int, buckets: Sequence[str] = ()) -> Charge:
        """Drain the buckets in order. The last one takes any overdraft."""
        charge, order = Charge(amount), buckets or self._order

        def take() -> None:
            owed = amount
            for bucket in order:
                part = owed if bucket == order[-1] else min(owed, max(self._balances[bucket], 0))
                self._balances[bucket] -= part
                charge.taken[bucket] = part
                owed -= part

        self._enter(at, take)
        return charge

    def refund(self, at: float, charge: Charge, amount: int | None = None) -> None:
        """Give back all or part of an earlier charge, to the bucket that was drained last first."""

        def give() -> None:
            owed = charge.amount if amount is None else amount
            for bucket, taken in reversed(charge.taken.items()):
                part = min(owed, taken)
                self._balances[bucket] += part
                charge.taken[bucket] -= part
                owed -= part

        self._enter(at, give)

    def _enter(self, at: float, effect: Callable[[], None]) -> None:
        heapq.heappush(self._future, (at, next(self._sequence), effect))
