"""Defects in a corner: under one option, at a threshold, on first use, with ties, or on an unhappy path."""

import asyncio

from troth.serving import Reply

from .seeds import APPEND, LIST, PROGRESS, SESSION, SHARE, account_of, defects, session_of

WINDOW = 0.3  # seconds, so that a burst overlaps on a busy machine too


def as_the_first_account(call):
    call.request.headers = {**call.request.headers, "authorization": "Bearer mmo_live_test"}


@defects.middleware("foreign-session-hidden")
async def later_page_forgets_the_account(call, proceed):
    if call.operation_id == LIST and account_of(call) and call.query.get("offset"):
        as_the_first_account(call)
    return await proceed(call)


@defects.middleware("revoked-key-refused")
async def revoked_key_lists_under_a_filter(call, proceed):
    key = call.world.credentials.get((call.header("Authorization") or "").removeprefix("Bearer "))
    if call.operation_id == LIST and "status" in call.query and key and key.revoked:
        as_the_first_account(call)
    return await proceed(call)


@defects.middleware("append-limits")
async def appends_race_for_the_days_last_round(call, proceed):
    account = account_of(call)
    if call.operation_id != APPEND or account.rounds_today(call.now) >= account.settings.daily_limit:
        return await proceed(call)
    await asyncio.sleep(WINDOW)
    limit, account.settings.daily_limit = account.settings.daily_limit, 10**6
    try:
        return await proceed(call)
    finally:
        account.settings.daily_limit = limit


@defects.rewrite("append-limits", APPEND, status=429)
def told_to_wait_for_an_hour(body, call):
    if "retry_after_seconds" in body:
        body["retry_after_seconds"] = 3600


@defects.middleware("list-pages")
async def page_size_is_ignored(call, proceed):
    call.query.pop("limit", None)
    return await proceed(call)


@defects.rewrite("list-pages", LIST)
def equal_prompts_are_listed_once(page, call):
    if page["total"] == len(page["items"]):
        page["items"] = list({item["initial_prompt"]: item for item in page["items"]}.values())
        page["total"] = len(page["items"])


@defects.rewrite("status-moves-forward", SESSION)
def failed_session_stays_in_flight(session, call):
    session["status"] = session["status"].replace("failed", "processing")


@defects.middleware("share-is-idempotent")
async def first_shares_race_for_a_slug(call, proceed):
    if call.operation_id == SHARE and (session := session_of(call)) and not session.share:
        await asyncio.sleep(0.1)
        session.share = None
    return await proceed(call)


class Etags(dict):
    pass


@defects.middleware("foreign-session-hidden")
async def etag_is_matched_before_the_owner(call, proceed):
    reply, issued = await proceed(call), call.world.shared(Etags)
    if call.operation_id == PROGRESS and reply.status == 200:
        issued[reply.headers["ETag"]] = reply.headers
    cached = reply.status == 404 and issued.get(call.header("If-None-Match"))
    return Reply(304, headers=cached) if cached else reply
