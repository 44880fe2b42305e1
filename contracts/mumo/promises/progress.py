from collections.abc import Iterator

from troth.checking import Finding, History, moment

from ..api import PROGRESS, route, schema
from ..contract import contract
from ..views.conditions import server_time, setting
from ..views.observations import (
    Sight,
    answers,
    lengths,
    outcome,
    polled_models,
    polled_rounds,
    polls,
    retried,
    session_rounds,
    sessions,
)
from ..views.order import only_breach, peaks
from ..views.writes import acks, creations, origins

STAGES = {"absent": 0, "queued": 1, "streaming": 2, "final": 3, "error": 3}
SWEEPS = 130  # seconds in which the sweep, which runs about once a minute, has surely run


@contract.promise(
    "model-state-moves-forward", cites=[schema("ProgressModel"), schema("InProgressModel.state")]
)
def model_state_moves_forward(history: History) -> Iterator[Finding]:
    """Within a round, a model never goes back to an earlier state or from one end to the other."""
    seen = list(polled_models(history))
    for shown in session_rounds(history):
        seen += shown.each("in_progress_models")
        for name, state in (("responses", "final"), ("failed_models", "error")):
            seen += [
                Sight(m.exchange, {"model": m["model"], "state": state}, m.at, "", m.round)
                for m in shown.each(name)
            ]
    for earlier, later in peaks(seen, _seat, lambda each: STAGES[each["state"]]):
        was, now = earlier["state"], later["state"]
        if was == "final" or later.round not in retried(history):
            onward = now == was or STAGES[now] > STAGES[was]
            yield later.holds("state", onward, f"{was} or a later state", earlier.exchange)


@contract.promise("round-end-is-final", cites=route(PROGRESS))
def round_end_is_final(history: History) -> Iterator[Finding]:
    """Once a poll shows a round as complete or failed, later polls show the same."""
    for earlier, later in peaks(polled_rounds(history), lambda each: each.round, lambda r: bool(outcome(r))):
        if (end := outcome(earlier)) and later.round not in retried(history):
            kept = end in (later["moderation_status"], later["execution_status"])
            yield later.holds("moderation_status", kept, end, earlier.exchange)


@contract.promise("progress-fields-fit-state", cites=schema("ProgressModel"))
def progress_fields_fit_state(history: History) -> Iterator[Finding]:
    """A polled model has an error code, a length and chunk times only in the states that they belong to."""
    answered = {_seat(each): each for each in answers(history)}
    for model in polled_models(history):
        state, length = model["state"], model["partial_text_length"]
        if state != "error":
            yield model.equal("error_code", None)
        if state != "streaming":
            yield model.equal("since_last_chunk_ms", None)
        if state in ("absent", "queued"):
            yield model.equal("partial_text_length", None)
            yield model.equal("last_chunk_at", None)
        elif state == "streaming":
            yield model.holds("partial_text_length", length is not None and length >= 0, "a count")
            chunk, silence = moment(model["last_chunk_at"]), model["since_last_chunk_ms"]
            if chunk and silence is not None:
                earliest, latest = server_time(history, model.exchange)
                fits = earliest <= chunk + silence / 1000 <= latest
                yield model.holds("since_last_chunk_ms", fits, "the time since last_chunk_at")
        elif state == "final" and (answer := answered.get(_seat(model))):
            wanted = lengths(answer["text"])
            yield model.holds("partial_text_length", length in wanted, str(wanted[0]), answer.exchange)


@contract.promise("expired-at-read", cites=schema("ProgressModel.expired_at_read"))
def expired_at_read(history: History) -> Iterator[Finding]:
    """A model is flagged as expired just when it works past its deadline, until the sweep ends it."""
    for model in polled_models(history):
        deadline = moment(model["deadline_at"])
        if model["state"] not in ("queued", "streaming") or deadline is None:
            yield from only_breach(model.equal("expired_at_read", False))
            continue
        earliest, latest = server_time(history, model.exchange)
        if earliest > deadline:
            yield model.equal("expired_at_read", True)
        elif latest < deadline:
            yield from only_breach(model.equal("expired_at_read", False))
    for earlier, later in peaks(polled_models(history), _seat, lambda each: each["expired_at_read"]):
        swept = earlier["expired_at_read"] and later.exchange.started > earlier.exchange.ended + SWEEPS
        if swept and later.round not in retried(history):
            yield later.holds("state", later["state"] in ("error", "final"), "error", earlier.exchange)


@contract.promise("progress-version-monotonic", cites=schema("Ack.progress_version"))
def progress_version_monotonic(history: History) -> Iterator[Finding]:
    """A round's `progress_version` is never less than it was in the ack or in an earlier poll."""
    acked = [Sight(write.exchange, write.exchange.json, round=write.round or "") for write in acks(history)]
    field = "progress_version"
    for earlier, later in peaks([*acked, *polled_rounds(history)], lambda s: s.round, lambda s: s[field]):
        if later.exchange.operation == PROGRESS:
            yield later.holds(
                field, later[field] >= earlier[field], f"{earlier[field]} or more", earlier.exchange
            )


@contract.promise(
    "api-rounds-are-stamped",
    cites=[schema("ProgressRound.moderation_status"), schema("ProgressResponse.is_ai_moderated")],
)
def api_rounds_are_stamped(history: History) -> Iterator[Finding]:
    """What the API starts has a moderation status from the first poll, and no AI moderator."""
    for polled in polled_rounds(history):
        if write := origins(history).get(polled.round):
            yield polled.holds("moderation_status", polled["moderation_status"], "a status", write.exchange)
    for poll in polls(history):
        if made := creations(history).get(poll.session):
            yield poll.equal("is_ai_moderated", False, made.exchange)


@contract.promise("web-rounds-are-unstamped", cites=schema("ProgressRound.moderation_status"))
def web_rounds_are_unstamped(history: History) -> Iterator[Finding]:
    """A round that was made on the web has no moderation status."""
    # An old session of any origin says `web` too, so only one that was staged is known to be.
    staged = {s.session: s for s in sessions(history) if setting(history, s.exchange, "web_session")[0]}
    for polled in polled_rounds(history):
        if (session := staged.get(polled.session)) and session["source"] == "web" and not polled["index"]:
            yield polled.equal("moderation_status", None, session.exchange)


def _seat(model: Sight) -> tuple[str, str]:
    return model.round, model["model"]
