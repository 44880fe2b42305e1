"""A session as the API shows it: in full, as raw rounds, and in the list."""

from troth.serving import Call, iso
from troth.spec import Json

from .answers import Answer, answers_in
from .artifacts import Artifacts
from .catalogue import ids
from .sessions import IN_FLIGHT, Round, Session
from .usage import usage
from .wallet import usd

_DISCLAIMER = "Each model rates its own claims. Compare scores within one model, never between two."
_TOKEN_COUNTS = ("tokens_in", "tokens_out", "tokens_cached", "tokens_cache_write")
_STAGES = {"processing": "in_progress", "ready": "complete", "failed": "failed"}


def summary(session: Session, now: float) -> dict[str, Json]:
    """What the list and the full view have in common."""
    return {
        "id": session.id,
        "status": session.status(now),
        "mode": "remote",
        "initial_prompt": session.rounds[0].prompt,
        "active_models": ids(session.panel),
        "moderator_model": None,
        "created_at": iso(session.rounds[0].start),
    }


def session_view(call: Call, session: Session) -> Json:
    rounds, share, now = rounds_view(call, session), session.share, call.now
    usages = [response["usage"] for round in rounds for response in round["responses"]]
    return summary(session, now) | {
        "source": session.source,
        "moderator_name": session.moderator_name,
        "application": session.application,
        "model_metadata": {m.id: {"display_name": m.name, "provider": m.provider} for m in session.panel},
        "estimated_ready_at": iso(session.rounds[-1].ends) if session.status(now) in IN_FLIGHT else None,
        "total_usage": {count: sum(used.get(count, 0) for used in usages) for count in _TOKEN_COUNTS},
        # Summed as a client would sum them, so that rounding never puts the parts above the whole.
        "total_cost_usd": sum(round["cost_usd"] for round in rounds),
        "improvement_consent": _consent(session),
        "rounds": rounds,
        "summary": None,
        "summary_stale": False,
        "session_synthesis": None,
        "confidence_disclaimer": _DISCLAIMER,
        "share_url": share_url(call, share.slug) if share else None,
        "share_status": share.status if share else None,
    }


def share_url(call: Call, slug: str) -> str:
    return f"{call.base_url}/p/{slug}"


def rounds_view(call: Call, session: Session) -> list[Json]:
    made: list[tuple[Round, list[Answer], Artifacts | None]] = []
    for round in session.rounds:
        for steer in round.steers:
            # It lands on the latest round that has the quote, and on none if the quote is not verbatim.
            for _, _, earlier in reversed(made):
                if earlier and earlier.take_steer(steer):
                    break
        answers = answers_in(call.world, session, round)
        made.append(
            (round, answers, Artifacts(round, answers) if round.status(call.now) == "ready" else None)
        )
    return [_round(call, *parts) for parts in made]


def raw_rounds_view(call: Call, session: Session) -> Json:
    return [_raw_round(call, session, round) for round in session.rounds]


def moderation_status(session: Session, round: Round, now: float) -> str | None:
    if session.source == "web" and round.index == 0:
        return None
    started = round.script.turns[0].state.at(round.age(now)) not in ("absent", "queued")
    return _STAGES.get(round.status(now), "in_progress" if started else "pending")


def _consent(session: Session) -> Json:
    reason = "default_include"
    if not session.account_consents:
        reason = "account_opt_out"
    elif session.consent_requested is False:
        reason = "session_opt_out"
    enabled = reason == "default_include"
    return {"enabled": enabled, "reason": reason, "requested": session.consent_requested, "disclosure": None}


def _round(call: Call, round: Round, answers: list[Answer], artifacts: Artifacts | None) -> Json:
    responses, failed, working = [], [], []
    for answer in answers:
        state = answer.turn.state.at(round.age(call.now))
        if state == "final":
            responses.append(_response(round, answer, artifacts))
        elif state == "error":
            failed.append(_failure(answer))
        else:
            deadline = iso(round.start + round.script.deadline)
            working.append({"model": answer.model.id, "state": state, "deadline_at": deadline})
    ended = "partial_failure" if failed else "complete"
    if not responses:
        ended = "failed"
    return {
        "id": round.id,
        "index": round.index,
        "prompt": round.prompt,
        "completion_state": "in_progress" if working else ended,
        "responses": responses,
        "failed_models": failed,
        "in_progress_models": working,
        "claim_map": artifacts.claim_map if artifacts else None,
        "claim_map_url": f"{call.base_url}/cm/{round.id}",
        "round_takeaway": artifacts.takeaway if artifacts else None,
        "cost_usd": usd(round.cost_at(call.now)),
    }


def _response(round: Round, answer: Answer, artifacts: Artifacts | None) -> Json:
    used = usage(round, answer.model, answer.turn)
    return {
        "model": answer.model.id,
        "text": answer.text,
        "usage": {name: count for name in _TOKEN_COUNTS if (count := getattr(used, name)) is not None},
        "cost": {"usd": usd(used.cost)},
        "snippets": artifacts.snippets[answer.model.id] if artifacts else [],
        "claim_confidence": [{"claim_text": answer.claim, "confidence_score": answer.confidence}],
        "is_partial": answer.turn.cut_short,
        "finish_reason": answer.model.finish_reason(answer.turn.cut_short),
        "attempt": answer.turn.attempt,
    }


def _failure(answer: Answer) -> Json:
    code = answer.turn.error_code
    failure = {
        "model": answer.model.id,
        "error": f"The call ended with {code}.",
        "message": f"{answer.model.name} did not finish its answer.",
        "error_code": code,
        "attempt": answer.turn.attempt,
    }
    return failure | (
        {"partial_text": answer.text, "partial_text_length": len(answer.text)} if answer.text else {}
    )


def _raw_round(call: Call, session: Session, round: Round) -> Json:
    rows = {}
    for answer in answers_in(call.world, session, round):
        state = answer.turn.state.at(round.age(call.now))
        if state != "absent":
            rows[answer.model.id] = {"status": state, "text": answer.text if state == "final" else None}
    return {
        "id": round.id,
        "index": round.index,
        "intent": "OPEN" if round.index else "INDEPENDENT",
        "prompt": round.prompt,
        "target_models": ids(session.panel),
        "created_at": iso(round.start),
        "responses": rows,
        "moderation_status": moderation_status(session, round, call.now),
    }
