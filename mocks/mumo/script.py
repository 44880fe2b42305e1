"""What happens in a round, and when. Times are seconds after the ack, so rounds can share a script."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from troth.serving import Timeline

DEADLINE = 150
SWEEP_DELAY = 45
SLOW_ROUND = 240
SLOW_REFUND = 55
CHUNKS = 8

FAILURE_CODES = (
    "all_providers_failed",
    "model_provider_rate_limit",
    "model_provider_outage",
    "model_provider_oom",
    "model_output_malformed",
    "model_timeout",
    "dependency_timeout",
    "dependency_outage",
    "dependency_malformed_response",
    "stuck_reconciled",
    "internal_error",
    "test_forced_failure",
)
_SILENT_ERRORS = (
    "rate_limit",
    "empty_completion",
    "pre_stream_provider_error",
    "provider_auth_failure",
    "pre_stream_failure",
)
ERROR_CODES = (
    "provider_error",
    "internal_deadline_reached",
    "deadline_expired",
    "stream_interrupted",
    "stream_ended_without_final_marker",
    "max_retries_exceeded",
    "canceled",
    *_SILENT_ERRORS,
)


class _Times(NamedTuple):
    queued: float
    streaming: float
    ends: tuple[float, float, float]
    processing: float  # for how long, as is the next
    refund: float


_TIMES = {
    "instant": _Times(0, 0, (0, 0, 0), 0, 0),
    "quick": _Times(0.2, 0.4, (0.7, 0.8, 0.9), 0.3, 0.8),
    "real": _Times(1, 2, (12, 16, 20), 5, 30),
}


class Luck(NamedTuple):
    failure_code: str | None = None  # of the whole round
    last_model_error: str | None = None
    last_model_stalls: bool = False
    slow: bool = False
    slow_refund: bool = False
    first_truncated: bool = False
    first_retried: bool = False


@dataclass(frozen=True)
class Turn:
    """One model's part in a round."""

    state: Timeline[str]
    chunks: tuple[float, ...]  # when each arrives: the first is empty, and a silent model has none
    error_code: str | None
    cut_short: bool
    attempt: int


@dataclass(frozen=True)
class Script:
    turns: tuple[Turn, ...]
    deadline: float
    answered: float  # when the last model ends
    status: Timeline[str]
    refund: Timeline[str]
    failure_code: str | None
    changes: tuple[float, ...]  # every moment at which a poll would show something new


@lru_cache(maxsize=256)
def write_script(pace: str, panel_size: int, luck: Luck) -> Script:
    times = _TIMES[pace]
    deadline = DEADLINE + SLOW_ROUND * luck.slow
    turns = tuple(_turn(times, luck, seat, seat == panel_size - 1, deadline) for seat in range(panel_size))
    answered = max(turn.state.end for turn in turns)
    status, refund, failure_code = Timeline(0, "streaming"), Timeline(0, "none"), None
    if all(turn.error_code for turn in turns):
        failure_code = luck.failure_code or FAILURE_CODES[0]
        status.then(answered, "failed")
        refund.then(answered + times.processing, "pending")
        refund.then(SLOW_REFUND if luck.slow_refund else times.refund, "credited")
    else:
        status.then(answered, "processing").then(times.processing, "ready")
        if any(turn.error_code for turn in turns):
            refund.then(answered, "not_applicable")

    changes = {times.queued, times.streaming, answered + times.processing, refund.end}
    for turn in turns:
        changes.update(turn.chunks, [turn.state.end], [deadline] if turn.state.end > deadline else [])
    return Script(turns, deadline, answered, status, refund, failure_code, tuple(sorted(changes - {0})))


def _turn(times: _Times, luck: Luck, seat: int, last: bool, deadline: float) -> Turn:
    ends = times.ends[seat] + SLOW_ROUND * luck.slow
    chunks = tuple(times.streaming + (ends - times.streaming) * n / CHUNKS for n in range(CHUNKS + 1))
    error_code = ERROR_CODES[0] if luck.failure_code else None
    if last and luck.last_model_stalls:
        error_code, ends = "deadline_expired", deadline + SWEEP_DELAY
    elif last and luck.last_model_error:
        error_code = luck.last_model_error

    state = Timeline(0, "absent").then(times.queued if last else 0, "queued")
    if error_code in _SILENT_ERRORS:
        chunks = ()
    else:
        state.then(times.streaming - state.end, "streaming")
    state.then(ends - state.end, "error" if error_code else "final")
    cut_short = bool(error_code) or (seat == 0 and luck.first_truncated)
    return Turn(state, chunks, error_code, cut_short, attempt=int(seat == 0 and luck.first_retried))
