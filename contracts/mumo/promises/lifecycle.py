from collections.abc import Iterator

from troth.checking import Finding, History, holds, parse_timestamp
from troth.patterns import FILLED, Lifecycle, Resource, only_breach, peaks, repeats, schema, series

from ..api import CREATE, IN_FLIGHT, LIST, PROGRESS, SESSION, Shown, route, trimmed
from ..contract import contract, for_each
from ..steps import plain_body
from ..views.observations import (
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
from ..views.writes import acks, appending, counts

ENDLESS = 3600  # seconds in flight, far beyond any model's deadline
CATCHING_UP = 30  # seconds that background work is given after that, as the clock may have jumped
LAG = 1  # seconds between a session's status and its round's


def _during_rounds(history: History) -> Iterator[Shown]:
    """Sessions, keyed by their latest round. An append or a second attempt takes the status back."""
    second_tries = {each.session for each in session_rounds(history) if each.round in retried(history)}
    for each in summaries(history):
        if each.session not in second_tries and not appending(history)[each.session].touching(each):
            rounds = each["round_count"] if each.exchange.operation == LIST else len(each["rounds"])
            yield each.but(key=(each.session, rounds))


@contract.promise("status-moves-forward", cites=schema("Session.status"))
def status_waits_for_models(history: History) -> Iterator[Finding]:
    """During a round, a session's status only advances, and it comes to an end when the models have."""
    for session in running.observations(history):
        if session["status"] in ("processing", "ready") and session.get("rounds.-1.in_progress_models"):
            yield session.holds("status", False, "streaming, while a model is at work")


running = Resource(
    contract,
    create=CREATE,
    read=SESSION,
    key="session_id",
    body=plain_body,
    faults=["round-fails", "model-fails"],
    observe=_during_rounds,
)
running.moves_forward("status-moves-forward", "status", ["streaming", "processing", {"ready", "failed"}])
running.eventually("status-moves-forward", {"status": {"ready", "failed"}}, within=ENDLESS, grace=CATCHING_UP)
Lifecycle(contract, "session", sessions).only_when(
    "estimate-only-in-flight",
    "estimated_ready_at",
    {"status": set(IN_FLIGHT)},
    cites=schema("Session.estimated_ready_at"),
)


@for_each(session_rounds, "completion-state-follows-models", cites=schema("Round.completion_state"))
def completion_state_follows_models(history: History, shown: Shown) -> Iterator[Finding]:
    """A round is in progress while any model is, and then takes its state from their results."""
    if shown["in_progress_models"]:
        yield shown.equal("completion_state", "in_progress")
    elif shown["failed_models"]:
        yield shown.equal("completion_state", "partial_failure" if shown["responses"] else "failed")
    elif shown["responses"]:
        yield shown.equal("completion_state", "complete")


given = Lifecycle(contract, "answer", lambda h: (a.but(key=(a.key, a.get("attempt"))) for a in answers(h)))
given.stays("settled-answers-stay", "text", cites=schema("ModelResponse"))
given.has(
    "cut-answer-has-reason",
    {"finish_reason": FILLED},
    when={"is_partial": True},
    cites=schema("ModelResponse.is_partial"),
)


@contract.promise("views-agree", cites=[route(PROGRESS), schema("RawRound"), schema("SessionListItem")])
def views_agree(history: History) -> Iterator[Finding]:
    """The session, the list, the raw rounds and the polls tell the same story."""
    yield from _agree_on_sessions(history)
    yield from _agree_on_rounds(history)
    yield from _agree_on_outcomes(history)


def _agree_on_sessions(history: History) -> Iterator[Finding]:
    for view in sessions(history):
        yield from only_breach(view.equal("id", view.session))
    for view in polls(history):
        yield from only_breach(view.equal("session_id", view.session))
    for first, later in repeats(summaries(history), lambda each: each.session):
        same = trimmed(later["initial_prompt"]) == trimmed(first["initial_prompt"])
        yield later.holds("initial_prompt", same, first["initial_prompt"], first.exchange)
        yield from later.keeps(first, "mode")
        apart = abs((later.time("created_at") or 0) - (first.time("created_at") or 0))
        yield later.holds("created_at", apart <= 1, first["created_at"], first.exchange)
    ours = {("rounds", session) for session in panels(history)}
    counted = (each for each in counts(history) if each.closes and each.collection in ours)
    for earlier, count in peaks(counted, lambda each: each.collection, lambda each: each.size):
        wanted, evidence = f"at least {earlier.size} rounds", (count.exchange, earlier.exchange)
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
                due, shown = parse_timestamp(each["deadline_at"]), model.time("deadline_at")
                # A deadline may be put off as the work goes on, but only by the time that has passed.
                if each["model"] == model["model"] and each["state"] == model["state"] and due and shown:
                    same = abs(due - shown) <= 1 + model.exchange.ended - earlier.exchange.started
                    yield model.holds("deadline_at", same, each["deadline_at"], earlier)
    ended = series((s for s in sessions(history) if s["status"] not in IN_FLIGHT), lambda s: s.session)
    for poll in polled_rounds(history):
        view = ended[poll.session].before(poll.exchange)
        if not view or poll["moderation_status"] is None or poll.round in retried(history):
            continue
        if view.get("rounds.-1.id") == poll.round and view.before(poll, by=LAG):
            # A degraded round is usable, and the document does not say which end it is given.
            sound = view.get("rounds.-1.completion_state") == "complete" and view["status"] == "ready"
            ends = ["complete"] if sound else ["complete", "failed"]
            fits = outcome(poll) in ends and not (is_working(poll) and view["status"] == "ready")
            yield poll.holds("moderation_status", fits, " or ".join(ends), view.exchange)
