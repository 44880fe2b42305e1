"""cosmo-ai-sdk raises its own typed errors under the mock's faults."""

import asyncio

import cosmo_ai as sdk
import pytest

from support.cosmo import CITY
from support.cosmo_sdk import answer, ask, in_a_loop, on_both_transports, one, point_sdk, said, until

pytestmark = [on_both_transports, pytest.mark.usefixtures("transport")]


@pytest.fixture
def world(served, monkeypatch):
    return point_sdk(served, monkeypatch)


async def refused_start():
    async with sdk.RealtimeClient() as client:
        with pytest.raises(sdk.SessionStartError) as caught:
            await client.agent().start()
    return caught.value


@pytest.mark.parametrize(
    ("fault", "code", "detail"),
    [
        ("concurrent-session-limit", "busy", {"limit": 1, "active": 1}),
        ("free-minutes-exhausted", "entitlement", {"granted_minutes": 60, "used_minutes": 60}),
        ("provider-not-entitled", "entitlement", {"provider": "openai", "plan": "free"}),
        ("insufficient-credits", "rejected", {"balance_cents": 0}),
        ("quota-exceeded", "rejected", {}),
        ("workspace-limit-reached", "rejected", {}),
        ("version-mismatch", "version_mismatch", {}),
        ("model-unavailable", "config", {}),
        ("invalid-tool-config", "config", {}),
        ("instructions-too-long", "config", {}),
        ("voice-disabled", "voice_disabled", {}),
    ],
)
@in_a_loop
async def test_a_refused_start(world, fault, code, detail):
    world.faults.add(fault)
    error = await refused_start()
    assert (error.code, error.server_code) == (code, fault.replace("-", "_"))
    assert {name: getattr(error.detail, name) for name in detail} == detail
    assert error.retry_after_seconds == (5 if code == "busy" else None)


@pytest.mark.parametrize(
    ("fault", "code"),
    [("status-401", "rejected"), ("reset", "transport"), ("handshake-fails", "handshake_failed")],
)
@in_a_loop
async def test_a_start_that_breaks_down(world, transport, fault, code):
    world.faults.add(fault, "ws_start" if transport == "websocket" else "start_realtime_session")
    assert (await refused_start()).code == code


@pytest.mark.parametrize(
    ("fault", "operation", "code"),
    [("status-404", "ws_start", "config"), ("status-409", "connect_session", "join_failed")],
)
@in_a_loop
async def test_a_websocket_that_is_refused(world, monkeypatch, fault, operation, code):
    monkeypatch.setenv("COSMO_TRANSPORT", "websocket")
    world.faults.add(fault, operation)
    assert (await refused_start()).code == code


@pytest.mark.parametrize(
    ("fault", "kind", "call", "server_code"),
    [
        ("status-401", sdk.VerifyError, lambda client, _: client.verify(), "http_401"),
        ("status-403", sdk.MintTokenError, lambda client, _: client.mint_token("ann"), "insufficient_scope"),
        ("status-404", sdk.UsageError, lambda _, session: session.usage(), "session_not_found"),
        *(
            (code.replace("_", "-"), sdk.DialError, lambda _, session: session.dial("+14155550199"), code)
            for code in ("phone_calls_disabled", "minute_limit_exceeded", "session_already_dialed")
        ),
    ],
)
@in_a_loop
async def test_a_refused_call(world, fault, kind, call, server_code):
    async with sdk.RealtimeClient() as client, client.agent().start() as session:
        world.faults.add(fault)
        with pytest.raises(kind) as caught:
            await call(client, session)
    assert (caught.value.code, caught.value.server_code) == ("request_rejected", server_code)


@pytest.mark.parametrize(
    ("fault", "kind", "fields", "disconnect"),
    [
        ("fatal-error", sdk.ErrorEvent, {"code": "upstream_disconnect", "fatal": True}, "server_ended"),
        ("socket-drops", sdk.SessionEndedEvent, {}, "transport_error"),
    ],
)
@in_a_loop
async def test_a_session_that_dies(world, fault, kind, fields, disconnect):
    world.faults.add(fault)
    async with sdk.RealtimeClient() as client, client.agent().start() as session:
        await session.send_text("Hello")
        await until(session, kind, **fields)
        async for _ in session:
            pass
        assert (session.state.disconnect_reason, (await session.usage()).status) == (disconnect, "error")


@pytest.mark.parametrize(
    ("fault", "kind", "fields", "answered"),
    [
        ("turn-error", sdk.ErrorEvent, {"code": "internal_error", "fatal": False}, False),
        ("reconnecting", sdk.ReconnectingEvent, {}, True),
        ("unknown-event", sdk.UnknownEvent, {"raw_type": "cosmo.not-yet-invented"}, True),
        ("empty-final", sdk.TranscriptDeltaEvent, {"text": "", "is_final": True}, True),
        ("server-tool-fails", sdk.ToolResultEvent, {"ok": False}, True),
    ],
)
@in_a_loop
async def test_a_session_that_goes_on(world, fault, kind, fields, answered):
    world.stage(script=[{}, {"say": "Still here."}])
    world.faults.add(fault)
    async with sdk.RealtimeClient() as client, client.agent(tools=[sdk.web_search_tool()]).start() as session:
        await session.send_text("Use web_search")
        await until(session, kind, **fields)
        if answered:
            await answer(session)
        await ask(session, "Hello?")
        assert said(session)[-1] == "Still here."


@in_a_loop
async def test_chunked_events_reassemble(world):
    world.faults.add("chunked")
    async with sdk.RealtimeClient() as client, client.agent(greeting="😀" * 4000).start() as session:
        await answer(session)
        assert said(session) == ["😀" * 4000]


@in_a_loop
async def test_a_slow_tool_is_given_up(world, transport):
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def hang(arguments):
        started.set()
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    tool = sdk.tools.client_tool(
        name="get_weather", description="The weather.", parameters=CITY, handler=hang
    )
    async with sdk.RealtimeClient() as client, client.agent(tools=[tool]).start() as session:
        await session.send_text("Run get_weather for Oslo")
        await started.wait()
        world.clock.advance(30)
        assert one(await answer(session), sdk.ToolInvocationEvent).args == {"city": "Oslo"}
        if transport == "websocket":  # LiveKit cannot take a call back
            await cancelled.wait()
