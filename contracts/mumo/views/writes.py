"""Creates and appends, and what each of them committed."""

from collections.abc import Iterator
from dataclasses import dataclass

from troth.checking import Exchange, History, derived
from troth.patterns import Census, Count, Idempotency, Series, firsts, series
from troth.spec import Json, media

from ..api import (
    APPEND,
    CREATE,
    KEY_LIFE,
    LIST,
    ROUNDS,
    UUID,
    VIEWS,
    WRITES,
    Shown,
    body_of,
    code,
    session_of,
    trimmed,
    waits,
)
from ..contract import contract
from ..steps import count, finish, plain_body, ready


@dataclass(eq=False)
class Write(Shown):
    """The reply to a create or an append. Its session and its round are empty if they are not known."""

    fresh: bool = False  # it is surely no replay

    @property
    def sent(self) -> dict[str, Json]:
        return body_of(self.exchange)

    @property
    def acked(self) -> bool:
        return self.exchange.ok and self.get("round_id") is not None

    @property
    def reshaped(self) -> bool:
        return self.acked and self.get("status") in ("processing_refund", "failed")


def round_made(reply: Exchange) -> Json:
    """`wait=true` answers with a whole session, and does not say which round is the new one."""
    if reply.get("round_id") or reply.operation == CREATE:
        return reply.get("round_id") or reply.get("rounds.0.id")
    prompt = trimmed(body_of(reply).get("prompt"))
    fitting = [each for each in (reply.get("rounds") or [])[1:] if trimmed(each["prompt"]) == prompt]
    return fitting[0]["id"] if len(fitting) == 1 else None


def collection_of(write: Exchange) -> tuple[str, str | None]:
    return ("sessions", write.caller) if write.operation == CREATE else ("rounds", session_of(write))


def counts(history: History) -> Iterator[Count]:
    for view in history.ok(*VIEWS):
        rounds = view.json if view.operation == ROUNDS else view.json["rounds"]
        yield Count(view, ("rounds", session_of(view)), len(rounds))
    for page in history.ok(LIST):
        yield from (Count(page, ("rounds", item["id"]), item["round_count"]) for item in page.json["items"])
        if page.caller and page.valid and not page.query.keys() & {"mode", "status"}:
            yield Count(page, ("sessions", page.caller), page.json["total"])
    for ack in acks(history):
        if ack.fresh:
            # An append is among its session's commits, and a create is not.
            size = ack["round_index"] + (ack.exchange.operation == CREATE)
            yield Count(ack.exchange, ("rounds", ack.session), size, closes=False)


replays = Idempotency(
    contract,
    WRITES,
    result=round_made,
    echo="idempotency_key",
    lasts=KEY_LIFE,
    busy=lambda refusal: code(refusal) == "session_busy",
    lingers=waits,
    census=Census(collection_of, counts, settings=["web_session"]),
    body=plain_body,
    path=lambda run, _: {"id": ready(run)},
    look=lambda run, path: count(run, path.get("id")),
    finish=finish,
    proves="error-envelope retryable-fits-cause",
)


@derived
def writes(history: History) -> dict[Exchange, Write]:
    found = {}
    for reply, attempt in replays.attempts(history).items():
        session = session_of(reply) or (reply.ok and (reply.get("session_id") or reply.get("id"))) or ""
        made = attempt.result or ""
        found[reply] = Write(reply, reply.json, key=made, session=session, round=made, fresh=attempt.fresh)
    return found


@derived
def acks(history: History) -> list[Write]:
    return [write for write in writes(history).values() if write.acked]


@derived
def answered(history: History) -> list[Write]:
    """The writes whose reply is about the request itself."""
    return [writes(history)[exchange] for exchange in history.decided(*WRITES)]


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
    return firsts((w for w in writes(history).values() if w.round and w.exchange.valid), lambda w: w.round)


@derived
def creations(history: History) -> dict[str, Write]:
    """By session, the write that created it."""
    return {w.session: w for w in origins(history).values() if w.exchange.operation == CREATE}


@derived
def appending(history: History) -> dict[str, Series[Exchange]]:
    """By session, when an append was under way. A read at such a time may catch it half done."""
    return series(history.sent(APPEND), session_of)
