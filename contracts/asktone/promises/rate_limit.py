"""The sliding window."""

from troth.patterns import RateLimit

from ..api import ERROR, STATUSES
from ..contract import RATE_LIMIT, RATE_WINDOW, contract
from ..steps import ANY_ERROR, cheapest
from ..views.balance import balance

limit = RateLimit(
    contract,
    "synthesize",
    calls=RATE_LIMIT,
    per=RATE_WINDOW,
    wait="error.retryAfter",
    body=cheapest,
    look=balance.look,
    proves=f"refusals-are-free {ANY_ERROR}",
)
limit.exact("rate-window", cites=f"{STATUSES}/429")
limit.wait_is_enough("retry-after-is-enough", cites=f"{ERROR}/retryAfter")
