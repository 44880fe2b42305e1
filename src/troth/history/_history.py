"""One world's traffic, with the questions that promises ask of it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, wraps
from itertools import accumulate
from operator import attrgetter
from typing import Any, TypeVar

from troth.history._exchange import Exchange, Span, Staged
from troth.spec import Spec

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_start = attrgetter("started")


class History:
    """Every list is in order of start. A method that takes operations takes all of them if given none."""

    def __init__(
        self,
        spec: Spec,
        exchanges: Iterable[Exchange],
        stagings: Iterable[Staged] = (),
        *,
        complete: bool = False,
        exclusive: bool = False,
        values: Mapping[str, str] | None = None,
    ) -> None:
        self.spec = spec
        self.exchanges = sorted(exchanges, key=_start)
        self.stagings = sorted(stagings, key=_start)
        self.complete = complete  # it holds every request of this client, which a recording may not
        self.exclusive = complete and exclusive  # and nobody else used the accounts
        self.values = dict(values or {})  # what the user said with `--set`
        self._derived: dict[object, Any] = {}

    def sent(self, *operations: str) -> list[Exchange]:
        """All requests, also those whose outcome is unknown."""
        if not operations:
            return self.exchanges
        found = [self._by_operation.get(self.spec.operation(name).id, []) for name in operations]
        return found[0] if len(found) == 1 else sorted((e for each in found for e in each), key=_start)

    def of(self, *operations: str) -> list[Exchange]:
        """Those that got a status."""
        return [each for each in self.sent(*operations) if each.status is not None]

    def ok(self, *operations: str) -> list[Exchange]:
        """Those that got a 2xx, with a body that was seen whole."""
        return [e for e in self.sent(*operations) if e.ok and e.body is not None and not e.failure]

    def decided(self, *operations: str) -> list[Exchange]:
        """Those whose whole reply is about the request: no 401, 408, 429, 5xx or fault came in the way."""
        return [
            each
            for each in self.sent(*operations)
            if each.status is not None
            and each.status < 500
            and each.status not in (401, 408, 429)
            and each.body is not None
            and not each.failure
            and not (each.faults and each.refused)
        ]

    def group(
        self, key: Callable[[Exchange], K | None], exchanges: Iterable[Exchange]
    ) -> dict[K, list[Exchange]]:
        """Exchanges by a key, without those whose key is None."""
        groups = defaultdict(list)
        for each in exchanges:
            if (name := key(each)) is not None:
                groups[name].append(each)
        return dict(groups)

    def during(self, first: Span, last: Span) -> list[Exchange]:
        """All that may have taken effect from the start of one entry to the end of another, them included.

        A request with an unknown outcome may take effect later than its end: see `unsettled`.
        """
        low = bisect_left(self._latest_end, first.started)
        high = bisect_right(self.exchanges, last.ended, key=_start)
        return [each for each in self.exchanges[low:high] if each.ended >= first.started]

    def unsettled(self, *operations: str) -> list[Exchange]:
        """Those that may or may not have taken effect: no reply, or a 5xx."""
        return [each for each in self.sent(*operations) if each.status is None or each.status >= 500]

    def staged(self, account: str | None, *actions: str) -> list[Staged]:
        return [s for s in self.stagings if s.account == account and (not actions or s.action in actions)]

    def setting(self, exchange: Exchange, name: str) -> Staged | None:
        """The last staging that showed a setting of the caller's account, if none changed it since."""
        latest = None
        # A partial history may lack the staging that changed it.
        for staged in self.staged(exchange.account) if self.complete else ():
            if staged.before(exchange) and name in staged.shown:
                latest = staged
            elif name in staged.asked and not exchange.before(staged):
                latest = None
        return latest

    def well_formed(self) -> "History":
        """The same, with each malformed reply taken as no reply."""
        unknown: dict[str, Any] = {"status": None, "body": None, "failure": "abandoned", "messages": []}
        kept = (replace(each, **unknown) if each.malformed else each for each in self.exchanges)
        return History(
            self.spec,
            kept,
            self.stagings,
            complete=self.complete,
            exclusive=self.exclusive,
            values=self.values,
        )

    def __iter__(self) -> Iterator[Exchange]:
        return iter(self.exchanges)

    @cached_property
    def _by_operation(self) -> dict[str, list[Exchange]]:
        return self.group(attrgetter("operation"), self.exchanges)

    @cached_property
    def _latest_end(self) -> list[float]:
        return list(accumulate((each.ended for each in self.exchanges), max))


def derived(work_out: Callable[[History], T]) -> Callable[[History], T]:
    """Work out a view of a history once, however many promises use it."""

    @wraps(work_out)
    def cached(history: History) -> T:
        if work_out not in history._derived:
            history._derived[work_out] = work_out(history)
        view: T = history._derived[work_out]
        return view

    return cached
