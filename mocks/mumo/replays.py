"""Idempotency keys, and the acks that they bring back."""

from hashlib import blake2s

import msgspec

from troth.serving import IdempotencyStore, KeyReused, Refusal
from troth.spec import Json, encode_json

from .sessions import Round, Session

KEY_LIFE = 24 * 3600


def fingerprint(*meaning: Json) -> bytes:
    return blake2s(encode_json(meaning), digest_size=16).digest()


def conflict(original: bytes) -> Refusal:
    message = "This Idempotency-Key was first used for another request."
    return Refusal(409, "idempotency_conflict", message, original_request_fingerprint=original.hex())


class Receipt(msgspec.Struct, gc=False):
    """A write that was committed."""

    session: Session
    round: Round
    key: str
    client_request_id: str | None

    def ack(self, poll_after: float) -> dict[str, Json]:
        return {
            "session_id": self.session.id,
            "round_id": self.round.id,
            "round_index": self.round.index,
            "status": "processing",
            "idempotency_key": self.key,
            "client_request_id": self.client_request_id,
            "poll_after_ms": int(poll_after * 1000),
            "progress_url": f"/api/sessions/{self.session.id}/progress",
            "progress_version": 0,
        }

    def refund_news(self, now: float) -> dict[str, Json]:
        """What a replay adds to the ack: nothing, unless a refund is pending or credited."""
        refund_status = self.round.refund_status(now)
        news: dict[str, Json] = {
            "refund_status": refund_status,
            "failure_code": self.round.script.failure_code,
        }
        if refund_status == "pending":
            left = round((self.round.refund_deadline - now) * 1000)
            return news | {"status": "processing_refund", "retry_after_ms": left}
        return news | {"status": "failed"} if refund_status == "credited" else {}


class Replays(IdempotencyStore[Receipt]):
    def __init__(self) -> None:
        super().__init__(lifetime=KEY_LIFE)

    def earlier(self, endpoint: str, key: str | None, asked: bytes, now: float) -> Receipt | None:
        """The earlier write that this one repeats. Refuses if the key was used for another."""
        try:
            return self.find((endpoint, key), asked, now)
        except KeyReused as reused:
            raise conflict(reused.fingerprint) from None
