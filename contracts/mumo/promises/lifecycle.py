from collections.abc import Iterator

from troth.checking import Finding, History, holds, moment

from ..api import IN_FLIGHT, LIST, PROGRESS, route, schema, trimmed
from ..contract import contract
from ..views.census import appending, counts
from ..views.observations import (
    Sight,
    answers,
    is_working,
    outcome,
    panels,
    polled_models,
    polled_rounds,
    polls,
    raw_rounds,
    retried,
    session_rounds,
    sessions,
    summaries,
)
from ..views.order import only_breach, peaks, repeats, series
from ..views.writes import acks

STAGES = {"streaming": 0, "processing": 1, "ready": 2, "failed": 2}
ENDLESS = 3600  # seconds in flight, far beyond any model's deadline
CATCHING_UP = 30  # seconds that background work is given after that, as the clock may have jumped
LAG = 1  # seconds between a session's status and its round's


@contract.promise("status-moves-forward", cites=schema("Session.status"))
def status_moves_forward(history: History) -> Iterator[Finding]:
    """During a round, a session's status only advances, and it comes to an end when the models have."""
    steady = [s for s in summaries(history) if not appending(history)[s.session].touching(s.exchange)]
    second_tries = {each.session for each in session_rounds(history) if each.round in retried(history)}
    for earlier, later in peaks(steady, _latest_round, lambda each: STAGES[each["status"]]):
        was, now = earlier["status"], later["status"]
        if later.session not in second_tries:
            onward = now == was or STAGES[now] > STAGES[was]
            yield later.holds("status", onward, f"{was} or a later stage", earlier.exchange)
    for session in steady:
        if session["status"] in ("processing", "ready") and session.get("rounds.-1.in_progress_models"):
            yield session.holds("status", False, "streaming, while a model is at work")
    for seen in series((each for each in steady if each["status"] in IN_FLIGHT), _latest_round).values():
        first, *rest = seen
        late = [each for each in rest if each.exchange.started > first.exchange.ended + ENDLESS]
        if late and late[-1].exchange.started > late[0].exchange.ended + CATCHING_UP:
            yield late[-1].holds("status", False, "ready or failed within an hour", first.exchange)


@contract.promise("estimate-only-in-flight", cites=schema("Session.estimated_ready_at"))
def estimate_only_in_flight(history: History) -> Iterator[Finding]:
    """A session that is ready or has failed gives no estimate of when it will be ready."""
    for session in sessions(history):
        if session["status"] not in IN_FLIGHT:
            yield session.equal("estimated_ready_at", None)


@contract.promise("completion-state-follows-models", cites=schema("Round.completion_state"))
def completion_state_follows_models(history: History) -> Iterator[Finding]:
    """A round is in progress while any model is, and then takes its state from their results."""
    for shown in session_rounds(history):
        if shown["in_progress_models"]:
            yield shown.equal("completion_state", "in_progress")
        elif shown["failed_models"]:
            yield shown.equal("completion_state", "partial_failure" if shown["responses"] else "failed")
        elif shown["responses"]:
            yield shown.equal("completion_state", "complete")


@contract.promise("settled-answers-stay", cites=schema("ModelResponse"))
def settled_answers_stay(history: History) -> Iterator[Finding]:
    """An answer that has been shown keeps its text."""
    for first, later in repeats(
        answers(history), lambda each: (each.round, each["model"], each.get("attempt"))
    ):
        yield later.equal("text", first["text"], first.exchange)


@contract.promise("cut-answer-has-reason", cites=schema("ModelResponse.is_partial"))
def cut_answer_has_reason(history: History) -> Iterator[Finding]:
    """An answer that is marked as cut short says why its provider stopped."""
    for answer in answers(history):
        if answer["is_partial"]:
            yield answer.holds("finish_reason", answer["finish_reason"], "the provider's reason")


@contract.promise("views-agree", cites=[route(PROGRESS), schema("RawRound"), schema("SessionListItem")])
def views_agree(history: History) -> Iterator[Finding]:
    """The session, the list, the raw rounds and the polls tell the same story."""
    yield from _agree_on_sessions(history)
    yield from _agree_on_rounds(history)
    yield from _agree_on_outcomes(history)


def _latest_round(session: Sight) -> tuple[str, int]:
    listed = session.exchange.operation == LIST
    return session.session, session["round_count"] if listed else len(session["rounds"])


def _agree_on_sessions(history: History) -> Iterator[Finding]:
    for view in sessions(history):
        yield from only_breach(view.equal("id", view.session))
    for view in polls(history):
        yield from only_breach(view.equal("session_id", view.session))
    for first, later in repeats(summaries(history), lambda each: each.session):
        same = trimmed(later["initial_prompt"]) == trimmed(first["initial_prompt"])
        yield later.holds("initial_prompt", same, first["initial_prompt"], first.exchange)
        yield later.equal("mode", first["mode"], first.exchange)
        apart = abs((moment(later["created_at"]) or 0) - (moment(first["created_at"]) or 0))
        yield later.holds("created_at", apart <= 1, first["created_at"], first.exchange)
    for session in panels(history):
        for earlier, count in counts(history)["rounds", session].peaks(lambda each: each.size):
            evidence = count.exchange, earlier.exchange
            wanted = f"at least {earlier.size} rounds"
            yield holds(count.size >= earlier.size, wanted, count.size, *evidence, cause="round count")


def _agree_on_rounds(history: History) -> Iterator[Finding]:
    worded = [*session_rounds(history), *raw_rounds(history)]
    shown = [*worded, *polled_rounds(history)]
    for first, later in repeats(shown, lambda each: (each.session, each["index"])):
        yield later.equal("id", first.round, first.exchange)
    for first, later in repeats(worded, lambda each: each.round):
        if later.session in panels(history):  # the raw rounds of a web session may use aliases
            same = trimmed(later["prompt"]) == trimmed(first["prompt"])
            yield later.holds("prompt", same, first["prompt"], first.exchange)
    acked = {write.round: write.exchange for write in acks(history)}
    for each in shown:
        if ack := acked.get(each.round):
            yield each.equal("index", ack.json["round_index"], ack)


def _agree_on_outcomes(history: History) -> Iterator[Finding]:
    read, polled = (series(each(history), lambda s: s.round) for each in (session_rounds, polled_rounds))
    for each in session_rounds(history):
        poll = polled[each.round].before(each.exchange)
        if poll and outcome(poll) == "complete" and each.round not in retried(history):
            usable = each["completion_state"] in ("complete", "partial_failure")
            yield each.holds("completion_state", usable, "a usable round, as polled", poll.exchange)
    for model in polled_models(history):
        earlier = read[model.round].before(model.exchange)
        if earlier and model.round not in retried(history):
            for name, state in (("responses", "final"), ("failed_models", "error")):
                for each in earlier[name]:
                    if each["model"] == model["model"]:
                        yield model.equal("state", state, earlier.exchange)
                        yield model.equal("error_code", each.get("error_code"), earlier.exchange)
            for each in earlier["in_progress_models"]:
                due, shown = moment(each["deadline_at"]), moment(model["deadline_at"])
                # A deadline may be put off as the work goes on, but only by the time that has passed.
                if each["model"] == model["model"] and each["state"] == model["state"] and due and shown:
                    same = abs(due - shown) <= 1 + model.exchange.ended - earlier.exchange.started
                    yield model.holds("deadline_at", same, each["deadline_at"], earlier.exchange)
    ended = series((s for s in sessions(history) if s["status"] not in IN_FLIGHT), lambda s: s.session)
    for poll in polled_rounds(history):
        view = ended[poll.session].before(poll.exchange)
        if not view or poll["moderation_status"] is None or poll.round in retried(history):
            continue
        if view.get("rounds.-1.id") == poll.round and poll.exchange.started > view.exchange.ended + LAG:
            # A degraded round is usable, and the document does not say which end it is given.
            sound = view.get("rounds.-1.completion_state") == "complete" and view["status"] == "ready"
            ends = ["complete"] if sound else ["complete", "failed"]
            fits = outcome(poll) in ends and not (is_working(poll) and view["status"] == "ready")
            yield poll.holds("moderation_status", fits, " or ".join(ends), view.exchange)
