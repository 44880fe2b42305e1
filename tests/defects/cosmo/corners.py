"""Defects in a corner: for one kind of credential, on first use, with ties, or on an unhappy path."""

import asyncio
from dataclasses import replace

from .seeds import ARTIFACTS, LIST, MINT, USAGE, answering, defects, instead


class EndUsers(set):
    """Those that have a project."""


def credential_of(call):
    return call.world.credentials.get((call.header("Authorization") or "").removeprefix("Bearer "))


@defects.middleware("revoke-takes-effect")
async def recordings_do_not_look_for_revocation(call, proceed):
    if call.operation_id == ARTIFACTS and (token := credential_of(call)):
        token.revoked = False
    return await proceed(call)


@defects.middleware("end-user-is-stable")
async def a_later_page_is_the_whole_workspaces(call, proceed):
    if call.operation_id == LIST and "before_started_at" in call.query and credential_of(call):
        key = f"Bearer cosmo_{credential_of(call).account.name}"
        call.request = replace(call.request, headers={**call.request.headers, "authorization": key})
    return await proceed(call)


@instead("scopes-enforced", "service.has_scope")
def a_token_that_reads_may_see_the_timeline(original, call):
    reads = getattr(call.credential, "end_user", None) and "realtime:read" in call.credential.scopes
    return (call.operation_id == "get_session_timeline" and reads) or original(call)


@defects.middleware("end-user-is-stable")
async def first_mints_each_make_a_project(call, proceed):
    known = call.world.shared(EndUsers)
    if call.operation_id != MINT or (user := call.body["external_user_id"]) in known:
        return await proceed(call)
    await asyncio.sleep(0.3)
    raced = user in known
    known.add(user)
    reply = await proceed(call)
    if raced:
        name, token = next(reversed(call.credential.account.tokens.items()))
        token.end_user = f"{user}.{name}"
    return reply


@defects.rewrite("list-pages", LIST)
def sessions_with_one_start_are_listed_once(body, call):
    body[:] = {record["started_at"]: record for record in body}.values()


@defects.middleware("list-pages")
async def the_limit_is_ignored(call, proceed):
    if call.operation_id == LIST:
        call.query["limit"] = 100
    return await proceed(call)


@defects.rewrite("usage-lifecycle", USAGE)
def a_failed_session_is_never_summed_up(body, call):
    if body["status"] == "error":
        body["usage_status"] = "pending"


@answering("revoke-takes-effect", MINT)
def minting_again_revives_the_users_tokens(reply, call):
    for token in call.credential.account.tokens.values() if reply.status == 200 else ():
        token.revoked &= token.end_user != call.body["external_user_id"]
