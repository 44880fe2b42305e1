"""The API's errors."""

import math

from troth.serving import Call, Refusal

from .variants import NO_RETRY_AFTER

_REFUSALS = {
    400: ("invalid", "The request is not valid."),
    401: ("unauthorized", "A valid API key is required."),
    402: ("insufficient_credits", "The account has too few credits for this call."),
    403: ("forbidden", "This account cannot use the API at present."),
    409: ("idempotency_conflict", "The call collided with another. Try once more."),
    429: ("rate_limited", "This key has made too many calls in the last minute."),
    500: ("provider_error", "The model providers could not be reached."),
}


def usual(status: int) -> Refusal:
    like = status if status in _REFUSALS else status // 100 * 100
    refusal = Refusal(status, *_REFUSALS[like])
    if status == 402:
        refusal.extras["options"] = ["topup", "upgrade", "lite"]
    return refusal


def rate_limited(call: Call, wait: float) -> Refusal:
    refusal = usual(429)
    if not call.world.has_variant(NO_RETRY_AFTER):
        refusal.extras["retryAfter"] = math.ceil(wait)
    return refusal
