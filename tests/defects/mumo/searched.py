"""Defects that take an order or a race which no scenario has."""

import asyncio

from troth.serving import Reply

from .seeds import APPEND, CREATE, PROGRESS, SHARE, account_of, code_of, defects, sent, session_of


@defects.middleware("replay-returns-cached-ack", searched=True)
async def conflict_spoils_the_key(call, proceed):
    reply = await proceed(call)
    if code_of(reply) == "idempotency_conflict":
        for receipts in account_of(call).replays._by_endpoint.values():
            if receipt := receipts.get(call.header("Idempotency-Key")):
                receipt.fingerprint = b"spoilt"
    return reply


@defects.rewrite("replay-returns-cached-ack", CREATE, status=202, searched=True)
def replayed_create_names_the_latest_round(ack, call):
    latest = account_of(call).sessions.by_id[ack["session_id"]].rounds[-1]
    ack["round_id"] = latest.id


@defects.middleware("request-reads-back", searched=True)
async def busy_append_renames_the_moderator(call, proceed):
    reply = await proceed(call)
    if call.operation_id == APPEND and code_of(reply) == "session_busy" and "moderator_name" in sent(call):
        session_of(call).moderator_name = call.body["moderator_name"]
    return reply


@defects.middleware("share-is-idempotent", searched=True)
async def first_shares_race_for_a_slug(call, proceed):
    if call.operation_id == SHARE and (session := session_of(call)) and not session.share:
        await asyncio.sleep(0.1)
        session.share = None
    return await proceed(call)


class Etags(dict):
    pass


@defects.middleware("foreign-session-hidden", searched=True)
async def etag_is_matched_before_the_owner(call, proceed):
    reply, issued = await proceed(call), call.world.shared(Etags)
    if call.operation_id == PROGRESS and reply.status == 200:
        issued[reply.headers["ETag"]] = reply.headers
    cached = reply.status == 404 and issued.get(call.header("If-None-Match"))
    return Reply(304, headers=cached) if cached else reply
