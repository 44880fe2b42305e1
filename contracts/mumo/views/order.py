"""Questions about order, answered without comparing every pair."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, Protocol, TypeVar

from troth.checking import Exchange, Finding
from troth.history import Span


class Seen(Protocol):
    @property
    def exchange(self) -> Exchange: ...


S = TypeVar("S", bound=Seen)
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """A key that nothing has gives an empty list."""
    groups: dict[K, list[T]] = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups


class Series(Generic[S]):
    """Observations of one thing."""

    def __init__(self, seen: Iterable[S] = ()) -> None:
        self._by_start = sorted(seen, key=lambda each: each.exchange.started)
        self._by_end = sorted(self._by_start, key=lambda each: each.exchange.ended)

    def before(self, span: Span) -> S | None:
        """The last that ended before the span began."""
        count = bisect_left(self._by_end, span.started, key=lambda each: each.exchange.ended)
        return self._by_end[count - 1] if count else None

    def after(self, span: Span) -> S | None:
        """The first that began after the span ended."""
        count = bisect_right(self._by_start, span.ended, key=lambda each: each.exchange.started)
        return self._by_start[count] if count < len(self._by_start) else None

    def peaks(self, rank: Callable[[S], float]) -> Iterator[tuple[S, S]]:
        """Each observation as the second of a pair, after the highest of those that came before it."""
        peak, ended = None, 0
        for later in self._by_start:
            while self._by_end[ended].exchange.before(later.exchange):
                earlier, ended = self._by_end[ended], ended + 1
                peak = earlier if peak is None or rank(earlier) > rank(peak) else peak
            if peak is not None:
                yield peak, later

    def __iter__(self) -> Iterator[S]:
        return iter(self._by_start)


def series(seen: Iterable[S], key: Callable[[S], K]) -> dict[K, Series[S]]:
    """A key that nothing has gives an empty series."""
    return defaultdict(Series, {name: Series(each) for name, each in grouped(seen, key).items()})


def peaks(
    seen: Iterable[S], key: Callable[[S], Hashable], rank: Callable[[S], float]
) -> Iterator[tuple[S, S]]:
    for group in grouped(seen, key).values():
        if len(group) > 1:
            yield from Series(group).peaks(rank)


def repeats(seen: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[tuple[T, T]]:
    """Each observation as the second of a pair, after the first of the same thing. Order does not matter."""
    firsts: dict[Hashable, T] = {}
    for each in seen:
        if (first := firsts.setdefault(key(each), each)) is not each:
            yield first, each


class Spans:
    def __init__(self, spans: Iterable[Span] = ()) -> None:
        spans = list(spans)
        self._starts = sorted(span.started for span in spans)
        self._ends = sorted(span.ended for span in spans)

    def touching(self, first: Span, last: Span | None = None) -> int:
        """How many may have taken effect from the start of one entry to the end of another."""
        return bisect_right(self._starts, (last or first).ended) - bisect_left(self._ends, first.started)


def spans(things: Iterable[tuple[K, Span]]) -> dict[K, Spans]:
    """A key that nothing has gives no spans."""
    groups = grouped(things, lambda pair: pair[0])
    return defaultdict(Spans, {name: Spans(span for _, span in pairs) for name, pairs in groups.items()})


def only_breach(finding: Finding) -> Iterator[Finding]:
    """For a case that is too easy to count as a witness."""
    if not finding.held:
        yield finding


def breach_if(certain: bool, finding: Finding) -> Iterator[Finding]:
    """For a case where traffic that we did not see could explain a breach."""
    if finding.held or certain:
        yield finding
