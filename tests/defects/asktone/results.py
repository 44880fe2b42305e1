from dataclasses import replace

from troth.serving import Refusal, Reply

from .seeds import asked, defects, misreading, outcome


@defects.middleware("status-documented")
async def created_for_a_result(call, proceed):
    reply = await proceed(call)
    return replace(reply, status=201) if reply.status == 200 else reply


@defects.middleware("content-type-documented")
async def errors_as_plain_text(call, proceed):
    reply = await proceed(call)
    return replace(reply, body=reply.content(), media_type="text/plain") if reply.status == 400 else reply


@defects.rewrite("body-matches-schema")
def charge_as_text(body, call):
    body["creditsCharged"] = str(body["creditsCharged"])


@defects.middleware("no-server-error")
async def long_prompt_crashes(call, proceed):
    if len(call.request.body) > 64_000:
        return Reply(500, {"error": {"code": "internal", "message": "Out of room."}})
    return await proceed(call)


@defects.rewrite("id-form")
def bare_uuid(body, call):
    body["id"] = body["id"].removeprefix("apiv1:")


@defects.patch("id-form", "account.ToneAccount.note_call")
def one_id_for_all(original):
    return lambda *_: "apiv1:0b0e7a52-6c1d-4f3a-9d84-2a5c7e91f6b3"


@defects.patch("one-answer-per-model", "board._seat")
def default_board_capped_at_three(seat):
    return lambda call, settings: seat(call, settings)[:3]


@defects.patch("one-answer-per-model", "board._seat")
def second_model_left_out(seat):
    return lambda call, settings: seat(call, settings)[: 1 if "models" in call.body else None]


@defects.patch("unknown-ids-dropped", "board._seat")
def unknown_id_refuses_the_board(seat):
    def strict(call, settings):
        if set(call.body.get("models", ())) - set(map(str, settings.models)):
            raise Refusal(400, "invalid")
        return seat(call, settings)

    return strict


@defects.patch("unknown-ids-dropped", "board._seat")
def emptied_board_becomes_the_default(seat):
    def lenient(call, settings):
        try:
            return seat(call, settings)
        except Refusal:
            return list(settings.models)

    return lenient


@misreading("synthesis-is-default")
def side_by_side_by_default(body):
    body.setdefault("mode", "side_by_side")


@defects.rewrite("synthesis-is-default")
def json_merges_only_when_told(body, call):
    if "mode" not in asked(call):
        body["synthesis"] = None


@defects.rewrite("side-by-side-has-no-synthesis")
def empty_text_for_null(body, call):
    body["synthesis"] = body["synthesis"] or ""


@misreading("unknown-fields-ignored")
def old_spelling_of_stream_obeyed(body):
    if body.get("streaming"):
        body["stream"] = True


@misreading("unknown-fields-ignored")
def unknown_fields_refused(body):
    if body.keys() - {"prompt", "models", "mode", "stream"}:
        body["prompt"] = ""


@outcome("bounded-duration")
def hanging_model_awaited(outcome, call):
    return "model-hangs" in call.faults and {"ends": call.now + 300}


@defects.middleware("model-failure-is-200")
async def one_failure_fails_the_call(call, proceed):
    reply = await proceed(call)
    failure = Reply(500, {"error": {"code": "provider_error", "message": "A model failed."}})
    return failure if "model-fails" in call.faults else reply


@defects.rewrite("model-failure-is-200")
def failed_entry_left_out(body, call):
    body["responses"] = [each for each in body["responses"] if each["status"] == "complete"]


@outcome("all-failed")
def apology_as_synthesis(outcome, call):
    return "all-models-fail" in call.faults and {"draft": "No model could answer."}


@outcome("all-failed")
def minimum_charge(outcome, call):
    return {"cost": max(outcome.cost, 1)}


@outcome("synthesizer-failure")
def answers_free_without_synthesis(outcome, call):
    return outcome.error == "provider_error" and {"cost": 0}


@outcome("synthesizer-failure")
def answers_lost_with_synthesis(outcome, call):
    return outcome.error == "provider_error" and {"answers": []}


@outcome("synthesizer-failure")
def half_a_synthesis_returned(outcome, call):
    return {"error": None}


@defects.rewrite("fallback-slug")
def rescued_under_its_own_slug(body, call):
    for answer in body["responses"]:
        answer["model"] = answer["model"].replace("-medium", "-large")


@defects.rewrite("fallback-slug")
def second_hop_taken(body, call):
    for answer in body["responses"]:
        if answer["status"] == "error":
            answer.update(model=answer["model"].replace("-large", "-small"), status="complete")
