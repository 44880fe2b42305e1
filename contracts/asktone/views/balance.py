"""The API shows no balance, so credits are followed between two views through the control API."""

from collections.abc import Iterator

from troth.checking import Exchange, History
from troth.patterns import Balance, Movement

from ..contract import LONGEST_CALL, contract
from .calls import results

SUBSCRIPTION, TOPUP, PROMOTIONAL = BUCKETS = "subscription_credits", "topup_credits", "promotional_credits"

balance = Balance(contract, field=BUCKETS)


@balance.price("synthesize")
def price(history: History, call: Exchange) -> Iterator[Movement]:
    if result := results(history).get(call):
        yield Movement.of(call, "call", result.charged)
    else:
        yield Movement.unknown(call, until=call.ended + LONGEST_CALL)  # it may be settled while it could run
