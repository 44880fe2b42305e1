import json
from collections.abc import Iterator
from types import UnionType

from troth.checking import Exchange, Finding, History, derived, expect, holds

from ..api import APPEND, CREATE, LIST, RETIRED, SHARE, body_of, code, route, schema
from ..contract import contract
from ..views.balances import nothing_charged
from ..views.census import nothing_added
from ..views.observations import whole
from ..views.writes import judged_on_body, writes

TERMS = "terms_acceptance_required"
USUAL_CODES = {
    400: "invalid_params",
    401: "unauthorized",
    403: TERMS,
    404: "not_found",
    500: "internal_error",
}
_OF_WRITES = {403: f"credit_exhausted {TERMS}", 409: "idempotency_conflict session_busy", 410: "wait_sunset"}
_OF_BODIES = "malformed_json invalid_request unknown_models"
OWN_CODES = {
    CREATE: _OF_WRITES
    | {400: f"{_OF_BODIES} ineligible_models insufficient_active_models", 429: "rate_limited"},
    APPEND: _OF_WRITES | {400: f"{_OF_BODIES} invalid_params", 429: "rate_limited daily_limit_reached"},
    SHARE: {403: f"registration_required {TERMS}", 500: "share_failed"},
    LIST: {400: "invalid_params invalid_request"},  # the errata add this status, and no code is given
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


@derived
def errors(history: History) -> list[Exchange]:
    """Those with a status that the operation lists. Any other may be a gateway's."""
    return [
        each
        for each in history
        if each.operation and each.status and each.status >= 400 and each.body is not None
        if not each.failure and history.spec.operation(each.operation).response(each.status)
    ]


@contract.promise("error-envelope", cites=schema("Error"))
def error_envelope(history: History) -> Iterator[Finding]:
    """An error holds a message, a `retryable` flag and a code that its operation lists for that status."""
    for exchange in errors(history):
        reply = whole(exchange)
        codes = (USUAL_CODES | OWN_CODES.get(exchange.operation, {}))[exchange.status or 0].split()
        yield reply.holds("error", code(exchange) in codes, " or ".join(codes))
        yield reply.holds("message", isinstance(reply.get("message"), str), "a text")
        yield reply.holds("retryable", isinstance(reply.get("retryable"), bool), "true or false")


@contract.promise("retryable-fits-cause", cites=[schema("Error.retryable"), route(APPEND, "responses/409")])
def retryable_fits_cause(history: History) -> Iterator[Finding]:
    """A 5xx or a busy session is marked as worth retrying, and bad input, a bad key or no credit is not."""
    for exchange in filter(code, errors(history)):
        if exchange.status == 500 or code(exchange) == "session_busy":
            yield expect(exchange, retryable=True)
        elif exchange.status in (400, 401) or code(exchange) in ("credit_exhausted", "registration_required"):
            yield expect(exchange, retryable=False)


@contract.promise("error-extras", cites=schema("Error"))
def error_extras(history: History) -> Iterator[Finding]:
    """An error comes with the further fields that belong to its code."""
    for exchange in errors(history):
        extras = EXTRAS.get(code(exchange), {})
        if (exchange.operation, code(exchange)) == (CREATE, "credit_exhausted"):
            extras = extras | {"models_requested": object}
        for path, kind in extras.items():
            parent, _, name = path.rpartition(".")
            holder = exchange.get(parent) if parent else exchange.json
            present = isinstance(holder, dict) and name in holder
            actual = holder[name] if present else "no such field"
            wanted = f"a well-formed {path} with {code(exchange)}"
            yield holds(present and isinstance(actual, kind), wanted, actual, exchange, field=path)


@contract.promise("issues-name-the-field", cites=schema("Error"))
def issues_name_the_field(history: History) -> Iterator[Finding]:
    """When one field of a body is at fault, `fieldErrors` has an entry under its name."""
    for exchange in judged_on_body(history):
        named = {problem.field[0] if problem.field else None for problem in exchange.inputs.problems}
        errors = exchange.get("issues.fieldErrors")
        if len(named) == 1 and code(exchange) == "invalid_request" and isinstance(errors, dict):
            [name] = named
            # A rule that only the text states may be reported for the form as a whole.
            in_prose = any(problem.kind == "pattern" for problem in exchange.inputs.problems)
            if name and name not in RETIRED[exchange.operation] and not in_prose:
                yield whole(exchange).holds("issues.fieldErrors", name in errors, f"an entry for {name}")


@contract.promise("malformed-json", cites=[route(CREATE, "responses/400"), route(APPEND, "responses/400")])
def malformed_json(history: History) -> Iterator[Finding]:
    """Unparseable text is `malformed_json`, and JSON that breaks the schema is `invalid_request`."""
    for exchange in judged_on_body(history):
        problems = [each for each in exchange.inputs.problems if not contract.tolerates(exchange, each)]
        if not problems or not exchange.request.body.strip():
            continue
        if any(problem.kind == "syntax" for problem in problems):
            if _unparseable(exchange.request.body):
                yield expect(exchange, 400, error="malformed_json")
        elif not ("models" in body_of(exchange) and code(exchange).endswith("_models")):
            yield expect(exchange, 400, error="invalid_request")


@contract.promise("refusal-changes-nothing", cites=[schema("Ack"), "#/info/description"])
def refusal_changes_nothing(history: History) -> Iterator[Finding]:
    """A refused write makes no session, adds no round and costs nothing."""
    refused = [write for write in writes(history) if write.exchange.refused]
    yield from nothing_added(history, refused)
    yield from nothing_charged(history, refused)


def _unparseable(body: bytes) -> bool:
    """Whether even a lenient parser, which takes NaN, a BOM or bad UTF-8, would give up."""
    try:
        json.loads(body.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError) as error:
        return isinstance(error, json.JSONDecodeError)
    return False
