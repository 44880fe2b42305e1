"""Counting: a collection may grow only by what was committed to it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from troth._json import Json
from troth.checking import Exchange, Finding, History, derived, holds
from troth.history import Span
from troth.patterns._conditions import restaged
from troth.patterns._order import Series, series
from troth.patterns._witnesses import breach_if


class Count(NamedTuple):
    """How many things a reply showed a collection to have.

    Attributes:
        exchange: The request and its reply.
        collection: Any name for the collection.
        size: The number of things.
        closes: False if it can only begin a comparison, as with the index in the reply to a write.
    """

    exchange: Exchange
    collection: Hashable
    size: int
    closes: bool = True


@dataclass(eq=False, kw_only=True)
class Commit(Span):
    """A thing that was made at some time in the span, or may have been. `cause` first asked for it."""

    cause: Exchange
    result: Json


@dataclass(frozen=True)
class Census:
    """How to count what writes make.

    Attributes:
        collection: Names the collection to which a write adds.
        counts: Gives every count in a history.
        settings: The control API's settings that add things too.
    """

    collection: Callable[[Exchange], Hashable]
    counts: Callable[[History], Iterable[Count]]
    settings: Sequence[str] = ()


class Counter:
    """A census, applied to the writes of one pattern."""

    def __init__(
        self, census: Census, operations: Sequence[str], commits: Callable[[History], list[Commit]]
    ) -> None:
        self._census = census
        self._operations = operations
        self._commits = commits
        self.committing = derived(
            lambda history: series(commits(history), lambda commit: census.collection(commit.cause))
        )
        self._openings = derived(lambda history: _by_collection(census.counts(history)))
        self._closings = derived(
            lambda history: _by_collection(count for count in census.counts(history) if count.closes)
        )
        self._fruitless = derived(self._find_fruitless)

    def nothing_added(self, history: History, suspects: Mapping[Exchange, Exchange]) -> Iterator[Finding]:
        """`suspects` maps each write to the one from which to count, which may be itself."""
        suspected = series(suspects, self._census.collection)
        for write, first in suspects.items():
            name = self._census.collection(write)
            before = self._openings(history)[name].before(first)
            after = self._closings(history)[name].after(write)
            if not before or not after:
                continue
            if self._census.settings and restaged(history, before, after, *self._census.settings):
                continue
            most = before.size + self.committing(history)[name].touching(before, after)
            # A surplus that another write could be behind is left to that write's promise.
            alone = self._fruitless(history)[name].touching(before, after) <= suspected[name].touching(
                before, after
            )
            evidence = after.exchange, write, before.exchange
            finding = holds(after.size <= most, f"a count of at most {most}", after.size, *evidence)
            yield from breach_if(
                history.exclusive and alone, finding._replace(cause=f"{write.operation} added")
            )

    def _find_fruitless(self, history: History) -> dict[Hashable, Series[Exchange]]:
        fruitful = {commit.cause for commit in self._commits(history)}
        writes = history.sent(*self._operations)
        return series((write for write in writes if write not in fruitful), self._census.collection)


def _by_collection(counts: Iterable[Count]) -> dict[Hashable, Series[Count]]:
    return series(counts, lambda count: count.collection)
