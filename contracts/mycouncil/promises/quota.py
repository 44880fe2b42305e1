"""What debates cost. All arithmetic needs accounts that nobody else is using."""

from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, derived, expect, get_path
from troth.history import Span
from troth.patterns import SUCCESS, Series, Statement, breach, firsts

from ..api import BALANCE, DEBATE, ERRORS, QUOTA, SETTLING
from ..contract import contract, for_each
from ..steps import ROUNDS, SPEND, race_councils
from ..views.debates import ADVERSARIAL, COUNCIL, config_sent, debates, is_plain, plan_behind, rounds_allowed
from ..views.ledger import quota

FREE_ROUNDS = 10


@contract.promise("free-tier", cites=[QUOTA, BALANCE])
def free_tier(history: History) -> Iterator[Finding]:
    """An account begins with 10 rounds, in standard mode."""
    for account, first in firsts(history, lambda each: each.account).items():
        staged = history.staged(account, "account", "stage") if history.complete else []
        fresh = [(each.action, each.asked) for each in staged] == [("account", {})]
        if fresh and first.operation == "getBalance" and first.ok and first.json:
            yield expect(first, because=staged, questions_remaining=FREE_ROUNDS, autoconfig_mode="standard")


@for_each(quota.statements, "refusals-and-reads-are-free", cites=QUOTA)
def refusals_and_reads_are_free(history: History, each: Statement) -> Iterator[Finding]:
    """Neither a refused request nor a read takes a round."""
    idle = each.kinds or not _councils_running(history).touching(each.opening, each.closing)
    if each.kinds <= {"refusal"} and idle and len(each.readers) == 1:
        yield each.adds_up()


@for_each(quota.statements, "council-costs-one", cites=[DEBATE, QUOTA])
def council_costs_one(history: History, each: Statement) -> Iterator[Finding]:
    """A council takes one round as it starts, and nothing while it runs or when it ends."""
    running = not each.kinds and _councils_running(history).touching(each.opening, each.closing)
    planned_free = all(movement.least == 0 for movement in each.movements if movement.kind != "council")
    if running or ("council" in each.kinds and planned_free and "adversarial" not in each.kinds):
        yield each.adds_up()


@for_each(quota.statements, "empty-quota-refused", cites=[ERRORS, QUOTA])
def empty_quota_refused(history: History, each: Statement) -> Iterator[Finding]:
    """Councils are admitted while rounds last and get 403 after that, even when they start together."""
    if not each.kinds <= {"council", "refusal", "inline plan"}:
        return
    for request in each.requests:
        if request.operation != "startDebate" or request.faults or not is_plain(history, request):
            continue
        if each.left() <= 0 and request.status in (400, 402, 403, 409):
            yield expect(request, 403, because=each.closing)
        plan = plan_behind(history, request)
        if each.only("startDebate") and plan and plan.get("session_type") == COUNCIL:
            yield from _not_turned_away(each, request, 1)


quota.never_overdrawn("empty-quota-refused", "council", spend=race_councils, needs=f"{SPEND} {ROUNDS}")


@for_each(quota.statements, "adversarial-precheck", cites=DEBATE)
def adversarial_precheck(history: History, each: Statement) -> Iterator[Finding]:
    """An adversarial debate starts if the balance covers its `max_rounds`, and gets 403 if not."""
    if not (request := each.only("startDebate")) or request.status not in (*SUCCESS, 402, 403):
        return
    config = request.get("config_used") if request.ok else config_sent(request)
    session_type = request.get("session_type") if request.ok else get_path(config, "session_type")
    if session_type != ADVERSARIAL or not (rounds := rounds_allowed(config)):
        return
    if each.had() < rounds:
        yield expect(request, 403, because=each.opening)
    elif get_path(config, "tier") != "deep":  # which the vendor's client says may be refused for the mode
        yield from _not_turned_away(each, request, rounds)


quota.adds_up(
    "adversarial-settles",
    "adversarial",
    cites=[DEBATE, QUOTA],
    says="Once it is over, an adversarial debate has cost at least one round and at most `max_rounds`.",
)


def _not_turned_away(statement: Statement, request: Exchange, price: int) -> Iterator[Finding]:
    if request.status == 403 and statement.had() >= price:
        expected = f"a start, with {statement.had()} rounds for a price of {price}"
        yield breach(expected, "status 403", request, statement.opening, cause="refused with enough")


@derived
def _councils_running(history: History) -> Series[Span]:
    councils = (each for each in debates(history).by_job.values() if each.session_type == COUNCIL)
    return Series(Span(started=e.start.started, ended=e.end.ended + SETTLING) for e in councils if e.end)
