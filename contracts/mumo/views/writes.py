"""Creates and appends: what each committed, and which of them share an idempotency key."""

from collections.abc import Iterator
from dataclasses import dataclass

from troth.checking import Exchange, History, derived
from troth.spec._wire import media

from ..api import CREATE, KEY, KEY_LIFE, UUID, WRITES, body_of, code, session_of, trimmed
from .order import grouped

MARGIN = 60  # seconds on either side of a key's expiry, where both answers are right
BRIEF = 600  # the age up to which a key of unknown origin is taken to be alive


@dataclass(eq=False)
class Write:
    exchange: Exchange
    key: str | None  # as sent, or as the server made it up
    session: str  # empty for a create that named none
    round: str | None = None
    fresh: bool = False  # it is surely no replay

    @property
    def acked(self) -> bool:
        return self.exchange.ok and self.exchange.get("round_id") is not None

    @property
    def reshaped(self) -> bool:
        return self.acked and self.exchange.get("status") in ("processing_refund", "failed")

    @property
    def scope(self) -> tuple[str | None, str, str | None]:
        return self.exchange.caller, self.exchange.operation, self.key


@dataclass
class Reuse:
    """A write with the key of one that had been accepted, for the same session if it is an append."""

    first: Write
    again: Write
    idle: float  # the least time since the key was last used

    @property
    def exchange(self) -> Exchange:
        return self.again.exchange

    @property
    def age(self) -> float:
        return self.exchange.ended - self.first.exchange.started

    @property
    def remembered(self) -> bool:
        return self.age < (KEY_LIFE - MARGIN if self.first.fresh else BRIEF)

    @property
    def same(self) -> bool:
        return same_body(self.first.exchange, self.exchange)


def same_body(one: Exchange, other: Exchange) -> bool:
    return one.valid and other.valid and one.sent == other.sent


@derived
def writes(history: History) -> list[Write]:
    found = [_read(each) for each in history.sent(*WRITES)]
    for write in found:
        write.fresh = KEY not in write.exchange.request.headers
    # A refusal uses up no key. Any other use may be the one that a write replays.
    uses = grouped((w for w in found if w.key and not w.exchange.refused), lambda write: write.scope)
    for write in found if history.complete else ():
        rivals = (other for other in uses[write.scope] if other is not write)
        write.fresh |= (rival := next(rivals, None)) is None or write.exchange.before(rival.exchange)
    for write in found:
        if write.exchange.ok and not write.acked:
            write.round = _awaited_round(write)
    return found


@derived
def acks(history: History) -> list[Write]:
    return [write for write in writes(history) if write.acked]


@derived
def answered(history: History) -> list[Write]:
    """The writes whose reply is about the request itself."""
    decided = set(history.decided(*WRITES))
    return [write for write in writes(history) if write.exchange in decided]


@derived
def judged_on_body(history: History) -> list[Exchange]:
    """The writes that nothing but their JSON body can have been refused for."""
    return [
        exchange
        for exchange in history.decided(*WRITES)
        if exchange.request_seen
        and exchange.status not in (403, 404, 409, 410, 413)
        and media.essence(exchange.request.headers.get("content-type", "")) == media.JSON
        and all(problem.where == "body" for problem in exchange.inputs.problems)
        and (code(exchange) != "invalid_params" or UUID.fullmatch(session_of(exchange)))
    ]


@derived
def origins(history: History) -> dict[str, Write]:
    """By round, the first write that is known to have asked for it."""
    return {w.round: w for w in reversed(writes(history)) if w.round and w.exchange.valid}


@derived
def creations(history: History) -> dict[str, Write]:
    """By session, the write that created it."""
    return {w.session: w for w in origins(history).values() if w.exchange.operation == CREATE}


@derived
def by_key(history: History) -> list[list[Write]]:
    keyed = (write for write in writes(history) if write.key and write.exchange.caller)
    groups = grouped(keyed, lambda write: (write.scope, session_of(write.exchange)))
    return [group for group in groups.values() if len(group) > 1]


@derived
def reuses(history: History) -> list[Reuse]:
    decided = set(answered(history))
    return [reuse for group in by_key(history) for reuse in _reuses(group) if reuse.again in decided]


def _reuses(group: list[Write]) -> Iterator[Reuse]:
    first, used = None, 0.0
    for write in group:
        if first and first.exchange.before(write.exchange):
            yield (reuse := Reuse(first, write, write.exchange.started - used))
            if write.round and write.round != first.round and not reuse.remembered:
                first = write
        elif write.round and not first:
            first = write
        used = max(used, write.exchange.ended)


def _read(exchange: Exchange) -> Write:
    write = Write(exchange, exchange.request.headers.get(KEY), session_of(exchange))
    if exchange.ok:
        write.key = write.key or exchange.get("idempotency_key")
        write.session = write.session or exchange.get("session_id") or exchange.get("id") or ""
        write.round = exchange.get("round_id")
    return write


def _awaited_round(write: Write) -> str | None:
    """`wait=true` answers with a whole session, and does not say which round is the new one."""
    rounds, prompt = write.exchange.get("rounds") or [], trimmed(body_of(write.exchange).get("prompt"))
    if write.exchange.operation == CREATE:
        fitting = rounds[:1]
    else:
        fitting = [each for each in rounds[1:] if trimmed(each["prompt"]) == prompt]
    return fitting[0]["id"] if len(fitting) == 1 else None
