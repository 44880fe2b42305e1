"""Defects in errors, scopes, tokens and dialling, and those of the general promises."""

from dataclasses import replace

from troth._json import decode_json_or_none
from troth.serving import Reply
from troth.serving._replies import Sending

from .seeds import (
    DIAL,
    GET,
    IMPORT,
    LIST,
    MINT,
    REVOKE,
    STARTS,
    TIMELINE,
    TRANSCRIPT,
    USAGE,
    VERIFY,
    answering,
    code_of,
    defects,
    instead,
    leave_a_session,
    misreading,
    refusal,
    session_of,
    token_of,
    workspaces,
)


@answering("status-documented", MINT)
def minting_answers_created(reply, call):
    return reply.status == 200 and replace(reply, status=201)


@answering("content-type-documented", VERIFY)
def json_is_labelled_as_text(reply, call):
    return replace(reply, body=reply.content(), media_type="text/plain")


@defects.rewrite("body-matches-schema", GET)
def the_start_is_an_iso_time(body, call):
    body["started_at"] = "2026-01-01T00:00:00Z"


@answering("body-matches-schema", "connect_session")
def a_live_role_is_in_lower_case(reply, call):
    def converse(connection):
        return reply.converse(Sending(connection, lambda text: text.replace('"USER"', '"user"')))

    return reply.converse and replace(reply, converse=converse)


@answering("no-server-error", GET)
def a_malformed_id_reaches_the_database(reply, call):
    return reply.status == 422 and Reply(500, {"error": {"type": "internal_error", "message": "Oops."}})


@misreading("invalid-input-refused", MINT)
def a_lifetime_is_clamped(body):
    body["ttl_seconds"] = min(max(body["ttl_seconds"], 60), 86400)


@answering("valid-input-accepted", *STARTS)
def openai_loses_its_own_detector(reply, call):
    return b'"semantic_vad"' in call.request.body and refusal(422, "invalid_turn_detection")


@answering("auth-enforced", VERIFY)
def verifying_needs_no_credential(reply, call):
    nothing = {"scopes": [], "can_start_sessions": False, "realtime_voice_available": True}
    return reply.status == 401 and Reply(200, {"credential": "api_key", **nothing})


@answering("error-shapes", VERIFY)
def a_401_is_enveloped(reply, call):
    return reply.status == 401 and refusal(401, "unauthenticated")


@answering("error-shapes", GET)
def a_404_is_the_frameworks_own(reply, call):
    return reply.status == 404 and Reply(404, {"detail": "Not Found"})


@defects.rewrite("validation-points-at-field", status=422)
def the_path_stops_at_the_top(body, call):
    for error in body["error"].get("errors", ()):
        error["loc"] = error["loc"][:1]


@defects.rewrite("validation-points-at-field", status=422)
def the_violations_are_left_out(body, call):
    body["error"].pop("errors", None)


@defects.rewrite("validation-echoes-nothing", status=422)
def the_input_is_attached(body, call):
    for error in body["error"].get("errors", ()):
        error["input"] = decode_json_or_none(call.request.body)


@misreading("unknown-fields-refused", *STARTS)
def an_action_is_an_open_object(body):
    for hook in body["agent"]["hooks"]:
        hook["action"] = {
            k: v for k, v in hook["action"].items() if k in ("type", "text", "prompt", "farewell")
        }


@misreading("unknown-fields-refused", IMPORT)
def imported_lines_use_the_reply_model(body):
    body["transcript"] = [
        {name: line[name] for name in ("ts", "role", "text")} for line in body["transcript"]
    ]


@instead("scopes-enforced", "service.has_scope")
def the_timeline_needs_no_scope(original, call):
    return call.operation_id == TIMELINE or original(call)


@instead("scopes-enforced", "service.has_scope")
def usage_needs_the_read_scope(original, call):
    return "realtime:read" in call.credential.scopes if call.operation_id == USAGE else original(call)


@instead("workspaces-are-apart", "account.Workspace.session")
def a_transcript_is_found_by_id_alone(original, workspace, call):
    return (call.operation_id == TRANSCRIPT and session_of(call)) or original(workspace, call)


@answering("workspaces-are-apart", REVOKE)
def anyone_can_revoke(reply, call):
    if reply.status == 404 and (token := token_of(call)):
        token.revoked = True
    return reply


@defects.rewrite("workspaces-are-apart", LIST)
def the_list_is_not_filtered(body, call):
    body[:] = [session.record(call.now) for each in workspaces(call) for session in each.sessions.values()]


@defects.rewrite("verify-tells-the-truth", VERIFY)
def every_credential_can_start(body, call):
    body["can_start_sessions"] = True


@defects.rewrite("verify-tells-the-truth", VERIFY)
def an_end_user_is_shown_the_workspace(body, call):
    body["workspace"] = {"name": "Test workspace", "slug": "test"}


@answering("verify-tells-the-truth", VERIFY)
def verifying_is_a_trial_start(reply, call):
    if reply.status == 200:
        leave_a_session(call)


@defects.rewrite("umbrella-scope-expands", VERIFY)
def the_umbrella_is_not_opened(body, call):
    body["scopes"] = ["realtime:use"] if "realtime:use" in body["scopes"] else body["scopes"]


@defects.rewrite("umbrella-scope-expands", VERIFY)
def the_umbrella_is_replaced(body, call):
    body["scopes"] = [each for each in body["scopes"] if each != "realtime:use"]


@defects.rewrite("token-works", VERIFY)
def a_token_names_the_developer(body, call):
    if body["credential"] == "user_token":
        body["external_user_id"] = "developer"


@misreading("token-default-scope", MINT)
def a_token_can_read_by_default(body):
    body.setdefault("scopes", ["realtime:start", "realtime:read"])


@instead("token-default-scope", "service.has_scope")
def a_token_can_mint(original, call):
    return call.operation_id == MINT or original(call)


@instead("token-scope-limits", "tokens.is_mintable")
def the_logs_can_be_granted(original, scope):
    return scope == "realtime:logs" or original(scope)


@instead("token-scope-limits", "tokens.is_mintable")
def deleting_cannot_be_granted(original, scope):
    return scope != "realtime:delete" and original(scope)


@misreading("token-lifetime", MINT)
def the_default_is_an_hour(body):
    body.setdefault("ttl_seconds", 3600)


@misreading("token-lifetime", MINT)
def the_lifetime_is_ignored(body):
    del body["ttl_seconds"]


@instead("token-expires", "account.EndUserToken.works")
def expiry_is_never_checked(original, token, now):
    return original(token, 0)


@instead("token-expires", "account.EndUserToken.works")
def a_token_dies_early(original, token, now):
    return original(token, now + 30)


@answering("revoke-takes-effect", REVOKE)
def revoking_changes_nothing(reply, call):
    if token := token_of(call):
        token.revoked = False


@answering("revoke-takes-effect", REVOKE)
def all_of_the_users_tokens_go(reply, call):
    for token in call.credential.account.tokens.values() if reply.status == 200 else ():
        token.revoked |= token.end_user == token_of(call).end_user


@answering("revoke-is-idempotent", REVOKE)
def a_revoked_token_is_forgotten(reply, call):
    if reply.status == 200:
        del call.credential.account.tokens[call.path["token_id"]]


@defects.rewrite("revoke-is-idempotent", REVOKE)
def an_expired_token_is_not_revoked(body, call):
    body["revoked"] = call.now < token_of(call).expires


@answering("revoke-spares-sessions", REVOKE)
def revoking_hangs_up(reply, call):
    for session in call.credential.account.sessions.values() if reply.status == 200 else ():
        if session.hang_up and session.end_user == token_of(call).end_user:
            session.hang_up()


@answering("end-user-is-stable", MINT)
def each_mint_makes_a_new_project(reply, call):
    if reply.status == 200:
        name, token = next(reversed(call.credential.account.tokens.items()))
        token.end_user = f"{token.end_user}.{name}"


@instead("end-user-is-stable", "account.Workspace.session")
def a_token_reads_the_whole_workspace(original, workspace, call):
    return workspace.sessions.get(call.path["session_id"]) or original(workspace, call)


def dialled(call):
    return Reply(200, {"dial_id": call.world.uuid()})


@answering("dial-needs-api-key", DIAL)
def a_token_can_dial(reply, call):
    return code_of(reply) == "dial_requires_api_key" and dialled(call)


@answering("dial-needs-live-session", DIAL)
def an_ended_session_is_dialled(reply, call):
    return code_of(reply) == "session_not_live" and dialled(call)


@answering("dial-needs-live-session", DIAL)
def an_unknown_session_counts_as_ended(reply, call):
    return reply.status == 404 and refusal(409, "session_not_live")


@answering("dial-needs-live-session", DIAL)
def a_running_session_counts_as_ended(reply, call):
    return reply.status == 200 and refusal(409, "session_not_live")


@misreading("dial-caller-id", DIAL)
def a_foreign_caller_id_falls_back(body):
    del body["caller_number"]


@answering("dial-gates", DIAL)
def the_switch_is_ignored(reply, call):
    return code_of(reply) == "phone_calls_disabled" and dialled(call)


@answering("dial-gates", DIAL)
def the_minutes_are_not_counted(reply, call):
    return code_of(reply) == "minute_limit_exceeded" and dialled(call)


@answering("good-key-is-known", MINT)
def a_barred_scope_is_blamed_on_the_key(reply, call):
    return reply.status == 400 and Reply(401, {"detail": "Not allowed."})


@defects.rewrite("error-shapes", status=range(400, 500))
def every_error_is_internal(body, call):
    body.get("error", {})["type"] = "internal_error"


@answering("dial-needs-live-session", DIAL)
def an_ended_session_is_gone(reply, call):
    return reply.status == 409 and replace(reply, status=410)
