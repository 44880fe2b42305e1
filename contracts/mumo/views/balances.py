"""Readings of the wallet that arithmetic can rest on: nothing was running, and nobody else was spending."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import inf
from typing import NamedTuple

from troth._json import Json
from troth.checking import Exchange, Finding, History, derived, moment
from troth.history import Span

from ..api import CREDIT, IN_FLIGHT, LIST, SHARE
from .census import Commit, commits
from .conditions import restaged
from .observations import Sight, outcome, polled_rounds, session_rounds, whole
from .order import Series, Spans, grouped, series, spans
from .writes import Write, creations

BALANCE = "effective_balance_usd"
ROUNDING = 2e-4  # dollars
LEDGER_LAG = 1  # seconds for a charge to land after its session has ended
RECENT = 600  # seconds within which a session that was there already may still be owed a refund


class IdleList(NamedTuple):
    """The last page of a list that was read whole, and showed no work."""

    exchange: Exchange
    first_page: Exchange


class Interval(NamedTuple):
    """From one calm reading to the next."""

    before: Sight
    after: Sight
    commits: list[Commit]

    @property
    def drop(self) -> float:
        return float(self.before[BALANCE] - self.after[BALANCE])


@derived
def wallets(history: History) -> list[Sight]:
    return [whole(each) for each in history.ok(CREDIT)]


@derived
def calm_readings(history: History) -> dict[str | None, Series[Sight]]:
    """By caller, the readings taken once the list had shown no work, with nothing spent or owed since."""
    idle = series(_idle_lists(history), lambda each: each.exchange.caller)
    calm = []
    for reading in wallets(history) if history.exclusive else ():
        exchange = reading.exchange
        if (
            exchange.caller
            and (seen := idle[exchange.caller].before(exchange))
            and exchange.started - seen.exchange.ended >= LEDGER_LAG
            and not _spending(history)[exchange.caller].touching(seen.first_page, exchange)
            and not _debts(history)[exchange.caller].touching(exchange)
            and not reading.get("buckets.refill.auto_refill_enabled")
        ):
            calm.append(reading)
    return series(calm, _caller)


def balance_at(history: History, exchange: Exchange, own: int = 0) -> Sight | None:
    """A reading that still stood when a request came. `own` is 1 if that request itself spends."""
    reading = calm_readings(history)[exchange.caller].before(exchange)
    if not reading or exchange.ended - reading.exchange.started > 60:
        return None
    moved = _spending(history)[exchange.caller].touching(reading.exchange, exchange) > own
    return None if moved or restaged(history, reading.exchange, exchange) else reading


@derived
def intervals(history: History) -> list[Interval]:
    found = []
    shares = spans((each.caller, each) for each in history.sent(SHARE))
    by_caller = grouped(commits(history), lambda commit: commit.write.exchange.caller)
    for caller, readings in list(calm_readings(history).items()):
        own = by_caller[caller]
        starts = [commit.span.started for commit in own]
        for before, after in pairwise(readings):
            window = before.exchange, after.exchange
            resets = {moment(each.get("buckets.free.resets_at")) for each in (before, after)}
            if len(resets) == 1 and not restaged(history, *window) and not shares[caller].touching(*window):
                within = own[bisect_left(starts, window[0].started) : bisect_right(starts, window[1].ended)]
                found += [Interval(before, after, within)] if window[0].before(window[1]) else []
    return found


def nothing_charged(history: History, suspects: Iterable[Write]) -> Iterator[Finding]:
    """The balance does not fall over an interval that holds a suspect and no commit."""
    sent = series(suspects, lambda write: write.exchange.caller)
    for before, after, within in intervals(history):
        suspect = sent[_caller(before)].after(before.exchange)
        if suspect and suspect.exchange.before(after.exchange) and not within:
            kept = after[BALANCE] >= before[BALANCE]
            yield after.holds(BALANCE, kept, f"still {before[BALANCE]}", suspect.exchange, before.exchange)


@derived
def credits(history: History) -> dict[str, Sight]:
    """By round, the first poll that showed its refund as credited."""
    return {
        each.round: each for each in reversed(polled_rounds(history)) if each["refund_status"] == "credited"
    }


def _caller(sight: Sight) -> str | None:
    return sight.exchange.caller


def _idle_lists(history: History) -> Iterator[IdleList]:
    plain = (page for page in history.ok(LIST) if page.valid and page.query.keys() <= {"limit", "offset"})
    for pages in grouped(plain, lambda page: page.caller).values():
        first, idle = pages[0], set[str]()
        for page in pages:
            if not page.query.get("offset"):
                first, idle = page, set()
            idle |= {item["id"] for item in page.json["items"] if _is_idle(history, page, item)}
            if len(idle) == page.json["total"]:
                yield IdleList(page, first)


def _is_idle(history: History, page: Exchange, item: Json) -> bool:
    """A session that failed just before we came may still be refunded."""
    if item["status"] == "failed" and item["id"] not in creations(history):
        return (page.date or 0) - (moment(item["created_at"]) or inf) > RECENT
    return item["status"] not in IN_FLIGHT


@derived
def _spending(history: History) -> dict[str | None, Spans]:
    found: list[tuple[str | None, Span]] = [(c.write.exchange.caller, c.span) for c in commits(history)]
    return spans([*found, *((each.caller, each) for each in history.sent(SHARE))])


@derived
def _debts(history: History) -> dict[str | None, Spans]:
    """From the write of each failed round until its refund was seen."""
    failed = {each.round for each in polled_rounds(history) if outcome(each) == "failed"}
    failed |= {each.round for each in session_rounds(history) if each["completion_state"] == "failed"}
    found = []
    for write, span, name in commits(history):
        if name in failed or write.exchange.faults.keys() & {"round-fails", "refund-slow"}:
            credit = credits(history).get(name or "")
            ended = credit.exchange.ended if credit else inf
            found.append((write.exchange.caller, Span(started=span.started, ended=ended)))
    return spans(found)
