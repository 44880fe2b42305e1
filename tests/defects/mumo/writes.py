"""Acks, what reads back, the order of rounds, and the `wait` shim."""

import asyncio
from dataclasses import replace

from .seeds import (
    APPEND,
    CREATE,
    PROGRESS,
    ROUNDS,
    SESSION,
    WRITES,
    account_of,
    code_of,
    defects,
    each,
    error,
    json_of,
    sent,
    session_of,
    unstaged,
)


@defects.middleware("ack-is-prompt")
async def create_takes_a_second(call, proceed):
    if call.operation_id == CREATE:
        await asyncio.sleep(1)
    return await proceed(call)


@defects.middleware("ack-is-prompt")
async def append_answers_200(call, proceed):
    reply = await proceed(call)
    return replace(reply, status=200) if (call.operation_id, reply.status) == (APPEND, 202) else reply


@defects.middleware("ack-means-committed")
async def session_is_written_after_the_ack(call, proceed):
    session = session_of(call)
    early = session and call.operation_id == SESSION and session.status(call.now) == "streaming"
    return error(404, "not_found") if early else await proceed(call)


@defects.rewrite("ack-means-committed", ROUNDS)
def running_round_is_not_listed(rounds, call):
    rounds[1:] = [round for round in rounds[1:] if round["moderation_status"] == "complete"]


@defects.rewrite("ack-points-at-progress", *WRITES, status=202)
def absolute_progress_url(ack, call):
    ack["progress_url"] = call.base_url + ack["progress_url"]


@defects.rewrite("ack-points-at-progress", APPEND, status=202)
def progress_url_names_the_round(ack, call):
    ack["progress_url"] = f"/api/sessions/{ack['round_id']}/progress"


@defects.rewrite("ack-echoes-ids", APPEND, status=202)
def request_id_is_lost(ack, call):
    ack["client_request_id"] = None


@defects.rewrite("ack-echoes-ids", CREATE, status=202)
def no_key_is_made_up(ack, call):
    ack["idempotency_key"] = call.header("Idempotency-Key")


@defects.middleware("request-reads-back")
async def append_cannot_rename(call, proceed):
    if call.operation_id == APPEND:
        sent(call).pop("moderator_name", None)
    return await proceed(call)


@defects.middleware("request-reads-back")
async def append_clears_the_name(call, proceed):
    if sent(call) and call.operation_id == APPEND:
        call.body.setdefault("moderator_name", None)
    return await proceed(call)


@defects.rewrite("request-reads-back", SESSION)
def prompt_loses_its_accents(session, call):
    session["initial_prompt"] = session["initial_prompt"].encode("ascii", "replace").decode()


@defects.patch("curated-panel", "account.curate")
def preferences_are_ignored(original):
    return lambda disabled: original(())


@defects.patch("curated-panel", "account.curate")
def two_from_one_provider(original):
    from troth.mocks.mumo.catalogue import MODELS

    return lambda disabled: (*original(disabled)[:2], MODELS["gpt-5.4-mini"])


@defects.rewrite("rounds-are-consecutive", ROUNDS)
def newest_round_first(rounds, call):
    rounds.reverse()


@defects.rewrite("rounds-are-consecutive", *WRITES, status=202)
def ack_counts_from_one(ack, call):
    ack["round_index"] += 1


@defects.patch("caller-drives-rounds", "writes._commit")
def rounds_run_by_themselves(original):
    def commit(call, account, session, round, meaning):
        reply = original(call, account, session, round, meaning)
        if call.body.get("rounds", 1) > 1:
            from troth.mocks.mumo.script import Luck

            account.commit(session, account.draft_round(session, call.now, "Go on.", Luck()))
        return reply

    return commit


@each("panel-is-fixed", ROUNDS, "")
def later_rounds_lose_a_model(round, call):
    if round["index"]:
        round["target_models"].pop()


@defects.patch("one-round-at-a-time", "writes.IN_FLIGHT")
def never_busy(original):
    return ()


@defects.patch("one-round-at-a-time", "writes.IN_FLIGHT")
def busy_for_good(original):
    return (*original, "ready")


class BusyKeys(set):
    pass


@defects.middleware("one-round-at-a-time")
async def busy_is_cached_under_the_key(call, proceed):
    key, busy = call.header("Idempotency-Key"), call.world.shared(BusyKeys)
    if call.operation_id == APPEND and key in busy:
        return error(409, "session_busy", True)
    reply = await proceed(call)
    if key and code_of(reply) == "session_busy":
        busy.add(key)
    return reply


@each("consent-only-narrows", SESSION, "improvement_consent")
def true_overrides_the_account(consent, call):
    consent["enabled"] = consent["enabled"] or consent["requested"] is True


@each("consent-only-narrows", SESSION, "improvement_consent")
def requested_is_the_outcome(consent, call):
    consent["requested"] = consent["enabled"]


unstaged("append-limits", "no_rate_limit", appends_per_minute=1000)
unstaged("append-limits", "no_daily_limit", daily_limit=10**6)
unstaged("wait-sunset", "sunset_is_not_enforced", wait_sunset=False)


@defects.middleware("wait-sunset")
async def gone_after_the_commit(call, proceed):
    reply = await proceed(call)
    if reply.status == 410 and account_of(call):
        del call.inputs.query["wait"]
        await proceed(call)
    return reply


@defects.middleware("wait-returns-session")
async def append_does_not_wait(call, proceed):
    if call.operation_id == APPEND:
        call.inputs.query.pop("wait", None)
    return await proceed(call)


@defects.middleware("wait-returns-session")
async def awaited_create_answers_200(call, proceed):
    reply = await proceed(call)
    return replace(reply, status=200) if reply.status == 201 else reply


@defects.patch("wait-times-out", "writes.LONGEST_WAIT")
def waits_five_minutes(original):
    return 300


@defects.middleware("wait-times-out")
async def timeout_answers_202(call, proceed):
    reply = await proceed(call)
    return replace(reply, status=202) if sent(call) and "wait_timeout" in json_of(reply) else reply


@defects.middleware("wait-is-marked-deprecated")
async def append_has_no_sunset_header(call, proceed):
    reply = await proceed(call)
    if call.operation_id == APPEND:
        reply.headers.pop("Sunset", None)
    return reply


@each("api-rounds-are-stamped", PROGRESS, "rounds")
def appended_round_is_not_stamped(round, call):
    round["moderation_status"] = None if round["index"] else round["moderation_status"]


@defects.rewrite("api-rounds-are-stamped", PROGRESS)
def said_to_be_ai_moderated(progress, call):
    progress["is_ai_moderated"] = True


@each("web-rounds-are-unstamped", PROGRESS, "rounds")
def web_round_is_stamped(round, call):
    round["moderation_status"] = round["moderation_status"] or "complete"
