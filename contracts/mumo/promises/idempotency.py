from collections.abc import Iterator
from itertools import pairwise

from troth._json import Json
from troth.checking import Exchange, Finding, History, expect

from ..api import APPEND, CREATE, KEY_LIFE, REQUEST_ID, body_of, code, route, schema, trimmed, waits
from ..contract import contract
from ..views.balances import nothing_charged
from ..views.census import nothing_added
from ..views.observations import outcome, polled_rounds, whole
from ..views.order import grouped
from ..views.writes import BRIEF, MARGIN, Reuse, Write, answered, by_key, reuses, same_body, writes

RULES = [route(CREATE, "parameters/1"), route(APPEND, "parameters/2")]
CACHED = "status idempotency_key round_index poll_after_ms progress_url progress_version disclosure".split()  # noqa: SIM905
SUCCESS = range(200, 300)

# What a field that is left out stands for. Where that is not stated, only two given values can differ.
UNSTATED = object()
_COMMON = {"prompt": "", "moderator_name": "", "takeaway": False}
DEFAULTS: dict[str, dict[str, Json]] = {
    CREATE: _COMMON
    | {"reference": "", "application": "", "models": [], "web_search": True}
    | dict.fromkeys(("rounds", "register", "improvement_consent"), UNSTATED),
    APPEND: _COMMON | {"snippets": []},
}


@contract.promise("replay-returns-cached-ack", cites=[*RULES, schema("ReplayAck")])
def replay_returns_cached_ack(history: History) -> Iterator[Finding]:
    """Sending a write again under its key brings back the first ack, and neither adds a round nor costs."""
    replays = [reuse for reuse in reuses(history) if reuse.same and reuse.age < BRIEF]
    healthy = {each.round: each for each in polled_rounds(history) if outcome(each) == "complete"}
    for reuse in replays:
        yield from _replayed(reuse)
        if reuse.again.reshaped and (poll := healthy.get(reuse.again.round or "")):
            yield expect(reuse.exchange, status="processing", because=poll.exchange)
    accepted = [reuse.again for reuse in replays if reuse.exchange.ok]
    yield from nothing_added(history, accepted)
    yield from nothing_charged(history, accepted)


@contract.promise("replay-conflict", cites=[*RULES, schema("CreateDeliberationRequest.register")])
def replay_conflict(history: History) -> Iterator[Finding]:
    """A key that comes back with a different request is a conflict, which gives the first's fingerprint."""
    for reuse in reuses(history):
        first, again = reuse.first.exchange, reuse.exchange
        # Whether the session or the key is looked at first is not stated.
        decisive = again.ok or (again.status == 409 and code(again) != "session_busy")
        if reuse.remembered and decisive and _differ(first, again):
            yield expect(again, 409, error="idempotency_conflict", because=first)
            if not again.ok:
                field = "original_request_fingerprint"
                yield whole(again).holds(field, again.get(field), "a fingerprint", first)


@contract.promise("replay-race-commits-once", cites=[*RULES, route(CREATE, "responses/409")])
def replay_race_commits_once(history: History) -> Iterator[Finding]:
    """Copies of a write that arrive together make one round; each gets its ack or is told to wait."""
    decided, since = set(answered(history)), dict[Write, Write]()
    for group in by_key(history):
        for burst in _bursts(group):
            winner = next((write for write in burst if write.round), None)
            if not winner or not all(same_body(winner.exchange, write.exchange) for write in burst):
                continue
            for write in burst:
                if write is not winner and write in decided and code(write.exchange) != "session_busy":
                    yield from _same_round(winner, write)
                elif code(write.exchange) == "session_busy":
                    yield expect(write.exchange, 409, because=winner.exchange)
            since |= dict.fromkeys(burst, burst[0])
    yield from nothing_added(history, since, since)


@contract.promise("key-scope", cites=RULES)
def key_scope(history: History) -> Iterator[Finding]:
    """A key that another account or the other endpoint has used is still new here."""
    decided = set(answered(history))
    for group in grouped((write for write in writes(history) if write.key), lambda w: w.key).values():
        firsts: dict[tuple[str | None, str], Write] = {}
        for write in group:
            exchange = write.exchange
            for first in firsts.values() if write in decided else ():
                accounts = {first.exchange.account, exchange.account}
                apart = first.exchange.operation != exchange.operation or len(accounts - {None}) == 2
                if apart and exchange.ok:
                    yield whole(exchange).holds(
                        "round_id", write.round != first.round, "a new round", first.exchange
                    )
                elif apart and write.fresh and code(exchange) == "idempotency_conflict":
                    yield expect(exchange, SUCCESS, because=first.exchange)
            if write.round:
                firsts.setdefault((exchange.account, exchange.operation), write)


@contract.promise("key-expires", cites=RULES)
def key_expires(history: History) -> Iterator[Finding]:
    """A key is honoured for a whole day, and is free again once it has lain unused for longer."""
    # Under one reading of an append's scope, a use on another session holds the key too.
    places = grouped(writes(history), lambda write: write.scope)
    for reuse in reuses(history):
        first, again = reuse.first, reuse.exchange
        if reuse.same and reuse.remembered and reuse.age >= BRIEF:
            yield from _same_round(first, reuse.again)
        elif history.complete and reuse.idle > KEY_LIFE + MARGIN:
            if again.ok:
                yield whole(again).holds(
                    "round_id", reuse.again.round != first.round, "a new round", first.exchange
                )
            elif code(again) == "idempotency_conflict" and len(places[first.scope]) == 2:
                yield expect(again, SUCCESS, because=first.exchange)


@contract.promise(
    "retry-after-500-is-safe", cites=[route(name, "responses/500") for name in (CREATE, APPEND)]
)
def retry_after_500_is_safe(history: History) -> Iterator[Finding]:
    """A write that is retried under its key after a 500 or a lost reply ends as one round, not two."""
    since: dict[Write, Write] = {}
    for group in by_key(history):
        failed = group[0].exchange
        if failed.status not in (None, 500) or not all(same_body(failed, w.exchange) for w in group):
            continue
        for retry in group[1:]:
            if failed.before(retry.exchange) and retry.exchange.ended - failed.started < BRIEF:
                if retry.exchange.ok:
                    since[retry] = group[0]
                elif code(retry.exchange) == "idempotency_conflict" and group[0].fresh:
                    yield from (
                        [] if retry.exchange.faults else [expect(retry.exchange, SUCCESS, because=failed)]
                    )
    yield from nothing_added(history, since, since)


def _replayed(reuse: Reuse) -> Iterator[Finding]:
    first, again = reuse.first, reuse.again
    if code(again.exchange) == "session_busy" and waits(first.exchange):
        return  # the first request may have handed its work on, and so still be in flight
    yield from _same_round(first, again)
    if first.acked and again.acked and not first.reshaped and not again.reshaped:
        # A new request id may be echoed, or the cached one returned.
        ids = {write.exchange.request.headers.get(REQUEST_ID) for write in (first, again)}
        for field in [*CACHED, "client_request_id"] if len(ids) == 1 else CACHED:
            yield whole(again.exchange).equal(field, first.exchange.get(field), first.exchange)


def _same_round(first: Write, again: Write) -> Iterator[Finding]:
    exchange = again.exchange
    if again.acked:
        yield expect(exchange, round_id=first.round, session_id=first.session, because=first.exchange)
    elif exchange.ok:
        yield expect(exchange, id=first.session, because=first.exchange)
    elif exchange.status == 409:
        yield expect(exchange, SUCCESS, because=first.exchange)


def _bursts(group: list[Write]) -> Iterator[list[Write]]:
    bursts = [[group[0]]]
    for earlier, later in pairwise(group):
        if earlier.exchange.before(later.exchange):
            bursts.append([])
        bursts[-1].append(later)
    return (burst for burst in bursts if len(burst) > 1)


def _differ(first: Exchange, again: Exchange) -> bool:
    """Whether two valid bodies differ under any reading of what a body means."""
    for name, default in DEFAULTS[first.operation].items() if first.valid and again.valid else ():
        one, other = (_meaning(body_of(each).get(name, default)) for each in (first, again))
        if one != other and UNSTATED not in (one, other):
            return True
    return False


def _meaning(value: Json) -> Json:
    if isinstance(value, list):
        return frozenset(map(_meaning, value))
    if isinstance(value, dict):
        return tuple(trimmed(value.get(name, "")) for name in ("type", "quote", "quoted_model", "comment"))
    return trimmed(value)
