from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, equal, expect, holds
from troth.patterns import PRESENT, Observation, breach, expect_refusal, schema, setting

from ..api import DIAL, MAY_START, STARTS, UMBRELLA, VERIFY, code, route
from ..contract import contract, for_each
from ..views.access import HIDDEN, in_another_workspace, owners
from ..views.callers import Caller, caller_of, callers, tokens
from ..views.sessions import is_sound, sessions
from .evidence import left_no_session


@for_each(
    callers, "scopes-enforced", cites=["#/info/description", route("get", "/sessions/{session_id}/usage")]
)
def scopes_enforced(history: History, caller: Caller) -> Iterator[Finding]:
    """An operation admits only a credential with its scope, and usage admits either of two."""
    if caller.scopes is None:
        return
    source = caller.mint or caller.verifications[0]
    for each in (request for request in caller.requests if request.operation):
        raw = history.spec.operation(each.operation).raw
        needed, either = raw.get("x-required-scopes", []), raw.get("x-required-scopes-any-of", [])
        if not set(needed) <= set(caller.scopes) or (either and set(either).isdisjoint(caller.scopes)):
            yield from expect_refusal(each, [403], f"it needs {' or '.join(needed or either)}", source)
        elif (needed or either) and caller.is_key and _is_barred(each) and not each.path:
            yield breach("no 403, since the key has the scope", "status 403", each, source)
        elif either and _is_barred(each) and _is_own(history, caller, each):
            yield breach(f"usage with {' or '.join(either)}", "status 403", each, source)


@contract.promise("good-key-is-known", cites=schema("ErrorBody"))
def good_key_is_known(history: History) -> Iterator[Finding]:
    """A key that is accepted before and after, and has the scope, is never told 401 for another mistake."""
    for caller in (each for each in callers(history).values() if each.is_key and each.scopes):
        first = caller.verifications[0]
        last = max((each for each in caller.requests if each.ok), key=lambda each: each.started)
        for each in caller.requests:
            needed = each.operation and history.spec.operation(each.operation).raw.get("x-required-scopes")
            entitled = needed and set(needed) <= set(caller.scopes or ())
            if entitled and each.refused and not each.faults and first.before(each) and each.before(last):
                yield holds(each.status != 401, "another status than 401", "status 401", each, first, last)


@for_each(
    tokens, "workspaces-are-apart", cites=["#/components/securitySchemes/ApiKeyAuth", schema("SessionRecord")]
)
def workspaces_are_apart(history: History, token: Caller) -> Iterator[Finding]:
    """A key reaches no session and no token of another workspace, by any route."""
    foreign = [each for each in token.revocations if token.is_foreign(caller_of(history, each))]
    own = [each for each in token.revocations if each not in foreign]
    if not foreign:
        return
    for use in token.requests:
        at_risk = foreign[0].before(use) and token.is_young(use) and (not own or use.before(own[0]))
        if at_risk and use.operation == VERIFY and (use.ok or (_is_401(use) and history.complete)):
            yield expect(use, 200, because=foreign[0])


owners.hidden_from_others("workspaces-are-apart", status=HIDDEN, is_stranger=in_another_workspace)


@contract.promise(
    "verify-tells-the-truth", cites=[schema("VerifyResponse"), route("get", "/realtime/verify")]
)
def verify_tells_the_truth(history: History) -> Iterator[Finding]:
    """Verifying says what kind of credential this is and whether it can start a session, and starts none."""
    for each in filter(is_sound, history.ok(VERIFY)):
        scopes, is_key = each.json["scopes"], each.json["credential"] == "api_key"
        yield equal("can_start_sessions", each.json["can_start_sessions"], MAY_START in scopes, each)
        shown, hidden = ("workspace", "external_user_id") if is_key else ("external_user_id", "workspace")
        yield from Observation.of(each).check({shown: PRESENT, hidden: None})
        if (granted := setting(history, each, "scopes").value) is not None and UMBRELLA not in granted:
            yield equal("scopes", sorted(scopes), sorted(granted), each)
    for start in history.decided(*STARTS):
        caller = caller_of(history, start)
        if (able := caller.told("can_start_sessions")) is False:
            yield from expect_refusal(start, [403], "can_start_sessions is false", caller.verifications[0])
        elif able and start.status == 403 and "scope" in str(code(start)):
            yield breach("no refusal for want of a scope", code(start), start, caller.verifications[0])
    for finding, meanwhile in left_no_session(history, history.ok(VERIFY)):
        if not any(each.operation in STARTS and each.refused for each in meanwhile):
            yield finding


@contract.promise("umbrella-scope-expands", cites=schema("VerifyResponse", "scopes"))
def umbrella_scope_expands(history: History) -> Iterator[Finding]:
    """A key that holds `realtime:use` is shown with that scope and with those beneath it."""
    for each in filter(is_sound, history.ok(VERIFY)):
        scopes = each.json["scopes"]
        if UMBRELLA in scopes or UMBRELLA in (setting(history, each, "scopes").value or ()):
            # The document does not list the scopes beneath it. Starting is the one that it cannot lack.
            both = {UMBRELLA, MAY_START} <= set(scopes)
            yield holds(both, f"{UMBRELLA} and {MAY_START}", scopes, each, field="scopes")


def _is_401(exchange: Exchange) -> bool:
    return exchange.status == 401 and not exchange.faults


def _is_barred(exchange: Exchange) -> bool:
    """A start or a dial can be forbidden for other reasons than a scope."""
    return exchange.status == 403 and not exchange.faults and exchange.operation not in (*STARTS, DIAL)


def _is_own(history: History, caller: Caller, exchange: Exchange) -> bool:
    session = sessions(history).get(str(exchange.path.get("session_id")).lower())
    return bool(session and session.is_there(caller, exchange))
