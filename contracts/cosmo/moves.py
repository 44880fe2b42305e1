"""The state machine, which mixes workspaces, tokens, sessions, sockets, races and time."""

from typing import NamedTuple

from troth.checking import Made, Run
from troth.spec import Json

from . import api
from .api import DELETE, GET, LIST, READS, REVOKE, START, VERIFY
from .client import Client, chunked
from .contract import contract
from .payloads import LOOK_UP, SEARCH, config
from .scenarios.dialling import dial
from .scenarios.refusals import BREACHES
from .scenarios.talking import BAD_MESSAGES, GREETING
from .steps import Token, import_call, mint, start

SPEND = "write spend"
TOKEN, SESSION = Made("token"), Made("session")
ALL_SCOPES = list(api.TOKEN_SCOPES)
_TOKENS = "token-* revoke-* end-user-*"
_RECORDS = "start-reads-back status-is-final usage-* timeline-* list-pages delete-* workspaces-* artifacts-*"
_LIVE = "ping-pong text-* context-* final-* activity-* envelopes-* bad-message-* live-usage-* end-completes-*"


class Session(NamedTuple):
    id: str
    key: str  # that made it
    client: Client | None = None


@contract.move(makes="token", proves=_TOKENS, needs="write", scopes=[ALL_SCOPES, None], ttl=[api.DAY, 60])
def mint_a_token(run: Run, scopes: Json, ttl: int) -> Token:
    return mint(run, ttl_seconds=ttl, **({"scopes": scopes} if scopes else {}))


@contract.move(makes="token", proves=_TOKENS, needs="write", token=TOKEN)
def mint_for_the_same_user(run: Run, token: Token) -> Token:
    twin = mint(run, token.user, scopes=ALL_SCOPES)
    run.call(VERIFY, key=token.jwt)
    return twin


@contract.move(proves=_TOKENS, needs="delete", token=TOKEN)
def revoke_in_a_race(run: Run, token: Token) -> None:
    run.together(*[run.prepare(REVOKE, token_id=token.id)] * 2)
    run.call(VERIFY, key=token.jwt)


@contract.move(makes="token", proves=_TOKENS, needs="write delete", token=TOKEN)
def rotate(run: Run, token: Token) -> Token:
    run.call(REVOKE, token_id=token.id)
    return mint_for_the_same_user(run, token)


@contract.move(proves=_TOKENS, token=TOKEN, operation=[VERIFY, LIST])
def present_a_token(run: Run, token: Token, operation: str) -> None:
    run.call(operation, key=token.jwt)


@contract.move(makes="session", proves=_RECORDS, needs=SPEND, key=["key", "other"], at_once=[1, 2])
def start_sessions(run: Run, key: str, at_once: int) -> Session | None:
    [started, *_] = run.together(*[run.prepare(START, config(), key=key)] * at_once)
    return Session(started.json["session_id"], key) if started.ok else None


@contract.move(makes="session", proves=f"{_TOKENS} {_RECORDS}", needs=SPEND, token=TOKEN)
def start_with_a_token(run: Run, token: Token) -> Session:
    return Session(start(run, key=token.jwt), token.jwt)


@contract.move(makes="session", proves=f"import-* {_RECORDS}", needs="write key:user_token")
def import_a_call(run: Run) -> Session:
    return Session(import_call(run), "key")


@contract.move(
    makes="session",
    proves=f"{_LIVE} {_RECORDS}",
    needs=SPEND,
    greeting=[None, GREETING],
    fault=[None, "chunked", "empty-final", "reconnecting", "turn-error", "fatal-error", "usage-lost"],
)
def open_a_line(run: Run, greeting: str | None, fault: str | None) -> Session:
    fault = fault if fault and run.can(f"fault:{fault}") else None
    agent = config(tools=[LOOK_UP, SEARCH], **({"greeting": greeting} if greeting else {}))
    client = Client(run, agent, fault=fault)
    if greeting:
        client.hear_out()
    client.say("Hello.")
    return Session(client.session, "key", client)


@contract.move(
    proves=_LIVE,
    session=SESSION,
    how=["type", "look_up_order", "web_search", "chunks", "aloud", "badly", "end"],
)
def talk(run: Run, session: Session, how: str) -> None:
    if not (client := session.client) or not client.socket.open:
        return
    if how == "end":
        client.end()
    elif how == "aloud":
        client.speak()
    elif how == "badly":
        client.socket.send(run.random.choice(BAD_MESSAGES))
        client.ping()
    elif how == "chunks":
        for chunk in chunked(run.uuid(), {"type": "send-text", "content": "Ça va?"}):
            client.socket.send(chunk)
        client.hear_out()
    else:
        client.say(f"Please {how} now.")


@contract.move(proves=_RECORDS, session=SESSION, operation=list(READS), key=["", "other"])
def read(run: Run, session: Session, operation: str, key: str) -> None:
    run.call(operation, session_id=session.id, key=key or session.key)


@contract.move(proves="end-user-* scopes-enforced", session=SESSION, token=TOKEN, operation=list(READS))
def read_with_a_token(run: Run, session: Session, token: Token, operation: str) -> None:
    run.call(operation, session_id=session.id, key=token.jwt)


@contract.move(proves="list-pages", key=["key", "other"], limit=[1, 2, 100])
def turn_a_page(run: Run, key: str, limit: int) -> None:
    if page := run.must(LIST, query={"limit": limit}, key=key).json:
        oldest = min(each["started_at"] for each in page)
        run.call(LIST, query={"limit": limit, api.CURSOR: oldest}, key=key)


@contract.move(proves=_RECORDS, needs="delete", session=SESSION, racing=[False, True])
def delete(run: Run, session: Session, racing: bool) -> None:
    calls = [run.prepare(operation, session_id=session.id, key=session.key) for operation in (DELETE, GET)]
    run.together(*calls[: 1 + racing])
    run.send(calls[1])


@contract.move(
    proves="*-refused refusal-starts-nothing", needs=SPEND, rule=list(BREACHES), route=list(api.STARTS)
)
def break_a_rule(run: Run, rule: str, route: str) -> None:
    run.call(route, run.random.choice(BREACHES[rule](run)))


@contract.move(proves="dial-needs-*", needs=f"{SPEND} dial", session=SESSION)
def dial_out(run: Run, session: Session) -> None:
    dial(run, session.id, session.key)


@contract.move(proves=f"token-expires {_RECORDS}", needs="clock", seconds=[5, 90, 1000])
def let_time_pass(run: Run, seconds: int) -> None:
    run.advance(seconds)
