from collections.abc import Iterator

from troth.checking import Finding, History
from troth.patterns import Lifecycle, only_breach, other_than, peaks, schema, series, server_time, setting

from ..api import PROGRESS, Shown, route
from ..contract import contract, for_each
from ..views.observations import (
    answers,
    lengths,
    models_of,
    outcome,
    polled_models,
    polled_rounds,
    polls,
    retried,
    session_rounds,
    sessions,
)
from ..views.writes import acks, creations, origins

STAGES = ["absent", "queued", "streaming", {"final", "error"}]
STATES = [schema("ProgressModel"), schema("InProgressModel.state")]
SWEEPS = 130  # seconds in which the sweep, which runs about once a minute, has surely run


def _states(history: History) -> Iterator[Shown]:
    """Each model's state on every route. A second attempt may take it back, but never from `final`."""
    seen = list(polled_models(history))
    for shown in session_rounds(history):
        seen += models_of(shown, "in_progress_models")
        for name, state in (("responses", "final"), ("failed_models", "error")):
            seen += [model.but(data={"state": state}) for model in models_of(shown, name)]
    answered = series((each for each in seen if each["state"] == "final"), lambda each: each.key)
    for each in seen:
        if each.round not in retried(history) or each["state"] == "final" or answered[each.key].before(each):
            yield each


models = Lifecycle(contract, "model", _states)
models.moves_forward("model-state-moves-forward", "state", STAGES, cites=STATES)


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
    answered = {each.key: each for each in answers(history)}
    for model in polled_models(history):
        state, length = model["state"], model["partial_text_length"]
        if state == "streaming":
            yield model.holds("partial_text_length", length is not None and length >= 0, "a count")
            chunk, silence = model.time("last_chunk_at"), model["since_last_chunk_ms"]
            if chunk and silence is not None:
                earliest, latest = server_time(history, model.exchange)
                fits = earliest <= chunk + silence / 1000 <= latest
                yield model.holds("since_last_chunk_ms", fits, "the time since last_chunk_at")
        elif state == "final" and (answer := answered.get(model.key)):
            wanted = lengths(answer["text"])
            yield model.holds("partial_text_length", length in wanted, str(wanted[0]), answer)


polled = Lifecycle(contract, "model", polled_models)
polled.only_when("progress-fields-fit-state", "error_code", {"state": "error"})
polled.only_when("progress-fields-fit-state", "since_last_chunk_ms", {"state": "streaming"})
polled.only_when(
    "progress-fields-fit-state",
    ["partial_text_length", "last_chunk_at"],
    {"state": other_than("absent", "queued")},
)


@for_each(polled_models, "expired-at-read", cites=schema("ProgressModel.expired_at_read"))
def expired_at_read(history: History, model: Shown) -> Iterator[Finding]:
    """A model is flagged as expired just when it works past its deadline, until the sweep ends it."""
    deadline = model.time("deadline_at")
    if model["state"] not in ("queued", "streaming") or deadline is None:
        yield from only_breach(model.equal("expired_at_read", False))
        return
    earliest, latest = server_time(history, model.exchange)
    if earliest > deadline:
        yield model.equal("expired_at_read", True)
    elif latest < deadline:
        yield from only_breach(model.equal("expired_at_read", False))


models.eventually(
    "expired-at-read", {"state": {"error", "final"}}, within=SWEEPS, when={"expired_at_read": True}
)


# A replayed ack shows the version of its day.
versions = Lifecycle(contract, "round", lambda h: [*(a for a in acks(h) if a.fresh), *polled_rounds(h)])
versions.never_falls("progress-version-monotonic", "progress_version", cites=schema("Ack.progress_version"))


@contract.promise(
    "api-rounds-are-stamped",
    cites=[schema("ProgressRound.moderation_status"), schema("ProgressResponse.is_ai_moderated")],
)
def api_rounds_are_stamped(history: History) -> Iterator[Finding]:
    """What the API starts has a moderation status from the first poll, and no AI moderator."""
    for shown in polled_rounds(history):
        if write := origins(history).get(shown.round):
            yield shown.holds("moderation_status", shown["moderation_status"], "a status", write.exchange)
    for poll in polls(history):
        if made := creations(history).get(poll.session):
            yield poll.equal("is_ai_moderated", False, made.exchange)


@contract.promise("web-rounds-are-unstamped", cites=schema("ProgressRound.moderation_status"))
def web_rounds_are_unstamped(history: History) -> Iterator[Finding]:
    """A round that was made on the web has no moderation status."""
    # An old session of any origin says `web` too, so only one that was staged is known to be.
    staged = {s.session: s for s in sessions(history) if setting(history, s.exchange, "web_session").value}
    for shown in polled_rounds(history):
        if (session := staged.get(shown.session)) and session["source"] == "web" and not shown["index"]:
            yield shown.equal("moderation_status", None, session.exchange)
