from collections.abc import Iterator

from troth.checking import Exchange, Finding, History
from troth.patterns import FILLED, schema
from troth.spec import Json

from ..api import APPEND, CREATE, REQUEST_ID, WRITES, body_of, route, trimmed
from ..contract import contract
from ..views.observations import outcome, polled_rounds
from ..views.wallet import wallet
from ..views.writes import replays, writes

RULES = [route(CREATE, "parameters/1"), route(APPEND, "parameters/2")]
IDS = ("session_id", "round_index", "idempotency_key", "progress_url")
CACHED = (*IDS, "status", "poll_after_ms", "progress_version", "disclosure")

# What a field that is left out stands for. Where that is not stated, only two given values can differ.
UNSTATED = object()
_COMMON = {"prompt": "", "moderator_name": "", "takeaway": False}
LEFT_OUT: dict[str, dict[str, Json]] = {
    CREATE: _COMMON
    | {"reference": "", "application": "", "models": [], "web_search": True}
    | dict.fromkeys(("rounds", "register", "improvement_consent"), UNSTATED),
    APPEND: _COMMON | {"snippets": []},
}


@contract.promise("replay-returns-cached-ack", cites=[*RULES, schema("ReplayAck")])
def replay_returns_cached_ack(history: History) -> Iterator[Finding]:
    """Sending a write again under its key brings back the first ack, and neither adds a round nor costs."""
    healthy = {each.round: each for each in polled_rounds(history) if outcome(each) == "complete"}
    for reuse in replays.replayed(history):
        first, again = (writes(history)[each.exchange] for each in (reuse.first, reuse.again))
        if again.reshaped and (poll := healthy.get(again.round)):
            yield again.equal("status", "processing", poll)
        elif first.acked and again.acked and not first.reshaped and not again.reshaped:
            yield from again.keeps(first, *CACHED)
            # A new request id may be echoed, or the cached one returned.
            if len({each.exchange.request.headers.get(REQUEST_ID) for each in (first, again)}) == 1:
                yield from again.keeps(first, "client_request_id")
    yield from wallet.charged_nothing(history, (reuse.again.exchange for reuse in replays.replayed(history)))


def _differ(first: Exchange, again: Exchange) -> bool:
    """Whether two valid bodies differ under any reading of what a body means."""
    for name, default in LEFT_OUT[first.operation].items():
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


replays.races("replay-race-commits-once", cites=[*RULES, route(CREATE, "responses/409")])
replays.replays("replay-returns-cached-ack")
replays.conflicts(
    "replay-conflict",
    status=409,
    fields={"error": "idempotency_conflict", "original_request_fingerprint": FILLED},
    differ=_differ,
    cites=[*RULES, schema("CreateDeliberationRequest.register")],
)
replays.scoped("key-scope", cites=RULES)
replays.expires("key-expires", cites=RULES)
replays.retry_is_safe(
    "retry-after-500-is-safe",
    faults=["error-after-commit", "status-500"],
    cites=[route(name, "responses/500") for name in WRITES],
)
