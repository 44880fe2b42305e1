"""Defects in a corner: under one option, at a threshold, on first use, or in a named wait."""

import asyncio

from troth.serving import RateWindow

from .seeds import asked, defects

WINDOW = 0.3  # seconds, so that a burst overlaps on a busy machine too


def key_of(call):
    return call.world.credentials.get((call.header("Authorization") or "").removeprefix("Bearer "))


@defects.middleware("bad-keys-look-alike")
async def revoked_key_still_streams(call, proceed):
    if (key := key_of(call)) and asked(call).get("stream"):
        key.revoked = False
    return await proceed(call)


@defects.middleware("rate-window")
async def last_places_are_counted_late(call, proceed):
    key = key_of(call)
    if key and 27 < key.window.used(call.now) < 30:
        await asyncio.sleep(WINDOW)
        if key.window.used(call.now) >= 30:
            key.window._calls.pop()
    return await proceed(call)


@defects.middleware("rate-window")
async def first_calls_each_make_a_window(call, proceed):
    key = key_of(call)
    if key and not key.window.used(call.now):
        await asyncio.sleep(WINDOW)
        key.window = RateWindow(60)
    return await proceed(call)


@defects.rewrite("retry-after-is-enough", status=429)
def retry_after_in_milliseconds(body, call):
    body["error"]["retryAfter"] *= 1000
