import re
from base64 import b64decode

import pytest

from support.cosmo import API, LOUD, QUIET, WEATHER, chunk, config, finals, hook, only, refusal, types
from support.pages import table


def test_every_documented_status_can_be_had(cosmo):
    bodies = {
        "mint_project_token": {"external_user_id": "ann"},
        "start_realtime_session": config(),
        "ws_start": config(),
        "dial_realtime_session": {"phone_number": "+14155550199"},
        "import_session": {"started_at": 1},
    }
    operations = cosmo.world.api.spec.operations.values()
    documented = {
        (each.id, int(status)) for each in operations for status in each.responses if status.isdigit()
    }
    for operation in operations:
        path = operation.path.format(
            session_id=cosmo.start(), token_id=cosmo.mint()["token_id"]
        ).removeprefix(API)
        key = "user_test" if operation.id == "import_session" else None
        for status in sorted(status for name, status in documented if name == operation.id and status != 101)[
            ::-1
        ]:
            fault = f"status-{status}" if status >= 400 else ""
            reply = cosmo.call(operation.method, path, bodies.get(operation.id), key, fault)
            assert reply.status_code == status, operation.id
            if fault:
                assert list(reply.json()) == ["detail" if status == 401 else "error"]
    cosmo.live()
    assert {(entry.operation, entry.status) for entry in cosmo.world.journal} == documented


def test_every_live_message_type_can_be_had(cosmo):
    cosmo.world.stage(script=[{"state": {"stage": "intro"}}])
    busy = cosmo.live("reconnecting", tools=[WEATHER, {"kind": "web_search"}], greeting="😀" * 4000)
    quiet = cosmo.live(
        model={"provider": "openai_live", "delegation": "client"}, audio={"output": False}, hooks=[hook(5)]
    )
    unanswered = [
        config(),
        {"type": "connect-timings", "ready_ms": 5},
        {"type": "bind-input"},
        {"type": "mute", "muted": False},
        {"type": "activity-end"},
        {"type": "send-context", "content": "Page 2"},
        {"type": "send-image", "mime_type": "image/png", "data": "AAAA", "stream_id": "camera"},
        {"type": "delegation-append", "channel": "thinking", "content": "Hm"},
        {"type": "rpc-response", "request_id": "none"},
        chunk(b'{"type": "bind-input"}', 0, 1),
    ]
    for message in unanswered:
        assert busy.exchange(message.pop("type"), **message) == []
    busy.socket.send(LOUD + QUIET)
    busy.exchange("tool_job_result", job_id="j", tool_name="export", status="completed")
    busy.exchange("nonsense")
    busy.say("web_search")
    busy.say("get_weather")
    quiet.say("Book it")
    cosmo.world.clock.advance(3580)
    busy.end()
    quiet.end()
    schemas = cosmo.world.api.spec.document["components"]["schemas"]
    of_server = {rule["if"]["properties"]["type"]["const"] for rule in schemas["ServerMessage"]["allOf"]}
    assert {frame["type"] for frame in busy.frames + quiet.frames} == of_server
    names = [branch["$ref"].rpartition("/")[2] for branch in schemas["ClientMessage"]["oneOf"]]
    sent = [text for entry in cosmo.world.journal for _, sender, text in entry.messages if sender == "client"]
    assert {text.split('"')[3] for text in sent} - {"nonsense"} == {
        schemas[name]["properties"]["type"]["const"] for name in names
    }


def test_the_page_names_every_setting(cosmo):
    assert table("cosmo", "Account settings").keys() - {"say", "tool", "args", "hear", "state"} == set(
        cosmo.world.account()
    )


def test_each_refusing_fault_gives_the_status_and_code_that_it_names(cosmo):
    mock, session = cosmo.world.api.mock, cosmo.start()
    for fault in mock.refusals:
        status, code = re.search(r"(\d{3}) `(\w+)`", mock.own_faults[fault].about).groups()
        starts = "ws_start" in mock.own_faults[fault].operations
        cosmo.world.faults.add(fault)
        assert refusal(cosmo.try_start() if starts else cosmo.dial(session)) == (int(status), code)
    assert len(cosmo.get("/sessions")) == 1


@pytest.mark.parametrize(
    ("fault", "errors", "close"),
    [
        ("fatal-error", [("upstream_disconnect", True)], 1000),
        ("fatal-error=auth_failed", [("auth_failed", True)], 1000),
        ("socket-drops", [], 1011),
    ],
)
def test_a_fault_at_the_first_turn_kills_the_session(cosmo, fault, errors, close):
    live = cosmo.live(fault)
    live.send("send-text", content="Hello")
    assert [(message["code"], message["fatal"]) for message in live.rest()] == errors
    cosmo.world.clock.advance(3)
    usage = cosmo.read(live.id, "usage")
    assert (live.socket.close_code, usage["status"], usage["usage_status"]) == (close, "error", "unavailable")


def test_a_handshake_can_fail_or_never_finish(cosmo):
    failed, stuck = cosmo.join(cosmo.invite(), "handshake-fails"), cosmo.join(cosmo.invite("never-ready"))
    assert [message.get("code") for message in failed.rest()] == [None, "voice_disabled"]
    assert stuck.receive()["type"] == "ws-audio-format"
    stuck.send("ping")
    cosmo.world.clock.advance(3600)
    assert stuck.rest() == []
    assert [cosmo.read(live.id)["status"] for live in (failed, stuck)] == ["error", "error"]


def test_an_unknown_error_code_is_refused(cosmo):
    reply = cosmo.call("POST", "/realtime/session/ws-start", config(), fault="turn-error=oops")
    assert (reply.status_code, cosmo.get("/sessions")) == (400, [])
    assert "upstream_disconnect" in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("fault", "opens_with", "said"),
    [
        ("turn-error", "error", []),
        ("reconnecting", "reconnecting", ["One."]),
        ("unknown-event", "cosmo.not-yet-invented", ["One."]),
        ("empty-final", "bot-llm-started", [""]),
    ],
)
def test_a_session_outlives_a_fault_at_its_first_turn(cosmo, fault, opens_with, said):
    cosmo.world.stage(script=[{"say": "One."}, {"say": "Two."}])
    live = cosmo.live(fault)
    first, second = live.say("a"), live.say("b")
    assert (first[0]["type"], finals(first)) == (opens_with, said)
    assert (second[0]["type"], finals(second)) == ("bot-llm-started", ["Two."])
    assert [line["text"] for line in cosmo.read(live.id, "transcript")] == [
        "a",
        *filter(None, said),
        "b",
        "Two.",
    ]


def test_chunked_cuts_every_event_and_leaves_the_transports_frames_whole(cosmo):
    live = cosmo.live("chunked", greeting="é", tools=[WEATHER])
    live.say("get_weather")
    assert finals(live.opening) == ["é"]
    assert set(types(live.frames[2:])) == {"server-envelope-chunk", "rpc-request"}
    chunks = only(live.frames, "server-envelope-chunk")
    assert {each["total"] for each in chunks} == {2}
    assert any(b64decode(each["data"]).endswith(b"\xc3") for each in chunks)


def test_tools_can_fail_and_tokens_go_unreported(cosmo):
    live = cosmo.live(
        "server-tool-fails,tool-cancelled,tokens-unreported", tools=[WEATHER, {"kind": "end_call"}]
    )
    assert only(live.say("end_call"), "tool-result")[0]["ok"] is False
    assert types(live.say("get_weather"))[:3] == ["tool-invocation", "rpc-request", "rpc-cancel"]
    live.end()
    cosmo.world.clock.advance(3)
    usage = cosmo.read(live.id, "usage")
    assert (usage["usage_status"], "tokens" in usage, only(live.frames, "cosmo.usage")) == (
        "recorded",
        False,
        [],
    )


def test_the_rest_variants(open_cosmo):
    cosmo = open_cosmo(variants=["import-key-is-403", "nulls", "oldest-first"])
    sessions = [cosmo.played() for _ in range(3)]
    assert refusal(cosmo.import_call("cosmo_test")) == (403, "insufficient_scope")
    assert [record["id"] for record in cosmo.get("/sessions", limit=2)] == sessions[1:]
    assert cosmo.get("/realtime/verify")["external_user_id"] is None
    assert cosmo.read(sessions[0], "timeline")["turns"][0]["index"] is None


@pytest.mark.parametrize(("variants", "status"), [([], 200), (["schema-over-text"], 422)])
@pytest.mark.parametrize("agent", [{"model": None}, {"audio": {"noise_cancellation": True}}])
def test_what_only_the_text_allows(connect, variants, status, agent):
    _, client = connect("cosmo", variants=variants)
    config = {
        "sdk": {"name": "test", "version": "1"},
        "type": "session-config",
        "agent": {"type": "inline"} | agent,
    }

    assert client.post("/api/v1/external/realtime/session/start", json=config).status_code == status


def test_the_live_variants(open_cosmo):
    variants = [
        "greeting-before-ready",
        "no-session-ended",
        "bad-messages-dropped",
        "late-llm-stopped",
        "suffix-finals",
        "nulls",
    ]
    cosmo = open_cosmo(variants=variants)
    live = cosmo.live(greeting="Hello.", audio={"output": False})
    assert types(live.opening)[-5:] == [
        "transcript",
        "bot-llm-stopped",
        "cosmo.usage",
        "turn-complete",
        "ready",
    ]
    assert live.opening[-1]["agent"] is None
    assert live.exchange("nonsense") == []
    live.socket.send(LOUD + QUIET)
    suffix, whole = finals(live.drain())[0], cosmo.read(live.id, "transcript")[1]["text"]
    assert whole.endswith(suffix) and whole != suffix
    assert live.end() == []


def test_a_lived_in_workspace_holds_every_kind_of_ended_session(open_cosmo):
    cosmo = open_cosmo(variants=["lived-in"])
    assert len(cosmo.get("/sessions", "cosmo_other", limit=100)) == 23
    usages = [cosmo.read(record["id"], "usage") for record in cosmo.get("/sessions", limit=7)]
    kinds = {(usage["status"], usage["usage_status"]) for usage in usages}
    assert kinds == {("completed", "recorded"), ("completed", "unavailable"), ("error", "unavailable")}
