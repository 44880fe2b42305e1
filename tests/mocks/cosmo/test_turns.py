import json

import pytest

from support.cosmo import LOUD, QUIET, WEATHER, finals, only, types

SPOKEN = [
    "bot-llm-started", "bot-tts-started", "bot-started-speaking", "transcript", "bot-llm-stopped",
    "bot-tts-stopped", "bot-stopped-speaking", "transcript", "cosmo.usage", "turn-complete",
]  # fmt: skip
HEARD = ["user-started-speaking", "user-stopped-speaking", "transcript", "turn-complete"]


def reply(live, request, **outcome):
    return live.exchange("rpc-response", request_id=request["request_id"], payload=json.dumps(outcome))


def test_the_socket_opens_with_its_format_and_ready(cosmo):
    cosmo.world.stage(unavailable_tools=["web_search", "end_call"])
    tools = [WEATHER, {"kind": "web_search"}, {"kind": "end_call"}]
    live = cosmo.live(
        type="catalog", name="support-agent", tools=tools, session={"max_session_seconds": 14400}
    )
    assert types(live.opening) == ["ws-audio-format", "ready"]
    assert live.opening[1] == {
        "type": "ready",
        "session_id": live.id,
        "max_session_seconds": 3600,
        "agent": {"name": "support-agent", "tools": ["get_weather", "end_call"]},
        "rejected_tools": [{"name": "web_search", "reason": "This workspace cannot run the tool."}],
    }
    assert live.socket.subprotocol == cosmo.world.journal.of("ws_start")[0].json["ws_subprotocol"]
    assert types(live.say("Use web_search")) == SPOKEN


def test_a_greeting_is_spoken_unless_the_session_is_resumed(cosmo):
    first = cosmo.live(greeting="Welcome.")
    assert (types(first.opening[2:]), finals(first.opening)) == (SPOKEN, ["Welcome."])
    resumed = cosmo.live(greeting="Welcome.", session={"experimental": {"resume_session_id": first.id}})
    assert types(resumed.opening) == ["ws-audio-format", "ready"]


def test_what_was_said_live_is_what_reads_back(cosmo):
    live = cosmo.live()
    first, second = live.say("Is Oslo worth a weekend?"), live.say("And Bergen?")
    [answer] = finals(first)
    cosmo.world.clock.advance(1)
    assert types(first) == SPOKEN
    assert "Is Oslo worth a weekend" in answer
    assert "".join(message["text"] for message in only(first, "transcript")[:-1]) == answer
    assert live.end() == [{"type": "session-ended", "reason": "client_ended"}]
    assert live.socket.close_code == 1000
    texts = [line["text"] for line in cosmo.read(live.id, "transcript")]
    assert texts == ["Is Oslo worth a weekend?", answer, "And Bergen?", *finals(second)]
    cosmo.world.clock.advance(3)
    usage, counters = cosmo.read(live.id, "usage"), second[-2]
    assert (usage["status"], usage["duration_seconds"], usage["turn_count"]) == ("completed", 1, 2)
    assert usage["agent_speaking_seconds"] == len(live.audio) / 48000
    assert (usage["tokens"] | {"type": "cosmo.usage"}).items() >= counters.items()
    assert counters["total_tokens"] > first[-2]["total_tokens"]


def test_an_answer_takes_time_on_a_running_clock(open_cosmo):
    cosmo = open_cosmo(frozen=False, pace="quick")
    live = cosmo.live()
    live.say("Hello")
    asked, answered = cosmo.read(live.id, "transcript")
    assert answered["ts"] - asked["ts"] > 0.009


def test_the_same_seed_gives_the_same_conversation(open_cosmo):
    assert open_cosmo(seed=4).live().say("Tea or coffee?") == open_cosmo(seed=4).live().say("Tea or coffee?")


@pytest.mark.parametrize(
    "ending", [QUIET, '{"type": "activity-end"}', '{"type": "mute", "muted": true}'], ids=len
)
def test_loud_audio_is_a_turn_once_it_ends(cosmo, ending):
    cosmo.world.stage(script=[{"hear": "Two tickets, please.", "say": "Done."}])
    live = cosmo.live()
    for frame in (QUIET, LOUD, QUIET[2:]):
        live.socket.send(frame)
    assert types(live.drain()) == HEARD[:1]
    live.socket.send(ending)
    turn = live.drain()
    assert (types(turn), finals(turn)) == (HEARD[1:] + SPOKEN, ["Two tickets, please.", "Done."])


def test_muted_audio_is_not_heard(cosmo):
    live = cosmo.live()
    for muted, expected in ((True, []), (False, HEARD + SPOKEN)):
        live.send("mute", muted=muted)
        live.socket.send(LOUD + QUIET)
        assert types(live.drain()) == expected


def test_a_silent_agent_writes_and_never_speaks(cosmo):
    live = cosmo.live(audio={"output": False})
    turn = live.say("Hello")
    assert set(types(turn)) == {
        "bot-llm-started",
        "model-text",
        "transcript",
        "bot-llm-stopped",
        "cosmo.usage",
        "turn-complete",
    }
    assert ["".join(message["text"] for message in only(turn, "model-text"))] == finals(turn)
    assert live.audio == b""


def test_a_script_takes_one_step_a_turn_and_starts_over_when_changed(cosmo):
    cosmo.world.stage(
        script=[{"say": "One.", "state": {"stage": "intro", "n": 1}}, {"say": "Two.", "state": {"n": 2}}]
    )
    live = cosmo.live()
    assert finals(live.say("a")) == ["One."]
    cosmo.world.stage(can_import=False)
    second = live.say("b")
    assert finals(second) == ["Two."]
    state = {"state": {"stage": "intro", "n": 2}, "stage": "intro", "updated_keys": ["n"], "warnings": []}
    assert second[0] == {"type": "cosmo.session-state"} | state
    assert "Lisbon" in finals(live.say("Lisbon"))[0]
    assert finals(cosmo.live().say("a")) == ["One."]
    cosmo.world.stage(script=[{"say": "Again.", "tool": "undeclared"}])
    again = live.say("c")
    assert (types(again), finals(again)) == (SPOKEN, ["Again."])


def test_the_agent_waits_for_a_client_tool_and_later_turns_wait_too(cosmo):
    live = cosmo.live(tools=[WEATHER])
    mirror, request = live.say("Call get_weather for Oslo")
    assert (mirror["name"], mirror["args"], mirror["executable"]) == ("get_weather", {"city": "Oslo"}, False)
    assert (request["method"], request["payload"]) == ("get_weather", '{"city":"Oslo"}')
    assert live.say("No get_weather_map, please") == reply(live, {"request_id": "other"}, ok=True) == []
    answers = reply(live, request, ok=True, result={"celsius": 4})
    assert types(answers) == SPOKEN * 2
    assert finals(answers)[0] == 'I ran get_weather, and it returned {"celsius":4}.'


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"error": "no handler"}, "no handler"),
        ({"payload": '{"ok": false, "error": "boom"}'}, "boom"),
        ({"payload": "["}, "its reply could not be read"),
    ],
)
def test_a_failed_client_tool_is_reported(cosmo, fields, why):
    cosmo.world.stage(script=[{"tool": "get_weather", "args": {"city": "Rome"}}])
    live = cosmo.live(tools=[WEATHER])
    _, request = live.say("Anything")
    assert request["payload"] == '{"city":"Rome"}'
    answer = live.exchange("rpc-response", request_id=request["request_id"], **fields)
    assert finals(answer) == [f"I ran get_weather, and it failed: {why}"]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "integer", "minimum": 2.5}, 3),
        ({"type": "integer", "maximum": -2.5}, -3),
        ({"type": "number", "minimum": 0.1, "maximum": 0.2}, 0.2),
        ({"type": "string", "minLength": 6}, "Osloxx"),
        ({"type": "string", "maxLength": 2}, "Os"),
        ({"type": "string", "enum": [1, "c", "f"]}, "c"),
        ({"type": "null"}, None),
        ({"anyOf": [{"type": "null"}, {"type": "boolean"}]}, True),
        ({"type": ["array", "null"], "items": {"properties": {"$ref": {}}}}, [{"$ref": "Oslo"}]),
    ],
)
def test_arguments_are_made_to_fit(cosmo, schema, value):
    parameters = {"type": "object", "properties": {"x": schema}, "required": ["x"]}
    mirror, _ = cosmo.live(tools=[WEATHER | {"parameters": parameters}]).say("Try get_weather in Oslo")
    assert mirror["args"] == {"x": value}


def test_a_tool_that_nothing_fits_is_not_called_however_many_ways_it_offers(cosmo):
    schema = {"type": "integer", "minimum": 2, "maximum": 1}
    for _ in range(6):
        schema = {"type": "object", "properties": {"x": schema}, "required": ["x"], "anyOf": [{}] * 50}
    turn = cosmo.live(tools=[WEATHER | {"parameters": schema}]).say("get_weather")
    assert (types(turn), finals(turn)) == (SPOKEN, ["I found no arguments that fit get_weather."])


def test_a_server_tool_sends_its_triple(cosmo):
    live = cosmo.live(tools=[{"kind": "examine_image"}])
    turn = live.say("Use examine_image")
    assert types(turn) == ["tool-call", "tool-dispatch-started", "tool-result", *SPOKEN]
    assert len({message["tool_call_id"] for message in turn[:3]}) == 1
    assert turn[2]["summary"] == "No frame has been sent."
    live.send("send-image", mime_type="image/png", data="AAAA", stream_id="camera")
    assert live.say("Use examine_image")[2]["summary"] == "Examined the latest frame."


def test_the_agent_hangs_up_after_its_goodbye(cosmo):
    live = cosmo.live(tools=[{"kind": "end_call"}])
    live.send("send-text", content="Now end_call.")
    rest = live.rest()
    assert (finals(rest), rest[-1]["reason"]) == (["Goodbye."], "agent_ended_call")
    assert cosmo.read(live.id)["status"] == "completed"


def test_delegated_work_is_spoken_only_as_commentary(cosmo):
    live = cosmo.live(model={"provider": "openai_live", "delegation": "client"})
    created, *holding = live.say("Book a table")
    assert (created["type"], created["transcript"], types(holding)) == (
        "delegation-created",
        "Book a table",
        SPOKEN,
    )
    said = {
        channel: finals(
            live.exchange(
                "delegation-append", channel=channel, content="8 pm", delegation_id=created["delegation_id"]
            )
        )
        for channel in ("thinking", "instructions", "commentary")
    }
    assert said == {"thinking": [], "instructions": [], "commentary": ["Here is the latest: 8 pm"]}


def test_a_background_jobs_outcome_is_spoken(cosmo):
    live, job = (
        cosmo.live(),
        {"job_id": "j", "tool_name": "export", "summary": "Exported.", "error": "Disk full."},
    )
    said = [
        finals(live.exchange("tool_job_result", status=status, **job)) for status in ("completed", "failed")
    ]
    assert said == [["Exported."], ["Disk full."]]
