"""Defects that take an order or a race which no scenario has."""

from .seeds import APPEND, CREATE, account_of, code_of, defects, sent, session_of


@defects.middleware("replay-returns-cached-ack", searched=True)
async def conflict_spoils_the_key(call, proceed):
    reply = await proceed(call)
    if code_of(reply) == "idempotency_conflict":
        replays = account_of(call).replays
        for key, (kept_at, _, receipt) in list(replays._kept.items()):
            if receipt.key == call.header("Idempotency-Key"):
                replays.keep(key, b"spoilt", receipt, kept_at)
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
