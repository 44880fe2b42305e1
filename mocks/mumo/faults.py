"""The faults on offer."""

from functools import partial

from . import refusals
from .refusals import plain
from .replays import conflict, fingerprint
from .script import ERROR_CODES, FAILURE_CODES
from .service import APPEND, CREATE, NEED_TERMS, SHARE, WRITES, empty_wallet, mock

# A fault that ends in a refusal, and one that strikes the work of a request that was accepted.
_refusing = partial(mock.fault, arguments=())
_in_work = partial(mock.fault, arguments=(), on_success=True)


def _refusal_fault(name: str, about: str, code: str, *operations: str, message: str = "") -> None:
    _refusing(name, about, *operations, refuse=lambda _: plain(code, message))


ROUND_FAILS = _in_work(
    "round-fails",
    "Every model fails, and the round is refunded. `=CODE` sets `failure_code`.",
    *WRITES,
    arguments=FAILURE_CODES,
)
REFUND_SLOW = _in_work(
    "refund-slow", "The round fails, and its refund stays pending for 55 s.", *WRITES, arguments=FAILURE_CODES
)
MODEL_FAILS = _in_work(
    "model-fails", "The last model ends in error. `=CODE` sets `error_code`.", *WRITES, arguments=ERROR_CODES
)
MODEL_STALLS = _in_work("model-stalls", "The last model streams past its deadline, and is swept.", *WRITES)
ROUND_SLOW = _in_work("round-slow", "Every model streams 240 s longer, so `wait=true` times out.", *WRITES)
ANSWER_TRUNCATED = _in_work("answer-truncated", "The first model's answer is cut short.", *WRITES)
MODEL_RETRIED = _in_work("model-retried", "The first model's answer comes from a second attempt.", *WRITES)
WAIT_DEFERS = _in_work("wait-defers", "`wait=true` answers at once, with `wait_timeout`.", *WRITES)
ERROR_AFTER_COMMIT = _refusing("error-after-commit", "The round commits, and the reply is a 500.", *WRITES)
SHARE_PUBLISHED = _in_work("share-published", "The platform lists the page, for good.", SHARE)
UNKNOWN_MODELS = _refusing("unknown-models", "400: the panel's last model has left the registry.", *WRITES)
INELIGIBLE_MODELS = _refusing("ineligible-models", "400: the panel's last model is turned off.", CREATE)
_refusal_fault("malformed-json", "400: the body is taken for broken JSON.", "malformed_json", *WRITES)
_refusal_fault(
    "registration-required", "403: the caller is taken for a guest.", "registration_required", SHARE
)
_refusal_fault("session-busy", "409: a round is said to be running.", "session_busy", *WRITES)
_refusal_fault(
    "summaries-pending",
    "500: summaries are still being made, and nothing is shared.",
    "share_failed",
    SHARE,
    message="Round summaries are still generating. Try again in a moment.",
)
_refusing(
    "insufficient-active-models",
    "400: no panel can be curated.",
    CREATE,
    refuse=lambda _: refusals.insufficient_active_models(1),
)
_refusing("credit-exhausted", "403: the wallet is said to be empty.", *WRITES, refuse=empty_wallet)
_refusing("terms-pending", "403: new terms must be accepted.", *NEED_TERMS, refuse=refusals.terms_pending)
_refusing(
    "idempotency-conflict",
    "409: the key is said to belong to another request.",
    *WRITES,
    refuse=lambda _: conflict(fingerprint()),
)
_refusing("rate-limited", "429: try again in a second.", *WRITES, refuse=lambda _: refusals.rate_limited(1))
_refusing("daily-limit-reached", "429: today's rounds are used.", APPEND, refuse=refusals.daily_limit_reached)
