"""Defects that need a race or an order that no scenario has."""

import asyncio
from collections import Counter

from troth._json import decode_json_or_none
from troth.serving import Reply

from .seeds import (
    DELETE,
    GET,
    REVOKE,
    defects,
)

WINDOW = 0.3  # seconds, so that a burst overlaps on a busy machine too


class InFlight(Counter):
    pass


class Cache(dict):
    pass


async def overlaps(call, name):
    """Whether another request came for the same thing while this one was in its transaction."""
    flying = call.world.shared(InFlight)
    flying[name] += 1
    await asyncio.sleep(WINDOW)
    flying[name] -= 1
    return flying[name] > 0


@defects.middleware("revoke-is-idempotent", searched=True)
async def the_loser_of_a_race_revokes_nothing(call, proceed):
    lost = call.operation_id == REVOKE and await overlaps(call, call.request.path)
    reply = await proceed(call)
    return Reply(200, {"revoked": False}) if lost and reply.status == 200 else reply


@defects.middleware("delete-removes-everywhere", searched=True)
async def a_read_during_a_delete_refills_the_cache(call, proceed):
    if call.operation_id not in (GET, DELETE):
        return await proceed(call)
    cache, path, flying = call.world.shared(Cache), call.request.path, call.world.shared(InFlight)
    if call.operation_id == DELETE:
        flying[path] += 1
        await asyncio.sleep(WINDOW)
        flying[path] -= 1
        return await proceed(call)
    reply = await proceed(call)
    await asyncio.sleep(WINDOW / 5)
    if flying[path] and reply.status == 200:
        cache[path] = decode_json_or_none(reply.content())
    return Reply(200, cache[path]) if path in cache else reply
