"""Idempotency keys, and the acks that they bring back."""

from hashlib import blake2s

import msgspec

from troth._json import Json, encode
from troth.serving import Refusal

from .sessions import Round, Session

KEY_LIFE = 24 * 3600


def fingerprint(*meaning: Json) -> bytes:
    return blake2s(encode(meaning), digest_size=16).digest()


def conflict(original: bytes) -> Refusal:
    message = "This Idempotency-Key was first used for another request."
    return Refusal(409, "idempotency_conflict", message, original_request_fingerprint=original.hex())


class Receipt(msgspec.Struct, gc=False):
    """A write that was committed."""

    session: Session
    round: Round
    key: str
    fingerprint: bytes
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


class Replays:
    def __init__(self) -> None:
        self._by_endpoint: dict[str, dict[str, Receipt]] = {}

    def find(self, endpoint: str, key: str | None, asked: bytes, now: float) -> Receipt | None:
        """The earlier write that this one repeats. Raises if the key was used for another."""
        earlier = self._by_endpoint.get(endpoint, {}).get(key) if key else None
        if earlier is None or earlier.round.age(now) >= KEY_LIFE:
            return None
        if earlier.fingerprint != asked:
            raise conflict(earlier.fingerprint)
        return earlier

    def keep(self, endpoint: str, receipt: Receipt) -> None:
        self._by_endpoint.setdefault(endpoint, {})[receipt.key] = receipt
