"""Each error code, with the extras that it carries."""

import math
from collections.abc import Sequence

from troth.serving import Call, Refusal, iso
from troth.spec import Problem

from .account import DAY, next_midnight
from .catalogue import CLASSES, MINIMUM_USD
from .wallet import BUCKETS, next_month, usd

RETRYABLE = frozenset({"session_busy", "rate_limited", "internal_error", "share_failed"})

_PLAIN = {
    "malformed_json": (400, "The body is not JSON."),
    "unauthorized": (401, "Send a valid API key as a bearer token."),
    "registration_required": (403, "Only a registered account can share a session."),
    "not_found": (404, "This account has no such session."),
    "method_not_allowed": (405, "This path does not take that method."),
    "session_busy": (409, "A round is still running. Try again shortly, with the same Idempotency-Key."),
    "wait_sunset": (410, "wait=true has been withdrawn. Poll the round's progress_url."),
    "internal_error": (500, "Something failed on our side. It is safe to try again."),
    "share_failed": (500, "The session could not be shared. Try again."),
}


def plain(code: str, message: str = "") -> Refusal:
    status, usual_message = _PLAIN[code]
    return Refusal(status, code, message or usual_message)


def invalid(code: str, problems: Sequence[Problem] = ()) -> Refusal:
    by_field: dict[str, list[str]] = {}
    for problem in problems:
        if problem.field:
            by_field.setdefault(str(problem.field[0]), []).append(problem.message)
    message = "; ".join(map(str, problems)) or "The request is not valid."
    general = [problem.message for problem in problems if not problem.field] if problems else [message]
    return Refusal(400, code, message, issues={"fieldErrors": by_field, "formErrors": general})


def unknown_models(strange: list[str], requested: list[str]) -> Refusal:
    message = "Some of these models are not in the catalogue. See GET /api/models."
    return Refusal(400, "unknown_models", message, unknown_models=strange, models_requested=requested)


def ineligible_models(disabled: list[str]) -> Refusal:
    message = "Some of these models are turned off for this account."
    return Refusal(400, "ineligible_models", message, ineligible_models=disabled)


def insufficient_active_models(picked: int) -> Refusal:
    message = "A panel needs enabled models from at least two providers."
    return Refusal(400, "insufficient_active_models", message, collapsed_buckets=list(CLASSES[picked:]))


def credit_exhausted(now: float, balances: dict[str, int], requested: list[str]) -> Refusal:
    refusal = Refusal(
        403,
        "credit_exhausted",
        "The wallet is empty.",
        effective_balance_usd=usd(sum(balances.values())),
        per_model_minimum_usd=MINIMUM_USD,
        next_reset_at=iso(next_month(now)),
        models_requested=requested,
    )
    refusal.extras |= {f"{bucket}_usd": usd(balances.get(bucket, 0)) for bucket in BUCKETS}
    return refusal


def terms_pending(call: Call) -> Refusal:
    terms = {
        "doc_types_pending": ["terms"],
        "current_versions": {"terms": "2"},
        "deadline": iso(next_midnight(call.now) - DAY),
        "summary_urls": {"terms": f"{call.base_url}/terms"},
        "acceptance_url": f"{call.base_url}/terms/accept",
    }
    message = "The terms have changed. Accept them to go on."
    return Refusal(403, "terms_acceptance_required", message, terms_acceptance_required=terms)


def rate_limited(wait: float) -> Refusal:
    seconds = max(math.ceil(round(wait, 3)), 1)
    return Refusal(429, "rate_limited", "Too many requests in a short time.", retry_after_seconds=seconds)


def daily_limit_reached(call: Call) -> Refusal:
    resets_at = iso(next_midnight(call.now))
    return Refusal(429, "daily_limit_reached", "Today's rounds are all used.", resets_at=resets_at)
