"""What can be said of the order of requests."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from operator import attrgetter
from typing import Generic, TypeVar

from troth.checking import Exchange
from troth.history import Span

S = TypeVar("S", bound=Span)

NEVER = float("inf")
_start, _end = attrgetter("started"), attrgetter("ended")


class Spans(Generic[S]):
    """Things that take time, to be looked up by when."""

    def __init__(self, spans: Iterable[S]) -> None:
        self._by_start = sorted(spans, key=_start)
        self._by_end = sorted(self._by_start, key=_end)
        self._reach = list(accumulate(map(_end, self._by_start), max, initial=-NEVER))

    def touch(self, first: Span, last: Span) -> bool:
        """Whether any of them is under way from the start of one entry to the end of another."""
        return self._reach[bisect_right(self._by_start, last.ended, key=_start)] >= first.started

    def begun_between(self, first: Span, last: Span) -> list[S]:
        low = bisect_right(self._by_start, first.ended, key=_start)
        return self._by_start[low : bisect_left(self._by_start, last.started, key=_start)]

    def last_before(self, span: Span) -> S | None:
        index = bisect_left(self._by_end, span.started, key=_end)
        return self._by_end[index - 1] if index else None

    def first_after(self, span: Span) -> S | None:
        index = bisect_right(self._by_start, span.ended, key=_start)
        return self._by_start[index] if index < len(self._by_start) else None

    def around(self, span: Span) -> tuple[S, S] | None:
        before, after = self.last_before(span), self.first_after(span)
        return (before, after) if before and after else None


def changes(attempts: Iterable[Exchange]) -> Spans[Span]:
    """When these requests may have taken effect. With no reply or a 5xx, that is at any later time."""
    return Spans(Span(started=e.started, ended=e.ended if e.ok else NEVER) for e in attempts if not e.refused)


def with_highest_before(ranked: Sequence[tuple[Exchange, int]]) -> Iterator[tuple[Exchange, Exchange, bool]]:
    """Each exchange, the one of highest rank that surely came before it, and whether it ranks as high."""
    by_end = sorted(ranked, key=lambda each: each[0].ended)
    highest = list(accumulate(by_end, _higher))
    for exchange, rank in ranked:
        if index := bisect_left(by_end, exchange.started, key=lambda each: each[0].ended):
            yield exchange, highest[index - 1][0], rank >= highest[index - 1][1]


def _higher(one: tuple[Exchange, int], other: tuple[Exchange, int]) -> tuple[Exchange, int]:
    return other if other[1] > one[1] else one
