"""Running the vendor's Cosmo SDK in a test. Only tests/clients, which is guarded, may import this."""

import asyncio
import functools
import json
import struct

import cosmo_ai
import pytest

SPEECH = struct.pack("<40h", *[8000] * 20, *[-8000] * 20) * 400  # a second of 400 Hz, which a codec keeps
# The proxy sees little of a room, so one test of that is enough.
on_both_transports = pytest.mark.parametrize(
    ("served", "transport"),
    [("direct", "websocket"), ("proxied", "websocket"), ("direct", "livekit")],
    indirect=True,
)


def point_sdk(served, monkeypatch, **conditions):
    """Points the SDK at a fresh world, by its variables alone."""
    world, url = served("cosmo", **conditions)
    monkeypatch.setenv("COSMO_BASE_URL", url)
    monkeypatch.setenv("COSMO_API_KEY", world.key)
    return world


def sent(world, kind):
    """The client's messages of one type, as the journal has them."""
    messages = (text for entry in world.journal for _, sender, text in entry.messages if sender == "client")
    return [message for message in map(json.loads, messages) if message["type"] == kind]


def in_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 120))

    return run


async def until(session, kind, **fields):
    """The events up to the first of this kind. The SDK must understand them all."""
    events = []
    async for event in session:
        events.append(event)
        if isinstance(event, kind) and all(getattr(event, name) == value for name, value in fields.items()):
            return events
        assert not isinstance(event, cosmo_ai.UnknownEvent | cosmo_ai.ErrorEvent), event
    pytest.fail(f"The session ended with no {kind.__name__}: {events}")


async def answer(session):
    return await until(session, cosmo_ai.TurnCompleteEvent, role=cosmo_ai.TranscriptRole.ASSISTANT)


async def ask(session, text):
    await session.send_text(text)
    return await answer(session)


def said(session):
    return [item.text for item in session.transcript]


def one(events, kind):
    [event] = [event for event in events if isinstance(event, kind)]
    return event
