from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, derived, equal, expect

from ..api import CREATE, HEALTH, LIST, SESSION, UNDER_SESSION, code, route, session_of
from ..contract import contract
from ..views.conditions import restaged, setting
from ..views.observations import Sight, listed, summaries, whole
from ..views.order import Series, series
from ..views.writes import creations, writes

TERMS = "terms_acceptance_required"
# Refusals that a server may give before it has looked the session up.
EARLIER = (TERMS, "credit_exhausted", "registration_required", "wait_sunset", "idempotency_conflict")


@derived
def owners(history: History) -> dict[str, Exchange]:
    """By session, the exchange that says whose it is: its create, or else the first to show it."""
    shown = sorted(summaries(history), key=lambda each: -each.exchange.started)
    made = {name: write.exchange for name, write in creations(history).items()}
    return {each.session: each.exchange for each in shown} | made


@derived
def lookups(history: History) -> list[Exchange]:
    """The requests whose answer turns on whether the session is there."""
    found = history.decided(*UNDER_SESSION)
    return [each for each in found if each.caller and each.status != 400 and code(each) not in EARLIER]


@derived
def misses(history: History) -> list[Exchange]:
    return [e for e in lookups(history) if e.status == 404 and session_of(e) not in owners(history)]


@contract.promise("foreign-session-hidden", cites=[route(name, "responses/404") for name in UNDER_SESSION])
def foreign_session_hidden(history: History) -> Iterator[Finding]:
    """To another account, a session is in no list and looks on every route like one that does not exist."""
    owner_of = owners(history)
    usual = {each.operation: each for each in misses(history)}
    for exchange in lookups(history):
        if _strangers(owner := owner_of.get(session_of(exchange)), exchange):
            yield expect(exchange, 404, error="not_found", because=owner)
            if exchange.status == 404 and (miss := usual.get(exchange.operation)):
                yield equal("retryable", exchange.get("retryable"), miss.get("retryable"), exchange, miss)
    for item in listed(history):
        if _strangers(owner := owner_of[item.session], item.exchange):
            yield item.holds("id", False, "only the caller's own sessions", owner)


@contract.promise("missing-session-not-found", cites=[route(name, "responses/404") for name in UNDER_SESSION])
def missing_session_not_found(history: History) -> Iterator[Finding]:
    """An id that one route does not know gets `not_found` on the other routes too."""
    missing = {(each.caller, session_of(each)): each for each in reversed(misses(history))}
    for exchange in lookups(history):
        miss = missing.get((exchange.caller, session_of(exchange)))
        if miss and miss is not exchange:
            yield expect(exchange, 404, error="not_found", because=miss)


@contract.promise("terms-gate", cites=[route(name, "responses/403") for name in (CREATE, LIST, SESSION)])
def terms_gate(history: History) -> Iterator[Finding]:
    """Until new terms are accepted, every route about sessions is closed with `terms_acceptance_required`."""
    gated = history.decided(CREATE, LIST, *UNDER_SESSION)
    closed = series((whole(each) for each in gated if code(each) == TERMS), lambda s: s.exchange.caller)
    replays = {write.exchange for write in writes(history) if not write.fresh}
    for exchange in gated:
        if exchange in replays or not (exchange.ok or code(exchange) == TERMS):
            continue
        pending, staged = setting(history, exchange, "terms_pending")
        if because := staged if pending else _closed_around(history, closed[exchange.caller], exchange):
            yield expect(exchange, 403, error=TERMS, because=because)
        elif staged and code(exchange) == TERMS:
            yield whole(exchange).holds("error", False, "no refusal once the terms are accepted", staged)


@contract.promise("health-is-open", cites=route(HEALTH))
def health_is_open(history: History) -> Iterator[Finding]:
    """The health check needs no key, and takes no notice of a bad one."""
    for exchange in history.of(HEALTH):
        unlucky = exchange.faults or exchange.status in (408, 429) or (exchange.status or 0) >= 500
        if exchange.credential in ("none", "bogus") and not unlucky:
            yield expect(exchange, 200)


def _strangers(owner: Exchange | None, exchange: Exchange) -> bool:
    return bool(owner and owner.account and exchange.account and owner.account != exchange.account)


def _closed_around(history: History, refusals: Series[Sight], exchange: Exchange) -> Exchange | None:
    before, after = refusals.before(exchange), refusals.after(exchange)
    if history.complete and before and after and not restaged(history, before.exchange, after.exchange):
        return before.exchange
    return None
