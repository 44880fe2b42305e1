"""Readings of the wallet that arithmetic can rest on: nothing was running, and no refund was owed."""

from collections import defaultdict
from collections.abc import Iterator

from troth.checking import Exchange, History, derived
from troth.history import Span
from troth.patterns import NEVER, Balance, Commit, Movement, Series, firsts, grouped

from ..api import BALANCE, CREDIT, IN_FLIGHT, LIST, ROUNDING, SHARE, WRITES, Shown, whole
from ..contract import contract
from .observations import outcome, polled_rounds, session_rounds
from .writes import creations, replays

LEDGER_LAG = 1  # seconds for a charge to land after its session has ended
RECENT = 600  # seconds within which a session that was there already may still be owed a refund


def is_calm(history: History, reading: Exchange) -> bool:
    """Whether the list had shown no work a moment before, with nothing spent since."""
    idle = _idle_lists(history)[reading.caller].before(reading)
    if not (idle and reading.caller) or reading.get("buckets.refill.auto_refill_enabled"):
        return False
    moved = wallet.movements(history, reading).touching(idle, reading)
    return reading.started - idle.ended >= LEDGER_LAG and not moved


wallet = Balance(
    contract,
    read=CREDIT,
    field=BALANCE,
    period="buckets.free.resets_at",
    is_settled=is_calm,
    tolerance=ROUNDING,
)


@wallet.price(*WRITES, SHARE)
def price(history: History, request: Exchange) -> Iterator[Movement]:
    commit = _commits(history).get(request)
    if request.operation == SHARE:
        yield Movement.unknown(request, until=request.ended)
    elif not commit:
        yield Movement.of(request, "replay")
    elif commit.result in _failed(history) or request.faults.keys() & {"round-fails", "refund-slow"}:
        credit = refunded(history).get(commit.result)
        until = credit.exchange.ended if credit else NEVER
        yield Movement.of(request, "failed round", most=NEVER, until=until)
    else:
        yield Movement.of(request, "round", most=NEVER, until=commit.ended)


@derived
def refunded(history: History) -> dict[str, Shown]:
    """By round, the first poll that showed its refund as credited."""
    return firsts((r for r in polled_rounds(history) if r["refund_status"] == "credited"), lambda r: r.round)


@derived
def _commits(history: History) -> dict[Exchange, Commit]:
    return {commit.cause: commit for commit in replays.commits(history)}


@derived
def _failed(history: History) -> set[str]:
    polled = {each.round for each in polled_rounds(history) if outcome(each) == "failed"}
    return polled | {each.round for each in session_rounds(history) if each["completion_state"] == "failed"}


@derived
def _idle_lists(history: History) -> dict[str | None, Series[Span]]:
    """By caller, from the first to the last page of each list that was read whole and showed no work."""
    plain = (page for page in history.ok(LIST) if page.valid and page.query.keys() <= {"limit", "offset"})
    found: dict[str | None, Series[Span]] = defaultdict(Series)
    for caller, pages in grouped(plain, lambda page: page.caller).items():
        first, idle, whole_lists = pages[0], set[str](), []
        for page in pages:
            if not page.query.get("offset"):
                first, idle = page, set()
            idle |= {item["id"] for item in whole(page).each("items") if _is_idle(history, item)}
            if len(idle) == page.json["total"]:
                whole_lists.append(Span(started=first.started, ended=page.ended))
        found[caller] = Series(whole_lists)
    return found


def _is_idle(history: History, item: Shown) -> bool:
    """A session that failed just before we came may still be refunded."""
    if item["status"] == "failed" and item["id"] not in creations(history):
        return (item.exchange.date or 0) - (item.time("created_at") or NEVER) > RECENT
    return item["status"] not in IN_FLIGHT
