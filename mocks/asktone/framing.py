"""Other legal spellings of an event stream."""

from collections.abc import Callable

from troth.serving import Call, Event, Middleware, Proceed, Reply


def respelled(change: Callable[[bytes], bytes]) -> Middleware:
    async def respell(call: Call, proceed: Proceed) -> Reply:
        reply = await proceed(call)
        if events := reply.events:
            reply.events = (change(e.framed() if isinstance(e, Event) else e) async for e in events)
        return reply

    return respell


def with_crlf(frame: bytes) -> bytes:
    return frame.replace(b"\n", b"\r\n")


def with_comment(frame: bytes) -> bytes:
    ending = b"\r\n" if frame.endswith(b"\r\n") else b"\n"
    return b": keep-alive" + ending * 2 + frame
