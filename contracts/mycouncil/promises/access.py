"""Errors, and who may reach what."""

import json
from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, expect
from troth.patterns import PRESENT, Errors, Tenancy

from ..api import DEBATE, ERRORS, EXPORTS, TEAM, WORK_ROUTES
from ..contract import contract
from ..views.roster import issues


def is_stranger(history: History, start: Exchange, exchange: Exchange) -> bool:
    """A member may be the user behind the other key, but is never an account that the run has opened."""
    if exchange.caller in issues(history):
        return bool(history.staged(start.account, "account"))
    return bool(start.account and exchange.account and start.account != exchange.account)


errors = Errors(contract, only=lambda _, error: (error.status or 0) <= 500)
errors.have("error-is-detail", {"detail": PRESENT}, cites=ERRORS)

IDS = {"job_id": "job_id", "conversation_id": "conversation_id"}
owners = Tenancy(contract, "debate", create="startDebate", read="getJob", key=IDS, routes=WORK_ROUTES)
owners.hidden_from_others("foreign-work-hidden", is_stranger=is_stranger, cites=[ERRORS, EXPORTS])
owners.missing_not_found("missing-work-is-404", cites=ERRORS)


@contract.promise("bad-input-is-422", cites=[ERRORS, DEBATE])
def bad_input_is_422(history: History) -> Iterator[Finding]:
    """A request that has no `content`, or whose `config` cannot be read as JSON, gets 422."""
    for exchange in history.decided("autoConfig", "startDebate"):
        if exchange.status != 403 and (flaw := _flaw(exchange)):
            yield expect(exchange, 422)._replace(cause=f"{flaw} in {exchange.operation}")


@contract.promise("key-cannot-mint-own-keys", cites=[TEAM, ERRORS])
def key_cannot_mint_own_keys(history: History) -> Iterator[Finding]:
    """An API key that asks for another key of its own account gets 403."""
    last_served = {each.caller: each for each in history.ok()}
    for exchange in history.of("createOwnKey"):
        # In a recording, the credential may be the web login, which this route does take.
        api_key = exchange.account or exchange.caller in issues(history)
        if exchange.faults or not api_key:
            continue
        served = last_served.get(exchange.caller)
        if exchange.ok or exchange.status == 403:
            yield expect(exchange, 403)
        elif exchange.status == 401 and served and exchange.before(served):
            yield expect(exchange, 403, because=served)


def _flaw(exchange: Exchange) -> str:
    if not (exchange.request_seen and isinstance(exchange.sent, dict)):
        return ""
    if "content" not in exchange.sent:
        return "no content"
    config = exchange.sent.get("config")
    try:
        if exchange.operation == "startDebate" and isinstance(config, str) and config.strip():
            json.loads(config)  # the laxest reader: what it takes, a server may
    except (ValueError, RecursionError):
        return "a config that is not JSON"
    return ""
