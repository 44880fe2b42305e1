"""How sessions, rounds and models move on."""

from .seeds import LIST, PROGRESS, ROUNDS, SESSION, defects, each


@defects.rewrite("status-moves-forward", SESSION)
def ready_before_the_models_start(session, call):
    if any(model["state"] == "queued" for model in session["rounds"][-1]["in_progress_models"]):
        session["status"] = "ready"


@each("status-moves-forward", LIST, "items")
def list_keeps_the_first_status(item, call):
    item["status"] = "streaming"


@defects.rewrite("status-moves-forward", SESSION)
def processing_never_ends(session, call):
    session["status"] = session["status"].replace("ready", "processing")


@defects.rewrite("estimate-only-in-flight", SESSION)
def failed_session_keeps_its_estimate(session, call):
    if session["status"] == "failed":
        session["estimated_ready_at"] = session["created_at"]


@each("models-partition-panel", SESSION, "rounds")
def absent_model_is_left_out(round, call):
    round["in_progress_models"] = [m for m in round["in_progress_models"] if m["state"] == "streaming"]


@each("models-partition-panel", SESSION, "rounds")
def failed_model_is_still_working(round, call):
    stale = [{"model": m["model"], "state": "streaming", "deadline_at": None} for m in round["failed_models"]]
    round["in_progress_models"] += stale


@each("completion-state-follows-models", SESSION, "rounds")
def partial_failure_is_complete(round, call):
    round["completion_state"] = round["completion_state"].replace("partial_failure", "complete")


@each("views-agree", LIST, "items")
def list_counts_only_the_first_round(item, call):
    item["round_count"] = 1


@each("views-agree", ROUNDS, "")
def raw_rounds_repeat_the_first_prompt(round, call):
    round["prompt"] = "Earlier rounds:\n" + round["prompt"] if round["index"] else round["prompt"]


@each("views-agree", PROGRESS, "rounds.models")
def poll_hides_an_error(model, call):
    if model["state"] == "error":
        model |= {"state": "final", "error_code": None}


@defects.rewrite("settled-answers-stay", SESSION)
def answers_are_edited_when_the_next_round_starts(session, call):
    for round in session["rounds"][:-1]:
        for answer in round["responses"]:
            answer["text"] += "\n\n(Superseded.)"


@defects.rewrite("model-state-moves-forward", PROGRESS)
def earlier_rounds_show_the_latest_states(progress, call):
    for round in progress["rounds"]:
        round["models"] = progress["rounds"][-1]["models"]


@defects.rewrite("round-end-is-final", PROGRESS)
def earlier_rounds_show_the_latest_status(progress, call):
    for round in progress["rounds"]:
        round |= {name: progress["rounds"][-1][name] for name in ("moderation_status", "execution_status")}


@each("progress-fields-fit-state", PROGRESS, "rounds.models")
def silence_is_timed_after_the_end(model, call):
    model["since_last_chunk_ms"] = 0 if model["state"] == "final" else model["since_last_chunk_ms"]


@each("progress-fields-fit-state", PROGRESS, "rounds.models")
def final_length_misses_the_last_chunk(model, call):
    if model["state"] == "final":
        model["partial_text_length"] -= 5


@each("expired-at-read", PROGRESS, "rounds.models")
def never_expired(model, call):
    model["expired_at_read"] = False


@defects.patch("expired-at-read", "progress._model")
def never_swept(original):
    def model(round, answer, age):
        stalled = answer.turn.error_code == "deadline_expired"
        return original(round, answer, min(age, round.script.deadline + 1) if stalled else age)

    return model


@each("progress-version-monotonic", PROGRESS, "rounds")
def version_is_reset_at_the_end(round, call):
    round["progress_version"] *= round["moderation_status"] not in ("complete", "failed")


@each("cut-answer-has-reason", SESSION, "rounds.responses")
def cut_answer_has_no_reason(answer, call):
    answer["finish_reason"] = None if answer["is_partial"] else answer["finish_reason"]


@defects.rewrite("panel-is-described", SESSION)
def metadata_by_display_name(session, call):
    session["model_metadata"] = {each["display_name"]: each for each in session["model_metadata"].values()}
