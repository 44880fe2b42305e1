"""Other legal ways to write the same server-sent events."""

import asyncio
from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from dataclasses import replace
from random import Random

from troth._json import pretty_json
from troth.serving._mock import Call, Proceed
from troth.serving._replies import Event, Reply
from troth.spec._wire import media

CRLF, COMMENTS, ODD = "crlf-frames", "comment-lines", "odd-frames"


async def reframe(call: Call, proceed: Proceed) -> Reply:
    number = call.world.journal.total
    reply = await proceed(call)
    if reply.events is None or media.essence(reply.media_type) != media.EVENT_STREAM:
        return reply
    chance = call.world.chance("framing", number) if call.world.has_variant(ODD) else None
    frames = _frames(call, reply.events, chance)
    return replace(reply, events=_recut(frames, chance) if chance else frames)


async def _frames(
    call: Call, events: AsyncIterator[Event | bytes], odd: Random | None
) -> AsyncIterator[bytes]:
    ending = odd.choice(["\n", "\r\n", "\r"]) if odd else "\n"
    if call.world.has_variant(CRLF):
        ending = "\r\n"
    comment = [": keep-alive", ""] if call.world.has_variant(COMMENTS) else []
    if odd and odd.random() < 0.5:
        yield BOM_UTF8
    async for event in events:
        if isinstance(event, Event):
            lines = _odd_lines(event, odd) if odd else event.lines()
            yield ending.join([*comment, *lines, "", ""]).encode()
        else:
            yield event


def _odd_lines(event: Event, chance: Random) -> list[str]:
    if not isinstance(event.data, str) and chance.random() < 0.5:
        event = Event(event.name, pretty_json(event.data).decode().rstrip("\n"))
    lines = event.lines()
    if event.name and chance.random() < 0.5:
        lines = [*lines[1:], lines[0]]
    if chance.random() < 0.5:
        # The space after the colon may be left out, unless the value itself starts with one.
        fields = (line.partition(": ") for line in lines)
        lines = [f"{name}:{' ' if value[:1] == ' ' else ''}{value}" for name, _, value in fields]
    idle = [":", ": data: {}", f"id: {chance.randrange(10**6)}", "retry: 3000", "trace: 1"]
    for line in chance.sample(idle, chance.randrange(3)):
        lines.insert(chance.randint(0, len(lines)), line)
    return lines


async def _recut(frames: AsyncIterator[bytes], chance: Random) -> AsyncIterator[bytes]:
    """Let a read end at any byte."""
    async for frame in frames:
        if cut := chance.randrange(len(frame)) if frame and chance.random() < 0.5 else 0:
            yield frame[:cut]
            await asyncio.sleep(0.001)  # lets the piece travel alone
        yield frame[cut:]
