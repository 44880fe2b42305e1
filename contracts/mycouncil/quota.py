"""What debates cost. All arithmetic needs accounts that nobody else is using."""

from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, derived, dig, expect, holds
from troth.history import Span

from .api import BALANCE, DEBATE, ERRORS, QUOTA
from .contract import contract
from .ledger import SETTLING, Statement, statements
from .order import Spans
from .views.debates import ADVERSARIAL, COUNCIL, config_sent, debates, is_plain, plan_behind, rounds_allowed

FREE_ROUNDS = 10


@contract.promise("free-tier", cites=[QUOTA, BALANCE])
def free_tier(history: History) -> Iterator[Finding]:
    """An account begins with 10 rounds, in standard mode."""
    by_account = history.group(lambda each: each.account, history.sent())
    for staged in history.stagings if history.complete else ():
        first = by_account.get(staged.account, [])[:1]
        fresh = (
            staged.action == "account" and not staged.asked and not history.staged(staged.account, "stage")
        )
        if fresh and first and first[0].operation == "getBalance" and first[0].ok and first[0].json:
            yield expect(
                first[0], because=staged, questions_remaining=FREE_ROUNDS, autoconfig_mode="standard"
            )


@contract.promise("refusals-and-reads-are-free", cites=QUOTA)
def refusals_and_reads_are_free(history: History) -> Iterator[Finding]:
    """Neither a refused request nor a read takes a round."""
    for each in statements(history):
        idle = each.kinds or not _councils_running(history).touch(each.opening, each.closing)
        if each.kinds <= {"refusal"} and idle and each.opening.caller == each.closing.caller:
            yield each.adds_up()


@contract.promise("council-costs-one", cites=[DEBATE, QUOTA])
def council_costs_one(history: History) -> Iterator[Finding]:
    """A council takes one round as it starts, and nothing while it runs or when it ends."""
    for each in statements(history):
        running = not each.kinds and _councils_running(history).touch(each.opening, each.closing)
        planned_free = all(movement.least == 0 for movement in each.movements if movement.kind != "council")
        if running or ("council" in each.kinds and planned_free and "adversarial" not in each.kinds):
            yield each.adds_up()


@contract.promise("empty-quota-refused", cites=[ERRORS, QUOTA])
def empty_quota_refused(history: History) -> Iterator[Finding]:
    """Councils are admitted while rounds last and get 403 after that, even when they start together."""
    for each in statements(history):
        asked = [
            e for e in each.requests if e.operation == "startDebate" and is_plain(history, e) and not e.faults
        ]
        if not asked or not each.kinds <= {"council", "refusal", "inline plan"}:
            continue
        admitted = [request for request in asked if request.ok]
        if len(asked) > each.had:
            actual = f"{len(admitted)} debates were admitted, and {each.left} rounds are left"
            within = len(admitted) <= max(each.had, 0) and each.left >= min(each.had, 0)
            yield holds(
                within, f"at most {each.had}", actual, *asked, each.opening, each.closing, cause="overdrawn"
            )
        for request in asked:
            if each.left <= 0 and request.status in (400, 402, 403, 409):
                yield expect(request, 403, because=each.closing)
        plan = plan_behind(history, asked[0])
        if each.only("startDebate") and plan and plan.get("session_type") == COUNCIL:
            yield from _not_turned_away(each, asked[0], 1)


@contract.promise("adversarial-precheck", cites=DEBATE)
def adversarial_precheck(history: History) -> Iterator[Finding]:
    """An adversarial debate starts if the balance covers its `max_rounds`, and gets 403 if not."""
    for each in statements(history):
        if not (request := each.only("startDebate")) or request.status not in (*range(200, 300), 402, 403):
            continue
        config = request.get("config_used") if request.ok else config_sent(request)
        session_type = request.get("session_type") if request.ok else dig(config, "session_type")
        if session_type != ADVERSARIAL or not (rounds := rounds_allowed(config)):
            continue
        if each.had < rounds:
            yield expect(request, 403, because=each.opening)
        elif dig(config, "tier") != "deep":  # which the vendor's client says may be refused for the mode
            yield from _not_turned_away(each, request, rounds)


@contract.promise("adversarial-settles", cites=[DEBATE, QUOTA])
def adversarial_settles(history: History) -> Iterator[Finding]:
    """Once it is over, an adversarial debate has cost at least one round and at most `max_rounds`."""
    yield from (each.adds_up() for each in statements(history) if "adversarial" in each.kinds)


def _not_turned_away(statement: Statement, request: Exchange, price: int) -> Iterator[Finding]:
    if request.status == 403 and statement.had >= price:
        expected = f"a start, with {statement.had} rounds for a price of {price}"
        yield holds(False, expected, "status 403", request, statement.opening, cause="refused with enough")


@derived
def _councils_running(history: History) -> Spans[Span]:
    councils = (each for each in debates(history).by_job.values() if each.session_type == COUNCIL)
    return Spans(Span(started=e.start.started, ended=e.end.ended + SETTLING) for e in councils if e.end)
