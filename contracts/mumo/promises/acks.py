from collections.abc import Iterator
from urllib.parse import urlsplit

from troth.checking import Finding, History, expect, holds
from troth.patterns import Series, breach_if, only_breach, repeats, schema, series

from ..api import APPEND, CREATE, HEALTH, KEY, PROGRESS, REQUEST_ID, UUID, VIEWS, route, session_of
from ..contract import contract
from ..views.observations import round_lists
from ..views.writes import acks, answered

PROMPT = 0.5  # seconds
ENOUGH = 3  # acks, before slowness is blamed on the server
UNDELETED = 60  # seconds after which a session may have been deleted on the web


@contract.promise("ack-is-prompt", cites=[route(CREATE), "#/info/description"])
def ack_is_prompt(history: History) -> Iterator[Finding]:
    """A new round is acknowledged with 202 before its models run, and a create within half a second."""
    plain = [
        write.exchange
        for write in answered(history)
        if write.fresh and write.exchange.ok and "wait" not in write.exchange.query
    ]
    for exchange in plain:
        yield expect(exchange, 202, status="processing")
    # A health check sent at the same time measures what the network and a busy machine add.
    checks = history.ok(HEALTH)
    beside = Series(checks)
    creates = [each for each in plain if each.operation == CREATE and not each.faults]
    if history.complete and sum(bool(beside.touching(each)) for each in creates) >= ENOUGH:
        fastest, slowest = min(creates, key=lambda e: e.seconds), max(checks, key=lambda e: e.seconds)
        limit = PROMPT + slowest.seconds
        actual = f"{fastest.seconds:.2f} s at best"
        yield holds(fastest.seconds <= limit, f"under {limit:.2f} s", actual, fastest, slowest, cause="slow")


@contract.promise("ack-means-committed", cites=schema("Ack"))
def ack_means_committed(history: History) -> Iterator[Finding]:
    """As soon as a round is acknowledged, its owner finds it on every route that shows rounds."""
    acked = series(acks(history), lambda write: (write.exchange.caller, write.session))
    for exchange in history.decided(*VIEWS):
        ack = acked[exchange.caller, session_of(exchange)].before(exchange)
        if ack and exchange.caller and exchange.status == 404:
            certain = history.exclusive or exchange.started - ack.exchange.ended < UNDELETED
            yield from breach_if(certain, expect(exchange, 200, because=ack.exchange))
    for view, rounds in round_lists(history):
        if ack := acked[view.exchange.caller, view.session].before(view.exchange):
            shown = [each.round for each in rounds]
            wanted = f"the round {ack.round}"
            yield holds(ack.round in shown, wanted, shown, view.exchange, ack.exchange, cause="no round")


@contract.promise("ack-points-at-progress", cites=schema("Ack.progress_url"))
def ack_points_at_progress(history: History) -> Iterator[Finding]:
    """The ack's `progress_url` is a path on the same server, where that very round can be polled."""
    gets = [each for each in history.decided() if each.request.method == "GET"]
    by_path = series(gets, lambda each: (each.caller, each.request.path.lstrip("/")))
    by_url = series(gets, lambda each: (each.caller, urlsplit(each.url).path.lstrip("/")))
    for write in acks(history):
        url = write["progress_url"]
        relative = not url.startswith("//") and "://" not in url
        yield from only_breach(write.holds("progress_url", relative, "a path with no host"))
        place = write.exchange.caller, url.partition("?")[0].lstrip("/")
        poll = by_path[place].after(write) or by_url[place].after(write)
        if not poll or poll.status in (304, 403):
            continue
        if (poll.status, poll.operation, session_of(poll)) == (404, PROGRESS, write.session):
            continue  # the path is right, and the session is not there
        yield expect(poll, 200, session_id=write.session, because=write.exchange)


@contract.promise("ack-echoes-ids", cites=[schema("Ack.idempotency_key"), schema("Ack.client_request_id")])
def ack_echoes_ids(history: History) -> Iterator[Finding]:
    """An ack repeats the caller's key and request id; without them it has a new UUID and a null."""
    for ack in acks(history):
        sent = ack.exchange.request.headers
        if sent.get(KEY):
            yield ack.equal("idempotency_key", sent[KEY])
        elif KEY not in sent:
            yield ack.holds("idempotency_key", UUID.fullmatch(ack.get("idempotency_key") or ""), "a UUID")
        if ack.fresh and sent.get(REQUEST_ID) != "":
            yield ack.equal("client_request_id", sent.get(REQUEST_ID))
        if ack.exchange.operation == APPEND:
            yield ack.equal("session_id", ack.session)
    keyless = (a for a in acks(history) if a.get("idempotency_key") and KEY not in a.exchange.request.headers)
    for first, second in repeats(keyless, lambda ack: ack["idempotency_key"]):
        yield second.holds("idempotency_key", False, "a new key", first)
