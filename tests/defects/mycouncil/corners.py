"""Defects in a corner: for one kind of key, at a threshold, with equal names, or on an unhappy path."""

import asyncio

from .seeds import anyones, defects, take


def key_of(call):
    return call.world.credentials.get((call.header("Authorization") or "").removeprefix("Bearer "))


@defects.middleware("revoked-key-is-dead")
async def revoked_key_still_plans(call, proceed):
    if call.operation_id == "autoConfig" and (key := key_of(call)) and key.revoked:
        call.request.headers = {**call.request.headers, "authorization": "Bearer mc_test"}
    return await proceed(call)


@defects.middleware("foreign-work-hidden")
async def members_key_exports_anything(call, proceed):
    (_, owner), key = anyones(call), key_of(call)
    if call.operation_id == "exportTxt" and owner and key and key.account.owner:
        call.request.headers = {
            **call.request.headers,
            "authorization": f"Bearer {call.world.add_key(owner.name)}",
        }
    return await proceed(call)


@defects.middleware("advanced-costs-one")
async def plans_race_for_the_last_round(call, proceed):
    pool = call.world.accounts["test"].pool
    if call.operation_id != "autoConfig" or pool.remaining(call.now) < 1:
        return await proceed(call)
    await asyncio.sleep(0.3)
    call.now = call.world.clock.now()
    if pool.remaining(call.now) < 1:
        take(call, -1)
    return await proceed(call)


@defects.middleware("raw-key-shown-once")
async def key_replaces_one_of_its_name(call, proceed):
    if call.operation_id == "createMemberKey":
        for key in call.world.credentials.values():
            key.revoked |= key.name == (call.body or {}).get("name")
    return await proceed(call)


@defects.rewrite("job-ends-and-stays", "getJob")
def failure_is_never_recorded(body, call):
    if body["status"] == "failed":
        body |= {"status": "stage3_in_progress", "error": None}
