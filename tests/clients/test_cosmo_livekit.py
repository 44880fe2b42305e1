"""The calls that cosmo-ai-sdk offers only over LiveKit."""

import asyncio

import cosmo_ai as sdk
import httpx
import pytest
from cosmo_ai import tools
from livekit import rtc

from support.cosmo import CITY
from support.cosmo_sdk import answer, ask, in_a_loop, one, point_sdk, said, sent, until

pytestmark = pytest.mark.usefixtures("transport")
direct = pytest.mark.parametrize("served", ["direct"], indirect=True)


@pytest.fixture
def world(served, monkeypatch):
    return point_sdk(served, monkeypatch)


@in_a_loop
async def test_a_prepared_room_is_the_one_that_is_joined(world):
    async with sdk.RealtimeClient() as client:
        async with client.agent(greeting="Welcome.").prepare_session().start() as session:
            await answer(session)
        assert said(session) == ["Welcome."]
    [prepared] = [entry.json for entry in world.journal if entry.request.path.endswith("/prepare-room")]
    [joined] = [entry for entry in world.journal if entry.status == 101]
    assert prepared["room_name"] in joined.request.path


@direct
@in_a_loop
async def test_a_background_tool_is_acknowledged_and_reports_later(world):
    may_finish = asyncio.Event()

    async def forecast(arguments, job):
        await job.ack("Looking.")
        await may_finish.wait()
        await job.complete(summary=f"Rain in {arguments['city']}.")

    tool = tools.background_client_tool(
        name="get_weather", description="The weather.", parameters=CITY, handler=forecast
    )
    async with sdk.RealtimeClient() as client, client.agent(tools=[tool]).start() as session:
        await ask(session, "Run get_weather for Oslo")
        may_finish.set()
        await answer(session)
    assert said(session)[1:] == ['I started get_weather, and it said {"note":"Looking."}.', "Rain in Oslo."]


@direct
@in_a_loop
async def test_a_camera_and_then_a_screen_are_seen(world):
    async def push_until_noted(push, width, height):
        noted = len(sent(world, "livekit.video-track"))
        while len(sent(world, "livekit.video-track")) == noted:
            await push(rtc.VideoFrame(width, height, rtc.VideoBufferType.RGBA, bytes(4 * width * height)))
            await asyncio.sleep(0.05)

    async def examine():
        return one(await ask(session, "Use examine_image."), sdk.ToolResultEvent).summary

    async with sdk.RealtimeClient() as client:
        agent = client.agent(tools=[sdk.examine_image_tool()])
        async with agent.start() as session:
            assert await examine() == "No frame has been sent."
            camera = await session.add_video_stream(width=640, height=480)
            await push_until_noted(lambda frame: asyncio.to_thread(camera.push, frame), 640, 480)
            assert await examine() == "Examined the latest frame."
            await session.remove_video_stream(camera)
            await session.start_screen_share(width=1280, height=720)
            await push_until_noted(session.push_screen_share_frame, 1280, 720)
            await session.stop_screen_share()
            assert one(await ask(session, "Thanks."), sdk.UsageEvent).input_image_tokens == 2 * 258
    noted = [(track["source"], track["width"]) for track in sent(world, "livekit.video-track")]
    assert noted == [("camera", 640), ("screen_share", 1280)]


@direct
@in_a_loop
async def test_the_screen_locator_gets_its_capture_as_a_byte_stream(world):
    button = tools.ScreenElement(index=0, role="button", frame=(0, 0, 10, 10), title="Save")
    captures = [tools.ScreenCapture(image_jpeg=bytes(300_000), elements=[button])]
    locator = tools.screen_locate_tool(lambda _: captures.pop())
    async with sdk.RealtimeClient() as client, client.agent(tools=[locator]).start() as session:
        found = one(await ask(session, "Use screen_locate."), sdk.ToolResultEvent)
        failed = one(await ask(session, "Use screen_locate again."), sdk.ToolResultEvent)
    assert found.summary == f"Found {found.tool_call_id}#0, the first of 1 on the screen."
    assert failed.summary == "The screen could not be captured."
    [stream] = sent(world, "livekit.byte-stream")
    assert (stream["topic"], stream["size"] // 100_000) == ("screen_capture", 4)


@direct
@in_a_loop
async def test_deleting_a_session_ends_its_room(world):
    async with sdk.RealtimeClient() as client, client.agent().start() as session:
        with httpx.Client(base_url=world.url, headers=world.headers) as api:
            api.delete(f"/api/v1/external/sessions/{session.session_id}").raise_for_status()
        await until(session, sdk.SessionEndedEvent, reason="session_deleted")


@direct
@in_a_loop
async def test_without_the_extra_the_start_fails_and_the_log_says_what_to_install(world, monkeypatch, caplog):
    monkeypatch.setattr("troth.serving._rooms.is_installed", lambda *_: False)
    async with sdk.RealtimeClient() as client:
        with pytest.raises(sdk.SessionStartError) as caught:
            await client.agent().start()
    assert caught.value.code == "join_failed"
    [hint] = [record.getMessage() for record in caplog.records if record.name == "troth.mock"]
    assert "pip install 'troth[livekit]'" in hint
