import re
from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, expect, holds
from troth.patterns import breach, expect_refusal, schema, setting

from ..api import DIAL, GET, code, route
from ..contract import contract, for_each
from ..views.callers import caller_of
from ..views.sessions import Session, sessions

DIALLING = route("post", "/realtime/session/{session_id}/dial")
_UNASSIGNED = re.compile(r"\+1?999\d+")  # neither a country code nor a North American area code


def _dials(history: History) -> Iterator[tuple[Session, Exchange]]:
    decided = (each for each in history.decided(DIAL) if each.valid)
    return ((sessions(history)[each.path["session_id"].lower()], each) for each in decided)


@for_each(_dials, "dial-needs-api-key", cites=DIALLING)
def dial_needs_api_key(history: History, _: Session, dial: Exchange) -> Iterator[Finding]:
    """A dial with an end user's token is refused with 403 `dial_requires_api_key`."""
    caller = caller_of(history, dial)
    if (caller.mint or caller.told("credential") == "user_token") and dial.status in (200, 403):
        yield expect(dial, 403, because=caller.mint, error__code="dial_requires_api_key")


@for_each(_dials, "dial-needs-live-session", cites=[DIALLING, schema("DialResponse")])
def dial_needs_live_session(history: History, session: Session, dial: Exchange) -> Iterator[Finding]:
    """Only a running session can be dialled into: one that is unknown gets 404, and one that is over 409."""
    caller = caller_of(history, dial)
    if dial.status in (400, 402, 403, 422):  # it did not get past the gates
        return
    missing = (e for e in session.sent(GET) if e.status == 404 and not e.faults and e.caller == dial.caller)
    if dial.caller and (unknown := next((each for each in missing if each.before(dial)), None)):
        yield expect(dial, 404, because=unknown)
    elif session.over and session.is_over(dial) and (dial.status != 404 or session.is_there(caller, dial)):
        yield expect(dial, 409, because=session.over.exchange)
    elif dial.ok:
        yield holds(dial.body is None or dial.get("dial_id"), "a dial_id", dial.json, dial, field="dial_id")
    elif session.is_running(dial) and session.is_there(caller, dial):
        # A session may take only one call.
        tried = [each for each in session.sent(DIAL) if not each.refused]
        if dial.status == 404 or (history.exclusive and not tried):
            yield expect(dial, 200, because=session.start)


@for_each(_dials, "dial-caller-id", cites=schema("DialBody", "caller_number"))
def dial_caller_id(history: History, _: Session, dial: Exchange) -> Iterator[Finding]:
    """A caller id that the workspace does not hold is refused with 400 `caller_number_not_available`."""
    number, pool = dial.sent.get("caller_number"), setting(history, dial, "caller_numbers").value
    if number is None or dial.status not in (200, 400, 422) or dial.get("error.type") == "validation_error":
        return
    if _UNASSIGNED.fullmatch(number) if pool is None else number not in pool:
        yield expect(dial, 400, error__code="caller_number_not_available")
    elif pool and code(dial) == "caller_number_not_available":
        yield breach("a number from the pool to be accepted", code(dial), dial, field="error.code")


@contract.promise("dial-gates", cites=DIALLING)
def dial_gates(history: History) -> Iterator[Finding]:
    """No call is placed while phone calls are switched off, or once the week's minutes are spent."""
    for dial in (each for each in history.of(DIAL) if each.valid):
        if setting(history, dial, "phone_calls_enabled").value is False:
            yield from expect_refusal(dial, (400, 402, 403), "phone calls are off")
        elif setting(history, dial, "weekly_phone_minutes").value == 0:
            yield from expect_refusal(dial, (400, 402, 403, 429), "the week's minutes are spent")
