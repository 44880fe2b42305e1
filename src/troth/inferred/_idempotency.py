"""Idempotency keys: the same request again gets the first reply, and does nothing."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from troth._json import Json
from troth.inferred._refusals import documented
from troth.serving import Call, Refusal, Reply

WINDOW = 24 * 3600
MOST_KEPT = 10_000


@dataclass
class _Earlier:
    asked: Json
    at: float
    reply: Reply | None = None  # None while it is being answered


class Replays:
    def __init__(self) -> None:
        self._earlier: dict[tuple[str, str, str], _Earlier] = {}

    async def answer(
        self, call: Call, account: str, key: str, first: Callable[[], Awaitable[Reply]]
    ) -> Reply:
        name, asked = (account, call.operation_id, key), (call.path, call.query, call.body)
        earlier = self._earlier.get(name)
        if earlier and call.now < earlier.at + WINDOW:
            if earlier.asked != asked:
                status = documented(call.operation, 409, 422)
                raise Refusal(
                    status, "idempotency_key_reused", "This idempotency key was used for another request."
                )
            if earlier.reply is None:
                raise Refusal(
                    409, "conflict", "The first request with this idempotency key is still running."
                )
            return replace(earlier.reply, headers=earlier.reply.headers | {"Idempotent-Replayed": "true"})
        if len(self._earlier) >= MOST_KEPT:
            del self._earlier[next(iter(self._earlier))]
        earlier = self._earlier[name] = _Earlier(asked, call.now)
        try:
            reply = await first()
            if reply.status < 400 and not reply.events:
                earlier.reply = replace(reply, headers=dict(reply.headers))
            return reply
        finally:
            if earlier.reply is None:  # a refused request may be tried again
                self._earlier.pop(name, None)
