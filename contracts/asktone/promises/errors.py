"""Error bodies, keys and accounts."""

from collections.abc import Iterator

from troth.checking import Finding, History, expect
from troth.patterns import Errors, Keys, breach, setting

from ..api import ERROR, STATUSES
from ..contract import contract
from ..steps import ANY_ERROR, cheapest

CODES = {
    400: ["invalid"],
    401: ["unauthorized"],
    402: ["insufficient_credits"],
    403: ["forbidden"],
    409: ["idempotency_conflict"],
    429: ["rate_limited"],
    500: ["provider_error", "internal"],
}
RARE = ["status-409", "status-500", "internal-error"]

errors = Errors(contract, code="error.code", faults=RARE, operation="synthesize", body=cheapest)
errors.codes_fit("code-fits-status", CODES, cites=[f"{ERROR}/code", STATUSES])
errors.only_with(
    "extras-only-where-due",
    {"error.options": 402, "error.retryAfter": 429},
    cites=[f"{ERROR}/options", f"{ERROR}/retryAfter"],
)

keys = Keys(contract, operations=["synthesize"], body=cheapest, proves=ANY_ERROR)
keys.look_alike(
    "bad-keys-look-alike", fields=["error.code"], wording="error.message", cites=f"{STATUSES}/401"
)


@contract.promise("blocked-account", cites=f"{STATUSES}/403")
def blocked_account(history: History) -> Iterator[Finding]:
    """Good keys get 403 while their account is barred from the API, and only then."""
    revoked = keys.revocations(history)
    for exchange in history.of("synthesize"):
        blocked, staged = setting(history, exchange, "blocked")
        good = exchange.valid and not exchange.faults and exchange.caller not in revoked
        if blocked and good and exchange.status in (200, 401, 403):
            yield expect(exchange, 403, because=staged)
        elif staged and good and exchange.status == 403:
            yield breach("no 403 for an account in good standing", "status 403", exchange, staged)
