"""Scenarios about tokens and scopes."""

from troth.checking import Run
from troth.patterns import succeeded, try_every_way

from .. import api
from ..api import GET, LIST, MAY_DELETE, MAY_READ, MAY_START, MINT, REVOKE, START, USAGE, VERIFY
from ..client import Client
from ..contract import contract
from ..payloads import config
from ..steps import mint, start
from ..views.access import keys, owners


@contract.scenario(
    proves="token-works token-default-scope token-lifetime verify-* scopes-enforced", needs="write"
)
def use_a_plain_token(run: Run) -> None:
    token = mint(run)
    mint(run, token.user, ttl_seconds=60)
    run.call(VERIFY, key=token.jwt)
    run.call(LIST, key=token.jwt)
    run.call(MINT, {"external_user_id": token.user}, key=token.jwt)


@contract.scenario(
    proves="token-scope-limits unknown-fields-refused validation-* verify-* good-key-*", needs="write"
)
def ask_for_scopes(run: Run) -> None:
    run.call(VERIFY)
    user = {"external_user_id": f"troth-{run.uuid()}"}
    for scope in api.BARRED_SCOPES:
        run.call(MINT, user | {"scopes": [MAY_START, scope]})
    run.call(MINT, user | {"audience": "browser-5512"})
    run.call(MINT, {"external_user_id": "user 88231 / guest"})
    for seconds in (59, api.DAY + 1):
        run.call(MINT, user | {"ttl_seconds": seconds})
    for scopes in ([MAY_READ], [MAY_START, MAY_DELETE]):
        token = mint(run, scopes=scopes)
        run.call(VERIFY, key=token.jwt)
        run.call(LIST, key=token.jwt)


@contract.scenario(
    proves="revoke-takes-effect revoke-is-idempotent workspaces-are-apart", needs="write delete"
)
def revoke_one_of_two(run: Run) -> None:
    token = mint(run, scopes=[MAY_START, MAY_READ])
    twin = mint(run, token.user)
    if run.can("key:other"):
        run.call(REVOKE, token_id=token.id, key="other")
    run.call(VERIFY, key=token.jwt)
    for _ in range(2):
        run.call(REVOKE, token_id=token.id)
        run.call(VERIFY, key=token.jwt)
    try_every_way(run, [LIST, USAGE], token.jwt)
    run.call(VERIFY, key=twin.jwt)


@contract.scenario(
    proves="end-user-is-stable token-default-scope scopes-enforced workspaces-are-apart", needs="write spend"
)
def share_an_end_user(run: Run) -> None:
    first = mint(run)
    second, neighbour = (mint(run, user, scopes=list(api.TOKEN_SCOPES)) for user in (first.user, ""))
    strangers = [neighbour]
    if run.can("key:other"):
        strangers.append(mint(run, first.user, "other", scopes=list(api.TOKEN_SCOPES)))
    started = run.must(START, config(), key=first.jwt)
    for token in (first, *strangers, second):
        run.call(GET, session_id=started.get("session_id"), key=second.jwt)
        run.call(LIST, key=token.jwt)
        owners.intrude(run, started, token.jwt)


@contract.scenario(proves="revoke-spares-sessions", needs="write spend delete")
def revoke_during_a_call(run: Run) -> None:
    token = mint(run)
    client = Client(run, key=token.jwt)
    run.must(REVOKE, token_id=token.id)
    client.linger()
    client.end()


@contract.scenario(proves="revoke-spares-sessions", needs="write spend delete")
def revoke_before_anyone_joins(run: Run) -> None:
    token = mint(run)
    reader = mint(run, token.user, scopes=[MAY_READ])
    session = start(run, key=token.jwt)
    run.must(REVOKE, token_id=token.id)
    run.call(GET, session_id=session, key=reader.jwt)


@contract.scenario(proves="scopes-enforced verify-* umbrella-*", needs="write spend accounts setting:scopes")
def try_each_scope(run: Run) -> None:
    """Each key lacks one scope, and the last two have only one."""
    scopes = [*api.TOKEN_SCOPES, "realtime:logs", "user_tokens:mint"]
    lacking = ([each for each in scopes if each != missing] for missing in scopes)
    for held in [*lacking, ["user_tokens:mint"], [api.UMBRELLA]]:
        _, key = run.add_account(scopes=held)
        session = run.call(START, config(), key=key).get("session_id") or run.uuid()
        token = run.call(MINT, {"external_user_id": "troth"}, key=key).get("token_id") or run.uuid()
        keys.try_everything(run, key, {"session_id": session, "token_id": token})


@contract.scenario(
    proves="revoke-takes-* scopes-* token-default-* end-user-*", needs="write spend delete disposable"
)
def try_each_kind_of_token(run: Run) -> None:
    revoked = mint(run, scopes=list(api.TOKEN_SCOPES))
    own = {"session_id": start(run, key=revoked.jwt), "token_id": revoked.id}
    run.must(REVOKE, token_id=revoked.id)
    scoped = [mint(run, revoked.user, scopes=[MAY_START, scope]) for scope in (MAY_READ, MAY_DELETE)]
    for token in (revoked, mint(run, revoked.user), *scoped):
        keys.try_everything(run, token.jwt, own)


@contract.scenario(proves="end-user-is-stable", needs="write spend disposable")
def race_an_end_users_first_tokens(run: Run) -> None:
    asked = {"external_user_id": f"troth-{run.uuid()}", "scopes": [MAY_START, MAY_READ]}
    first, *others = (succeeded(each).json["jwt"] for each in run.together(*[run.prepare(MINT, asked)] * 3))
    session = start(run, key=first)
    for token in (*others, first):
        run.call(GET, session_id=session, key=token)


@contract.scenario(proves="scopes-enforced", needs="write spend accounts setting:scopes")
def read_usage_with_either_scope(run: Run) -> None:
    _, key = run.add_account(scopes=[MAY_START, "user_tokens:mint"])
    run.call(VERIFY, key=key)
    run.call(USAGE, session_id=start(run, key=key), key=key)
    token = mint(run, key=key)
    reader = mint(run, token.user, key, scopes=[MAY_READ])
    run.call(USAGE, session_id=start(run, key=token.jwt), key=reader.jwt)
