"""Error bodies, keys and accounts."""

from collections.abc import Iterator
from itertools import pairwise

from troth._json import Json
from troth.checking import Exchange, Finding, History, Staged, derived, equal, expect, holds

from .api import ERROR, STATUSES
from .contract import contract

CODES = {
    400: ["invalid"],
    401: ["unauthorized"],
    402: ["insufficient_credits"],
    403: ["forbidden"],
    409: ["idempotency_conflict"],
    429: ["rate_limited"],
    500: ["provider_error", "internal"],
}
STEADY = 3  # replies alike, before their wording is taken to depend on the key


@contract.promise("code-fits-status", cites=[f"{ERROR}/code", STATUSES])
def code_fits_status(history: History) -> Iterator[Finding]:
    """An error's `code` is the one that belongs to its status."""
    for exchange in _errors(history):
        if codes := CODES.get(exchange.status or 0):
            code, cause = exchange.get("error.code"), str(exchange.status)
            yield holds(code in codes, " or ".join(codes), code, exchange, field="error.code", cause=cause)


@contract.promise("extras-only-where-due", cites=[f"{ERROR}/options", f"{ERROR}/retryAfter"])
def extras_only_where_due(history: History) -> Iterator[Finding]:
    """No error but a 402 has `options`, and none but a 429 has `retryAfter`."""
    for exchange in _errors(history):
        for path, status in (("error.options", 402), ("error.retryAfter", 429)):
            if exchange.status != status:
                yield equal(path, exchange.get(path), None, exchange)


@contract.promise("bad-keys-look-alike", cites=f"{STATUSES}/401")
def bad_keys_look_alike(history: History) -> Iterator[Finding]:
    """A 401 does not reveal whether the key was absent, ill-formed, never issued or revoked."""
    refusals = []
    for exchange in history.of("synthesize"):
        revocation = _revocations(history).get(exchange.caller)
        if exchange.faults or not (revocation or exchange.credential in ("none", "bogus")):
            continue
        if exchange.status == 401 and exchange.json is not None:
            refusals.append(exchange)
        elif exchange.valid and exchange.status in (200, 400, 402, 403):
            yield expect(exchange, 401, because=revocation)
    kinds = list(history.group(lambda each: each.request.headers.get("authorization", ""), refusals).values())
    # Wording is free to change from one reply to the next. It tells only if each kind of key has its own.
    steady = history.complete and all(len({str(e.get("error.message")) for e in kind}) == 1 for kind in kinds)
    for one, other in pairwise(kinds):
        yield equal("the error's outline", _outline(other[0]), _outline(one[0]), other[0], one[0])
    for one, other in pairwise(kind for kind in kinds if steady and len(kind) >= STEADY):
        yield equal(
            "error.message", other[0].get("error.message"), one[0].get("error.message"), other[0], one[0]
        )


@contract.promise("blocked-account", cites=f"{STATUSES}/403")
def blocked_account(history: History) -> Iterator[Finding]:
    """Good keys get 403 while their account is barred from the API, and only then."""
    for exchange in history.of("synthesize"):
        staged = history.setting(exchange, "blocked")
        good = exchange.valid and not exchange.faults and exchange.caller not in _revocations(history)
        if staged and staged.shown["blocked"] and good and exchange.status in (200, 401, 403):
            yield expect(exchange, 403, because=staged)
        elif staged and good and exchange.status == 403:
            yield holds(False, "no 403 for an account in good standing", "status 403", exchange, staged)


@derived
def _errors(history: History) -> list[Exchange]:
    return [each for each in history.of("synthesize") if not each.ok and isinstance(each.get("error"), dict)]


@derived
def _revocations(history: History) -> dict[str | None, Staged]:
    return {each.shown["key"]: each for each in history.stagings if each.asked.get("revoked") and each.shown}


def _outline(refusal: Exchange) -> dict[str, Json]:
    error = refusal.get("error")
    return {"code": refusal.get("error.code"), "fields": sorted(error) if isinstance(error, dict) else []}
