"""Idempotency keys: the same request again gets the first reply, and does nothing."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from troth.inferred._refusals import documented
from troth.serving import Call, IdempotencyStore, KeyReused, Refusal, Reply

MAX_KEPT = 10_000


@dataclass
class _Attempt:
    reply: Reply | None = None  # None while it is being answered


class Replays:
    """One world's."""

    def __init__(self) -> None:
        self._attempts = IdempotencyStore[_Attempt](capacity=MAX_KEPT)

    async def answer(
        self, call: Call, account: str, key: str, first: Callable[[], Awaitable[Reply]]
    ) -> Reply:
        name = (account, call.operation_id, key)
        fingerprint = self._attempts.fingerprint(call.path, call.query, call.body)
        try:
            earlier = self._attempts.find(name, fingerprint, call.now)
        except KeyReused as reused:
            raise Refusal(documented(call.operation, 409, 422), reused.code, reused.message) from None
        if earlier and earlier.reply:
            return replace(earlier.reply, headers=earlier.reply.headers | {"Idempotent-Replayed": "true"})
        if earlier:
            raise Refusal(409, "conflict", "The first request with this idempotency key is still running.")
        attempt = _Attempt()
        self._attempts.keep(name, fingerprint, attempt, call.now)
        try:
            reply = await first()
            if reply.status < 400 and not reply.events:
                attempt.reply = replace(reply, headers=dict(reply.headers))
            return reply
        finally:
            if attempt.reply is None:  # a refused request may be tried again
                self._attempts.forget(name)
