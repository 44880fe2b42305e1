"""Errors, and who may reach what."""

import json
from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, expect, holds

from ..api import DEBATE, ERRORS, EXPORTS, TEAM
from ..contract import contract
from ..steps import CONVERSATION_ROUTES, NOTHING
from ..views.debates import debates
from ..views.roster import issues

WORK_ROUTES = ("getJob", *CONVERSATION_ROUTES)


@contract.promise("error-is-detail", cites=ERRORS)
def error_is_detail(history: History) -> Iterator[Finding]:
    """The body of an error is a JSON object that has a `detail`."""
    for exchange in history.of():
        demanded = exchange.operation and exchange.operation not in contract.optional
        # A gateway's 502 is not the API speaking.
        if demanded and (exchange.refused or exchange.status == 500) and exchange.body is not None:
            shown = exchange.body[:200].decode(errors="replace") or "no body"
            yield holds(
                exchange.get("detail") is not None, "JSON with detail", shown, exchange, field="detail"
            )


@contract.promise("bad-input-is-422", cites=[ERRORS, DEBATE])
def bad_input_is_422(history: History) -> Iterator[Finding]:
    """A request that has no `content`, or whose `config` cannot be read as JSON, gets 422."""
    for exchange in history.decided("autoConfig", "startDebate"):
        if exchange.status != 403 and (flaw := _flaw(exchange)):
            yield expect(exchange, 422)._replace(cause=f"{flaw} in {exchange.operation}")


@contract.promise("foreign-work-hidden", cites=[ERRORS, EXPORTS])
def foreign_work_hidden(history: History) -> Iterator[Finding]:
    """To another account, a job or a conversation is a 404 on every route that names it."""
    for exchange in history.decided(*WORK_ROUTES):
        debate = debates(history).named_by(exchange)
        if debate and exchange.account and debate.start.account not in (None, exchange.account):
            yield expect(exchange, 404, because=debate.start)._replace(cause=exchange.operation)


@contract.promise("missing-work-is-404", cites=ERRORS)
def missing_work_is_404(history: History) -> Iterator[Finding]:
    """A job or a conversation that never existed is a 404."""
    for exchange in history.decided(*WORK_ROUTES):
        # A server whose ids have another form may call this one invalid.
        if NOTHING in exchange.path.values() and exchange.credential == "offered" and exchange.status != 422:
            yield expect(exchange, 404)._replace(cause=exchange.operation)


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
