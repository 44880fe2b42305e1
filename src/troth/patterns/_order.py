"""What can be said about the order of requests that may overlap.

One request is before another only if it ended before the other began. Everything here keeps to that rule,
and answers without comparing every pair.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from math import inf
from typing import Generic, Protocol, TypeAlias, TypeVar

from troth.history import Exchange, Span

NEVER = inf
"""The end of a span that may still be going on."""


class Seen(Protocol):
    """Anything that one exchange showed."""

    @property
    def exchange(self) -> Exchange: ...


Timed: TypeAlias = Span | Seen

T = TypeVar("T")
S = TypeVar("S", bound=Timed)
K = TypeVar("K", bound=Hashable)


def span_of(thing: Timed) -> Span:
    return thing if isinstance(thing, Span) else thing.exchange


def _start(thing: Timed) -> float:
    return thing.started if isinstance(thing, Span) else thing.exchange.started


def _end(thing: Timed) -> float:
    return thing.ended if isinstance(thing, Span) else thing.exchange.ended


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Group things by a key, in their order. A key that nothing has gives an empty list."""
    groups: dict[K, list[T]] = _Defaulting(list)
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return groups


def firsts(things: Iterable[T], key: Callable[[T], K]) -> dict[K, T]:
    """The first thing with each key."""
    found: dict[K, T] = {}
    for thing in things:
        found.setdefault(key(thing), thing)
    return found


class Series(Generic[S]):
    """Exchanges, observations or other spans, to be looked up by when they happened.

    Iterating gives them in order of start.
    """

    __slots__ = ("_by_end", "_by_start")  # a long history has hundreds of thousands of them

    def __init__(self, things: Iterable[S] = ()) -> None:
        self._by_start = sorted(things, key=_start)
        self._by_end = sorted(self._by_start, key=_end)

    def before(self, moment: Timed) -> S | None:
        """The last one that ended before this began."""
        count = bisect_left(self._by_end, _start(moment), key=_end)
        return self._by_end[count - 1] if count else None

    def after(self, moment: Timed) -> S | None:
        """The first one that began after this ended."""
        count = bisect_right(self._by_start, _end(moment), key=_start)
        return self._by_start[count] if count < len(self._by_start) else None

    def around(self, moment: Timed) -> tuple[S, S] | None:
        """The nearest one on each side, if there are both."""
        before, after = self.before(moment), self.after(moment)
        if before is None or after is None:
            return None
        return before, after

    def touching(self, first: Timed, last: Timed | None = None) -> int:
        """How many were under way at some time from the start of `first` to the end of `last`."""
        begun = bisect_right(self._by_start, _end(first if last is None else last), key=_start)
        return begun - bisect_left(self._by_end, _start(first), key=_end)

    def begun_between(self, first: Timed, last: Timed) -> list[S]:
        """Those that began after `first` had ended and before `last` began."""
        low = bisect_right(self._by_start, _end(first), key=_start)
        return self._by_start[low : bisect_left(self._by_start, _start(last), key=_start)]

    def earliest(self) -> S | None:
        """The one that ended first, and so is before the most others."""
        return self._by_end[0] if self._by_end else None

    def peaks(self, rank: Callable[[S], float]) -> Iterator[tuple[S, S]]:
        """Pair each one with the highest in rank of those before it, as `(earlier, later)`."""
        peak: S | None = None
        ends, ended = list(map(_end, self._by_end)), 0
        for later in self._by_start:
            started = _start(later)
            while ended < len(ends) and ends[ended] < started:
                earlier = self._by_end[ended]
                if peak is None or rank(earlier) > rank(peak):
                    peak = earlier
                ended += 1
            if peak is not None:
                yield peak, later

    def bursts(self) -> list[list[S]]:
        """Split them wherever all so far had ended before the next began."""
        found: list[list[S]] = []
        reach = -inf
        for thing in self._by_start:
            if span_of(thing).started > reach:
                found.append([])
            found[-1].append(thing)
            reach = max(reach, span_of(thing).ended)
        return found

    def __iter__(self) -> Iterator[S]:
        return iter(self._by_start)

    def __len__(self) -> int:
        return len(self._by_start)


def series(things: Iterable[S], key: Callable[[S], K]) -> dict[K, Series[S]]:
    """One series for each key. A key that nothing has gives an empty series."""
    found: dict[K, Series[S]] = _Defaulting(Series)
    found.update((name, Series(group)) for name, group in grouped(things, key).items())
    return found


def by_caller(things: Iterable[S]) -> dict[str | None, Series[S]]:
    """One series for each credential, of exchanges or of what they showed."""
    return series(things, lambda thing: getattr(span_of(thing), "caller", None))


def peaks(
    things: Iterable[S], key: Callable[[S], Hashable], rank: Callable[[S], float]
) -> Iterator[tuple[S, S]]:
    """Pair each thing with the highest in rank of those before it that have its key."""
    for group in grouped(things, key).values():
        if len(group) > 1:
            yield from Series(group).peaks(rank)


def repeats(things: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[tuple[T, T]]:
    """Pair each thing with the first that had its key, as `(first, later)`, whether or not they overlap."""
    seen: dict[Hashable, T] = {}
    for thing in things:
        first = seen.setdefault(key(thing), thing)
        if first is not thing:
            yield first, thing


def changes(attempts: Iterable[Exchange]) -> Series[Span]:
    """When these requests may have taken effect.

    A refusal never did. After no reply or a 5xx, it may be at any later time.
    """
    possible = (attempt for attempt in attempts if not attempt.refused)
    return Series(Span(started=each.started, ended=each.ended if each.ok else NEVER) for each in possible)


class _Defaulting(defaultdict[K, T]):
    """Looking a key up does not add it, so that a shared index can be read while it is iterated."""

    def __missing__(self, key: K) -> T:
        assert self.default_factory
        return self.default_factory()
