"""The light view of a session that clients poll, and its validator."""

from bisect import bisect_right

from troth.serving import Call, iso
from troth.spec import Json

from .answers import Answer, answers_in
from .replays import fingerprint
from .script import CHUNKS
from .sessions import Round, Session
from .views import moderation_status

ETAG_BUCKET = 5

_EXECUTION = {"pending": "created", "in_progress": "running", None: "complete"}


def etag(session: Session, now: float) -> str:
    """A round's version counts every change in its progress but that of `since_last_chunk_ms`."""
    bucket = now // ETAG_BUCKET if session.status(now) == "streaming" else None
    return f'W/"{fingerprint(session.id, [round.version(now) for round in session.rounds], bucket).hex()}"'


def progress_view(call: Call, session: Session) -> Json:
    return {
        "session_id": session.id,
        "is_ai_moderated": False,
        "auto_moderation_completed_at": None,
        "rounds": [_round(call, session, round) for round in session.rounds],
    }


def _round(call: Call, session: Session, round: Round) -> Json:
    now, script = call.now, round.script
    stage, refund = moderation_status(session, round, now), round.refund_status(now)
    return {
        "id": round.id,
        "index": round.index,
        "moderation_status": stage,
        "execution_status": _EXECUTION.get(stage, stage),
        "refund_status": refund,
        "failure_code": script.failure_code if stage == "failed" else None,
        "failure_event_at": iso(round.failure_event) if refund in ("pending", "credited") else None,
        "refund_credited_at": iso(round.start + script.refund.end) if refund == "credited" else None,
        "refund_deadline_at": iso(round.refund_deadline) if refund == "pending" else None,
        "progress_version": round.version(now),
        "models": [
            _model(round, answer, round.age(now)) for answer in answers_in(call.world, session, round)
        ],
    }


def _model(round: Round, answer: Answer, age: float) -> Json:
    model, turn, deadline = answer.model, answer.turn, round.script.deadline
    state = turn.state.at(age)
    length = last_chunk = None
    if state not in ("absent", "queued"):
        chunks = max(bisect_right(turn.chunks, age) - 1, 0) if state == "streaming" else CHUNKS
        length = len(answer.text) * chunks // CHUNKS
        last_chunk = turn.chunks[chunks] if turn.chunks else None
    silence = int((age - last_chunk) * 1000) if state == "streaming" and last_chunk is not None else None
    return {
        "model": model.id,
        "state": state,
        "deadline_at": iso(round.start + deadline),
        "error_code": turn.error_code if state == "error" else None,
        "expired_at_read": state in ("queued", "streaming") and age >= deadline,
        "provider": model.provider,
        "inference_provider": model.host or model.provider,
        "partial_text_length": length,
        "last_chunk_at": None if last_chunk is None else iso(round.start + last_chunk),
        "since_last_chunk_ms": silence,
    }
