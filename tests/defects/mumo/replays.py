"""Idempotency keys, and replays during a refund."""

import asyncio

from .seeds import (
    APPEND,
    CREATE,
    WRITES,
    account_of,
    charge,
    code_of,
    defects,
    error,
    json_of,
    session_of,
    with_fields,
    without_header,
)


def is_known(call):
    account, key = account_of(call), call.header("Idempotency-Key")
    return bool(account) and (call.operation_id, key) in account.replays._kept


@defects.patch("replay-returns-cached-ack", "asking.meaning_of_create")
def bytes_are_compared(original):
    return lambda call: original(call) + call.request.body


@defects.middleware("replay-returns-cached-ack")
async def generated_key_is_not_kept(call, proceed):
    reply = await proceed(call)
    if reply.status == 202 and not call.header("Idempotency-Key"):
        account_of(call).replays.forget((call.operation_id, json_of(reply)["idempotency_key"]))
    return reply


@defects.middleware("replay-returns-cached-ack")
async def replay_is_charged(call, proceed):
    if is_known(call):
        charge(call)
    return await proceed(call)


@defects.middleware("replay-returns-cached-ack")
async def busy_comes_before_the_replay(call, proceed):
    session = session_of(call)
    busy = call.operation_id == APPEND and session and session.status(call.now) == "streaming"
    return error(409, "session_busy", True) if busy else await proceed(call)


def _left_out(name):
    def defect(original):
        def meaning(call):
            body, call.inputs.body = call.body, {n: value for n, value in call.body.items() if n != name}
            found, call.inputs.body = original(call), body
            return found

        return meaning

    defect.__name__ = f"{name}_is_not_fingerprinted"
    return defect


defects.patch("replay-conflict", "asking.meaning_of_create")(_left_out("rounds"))
defects.patch("replay-conflict", "asking.meaning_of_create")(_left_out("register"))
defects.patch("replay-conflict", "asking.meaning_of_append")(_left_out("snippets"))


@defects.middleware("replay-race-commits-once")
async def key_is_looked_up_before_it_is_stored(call, proceed):
    if call.operation_id == CREATE and (key := call.header("Idempotency-Key")) and not is_known(call):
        await asyncio.sleep(0.3)
        account_of(call).replays.forget((CREATE, key))
    return await proceed(call)


@defects.patch("key-scope", "writes._endpoint")
def one_scope_for_both_writes(original):
    return lambda call: "writes"


@defects.middleware("key-scope")
async def one_scope_for_all_accounts(call, proceed):
    if account := account_of(call):
        account.replays = call.world.accounts["test"].replays
    return await proceed(call)


@defects.patch("key-expires", "replays.KEY_LIFE")
def key_lasts_23_hours(original):
    return 23 * 3600


@defects.patch("key-expires", "replays.KEY_LIFE")
def key_lasts_25_hours(original):
    return 25 * 3600


def _forgetful(operation):
    async def defect(call, proceed):
        if call.operation_id == operation and "error-after-commit" in call.faults:
            without_header(call, "idempotency-key")
        return await proceed(call)

    defect.__name__ = f"key_is_not_stored_when_{operation}_fails"
    return defect


for _operation in WRITES:
    defects.middleware("retry-after-500-is-safe")(_forgetful(_operation))


@defects.patch("replay-reshaped-while-pending", "replays.Receipt.refund_news")
def pending_is_not_told(original):
    return lambda self, now: news if (news := original(self, now)).get("status") == "failed" else {}


@defects.rewrite("replay-reshaped-while-pending", APPEND)
def countdown_in_seconds(ack, call):
    if "retry_after_ms" in ack:
        ack["retry_after_ms"] //= 1000


@defects.patch("replay-reshaped-once-credited", "replays.Receipt.refund_news")
def credit_is_not_told(original):
    return lambda self, now: {} if (news := original(self, now)).get("status") == "failed" else news


@defects.rewrite("replay-reshaped-once-credited", APPEND)
def countdown_stays_at_zero(ack, call):
    if ack.get("status") == "failed":
        ack["retry_after_ms"] = 0


@defects.rewrite("reshaped-replay-keeps-ack", APPEND)
def only_what_the_schema_lists(ack, call):
    if "refund_status" in ack:
        del ack["progress_url"], ack["poll_after_ms"]


@defects.middleware("reshaped-replay-keeps-ack")
async def reshaped_with_a_new_key(call, proceed):
    reply = await proceed(call)
    reshaped = call.operation_id == APPEND and not code_of(reply) and "refund_status" in json_of(reply)
    return with_fields(reply, idempotency_key=call.world.uuid()) if reshaped else reply


@defects.patch("ack-echoes-ids", "asking.meaning_of_append")
def replay_crosses_sessions(original):
    return lambda call: call.request.body
