"""Credits. The API shows no balance, so these are judged between two views through the staging hook."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from troth.checking import Exchange, Finding, History, Staged, derived, equal, expect, holds

from .api import ERROR, OVERVIEW, RESULT, STATUSES
from .contract import LONGEST_CALL, contract
from .views.calls import results

SUBSCRIPTION, TOPUP, PROMOTIONAL = BUCKETS = "subscription_credits", "topup_credits", "promotional_credits"


@dataclass
class Statement:
    """An account's calls between two views of its credits, with nothing else that could move them."""

    opening: Staged
    closing: Staged
    calls: list[Exchange]
    charges: list[int]  # of those that ran

    def had(self, *buckets: str) -> int:
        return sum(self.opening.shown.get(name, 0) for name in buckets)

    def fall(self, *buckets: str) -> int:
        return self.had(*buckets) - int(sum(self.closing.shown.get(name, 0) for name in buckets))

    @property
    def spendable(self) -> int:
        return self.had(SUBSCRIPTION, TOPUP)

    @property
    def evidence(self) -> list[Exchange | Staged]:
        return [*self.calls, self.opening, self.closing]


@derived
def statements(history: History) -> list[Statement]:
    views = [each for each in history.stagings if SUBSCRIPTION in each.shown or each.asked.keys() & BUCKETS]
    # A call with no known outcome may be settled at any time while it could be running.
    adrift = [
        each for each in history.sent("synthesize") if not each.refused and each not in results(history)
    ]
    found = []
    for account in sorted({each.account for each in views}) if history.exclusive else ():
        for opening, closing in pairwise(each for each in views if each.account == account):
            calls = [each for each in history.during(opening, closing) if each.account == account]
            enclosed = all(opening.before(each) and each.before(closing) for each in calls)
            unsure = any(
                each.account == account
                and opening.started - LONGEST_CALL < each.ended
                and not closing.before(each)
                for each in adrift
            )
            read = SUBSCRIPTION in opening.shown and closing.action == "view"
            if calls and enclosed and read and not unsure:
                charges = [results(history)[each].charged for each in calls if each.ok]
                found.append(Statement(opening, closing, calls, charges))
    return found


@contract.promise("charge-is-authoritative", cites=f"{RESULT}/creditsCharged")
def charge_is_authoritative(history: History) -> Iterator[Finding]:
    """The account loses just the credits that its calls report, however many run at once."""
    for each in statements(history):
        if each.charges:
            yield equal("the fall in credits", each.fall(*BUCKETS), sum(each.charges), *each.evidence)


@contract.promise("spend-order", cites=[OVERVIEW, f"{STATUSES}/402"])
def spend_order(history: History) -> Iterator[Finding]:
    """Calls use up the subscription before any top-up, and promotional credits pay for nothing."""
    admitted: dict[bytes, Statement] = {}  # by request, the poorest account that it ran on
    for each in statements(history):
        first, spent = each.calls[0], each.fall(SUBSCRIPTION, TOPUP)
        if each.had(PROMOTIONAL) and each.charges:
            yield equal("the fall in promotional credits", each.fall(PROMOTIONAL), 0, *each.evidence)
            yield holds(
                each.spendable > 0, "402, with only promotional credits", "status 200", *each.evidence
            )
        # Among calls at once, a refund may return to the subscription after another call found it empty.
        in_turn = all(earlier.before(later) for earlier, later in pairwise(each.calls))
        if in_turn and spent > 0 and each.had(SUBSCRIPTION) and each.had(TOPUP):
            due = min(spent, each.had(SUBSCRIPTION))
            yield equal("the fall in subscription credits", each.fall(SUBSCRIPTION), due, *each.evidence)
        poorer = admitted.get(first.request.body)
        if first.ok and not (poorer and poorer.spendable < each.spendable):
            admitted[first.request.body] = each
        short = first.status == 402 and len(each.calls) == 1 and not first.faults
        if short and poorer and poorer.spendable <= each.spendable:
            yield expect(first, 200, because=[each.opening, poorer.calls[0], poorer.opening])


@contract.promise("insufficient-credits", cites=[f"{STATUSES}/402", f"{ERROR}/options"])
def insufficient_credits(history: History) -> Iterator[Finding]:
    """An account that has run out gets 402, and is offered topup, upgrade and lite in that order."""
    for exchange in history.of("synthesize"):
        if exchange.status == 402 and exchange.json is not None:
            yield expect(exchange, error__options=["topup", "upgrade", "lite"])
    for each in statements(history):
        # An estimate may fall short of the cost, so the last call to be admitted may overdraw.
        if each.charges and sum(each.charges) - max(each.charges) >= each.spendable:
            actual = f"calls for {sum(each.charges)} credits ran on {each.spendable}"
            yield holds(False, "402 once the credits are gone", actual, *each.evidence)


@contract.promise("refusals-are-free", cites=[f"{STATUSES}/{status}" for status in (400, 402, 429)])
def refusals_are_free(history: History) -> Iterator[Finding]:
    """A call that gets 400, 402 or 429 leaves the credits untouched."""
    for each in statements(history):
        if all(call.status in (400, 402, 429) for call in each.calls):
            yield equal("the fall in credits", each.fall(*BUCKETS), 0, *each.evidence)
