from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from troth.checking import Exchange, Finding, History, equal, expect, holds, moment

from .. import api
from ..api import DELETE, GET, LIST, MAY_DELETE, MAY_READ, MAY_START, MINT, READS, VERIFY, route, schema
from ..contract import contract
from ..views.callers import SLACK, Caller, caller_of, tokens
from ..views.sessions import Session, is_sound, listed, pages, sessions
from ..views.staging import server_time
from .evidence import kept_apart, refusal, was_cut

MINTING = route("post", "/auth/token")
REVOKING = route("delete", "/auth/token/{token_id}")
SCOPES = schema("MintTokenRequest", "scopes")


@contract.promise("token-works", cites=[MINTING, schema("VerifyResponse", "external_user_id")])
def token_works(history: History) -> Iterator[Finding]:
    """A fresh token is accepted, and is known as its end user's."""
    for token in tokens(history):
        for use in _checks(history, token):
            yield expect(
                use, 200, because=token.mint, credential="user_token", external_user_id=token.end_user
            )


@contract.promise("token-default-scope", cites=SCOPES)
def token_default_scope(history: History) -> Iterator[Finding]:
    """A token minted without scopes can start a session, and cannot list, delete or mint."""
    for token in tokens(history):
        if token.mint and "scopes" not in token.mint.sent:
            for each in token.verifications:
                yield equal("scopes", each.json["scopes"], [MAY_START], each, token.mint)
            for use in token.requests:
                if use.operation in (LIST, DELETE, MINT) and (use.ok or _is_live(token, use)):
                    yield from refusal(use, (401, 403), f"the token has only {MAY_START}", token.mint)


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
        for each in token.verifications if asked else ():
            # Starting may come with the rest.
            fits = set(asked) <= set(each.json["scopes"]) <= {*asked, MAY_START}
            yield holds(fits, ", ".join(asked), each.json["scopes"], each, token.mint, field="scopes")
        for use in token.requests if MAY_READ in asked else ():
            if use.operation == LIST and use.status in (200, 403) and not use.faults:
                yield expect(use, 200, because=token.mint)


@contract.promise("token-lifetime", cites=schema("MintTokenRequest", "ttl_seconds"))
def token_lifetime(history: History) -> Iterator[Finding]:
    """A token's expiry lies the requested span after its minting, or a day if none was requested."""
    undated = []
    for token in tokens(history):
        if not token.mint or (expiry := moment(token.mint.json["expires_at"])) is None:
            continue
        if (now := server_time(history, token.mint)) is None:
            undated.append((token.mint, expiry - token.lifetime - token.mint.ended, token.lifetime))
            continue
        fits = abs(expiry - now - token.lifetime) <= 2 * SLACK + token.mint.seconds
        wanted, actual = f"an expiry in {token.lifetime:g} s", f"one in {expiry - now:.0f} s"
        yield holds(fits, wanted, actual, token.mint, field="expires_at")
    # With no date on the replies, two tokens must at least imply the same clock.
    for (one, skew, span), (two, other_skew, other_span) in pairwise(undated):
        if span != other_span:
            fits = abs(skew - other_skew) <= 2 * SLACK + one.seconds + two.seconds
            actual = f"{abs(skew - other_skew):.0f} s out"
            yield holds(
                fits, "expiries that differ as the lifetimes do", actual, two, one, field="expires_at"
            )


@contract.promise("token-expires", cites=schema("MintTokenResponse", "expires_at"))
def token_expires(history: History) -> Iterator[Finding]:
    """A token is good for the whole of its life, and gets 401 once that is over."""
    for token in tokens(history):
        assert token.mint
        for use in _checks(history, token):
            if use.started > token.mint.ended + token.lifetime / 2:
                yield expect(use, 200, because=token.mint)
        expiry = moment(token.mint.json["expires_at"]) or 0
        for use in _decided(history, token):
            stood_still = (now := server_time(history, use)) is not None and now < expiry
            if token.is_expired(use) and not stood_still and (use.status != 401 or token.is_untouched(use)):
                yield expect(use, 401, because=token.mint)


@contract.promise("revoke-takes-effect", cites=REVOKING)
def revoke_takes_effect(history: History) -> Iterator[Finding]:
    """A revoked token gets 401 from then on, and no other token suffers."""
    revoked = sorted((token.revoked for token in tokens(history) if token.revoked), key=lambda e: e.ended)
    for token in tokens(history):
        assert token.mint
        for use in _decided(history, token):
            if token.revoked and token.revoked.before(use) and (use.status != 401 or token.is_young(use)):
                yield expect(use, 401, because=token.revoked)
        for use in _checks(history, token):
            earlier = bisect_left(revoked, use.started, key=lambda e: e.ended)
            if earlier and token.mint.before(other := revoked[earlier - 1]):
                yield expect(use, 200, because=[other, token.mint])


@contract.promise("revoke-is-idempotent", cites=[REVOKING, schema("RevokeTokenResponse", "revoked")])
def revoke_is_idempotent(history: History) -> Iterator[Finding]:
    """Revoking a token that is already revoked or has expired succeeds, and says `revoked`."""
    for token in tokens(history):
        own = [
            each
            for each in token.revocations
            if token.minter and each.caller and each.caller == token.minter.alias
        ]
        decided = [e for e in own if not e.faults and (is_sound(e) or e.status in (400, 404, 409, 410, 422))]
        for each in decided:
            first = token.revoked if token.revoked is not each else None
            if token.is_expired(each) or (first and not each.before(first)):
                yield expect(each, 200, because=first or token.mint, revoked=True)


@contract.promise("revoke-spares-sessions", cites=REVOKING)
def revoke_spares_sessions(history: History) -> Iterator[Finding]:
    """Revoking a token leaves the sessions that it started running."""
    for session in sessions(history).values():
        revoked, talk = session.owner.revoked, session.talk
        if not (revoked and session.start and session.start.before(revoked)):
            continue
        if session.is_running(revoked):
            yield holds(True, "", "", revoked, session.start)
        elif talk and history.exclusive and was_cut(history, talk, revoked.started, revoked.ended):
            yield holds(False, "a session that goes on", "the server closed it", talk.exchange, revoked)


@contract.promise("end-user-is-stable", cites=[schema("MintTokenRequest", "external_user_id"), SCOPES])
def end_user_is_stable(history: History) -> Iterator[Finding]:
    """All of an end user's tokens share that user's sessions, and reach nobody else's."""
    yield from kept_apart(history, Session.is_another_users, "not this end user's")
    whole_lists = history.group(
        lambda page: caller_of(history, page).viewer,
        (
            p
            for p in pages(history)
            if "before_started_at" not in p.query and len(p.json) < p.query.get("limit", api.PAGE)
        ),
    )
    for session in sessions(history).values():
        owner = session.owner
        if not (owner.mint and session.start):
            continue
        for each in session.sent(*READS, DELETE):
            caller = caller_of(history, each)
            allowed = {GET: MAY_READ, api.TRANSCRIPT: MAY_READ, DELETE: MAY_DELETE}.get(each.operation)
            sibling = (
                caller is not owner and caller.viewer == owner.viewer and allowed in (caller.scopes or ())
            )
            if sibling and (each.ok or (each.status in (403, 404) and session.is_there(owner, each))):
                yield holds(
                    each.ok or each.faults,
                    "the end user's session",
                    f"status {each.status}",
                    each,
                    session.start,
                )
        for page in whole_lists.get(owner.viewer, [])[:20]:
            if page.caller != owner.alias and session.is_there(owner, page):
                yield holds(
                    session.id in listed(page),
                    f"session {session.id}",
                    "a list without it",
                    page,
                    session.start,
                )


def _is_live(token: Caller, at: Exchange) -> bool:
    return token.is_young(at) and token.is_untouched(at)


def _decided(history: History, token: Caller) -> Iterator[Exchange]:
    """The token's requests that were let in, or turned away for their credential."""
    secured = (e for e in token.requests if e.operation and history.spec.operation(e.operation).secured)
    return (each for each in secured if each.ok or (each.status == 401 and not each.faults))


def _checks(history: History, token: Caller) -> Iterator[Exchange]:
    """The verifications that had to succeed. A recording may lack the revocation behind a 401."""
    for use in _decided(history, token):
        if (
            use.operation == VERIFY
            and _is_live(token, use)
            and (is_sound(use) or (history.complete and not use.ok))
        ):
            yield use
