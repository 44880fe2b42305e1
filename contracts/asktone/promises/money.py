"""Credits."""

from collections.abc import Iterator
from itertools import pairwise

from troth.checking import Finding, History, expect
from troth.patterns import Statement

from ..api import ERROR, OVERVIEW, RESULT, STATUSES
from ..contract import contract
from ..views.balance import PROMOTIONAL, SUBSCRIPTION, TOPUP, balance
from .errors import errors

SPENDABLE = (SUBSCRIPTION, TOPUP)

balance.adds_up(
    "charge-is-authoritative",
    "call",
    cites=f"{RESULT}/creditsCharged",
    says="The account loses just the credits that its calls report, however many run at once.",
)
balance.refusals_are_free("refusals-are-free", cites=[f"{STATUSES}/{status}" for status in (400, 402, 429)])


@contract.promise("spend-order", cites=[OVERVIEW, f"{STATUSES}/402"])
def spend_order(history: History) -> Iterator[Finding]:
    """Calls use up the subscription before any top-up, and promotional credits pay for nothing."""
    admitted: dict[bytes, Statement] = {}  # by request, the poorest account that it ran on
    for each in balance.statements(history):
        if not each.requests:
            continue
        first, spendable = each.requests[0], each.had(*SPENDABLE)
        if each.had(PROMOTIONAL) and "call" in each.kinds:
            fall = each.fall(PROMOTIONAL)
            yield each.holds(not fall, "no fall in promotional credits", fall)
            yield each.holds(spendable > 0, "402, with only promotional credits", "status 200")
        # Among calls at once, a refund may return to the subscription after another call found it empty.
        if all(earlier.before(later) for earlier, later in pairwise(each.requests)):
            yield from each.drains_in_order(SPENDABLE)
        poorer = admitted.get(first.request.body)
        if first.ok and not (poorer and poorer.had(*SPENDABLE) < spendable):
            admitted[first.request.body] = each
        short = first.status == 402 and each.only("synthesize")
        if short and poorer and poorer.had(*SPENDABLE) <= spendable:
            yield expect(first, 200, because=[each.opening, poorer.requests[0], poorer.opening])


@contract.promise("insufficient-credits", cites=[f"{STATUSES}/402", f"{ERROR}/options"])
def insufficient_credits(history: History) -> Iterator[Finding]:
    """An account that has run out gets 402, and is offered topup, upgrade and lite in that order."""
    for each in balance.statements(history):
        charges = [movement.least for movement in each.movements if movement.kind == "call"]
        # An estimate may fall short of the cost, so the last call to be admitted may overdraw.
        if charges and sum(charges) - max(charges) >= each.had(*SPENDABLE):
            actual = f"calls for {sum(charges)} credits ran on {each.had(*SPENDABLE)}"
            yield each.holds(False, "402 once the credits are gone", actual)
    for refusal in errors.errors(history):
        if refusal.exchange.status == 402:
            yield refusal.equal("error.options", ["topup", "upgrade", "lite"])
