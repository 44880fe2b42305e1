"""Every call that cosmo-ai-sdk offers on both transports, save those that open a sound device."""

import asyncio
from types import SimpleNamespace

import cosmo_ai as sdk
import pytest
from cosmo_ai import hooks, skills, tools
from pydantic import BaseModel, Field

from support.cosmo import QUIET
from support.cosmo_sdk import (
    SPEECH,
    answer,
    ask,
    in_a_loop,
    on_both_transports,
    one,
    point_sdk,
    said,
    sent,
    until,
)

pytestmark = [on_both_transports, pytest.mark.usefixtures("transport")]


@pytest.fixture
def world(served, monkeypatch):
    return point_sdk(served, monkeypatch)


@in_a_loop
async def test_a_key_verifies_and_mints_a_token_that_starts_a_session(world):
    async with sdk.RealtimeClient() as backend:
        info = await backend.verify()
        assert (info.credential, info.workspace.slug, info.can_start_sessions) == ("api_key", "test", True)
        token = await backend.mint_token("ann@example.com", ttl_seconds=600)
        assert token.expires_at.timestamp() == pytest.approx(world.clock.now() + 600, abs=0.002)
        for credential in (token.jwt, sdk.TokenSource.custom(lambda: backend.mint_token("ann@example.com"))):
            async with sdk.RealtimeClient(token=credential) as device, device.agent().start() as session:
                assert (await device.verify()).external_user_id == "ann@example.com"
                assert (await session.usage()).status == "active"


@pytest.mark.parametrize(
    "variants",
    [[], ["nulls", "greeting-before-ready", "late-llm-stopped", "no-session-ended"], ["mixed"]],
    ids=["plain", "other readings", "mixed"],
)
@in_a_loop
async def test_a_whole_call(served, monkeypatch, variants):
    world = point_sdk(served, monkeypatch, variants=variants)
    world.stage(script=[{"say": "Your table is booked."}])
    async with sdk.RealtimeClient() as client:
        async with client.agent(
            instructions="Be brief.", voice="Puck", greeting="Welcome."
        ).start() as session:
            await answer(session)
            tokens = one(await ask(session, "A table for two."), sdk.UsageEvent).total_tokens
            assert said(session) == ["Welcome.", "A table for two.", "Your table is booked."]
            assert (await session.dial("+14155550199", caller_number="+14155550100")).dial_id.version == 4
            assert (await session.usage()).usage_status == "pending"
            await session.end()
        world.clock.advance(3)
        usage = await client.get_session_usage(session.session_id)
        assert (usage.status, usage.usage_status, usage.turn_count) == ("completed", "recorded", 2)
        assert usage.tokens.total_tokens == tokens
        async with client.agent(greeting="Welcome.").start(resume_session_id=session.session_id) as resumed:
            await resumed.ping()
            await until(resumed, sdk.PongEvent)
            assert said(resumed) == []
            await resumed.close()
        assert (await client.get_session_usage(resumed.session_id)).status == "completed"


@pytest.mark.parametrize(
    "model",
    [
        sdk.GeminiModel(model_id="gemini-live", temperature=0.7, cosmo_vad=sdk.CosmoVadConfig(pause_ms=200)),
        sdk.OpenAIModel(turn_detection="semantic_vad", eagerness="high"),
        sdk.OpenAIMiniModel(),
        sdk.OpenAILiveModel(verbosity="low"),
        sdk.GrokModel(speed=1.2),
    ],
    ids=lambda model: model.provider,
)
@in_a_loop
async def test_each_provider_runs(world, model):
    audio = sdk.AudioConfig(output=False, noise_cancellation=sdk.NoiseCancellation.DENOISE)
    async with sdk.RealtimeClient() as client:
        async with client.agent(model=model, audio=audio).start(store_recording=False) as session:
            events = await ask(session, "Hello")
            assert (
                "".join(event.text for event in events if isinstance(event, sdk.ModelTextEvent))
                == said(session)[1]
            )
        world.clock.advance(3)
        assert (await session.usage()).provider == model.provider


@in_a_loop
async def test_a_catalog_agent_runs_the_server_tools_that_are_available(world):
    world.stage(unavailable_tools=["speaker_log"])
    kinds = ["web_search", "examine_image", "detect_objects", "point_at_object", "end_call"]
    declared = [getattr(sdk, f"{kind}_tool")() for kind in (*kinds, "speaker_log")]
    async with sdk.RealtimeClient() as client:
        agent = client.catalog_agent("support-agent", inputs={"caller_name": "Sam"}, tools=declared)
        async with agent.start() as session:
            ready = one(await until(session, sdk.ReadyEvent), sdk.ReadyEvent)
            assert (ready.agent.tools, [tool.name for tool in ready.rejected_tools]) == (
                kinds,
                ["speaker_log"],
            )
            await session.send_context("The user is on the pricing page.")
            await session.send_image(data="A" * 50_000)
            for kind in kinds:
                events = await ask(session, f"Use {kind}.")
                assert (one(events, sdk.ToolCallEvent).name, one(events, sdk.ToolResultEvent).ok) == (
                    kind,
                    True,
                )
            assert one(events, sdk.UsageEvent).input_image_tokens == 258
            await until(session, sdk.SessionEndedEvent, reason="agent_ended_call")


class Forecast(BaseModel):
    city: str = Field(min_length=2)
    days: int = Field(ge=3, le=7)
    note: str | None = None


@in_a_loop
async def test_client_tools_run_with_arguments_that_fit(world):
    outcomes = []

    @sdk.tool
    async def get_weather(forecast: Forecast):
        """The weather."""
        return {"city": forecast.city, "days": forecast.days}

    @sdk.tool
    async def get_tides(forecast: Forecast):
        """The tides."""
        raise RuntimeError("no sea here")

    watcher = hooks.post_tool_use(lambda context: outcomes.append(type(context.outcome)))
    async with sdk.RealtimeClient() as client:
        agent = client.agent(tools=[get_weather, get_tides], hooks=[watcher])
        async with agent.start() as session:
            await ask(session, "Run get_weather for Oslo")
            await ask(session, "Run get_tides for Oslo")
    assert said(session)[1] == 'I ran get_weather, and it returned {"city":"Oslo","days":3}.'
    assert "no sea here" in said(session)[3]
    assert outcomes == [hooks.ToolOk, hooks.ToolError]


@in_a_loop
async def test_the_sdks_own_tools_run(world):
    drawn = []

    def draw(request):
        drawn.append(request.label)
        return tools.DrawOutcome(shown=True)

    skill = skills.Skill("refunds", "How to refund.", "Ask for the order number.")
    world.stage(
        script=[
            {"tool": tools.DRAW_POINT_TOOL_NAME, "args": {"point": {"x": 0.5, "y": 0.5}, "label": "here"}},
            {"tool": "cosmo_sdk_load_skill"},
        ]
    )
    async with sdk.RealtimeClient() as client:
        agent = client.agent(tools=[tools.draw_point_tool(draw), tools.draw_box_tool(draw)], skills=[skill])
        async with agent.start() as session:
            await ask(session, "Where?")
            await ask(session, "How?")
    assert drawn == ["here"]
    assert "Ask for the order number." in said(session)[3]


@in_a_loop
async def test_audio_goes_both_ways(world):
    world.stage(script=[{"hear": "One.", "say": "First."}, {"hear": "Two.", "say": "Second."}])
    source = sdk.PcmAudioSource(16000)
    async with sdk.RealtimeClient() as client, client.agent().start() as session:
        playback, levels = session.agent_audio(), session.audio_levels()
        sound = asyncio.ensure_future(anext(frame async for frame in playback if any(frame.data)))
        await session.start_audio_stream(source)
        await source.capture_frame(
            SimpleNamespace(data=SPEECH + QUIET * 2, sample_rate=16000, num_channels=1)
        )
        await answer(session)
        assert (await sound).sample_rate == 48000
        await source.capture_frame(SimpleNamespace(data=SPEECH, sample_rate=16000, num_channels=1))
        await until(session, sdk.UserStartedSpeakingEvent)
        await session.send_activity_end()
        await answer(session)
        assert said(session)[:4] == ["One.", "First.", "Two.", "Second."]
        assert 0 <= (await anext(levels)).agent <= 1
        await session.stop_audio_stream()
        await session.set_muted(False)
        await session.ping()
        await until(session, sdk.PongEvent)
    assert [message["muted"] for message in sent(world, "mute")] == [False, True, False]
    assert len(sent(world, "bind-input")) == len(sent(world, "connect-timings")) == 1


@in_a_loop
async def test_delegated_work_is_answered(world):
    world.stage(script=[{"say": "One moment.", "state": {"stage": "booking"}}])
    async with sdk.RealtimeClient() as client:
        agent = client.agent(model=sdk.OpenAILiveModel(delegation="client"))
        async with agent.start() as session:
            events = await ask(session, "Book a table.")
            handed = one(events, sdk.DelegationCreatedEvent)
            await session.append_thinking("Two are free.", delegation_id=handed.delegation_id)
            await session.append_instructions("Be brief.")
            await session.append_commentary("Booked.", delegation_id=handed.delegation_id)
            await answer(session)
    assert (handed.transcript, one(events, sdk.SessionStateWriteEvent).stage) == ("Book a table.", "booking")
    assert said(session) == ["Book a table.", "One moment.", "Here is the latest: Booked."]


@in_a_loop
async def test_the_clock_fires_a_silence_hook_and_then_the_cap(world):
    nudge = hooks.SilenceTimeout(timeout_seconds=10, action=hooks.Say(text="Hello?"), max_count=1)
    async with sdk.RealtimeClient() as client, client.agent(hooks=[nudge]).start() as session:
        world.clock.advance(3600)
        events = await until(session, sdk.SessionEndedEvent, reason="max_session_duration")
    assert one(events, sdk.UserSpeechTimeoutEvent).silence_ms == 10_000
    assert one(events, sdk.SessionEndingSoonEvent).seconds_remaining == 30
    assert (said(session), session.state.disconnect_reason) == (["Hello?"], "server_ended")
