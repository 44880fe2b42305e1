"""Running the vendor's Cosmo SDK in a test. Only tests/clients, which is guarded, may import this."""

import asyncio
import functools

import cosmo_ai
import pytest


def point_sdk(served, monkeypatch, **conditions):
    """Points the SDK at a fresh world, by its three variables alone."""
    world, url = served("cosmo", **conditions)
    monkeypatch.setenv("COSMO_BASE_URL", url)
    monkeypatch.setenv("COSMO_API_KEY", world.key)
    monkeypatch.setenv("COSMO_TRANSPORT", "websocket")
    return world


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
