"""What mumo asks of its clients."""

from collections.abc import Hashable, Mapping

from troth.conduct import Conduct, Ending, seconds
from troth.history import Exchange, get_path, parse_timestamp
from troth.spec import Json, Spec

_ENDS = ("complete", "failed")


class Mumo(Conduct):
    def told_to_wait(self, refusal: Exchange) -> float | None:
        if refusal.get("error") == "daily_limit_reached":
            resets = parse_timestamp(refusal.get("resets_at"))
            return resets - refusal.date - 1 if resets and refusal.date else None
        return seconds(refusal.get("retry_after_seconds")) or super().told_to_wait(refusal)

    def retries_allowed(self, refusal: Exchange) -> int | None:
        # Whatever the flag says, the document tells a client to come back after these.
        passing = refusal.get("error") in ("session_busy", "daily_limit_reached", "share_failed")
        return 0 if refusal.get("retryable") is False and not passing else None

    def needs_same_key(self, exchange: Exchange) -> bool:
        return exchange.get("error") == "session_busy" or super().needs_same_key(exchange)

    def endings(self, spec: Spec) -> Mapping[str, Ending]:
        return {"getRoundProgress": _all_rounds_over, "getSession": _session_ready}


def _all_rounds_over(progress: Exchange) -> Hashable | None:
    rounds = progress.get("rounds")
    return len(rounds) if isinstance(rounds, list) and rounds and all(map(_is_over, rounds)) else None


def _is_over(round_: Json) -> bool:
    """After a failure there is still the refund to wait for."""
    statuses = (get_path(round_, "moderation_status"), get_path(round_, "execution_status"))
    refund = get_path(round_, "refund_status")
    owed = refund == "pending" or (refund == "none" and "failed" in statuses)
    return any(status in _ENDS for status in statuses) and not owed


def _session_ready(session: Exchange) -> Hashable | None:
    ended = session.get("status") in ("ready", "failed")
    return str(session.get("rounds.-1.id")) if ended else None


conduct = Mumo()
