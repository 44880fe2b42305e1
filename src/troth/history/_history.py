"""One world's traffic, with the questions that promises ask of it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, wraps
from itertools import accumulate
from operator import attrgetter
from typing import Any, TypeVar

from troth.history._exchange import ControlEvent, Exchange, Span
from troth.spec import Spec

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_start = attrgetter("started")


class History:
    """The traffic that a promise judges. Iterating over it gives every exchange.

    Every list is in order of start. A method that takes operation ids takes all operations if given none.

    `complete` says that it holds every request of this client, which a recording may not. `exclusive` says
    that nobody else used the accounts either, as a promise about counts or balances needs. `values` are
    those that the user gave with `--set`.
    """

    def __init__(
        self,
        spec: Spec,
        exchanges: Iterable[Exchange],
        stagings: Iterable[ControlEvent] = (),
        *,
        complete: bool = False,
        exclusive: bool = False,
        values: Mapping[str, str] | None = None,
    ) -> None:
        self.spec = spec
        self.exchanges = sorted(exchanges, key=_start)
        self.stagings = sorted(stagings, key=_start)
        self.complete = complete
        self.exclusive = complete and exclusive
        self.values = dict(values or {})
        self._derived: dict[object, Any] = {}

    def sent(self, *operations: str) -> list[Exchange]:
        """All requests, also those whose outcome is unknown."""
        if not operations:
            return self.exchanges
        found = [self._by_operation.get(self.spec.operation(name).id, []) for name in operations]
        if len(found) == 1:
            return found[0]
        return sorted((exchange for each in found for exchange in each), key=_start)

    def of(self, *operations: str) -> list[Exchange]:
        """The exchanges that got a status."""
        return [each for each in self.sent(*operations) if each.status is not None]

    def ok(self, *operations: str) -> list[Exchange]:
        """The exchanges that got a 2xx, with a body that was seen whole."""
        return self._those(_is_whole_success, operations)

    def decided(self, *operations: str) -> list[Exchange]:
        """The exchanges whose reply is the server's answer to that very request, and was seen whole.

        That leaves out 401, 408, 429, every 5xx, and a refusal that an injected fault caused.
        """
        return self._those(_is_decided, operations)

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
        """The requests that may or may not have taken effect, since they got no reply or a 5xx."""
        return [each for each in self.sent(*operations) if each.status is None or each.status >= 500]

    def staged(self, account: str | None, *actions: str) -> list[ControlEvent]:
        """What the control API did to an account. `actions` narrows that, as in `"stage"` or `"key"`."""
        return [s for s in self.stagings if s.account == account and (not actions or s.action in actions)]

    def setting(self, exchange: Exchange, name: str) -> ControlEvent | None:
        """The last control event that showed a setting of the caller's account, if none changed it since."""
        if not self.complete:
            return None  # the event that changed it may be missing
        latest = None
        for staged in self.staged(exchange.account):
            if staged.before(exchange) and name in staged.shown:
                latest = staged
            elif name in staged.asked and not exchange.before(staged):
                latest = None
        return latest

    def well_formed(self) -> "History":
        """The same history, with each reply that breaks its schema taken as no reply."""
        return self.with_exchanges(_unanswered(each) if each.malformed else each for each in self.exchanges)

    def with_exchanges(self, exchanges: Iterable[Exchange]) -> "History":
        """A history with other exchanges, and all else the same."""
        return History(
            self.spec,
            exchanges,
            self.stagings,
            complete=self.complete,
            exclusive=self.exclusive,
            values=self.values,
        )

    def __iter__(self) -> Iterator[Exchange]:
        return iter(self.exchanges)

    def _those(self, test: Callable[[Exchange], bool], operations: tuple[str, ...]) -> list[Exchange]:
        """Many promises ask the same. Each gets a list of its own, which it may change."""
        if (test, operations) not in self._derived:
            self._derived[test, operations] = list(filter(test, self.sent(*operations)))
        return list(self._derived[test, operations])

    @cached_property
    def _by_operation(self) -> dict[str, list[Exchange]]:
        return self.group(attrgetter("operation"), self.exchanges)

    @cached_property
    def _latest_end(self) -> list[float]:
        return list(accumulate((each.ended for each in self.exchanges), max))


def derived(work_out: Callable[[History], T]) -> Callable[[History], T]:
    """Decorate a function of a history, so that it runs once a history, however many promises call it."""

    @wraps(work_out)
    def cached(history: History) -> T:
        if work_out not in history._derived:
            history._derived[work_out] = work_out(history)
        view: T = history._derived[work_out]
        return view

    return cached


def _is_whole_success(exchange: Exchange) -> bool:
    return exchange.ok and exchange.body is not None and not exchange.failure


def _is_decided(exchange: Exchange) -> bool:
    return (
        exchange.status is not None
        and exchange.status < 500
        and exchange.status not in (401, 408, 429)
        and exchange.body is not None
        and not exchange.failure
        and not (exchange.refused and exchange.faults)
    )


def _unanswered(exchange: Exchange) -> Exchange:
    return replace(exchange, status=None, body=None, failure="abandoned", messages=[])
