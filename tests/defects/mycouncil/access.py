from dataclasses import replace

from troth.serving import Reply

from .seeds import anyones, defects


@defects.middleware("status-documented")
async def bad_request_for_invalid(call, proceed):
    reply = await proceed(call)
    return replace(reply, status=400) if reply.status == 422 else reply


@defects.middleware("content-type-documented")
async def pdf_labelled_as_html(call, proceed):
    reply = await proceed(call)
    return replace(reply, media_type="text/html") if reply.media_type == "application/pdf" else reply


@defects.rewrite("body-matches-schema", "getBalance")
def balance_lacks_its_total(body, call):
    del body["questions_total"]


@defects.middleware("no-server-error")
async def unknown_job_crashes(call, proceed):
    reply = await proceed(call)
    return replace(reply, status=500) if (call.operation_id, reply.status) == ("getJob", 404) else reply


@defects.middleware("invalid-input-refused")
async def plan_for_no_question(call, proceed):
    if call.operation_id == "autoConfig" and call.body == {}:
        call.inputs = replace(call.inputs, body={"content": "Anything?"}, problems=[])
    return await proceed(call)


@defects.middleware("valid-input-accepted")
async def config_required(call, proceed):
    if call.operation_id == "startDebate" and "config" not in (call.body or {}):
        return Reply(422, {"detail": "A config is required."})
    return await proceed(call)


@defects.middleware("auth-enforced")
async def balance_needs_no_key(call, proceed):
    if call.operation_id == "getBalance":
        call.request.headers = {**call.request.headers, "authorization": "Bearer mc_test"}
    return await proceed(call)


@defects.rewrite("error-is-detail", status=404)
def detail_called_message(body, call):
    body["message"] = body.pop("detail")


@defects.middleware("error-is-detail")
async def failure_as_plain_text(call, proceed):
    reply = await proceed(call)
    return Reply(500, "Internal Server Error", media_type="text/plain") if reply.status == 500 else reply


@defects.middleware("bad-input-is-422")
async def missing_content_is_400(call, proceed):
    reply = await proceed(call)
    return replace(reply, status=400) if reply.status == 422 and "content" not in call.body else reply


@defects.middleware("bad-input-is-422")
async def broken_config_ignored(call, proceed):
    if call.operation_id == "startDebate" and str(call.body.get("config")).startswith("{not"):
        call.inputs = replace(call.inputs, body={"content": call.body["content"]}, problems=[])
    return await proceed(call)


def open_to_strangers(operation):
    async def unguarded(call, proceed):
        _, owner = anyones(call)
        if call.operation_id == operation and owner:
            call.request.headers = {**call.request.headers, "authorization": f"Bearer mc_{owner.name}"}
        return await proceed(call)

    unguarded.__name__ = f"{operation}_open_to_strangers"
    return unguarded


for operation in ("getJob", "shareConversation", "unshareConversation", "exportPdf", "exportTxt"):
    defects.middleware("foreign-work-hidden")(open_to_strangers(operation))


@defects.middleware("missing-work-is-404")
async def unknown_job_is_pending(call, proceed):
    reply = await proceed(call)
    pending = Reply(200, {"status": "stage1_in_progress", "progress": 0})
    return pending if (call.operation_id, reply.status) == ("getJob", 404) else reply


@defects.middleware("key-cannot-mint-own-keys")
async def key_mints_a_key(call, proceed):
    if call.operation_id == "createOwnKey":
        return Reply(200, {"raw_key": call.world.add_key("test")})
    return await proceed(call)


@defects.rewrite("share-toggles", "shareConversation")
def old_flag_returned(body, call):
    body["is_public"] = False


@defects.middleware("share-toggles")
async def link_needs_a_key(call, proceed):
    return await proceed(call) if call.operation else Reply(401, {"detail": "Sign in."})


@defects.middleware("share-toggles")
async def unsharing_does_nothing(call, proceed):
    return Reply(200) if call.operation_id == "unshareConversation" else await proceed(call)


@defects.patch("exports-are-real", "conversations.as_pdf")
def pdf_cut_short(as_pdf):
    return lambda text: as_pdf(text)[:-200]


@defects.middleware("exports-are-real")
async def text_export_is_the_pdf(call, proceed):
    reply = await proceed(call)
    return replace(reply, body=b"%PDF-1.4\n") if call.operation_id == "exportTxt" else reply
