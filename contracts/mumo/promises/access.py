from collections.abc import Iterator

from troth.checking import Finding, History, expect
from troth.patterns import Keys, Tenancy, by_caller, restaged, setting

from ..api import CREATE, DEFAULTS, HEALTH, LIST, MODELS, SESSION, TERMS, UNDER_SESSION, code, route, whole
from ..contract import contract
from ..steps import SPEND, commit, finish, plain_body, ready
from ..views.writes import writes

# Refusals that a server may give before it has looked the session up.
EARLIER = (TERMS, "credit_exhausted", "registration_required", "wait_sunset", "idempotency_conflict")


NOT_FOUND = [route(name, "responses/404") for name in UNDER_SESSION]
owners = Tenancy(
    contract,
    "session",
    create=CREATE,
    read=SESSION,
    key=["session_id", "id"],
    routes=UNDER_SESSION,
    lists={LIST: "items"},
    make=commit,
    finish=finish,
    body=plain_body,
    excused=lambda refusal: refusal.status == 400 or code(refusal) in EARLIER,
    proves="error-envelope",
)
owners.hidden_from_others(
    "foreign-session-hidden", fields={"error": "not_found"}, like_missing=["retryable"], cites=NOT_FOUND
)
owners.missing_not_found("missing-session-not-found", fields={"error": "not_found"}, cites=NOT_FOUND)

keys = Keys(
    contract,
    operations=[LIST, MODELS, DEFAULTS, CREATE, *UNDER_SESSION],
    path=lambda run: {"id": ready(run)} if run.can(SPEND) else {},
    body=plain_body,
    options={"wait": ["true"]},
)
keys.revoked_refused(
    "revoked-key-refused", cites=[route(name, "responses/401") for name in (CREATE, LIST, MODELS)]
)


@contract.promise("terms-gate", cites=[route(name, "responses/403") for name in (CREATE, LIST, SESSION)])
def terms_gate(history: History) -> Iterator[Finding]:
    """Until new terms are accepted, every route about sessions is closed with `terms_acceptance_required`."""
    gated = history.decided(CREATE, LIST, *UNDER_SESSION)
    closed = by_caller(each for each in gated if history.complete and code(each) == TERMS)
    for exchange in gated:
        write = writes(history).get(exchange)
        if (write and not write.fresh) or not (exchange.ok or code(exchange) == TERMS):
            continue
        pending, staged = setting(history, exchange, "terms_pending")
        around = closed[exchange.caller].around(exchange)
        if pending or (around and not restaged(history, *around)):
            yield expect(exchange, 403, error=TERMS, because=staged or around)
        elif staged and code(exchange) == TERMS:
            yield whole(exchange).holds("error", False, "no refusal once the terms are accepted", staged)


@contract.promise("health-is-open", cites=route(HEALTH))
def health_is_open(history: History) -> Iterator[Finding]:
    """The health check needs no key, and takes no notice of a bad one."""
    for exchange in history.of(HEALTH):
        unlucky = exchange.faults or exchange.status in (408, 429) or (exchange.status or 0) >= 500
        if exchange.credential in ("none", "bogus") and not unlucky:
            yield expect(exchange, 200)
