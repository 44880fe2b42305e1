from collections.abc import Iterator
from types import UnionType

from troth.checking import Exchange, Finding, History, expect
from troth.patterns import Errors, Validation, schema

from ..api import APPEND, CREATE, LIST, RETIRED, SHARE, TERMS, WRITES, body_of, code, route, whole
from ..contract import contract, for_each
from ..views.wallet import wallet
from ..views.writes import judged_on_body, replays

USUAL_CODES = {
    400: ["invalid_params"],
    401: ["unauthorized"],
    403: [TERMS],
    404: ["not_found"],
    500: ["internal_error"],
}
_OF_WRITES = {
    403: ["credit_exhausted", TERMS],
    409: ["idempotency_conflict", "session_busy"],
    410: ["wait_sunset"],
}
_OF_BODIES = ["malformed_json", "invalid_request", "unknown_models"]
_OF_PANELS = ["ineligible_models", "insufficient_active_models"]
OWN_CODES = {
    CREATE: _OF_WRITES | {400: [*_OF_BODIES, *_OF_PANELS], 429: ["rate_limited"]},
    APPEND: _OF_WRITES | {400: [*_OF_BODIES, "invalid_params"], 429: ["rate_limited", "daily_limit_reached"]},
    SHARE: {403: ["registration_required", TERMS], 500: ["share_failed"]},
    LIST: {400: ["invalid_params", "invalid_request"]},  # the errata add this status, and no code is given
}

NUMBER = int | float
_ISSUES: dict[str, type | UnionType] = {"issues.fieldErrors": dict, "issues.formErrors": list}
# `object` stands where the document names a field and leaves its type open.
EXTRAS: dict[str, dict[str, type | UnionType]] = {
    "invalid_request": _ISSUES,
    "invalid_params": _ISSUES,
    "unknown_models": {"unknown_models": list, "models_requested": object},
    "ineligible_models": {"ineligible_models": list},
    "insufficient_active_models": {"collapsed_buckets": object},
    "credit_exhausted": {
        **{f"{name}_usd": NUMBER for name in ("effective_balance", "free", "subscription", "refill")},
        "per_model_minimum_usd": object,
        "next_reset_at": object,
    },
    TERMS: {
        f"{TERMS}.{name}": object
        for name in ("doc_types_pending", "current_versions", "deadline", "summary_urls", "acceptance_url")
    },
    "idempotency_conflict": {"original_request_fingerprint": object},
    "rate_limited": {"retry_after_seconds": NUMBER},
    "daily_limit_reached": {"resets_at": str},
}


def _is_listed(history: History, error: Exchange) -> bool:
    """Any other status may be a gateway's."""
    return history.spec.operation(error.operation).response(error.status or 0) is not None


errors = Errors(contract, code="error", only=_is_listed)
errors.codes_fit("error-envelope", USUAL_CODES, by_operation=OWN_CODES, cites=schema("Error"))
errors.have("error-envelope", {"message": str, "retryable": bool})
RETRYING = [schema("Error.retryable"), route(APPEND, "responses/409")]
FINAL = ["credit_exhausted", "registration_required"]
errors.have(
    "retryable-fits-cause", {"retryable": True}, statuses=[500], codes=["session_busy"], cites=RETRYING
)
errors.have("retryable-fits-cause", {"retryable": False}, statuses=[400, 401], codes=FINAL)
errors.extras("error-extras", EXTRAS, cites=schema("Error"))
of_creates = Errors(contract, code="error", only=lambda _, error: error.operation == CREATE)
of_creates.extras("error-extras", {"credit_exhausted": {"models_requested": object}})


@for_each(judged_on_body, "issues-name-the-field", cites=schema("Error"))
def issues_name_the_field(history: History, exchange: Exchange) -> Iterator[Finding]:
    """When one field of a body is at fault, `fieldErrors` has an entry under its name."""
    named = {problem.field[0] if problem.field else None for problem in exchange.inputs.problems}
    issues = exchange.get("issues.fieldErrors")
    if len(named) == 1 and code(exchange) == "invalid_request" and isinstance(issues, dict):
        [name] = named
        # A rule that only the text states may be reported for the form as a whole.
        in_prose = any(problem.kind == "pattern" for problem in exchange.inputs.problems)
        if name and name not in RETIRED[exchange.operation] and not in_prose:
            yield whole(exchange).holds("issues.fieldErrors", name in issues, f"an entry for {name}")


@for_each(judged_on_body, "malformed-json", cites=[route(name, "responses/400") for name in WRITES])
def bad_body_is_invalid_request(history: History, exchange: Exchange) -> Iterator[Finding]:
    """Unparseable text is `malformed_json`, and JSON that breaks the schema is `invalid_request`."""
    kinds = {each.kind for each in exchange.inputs.problems if not contract.tolerates(exchange, each)}
    about_models = "models" in body_of(exchange) and code(exchange).endswith("_models")
    if kinds and "syntax" not in kinds and exchange.request.body.strip() and not about_models:
        yield expect(exchange, 400, error="invalid_request")


Validation(contract, requests=judged_on_body).bad_json_refused("malformed-json", {"error": "malformed_json"})


@contract.promise("refusal-changes-nothing", cites=[schema("Ack"), "#/info/description"])
def refusal_changes_nothing(history: History) -> Iterator[Finding]:
    """A refused write makes no session, adds no round and costs nothing."""
    refused = [write for write in history.of(*WRITES) if write.refused]
    yield from replays.nothing_added(history, refused)
    yield from wallet.charged_nothing(history, refused)
