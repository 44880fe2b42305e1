"""Defects that show only in an order that no scenario has."""

from troth.serving import Reply

from .seeds import anyones, defects


@defects.middleware("foreign-work-hidden", searched=True)
async def sharing_opens_the_api_to_strangers(call, proceed):
    job, owner = anyones(call)
    if job and job.share_id and call.request.method == "GET":
        call.request.headers = {**call.request.headers, "authorization": f"Bearer mc_{owner.name}"}
    return await proceed(call)


@defects.middleware("share-toggles", searched=True)
async def stranger_unshares_before_the_owner_is_checked(call, proceed):
    job, owner = anyones(call)
    if (
        job
        and call.operation_id == "unshareConversation"
        and call.header("authorization") == "Bearer mc_other"
    ):
        call.request.headers = {**call.request.headers, "authorization": f"Bearer mc_{owner.name}"}
        await proceed(call)
        return Reply(404, {"detail": "No such conversation."})
    return await proceed(call)


@defects.middleware("revoked-key-is-dead", searched=True)
async def second_revocation_undoes_the_first(call, proceed):
    by_the_owner = call.operation_id == "revokeMemberKey" and call.header("authorization") == "Bearer mc_test"
    for key in call.world.credentials.values():
        if by_the_owner and key.id == call.path["key_id"]:
            key.revoked = False
    return await proceed(call)
