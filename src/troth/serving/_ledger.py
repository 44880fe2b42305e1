"""Money, or any other allowance, as dated entries. Amounts are whole numbers of the smallest unit."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

import msgspec

HISTORY = 1000  # past entries that a ledger keeps, at least
_PAST_LISTED = 50
_FUTURE_LISTED = 20

Kind: TypeAlias = Literal["credit", "set", "charge", "refund"]


class Charge(msgspec.Struct, eq=False, gc=False):
    """What `Ledger.charge` entered, and `Ledger.refund` takes."""

    amount: int
    taken: dict[str, int] = {}  # from each bucket, as of the moment whose balance was last asked for


class Transaction(NamedTuple):
    """One line of a ledger's statement. `amount` is below zero for a charge, and `balance` follows it."""

    at: float
    kind: Kind
    amount: float
    balance: float
    buckets: tuple[str, ...]


class _Entry(msgspec.Struct, gc=False):
    at: float
    kind: Kind
    amount: int
    buckets: Sequence[str] = ()
    charge: Charge | None = None  # that it makes or refunds
    changes: dict[str, int] = {}  # what it did to each bucket, so that it can be undone


_DATE = attrgetter("at")


class Ledger:
    """Entries may be dated in the future. They take effect in date order, and reading changes nothing.

    All but the latest 1,000 entries of the past are folded into the opening balances.
    """

    def __init__(self, **buckets: int) -> None:
        """Give the opening balances, in the order in which a charge drains them."""
        self._order = list(buckets)
        self._entries: list[_Entry] = []
        # The balances after that many entries. A read moves this point, forward or back.
        self._balances = buckets
        self._applied = 0

    def balance(self, now: float, *buckets: str) -> int:
        """The sum of the named buckets, or of all, at any moment."""
        self._move_to(self._due_by(now))
        total = 0
        for bucket in buckets or self._order:
            total += self._balances.get(bucket, 0)
        return total

    def credit(self, at: float, bucket: str, amount: int) -> None:
        """Add to a bucket at a moment."""
        self._enter(_Entry(at, "credit", amount, (bucket,)))

    def set(self, at: float, bucket: str, balance: int) -> None:
        """Make a bucket hold exactly this much at a moment, whatever is dated before that."""
        self._enter(_Entry(at, "set", balance, (bucket,)))

    def charge(self, at: float, amount: int, buckets: Sequence[str] = ()) -> Charge:
        """Drain the buckets in order. The last one takes any overdraft."""
        charge = Charge(amount)
        self._enter(_Entry(at, "charge", amount, buckets or self._order, charge))
        return charge

    def refund(self, at: float, charge: Charge, amount: int | None = None) -> None:
        """Give back all or part of an earlier charge, to the bucket that was drained last first."""
        self._enter(_Entry(at, "refund", charge.amount if amount is None else amount, (), charge))

    def statement(self, now: float) -> list[Transaction]:
        """The entries around a moment that change a balance, latest first. Some may be yet to come."""
        due, lines = self._due_by(now), []
        for index in range(max(due - _PAST_LISTED, 0), min(due + _FUTURE_LISTED, len(self._entries))):
            self._move_to(index + 1)
            entry = self._entries[index]
            if buckets := tuple(bucket for bucket, change in entry.changes.items() if change):
                amount, balance = sum(entry.changes.values()), sum(self._balances.values())
                lines.append(Transaction(entry.at, entry.kind, amount, balance, buckets))
        self._move_to(due)
        return lines[::-1]

    def _due_by(self, moment: float) -> int:
        entries = self._entries
        if not entries or entries[-1].at <= moment:
            return len(entries)
        return bisect_right(entries, moment, key=_DATE)

    def _enter(self, entry: _Entry) -> None:
        place = self._due_by(entry.at)
        if place < self._applied:
            self._move_to(place)
        self._entries.insert(place, entry)
        if self._applied >= 2 * HISTORY:
            del self._entries[:HISTORY]
            self._applied -= HISTORY

    def _move_to(self, count: int) -> None:
        while self._applied < count:
            self._apply(self._entries[self._applied])
            self._applied += 1
        while self._applied > count:
            self._applied -= 1
            self._post(self._entries[self._applied], -1)

    def _apply(self, entry: _Entry) -> None:
        balances, changes, owed = self._balances, entry.changes, entry.amount
        changes.clear()
        if entry.charge is None:
            bucket = entry.buckets[0]
            changes[bucket] = owed - balances.get(bucket, 0) if entry.kind == "set" else owed
        elif entry.kind == "charge":
            for bucket in entry.buckets:
                held = balances.get(bucket, 0)
                part = owed if owed <= held or bucket == entry.buckets[-1] else max(held, 0)
                changes[bucket] = -part
                owed -= part
                if not owed:
                    break
        else:
            for bucket, taken in reversed(entry.charge.taken.items()):
                changes[bucket] = min(owed, taken)
                owed -= changes[bucket]
        self._post(entry, 1)

    def _post(self, entry: _Entry, sign: int) -> None:
        """Make an entry's changes, or with a sign of -1 take them back."""
        balances, charge = self._balances, entry.charge
        for bucket, change in entry.changes.items():
            balances[bucket] = balances.get(bucket, 0) + sign * change
            if charge:
                charge.taken[bucket] = charge.taken.get(bucket, 0) - sign * change
