"""The general promises, errors and access."""

from dataclasses import replace

from troth.serving import Reply

from .seeds import (
    APPEND,
    CREATE,
    ERRORS,
    LIST,
    PROGRESS,
    ROUNDS,
    SESSION,
    WRITES,
    account_of,
    charge,
    code_of,
    defects,
    each,
    error,
    let_through,
    sent,
    session_of,
    unstaged,
    with_fields,
)


@defects.middleware("status-documented")
async def health_has_no_content(call, proceed):
    return Reply(204) if call.operation_id == "getHealth" else await proceed(call)


@defects.middleware("content-type-documented")
async def json_as_plain_text(call, proceed):
    reply = await proceed(call)
    return replace(reply, body=reply.content(), media_type="text/plain")


@each("body-matches-schema", SESSION, "rounds")
def cost_as_text(round, call):
    round["cost_usd"] = str(round["cost_usd"])


@defects.middleware("headers-match-schema")
async def no_etag(call, proceed):
    reply = await proceed(call)
    reply.headers.pop("ETag", None)
    return reply


@defects.middleware("no-server-error")
async def broken_json_crashes(call, proceed):
    reply = await proceed(call)
    return error(500, "syntax_error", True) if code_of(reply) == "malformed_json" else reply


@defects.middleware("invalid-input-refused")
async def long_application_name_accepted(call, proceed):
    if isinstance(sent(call).get("application"), str):
        let_through(call, "application")
    return await proceed(call)


@defects.middleware("valid-input-accepted")
async def deprecated_register_refused(call, proceed):
    return error(400, "invalid_request") if "register" in sent(call) else await proceed(call)


@defects.middleware("auth-enforced")
async def defaults_need_no_key(call, proceed):
    if call.operation_id == "getDefaults":
        call.request.headers = {**call.request.headers, "authorization": "Bearer mmo_live_test"}
    return await proceed(call)


@defects.rewrite("error-envelope", status=404)
def undocumented_code(body, call):
    body["error"] = "session_not_found"


@defects.rewrite("error-envelope", status=401)
def no_retryable_flag(body, call):
    del body["retryable"]


@defects.rewrite("retryable-fits-cause", status=500)
def server_error_is_final(body, call):
    body["retryable"] = False


@defects.rewrite("retryable-fits-cause", status=403)
def empty_wallet_is_retryable(body, call):
    body["retryable"] = body["error"] == "credit_exhausted"


@defects.rewrite("error-extras", status=ERRORS)
def issues_as_a_list(body, call):
    if "issues" in body:
        body["issues"] = list(body["issues"]["fieldErrors"])


@defects.rewrite("error-extras", status=429)
def no_time_to_retry(body, call):
    body.pop("retry_after_seconds", None)


@defects.rewrite("issues-name-the-field", status=400)
def all_issues_are_of_the_form(body, call):
    if "issues" in body:
        body["issues"] = {"fieldErrors": {}, "formErrors": [body["message"]]}


@defects.rewrite("malformed-json", APPEND, status=400)
def broken_json_is_invalid(body, call):
    body["error"] = "invalid_request"


@defects.rewrite("malformed-json", CREATE, status=400)
def wrong_shape_is_malformed(body, call):
    body["error"] = body["error"].replace("invalid_request", "malformed_json")


@defects.middleware("refusal-changes-nothing")
async def refusal_is_charged(call, proceed):
    reply = await proceed(call)
    if code_of(reply) == "unknown_models":
        charge(call)
    return reply


@defects.middleware("refusal-changes-nothing")
async def session_made_before_its_models_are_checked(call, proceed):
    reply = await proceed(call)
    if code_of(reply) == "unknown_models" and call.body.pop("models", None):
        await proceed(call)
    return reply


def _owner(call):
    accounts = call.world.accounts.values()
    return next((each for each in accounts if call.path.get("id") in each.sessions.by_id), None)


def _unguarded(operation):
    async def defect(call, proceed):
        if call.operation_id == operation and account_of(call) and (owner := _owner(call)):
            call.request.headers = {**call.request.headers, "authorization": f"Bearer mmo_live_{owner.name}"}
        return await proceed(call)

    defect.__name__ = f"no_owner_check_in_{operation}"
    defects.middleware("foreign-session-hidden")(defect)


for _operation in (ROUNDS, APPEND, "shareSession"):
    _unguarded(_operation)


@defects.middleware("foreign-session-hidden")
async def strangers_are_forbidden(call, proceed):
    reply = await proceed(call)
    return error(403, "forbidden") if reply.status == 404 and _owner(call) else reply


@defects.middleware("foreign-session-hidden")
async def one_list_for_all(call, proceed):
    if call.operation_id == LIST and account_of(call):
        call.request.headers = {**call.request.headers, "authorization": "Bearer mmo_live_test"}
    return await proceed(call)


@defects.middleware("missing-session-not-found")
async def no_session_has_no_rounds(call, proceed):
    reply = await proceed(call)
    return Reply(200, []) if call.operation_id == ROUNDS and reply.status == 404 else reply


unstaged("terms-gate", "writes_skip_the_terms", terms_pending=False)


@defects.patch("terms-gate", "service.NEED_TERMS")
def polls_skip_the_terms(original):
    return tuple(operation for operation in original if operation != PROGRESS)


@defects.middleware("health-is-open")
async def health_reads_a_bad_key(call, proceed):
    bad = call.operation_id == "getHealth" and call.header("Authorization") and not account_of(call)
    return error(401, "unauthorized") if bad else await proceed(call)


@defects.middleware("blank-prompt-refused")
async def append_is_not_trimmed(call, proceed):
    if session_of(call) and str(sent(call).get("prompt")).isspace():
        let_through(call, "prompt")
        call.body["prompt"] = "(blank)"
    return await proceed(call)


@defects.middleware("retired-fields-refused")
async def recap_is_ignored(call, proceed):
    let_through(call, "recap_session")
    return await proceed(call)


@defects.middleware("retired-fields-refused")
async def false_consent_passes_on_append(call, proceed):
    if sent(call).get("improvement_consent") is False:
        let_through(call, "improvement_consent")
    return await proceed(call)


@defects.middleware("unknown-fields-ignored")
async def append_is_strict(call, proceed):
    strange = call.operation_id == APPEND and "models" in sent(call)
    return error(400, "invalid_request") if strange else await proceed(call)


@defects.rewrite("unknown-models-named", *WRITES, status=400)
def only_the_first_is_named(body, call):
    if "unknown_models" in body:
        del body["unknown_models"][1:]


@defects.middleware("unknown-models-named")
async def unknown_models_are_dropped(call, proceed):
    reply = await proceed(call)
    if code_of(reply) == "unknown_models" and call.body.pop("models", None):
        return await proceed(call)
    return reply


unstaged("disabled-models-refused", "named_models_skip_the_preferences", disabled_models=[])


@defects.middleware("disabled-models-refused")
async def too_few_models_is_invalid(call, proceed):
    reply = await proceed(call)
    return (
        with_fields(reply, error="invalid_request")
        if code_of(reply) == "insufficient_active_models"
        else reply
    )
