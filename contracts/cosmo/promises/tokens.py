from collections.abc import Iterator
from itertools import pairwise

from troth.checking import Exchange, Finding, History, equal, expect, holds, parse_timestamp, witness
from troth.patterns import (
    NEVER,
    SUCCESS,
    Observation,
    Series,
    breach,
    expect_refusal,
    grouped,
    schema,
    server_time,
)

from .. import api
from ..api import DELETE, GET, LIST, MAY_DELETE, MAY_READ, MAY_START, MINT, TRANSCRIPT, VERIFY, route
from ..contract import contract, for_each
from ..views.access import HIDDEN, keys, listing, of_another_end_user, owners
from ..views.callers import SLACK, Caller, caller_of, tokens
from ..views.sessions import Session, is_sound, sessions
from .evidence import was_cut

MINTING = route("post", "/auth/token")
REVOKING = route("delete", "/auth/token/{token_id}")
NEEDED = {GET: MAY_READ, TRANSCRIPT: MAY_READ, DELETE: MAY_DELETE}
SCOPES = schema("MintTokenRequest", "scopes")


@for_each(tokens, "token-works", cites=[MINTING, schema("VerifyResponse", "external_user_id")])
def token_works(history: History, token: Caller) -> Iterator[Finding]:
    """A fresh token is accepted, and is known as its end user's."""
    for use in _checks(history, token):
        yield expect(use, 200, because=token.mint, credential="user_token", external_user_id=token.end_user)


@for_each(tokens, "token-default-scope", cites=SCOPES)
def token_default_scope(history: History, token: Caller) -> Iterator[Finding]:
    """A token minted without scopes can start a session, and cannot list, delete or mint."""
    if token.mint and "scopes" not in token.mint.sent:
        for each in token.verifications:
            yield equal("scopes", each.json["scopes"], [MAY_START], each, token.mint)
        for use in token.requests:
            if use.operation in (LIST, DELETE, MINT) and (use.ok or _is_live(token, use)):
                yield from expect_refusal(use, (401, 403), f"the token has only {MAY_START}", token.mint)


@contract.promise("token-scope-limits", cites=SCOPES)
def token_scope_limits(history: History) -> Iterator[Finding]:
    """A token is granted reading and deleting on request, and a wider scope is refused with 400."""
    for mint in history.decided(MINT):
        asked = mint.sent.get("scopes", []) if mint.valid and mint.status in (200, 400, 422) else []
        if any(each.startswith(("realtime:", "user_tokens:")) for each in set(asked) - set(api.TOKEN_SCOPES)):
            yield expect(mint, 400)
        elif asked and set(asked) <= set(api.TOKEN_SCOPES):
            yield expect(mint, 200)
    for token in tokens(history):
        asked = token.mint.sent.get("scopes", []) if token.mint else []
        if asked:
            for each in token.verifications:
                # Starting may come with the rest.
                fits = set(asked) <= set(each.json["scopes"]) <= {*asked, MAY_START}
                yield holds(fits, ", ".join(asked), each.json["scopes"], each, token.mint, field="scopes")
        if MAY_READ not in asked:
            continue
        for use in token.requests:
            if use.operation == LIST and use.status in (200, 403) and not use.faults:
                yield expect(use, 200, because=token.mint)


@contract.promise("token-lifetime", cites=schema("MintTokenRequest", "ttl_seconds"))
def token_lifetime(history: History) -> Iterator[Finding]:
    """A token's expiry lies the requested span after its minting, or a day if none was requested."""
    undated = []
    for token in tokens(history):
        if not token.mint or (expiry := (mint := Observation.of(token.mint)).time("expires_at")) is None:
            continue
        earliest, latest = server_time(history, token.mint)
        if latest == NEVER:
            undated.append((mint, expiry - token.lifetime - token.mint.ended, token.lifetime))
        else:
            fits = earliest - SLACK <= expiry - token.lifetime <= latest + SLACK
            yield mint.holds("expires_at", fits, f"an expiry in {token.lifetime:g} s")
    # With no date on the replies, two tokens must at least imply the same clock.
    for (one, skew, span), (two, other_skew, other_span) in pairwise(undated):
        if span != other_span:
            fits = abs(skew - other_skew) <= 2 * SLACK + one.exchange.seconds + two.exchange.seconds
            yield two.holds("expires_at", fits, "expiries that differ as the lifetimes do", one)


@for_each(tokens, "token-expires", cites=schema("MintTokenResponse", "expires_at"))
def token_expires(history: History, token: Caller) -> Iterator[Finding]:
    """A token is good for the whole of its life, and gets 401 once that is over."""
    assert token.mint
    for use in _checks(history, token):
        if use.started > token.mint.ended + token.lifetime / 2:
            yield expect(use, 200, because=token.mint)
    expiry = parse_timestamp(token.mint.json["expires_at"]) or 0
    for use in _decided(history, token):
        stood_still = server_time(history, use)[1] < expiry
        if token.is_expired(use) and not stood_still and (use.status != 401 or token.is_untouched(use)):
            yield expect(use, 401, because=token.mint)


@contract.promise("revoke-takes-effect", cites=REVOKING)
def revoke_spares_other_tokens(history: History) -> Iterator[Finding]:
    """A revoked token gets 401 from then on, and no other token suffers."""
    revocations = Series(token.revoked for token in tokens(history) if token.revoked)
    for token in tokens(history):
        for use in _checks(history, token):
            if token.mint and (other := revocations.before(use)) and token.mint.before(other):
                yield expect(use, 200, because=[other, token.mint])


keys.revoked_refused("revoke-takes-effect")


@for_each(tokens, "revoke-is-idempotent", cites=[REVOKING, schema("RevokeTokenResponse", "revoked")])
def revoke_is_idempotent(history: History, token: Caller) -> Iterator[Finding]:
    """Revoking a token that is already revoked or has expired succeeds, and says `revoked`."""
    for each in token.own_revocations:
        if each.faults or not (is_sound(each) or each.status in (400, 404, 409, 410, 422)):
            continue
        first = token.revoked if token.revoked is not each else None
        if token.is_expired(each) or (first and not each.before(first)):
            yield expect(each, 200, because=first or token.mint, revoked=True)


@for_each(sessions, "revoke-spares-sessions", cites=REVOKING)
def revoke_spares_sessions(history: History, session: Session) -> Iterator[Finding]:
    """Revoking a token leaves the sessions that it started running."""
    revoked, talk = session.owner.revoked, session.talk
    if not (revoked and session.start and session.start.before(revoked)):
        return
    if session.is_running(revoked):
        yield witness(revoked, session.start)
    elif talk and history.exclusive and was_cut(history, talk, revoked.started, revoked.ended):
        yield breach("a session that goes on", "the server closed it", talk.exchange, revoked)


@contract.promise("end-user-is-stable", cites=[schema("MintTokenRequest", "external_user_id"), SCOPES])
def end_user_is_stable(history: History) -> Iterator[Finding]:
    """All of an end user's tokens share that user's sessions, and reach nobody else's."""
    whole = filter(listing.is_whole, listing.pages(history))
    whole_lists = grouped(whole, lambda page: caller_of(history, page.exchange).viewer)
    for session in sessions(history).values():
        owner, start = session.owner, session.start
        if not (owner.mint and start):
            continue
        for each in session.sent(*NEEDED):
            caller = caller_of(history, each)
            sibling = caller is not owner and caller.viewer == owner.viewer and not each.faults
            denied = each.status in (403, 404) and session.is_there(owner, each)
            if sibling and NEEDED[each.operation] in (caller.scopes or ()) and (each.ok or denied):
                yield expect(each, SUCCESS, because=start)
        for page in whole_lists[owner.viewer][:20]:
            if page.exchange.caller != owner.alias and session.is_there(owner, page.exchange):
                yield holds(session.id in page.ids, "the end user's session", "none", page.exchange, start)


owners.hidden_from_others("end-user-is-stable", status=HIDDEN, is_stranger=of_another_end_user)


def _is_live(token: Caller, at: Exchange) -> bool:
    return token.is_young(at) and token.is_untouched(at)


def _decided(history: History, token: Caller) -> Iterator[Exchange]:
    """The token's requests that were let in, or turned away for their credential."""
    secured = (e for e in token.requests if e.operation and history.spec.operation(e.operation).secured)
    return (each for each in secured if each.ok or (each.status == 401 and not each.faults))


def _checks(history: History, token: Caller) -> Iterator[Exchange]:
    """The verifications that had to succeed. A recording may lack the revocation behind a 401."""
    for use in _decided(history, token):
        telling = is_sound(use) or (history.complete and not use.ok)
        if use.operation == VERIFY and _is_live(token, use) and telling:
            yield use
