"""Scenarios that dial the user's own number. Only the first is meant to make it ring, and once."""

from troth.checking import Key, Run

from ..api import DIAL, GET, MAY_START, VERIFY
from ..client import Client
from ..contract import contract
from ..steps import import_call, mint, start

NEEDS = "write spend dial"
NOBODYS = "+19995550147"  # no such area code has been given out


def dial(run: Run, session: str, key: Key = "key", **fields: str) -> None:
    run.call(DIAL, {"phone_number": run.values["phone"], **fields}, session_id=session, key=key, retry=False)


@contract.scenario(proves="dial-needs-* dial-caller-id workspaces-are-apart good-key-*", needs=NEEDS)
def dial_into_a_session(run: Run) -> None:
    run.call(VERIFY)
    unknown, session = run.uuid(), start(run)
    run.call(GET, session_id=unknown)
    dial(run, unknown)
    if run.can("key:other"):
        dial(run, session, "other")
    dial(run, session, caller_number=NOBODYS)
    dial(run, session)
    run.call(GET, session_id=session)


@contract.scenario(proves="dial-needs-api-key", needs=NEEDS)
def dial_with_a_token(run: Run) -> None:
    token = mint(run)
    dial(run, start(run, key=token.jwt), token.jwt)


@contract.scenario(proves="dial-needs-live-session", needs=NEEDS)
def dial_after_the_end(run: Run) -> None:
    client = Client(run)
    client.end()
    run.until(lambda: run.must(GET, session_id=client.session).get("status") != "active")
    dial(run, client.session)
    run.call(GET, session_id=client.session)


@contract.scenario(proves="dial-needs-live-session", needs=f"{NEEDS} key:user_token")
def dial_into_an_import(run: Run) -> None:
    session = import_call(run)
    run.must(GET, session_id=session)
    dial(run, session)
    run.call(GET, session_id=session)


@contract.scenario(
    proves="dial-gates", needs=f"{NEEDS} accounts setting:phone_calls_enabled setting:weekly_phone_minutes"
)
def dial_through_closed_gates(run: Run) -> None:
    for gate in ({"phone_calls_enabled": False}, {"weekly_phone_minutes": 0}):
        _, key = run.add_account(**gate)
        dial(run, start(run, key=key), key)


@contract.scenario(proves="scopes-enforced", needs=f"{NEEDS} accounts setting:scopes")
def dial_without_the_scope(run: Run) -> None:
    _, key = run.add_account(scopes=[MAY_START])
    run.call(VERIFY, key=key)
    dial(run, start(run, key=key), key)
