"""Counting: a session's rounds and an account's sessions may grow only by what was committed."""

from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

from troth.checking import Exchange, Finding, History, derived, holds
from troth.history import Span

from ..api import APPEND, CREATE, LIST
from .conditions import restaged
from .observations import listed, round_lists
from .order import Series, Spans, breach_if, grouped, series, spans
from .writes import Write, acks, by_key, writes

Pool = tuple[str, str | None]  # the rounds of a session, or the sessions of a caller


class Count(NamedTuple):
    exchange: Exchange
    pool: Pool
    size: int


class Commit(NamedTuple):
    """A round that was committed at some time in the span, or may have been."""

    write: Write
    span: Span
    round: str | None


def pool_of(write: Write) -> Pool:
    created = write.exchange.operation == CREATE
    return ("sessions", write.exchange.caller) if created else ("rounds", write.session)


@derived
def commits(history: History) -> list[Commit]:
    # A lost reply and the retry that settles it are one commit.
    settled: dict[Write, str] = {}
    for group in by_key(history):
        if len(rounds := {write.round for write in group if write.round}) == 1:
            settled |= dict.fromkeys(group, rounds.pop())
    possible = (write for write in writes(history) if not write.exchange.refused)
    found = []
    for name, group in grouped(possible, lambda write: write.round or settled.get(write) or write).items():
        ended = min((write.exchange.ended for write in group if write.exchange.ok), default=inf)
        span = Span(started=group[0].exchange.started, ended=ended)
        found.append(Commit(group[0], span, name if isinstance(name, str) else None))
    return found


@derived
def committing(history: History) -> dict[Pool, Spans]:
    return spans((pool_of(commit.write), commit.span) for commit in commits(history))


@derived
def appending(history: History) -> dict[str, Spans]:
    """By session, when an append was under way. A read at such a time may catch it half done."""
    appends = (write for write in writes(history) if write.exchange.operation == APPEND)
    return spans((write.session, write.exchange) for write in appends)


@derived
def counts(history: History) -> dict[Pool, Series[Count]]:
    found = [Count(v.exchange, ("rounds", v.session), len(rounds)) for v, rounds in round_lists(history)]
    found += [Count(s.exchange, ("rounds", s.session), s["round_count"]) for s in listed(history)]
    found += [
        Count(page, ("sessions", page.caller), page.json["total"])
        for page in history.ok(LIST)
        if page.caller and page.valid and not page.query.keys() & {"mode", "status"}
    ]
    return series(found, lambda count: count.pool)


@derived
def _baselines(history: History) -> dict[Pool, Series[Count]]:
    """The counts, and what each new round's index says of the rounds before it."""
    found = [count for each in counts(history).values() for count in each]
    for write in acks(history):
        if write.fresh:
            # An append is among its pool's commits, and a create is not.
            size = write.exchange.json["round_index"] + (write.exchange.operation == CREATE)
            found.append(Count(write.exchange, ("rounds", write.session), size))
    return series(found, lambda count: count.pool)


@derived
def _barren(history: History) -> dict[Pool, Spans]:
    fruitful = {commit.write for commit in commits(history)}
    return spans((pool_of(write), write.exchange) for write in writes(history) if write not in fruitful)


def nothing_added(
    history: History, suspects: Iterable[Write], since: dict[Write, Write] | None = None
) -> Iterator[Finding]:
    """The counts around each suspect differ by no more than the commits between them.

    `since` gives an earlier write from which to count. A surplus that another write could be behind is
    left to that write's promise.
    """
    suspects = list(suspects)
    suspected = spans((pool_of(write), write.exchange) for write in suspects)
    for write in suspects:
        pool, first = pool_of(write), (since or {}).get(write, write).exchange
        before, after = _baselines(history)[pool].before(first), counts(history)[pool].after(write.exchange)
        if not before or not after or restaged(history, before.exchange, after.exchange, "web_session"):
            continue
        window = before.exchange, after.exchange
        most = before.size + committing(history)[pool].touching(*window)
        alone = _barren(history)[pool].touching(*window) <= suspected[pool].touching(*window)
        what = pool[0]
        evidence = after.exchange, write.exchange, before.exchange
        finding = holds(after.size <= most, f"at most {most} {what}", f"{after.size} {what}", *evidence)
        yield from breach_if(history.exclusive and alone, finding._replace(cause=f"more {what}"))
