import pytest

from support.cosmo import API, WEATHER, config, hook, refusal

START = "/realtime/session/start"
BOTH = {"type": "say", "text": "a", "prompt": "b"}
REFUSED = {
    "invalid_tool_config": [
        {"tools": [{"kind": "catalog", "name": "x"}]},
        {"tools": [{"kind": "server", "name": "cosmo.web_search"}]},
        {"tools": [WEATHER, WEATHER]},
        {"tools": [{"kind": "web_search"}, WEATHER | {"name": "web_search"}]},
        {"tools": [WEATHER | {"name": "cosmo_search"}]},
        {"tools": [WEATHER | {"parameters": {}}]},
        {"tools": [WEATHER | {"parameters": {"type": "string"}}]},
        {"tools": [WEATHER | {"parameters": {"type": "object", "properties": {"a": {"pattern": "x"}}}}]},
        {"type": "catalog", "name": "support-agent", "tools": [{"kind": "catalog", "name": "x"}]},
    ],
    "invalid_turn_detection": [
        {"model": {"provider": "gemini", "turn_detection": "semantic_vad"}},
        {"model": {"provider": "openai", "turn_detection": "cosmo_vad"}},
        {"model": {"provider": "grok", "turn_detection": "cosmo_vad"}},
        {"model": {"provider": "gemini", "turn_detection": "server_vad", "cosmo_vad": {}}},
        {"model": {"provider": "gemini", "turn_detection": "cosmo_vad", "silence_duration_ms": 5}},
        {"model": {"provider": "openai", "turn_detection": "semantic_vad", "prefix_padding_ms": 5}},
        {"model": {"provider": "openai", "eagerness": "low"}},
    ],
    "model_unavailable": [
        {"model": "no-such-model"},
        {"model": ""},
        {"model": {"provider": "openai", "model_id": "gemini-live"}},
        {"model": {"provider": "openai_live", "responses_model": "huge"}},
    ],
    "invalid_delegation": [
        {"model": {"provider": "openai_live", "delegation": who}, "tools": [WEATHER]}
        for who in ("client", "cosmo")
    ],
    "instructions_too_long": [{"instructions": "é" * 131_073}],
    "invalid_hook": [{"hooks": [hook(5, BOTH)]}],
    "unknown_agent": [{"type": "catalog", "name": name} for name in ("nobody", "other-agent")],
}


@pytest.mark.parametrize("variants", [[], ["rejected-is-400"]])
@pytest.mark.parametrize("code", REFUSED)
def test_a_rule_of_the_text_gets_a_typed_refusal_that_starts_nothing(open_cosmo, code, variants):
    cosmo = open_cosmo(variants=variants)
    status = 400 if variants and code != "invalid_tool_config" else 422
    for agent in REFUSED[code]:
        for path in (START, "/realtime/session/ws-start"):
            assert refusal(cosmo.call("POST", path, config(**agent))) == (status, code), agent
    assert cosmo.get("/sessions") == []


@pytest.mark.parametrize(
    ("agent", "provider", "model"),
    [
        ({}, "gemini", "gemini-live"),
        ({"model": None, "tools": None, "audio": None, "greeting": None}, "gemini", "gemini-live"),
        ({"instructions": "é" * 131_072, "audio": {"noise_cancellation": True}}, "gemini", "gemini-live"),
        ({"model": {"provider": "gemini", "silence_duration_ms": 5}}, "gemini", "gemini-live"),
        ({"tools": [WEATHER | {"name": "cosmo_sdk_draw_box"}]}, "gemini", "gemini-live"),
        ({"type": "catalog", "name": "test-agent", "inputs": {"a": "b"}}, "gemini", "gemini-live"),
        ({"model": "grok"}, "grok", "grok-voice"),
        ({"model": "gpt-realtime-mini"}, "openai_mini", "gpt-realtime-mini"),
        ({"model": {"provider": "openai", "model_id": None}}, "openai", "gpt-realtime"),
        ({"model": {"provider": "openai", "model_id": "ours"}}, "openai", "ours"),
    ],
)
def test_a_start_resolves_its_model(cosmo, agent, provider, model):
    cosmo.world.stage(models=cosmo.world.account()["models"] | {"ours": "openai"})
    usage = cosmo.read(cosmo.played(**agent), "usage")
    assert (usage["provider"], usage["model"]) == (provider, model)


@pytest.mark.parametrize(
    ("fields", "loc", "kind"),
    [
        ({"voice": {"nmae": "SECRET"}}, ["agent", "voice", "nmae"], "extra_forbidden"),
        ({"greeting": "SECRET" * 1000}, ["agent", "greeting"], "string_too_long"),
        ({"type": "catalog", "name": "SECRET"}, ["agent", "name"], "string_pattern_mismatch"),
        ({"model": {"provider": "grok", "speed": "SECRET"}}, ["agent", "model", "speed"], "type_error"),
        ({"tools": [{"kind": "web_search", "q": "SECRET"}]}, ["agent", "tools", 0, "q"], "extra_forbidden"),
        ({"hooks": [{"timeout_seconds": 5}]}, ["agent", "hooks", 0, "action"], "missing"),
        ({"session": {"max_session_seconds": 59}}, ["session", "max_session_seconds"], "greater_than_equal"),
    ],
)
def test_a_validation_error_points_at_the_field_and_echoes_nothing(cosmo, fields, loc, kind):
    reply = cosmo.try_start(**fields)
    error = reply.json()["error"]
    assert (reply.status_code, error["type"], "code" in error) == (422, "validation_error", False)
    assert [(each["loc"], each["type"]) for each in error["errors"]] == [(["body", *loc], kind)]
    assert "SECRET" not in reply.text


@pytest.mark.parametrize("content", [b"", b"{", b"null", b"[]", b"\xff", b"[" * 100_000, b'{"type": NaN}'])
def test_a_body_that_is_no_config_is_a_validation_error(cosmo, content):
    reply = cosmo.client.post(API + START, content=content, headers={"Content-Type": "application/json"})
    assert (reply.status_code, reply.json()["error"]["type"]) == (422, "validation_error")


@pytest.mark.parametrize(
    ("name", "version", "status"),
    [
        ("cosmo-ai", "0.3.9", 400),
        ("cosmo-ai-sdk", "0.4", 200),
        ("cosmo-swift-sdk", "0.10.0rc1", 200),
        ("cosmo-ai-sdk", "dev", 200),
        ("homemade", "0.0.1", 200),
    ],
)
def test_only_the_vendors_sdks_have_a_version_floor(cosmo, name, version, status):
    assert (
        cosmo.call("POST", START, config() | {"sdk": {"name": name, "version": version}}).status_code
        == status
    )


def test_what_is_reported_unavailable_is_refused(cosmo):
    cosmo.world.stage(openai_available=False, websocket_available=False)
    assert cosmo.get("/sessions/capabilities") == {"openai_provider_available": False}
    for model in ("openai", "gpt-realtime-mini", {"provider": "openai_live"}):
        assert refusal(cosmo.try_start(model=model)) == (422, "model_unavailable")
    assert cosmo.try_start(model="grok").status_code == 200
    assert refusal(cosmo.call("POST", "/realtime/session/ws-start", config())) == (404, None)
    cosmo.world.stage(voice_available=False)
    assert cosmo.get("/realtime/verify")["realtime_voice_available"] is False
    assert refusal(cosmo.try_start()) == (503, "voice_disabled")


def test_the_concurrency_limit_counts_active_sessions(cosmo):
    cosmo.world.stage(concurrent_sessions=2)
    first, _ = cosmo.start(), cosmo.start("session-silent")
    busy = cosmo.try_start()
    assert refusal(busy) == (429, "concurrent_session_limit")
    assert (busy.json()["error"]["limit"], busy.json()["error"]["active"], busy.headers["Retry-After"]) == (
        2,
        2,
        "5",
    )
    cosmo.world.clock.advance(30)
    cosmo.call("DELETE", f"/sessions/{first}")
    assert [cosmo.try_start().status_code for _ in range(3)] == [200, 200, 429]


def ask_to_join(cosmo, room, path="/rtc/validate", token=None):
    url = room["livekit_url"].replace("ws://", "http://") + path
    return cosmo.client.get(url, headers={"Authorization": f"Bearer {token or room['token']}"})


def test_without_the_extra_a_livekit_client_is_told_once_how_to_install_it(cosmo, caplog, monkeypatch):
    monkeypatch.setattr("troth.serving._rooms.is_installed", lambda *_: False)
    room = cosmo.try_start().json()
    for path in ("/rtc/v1", "/rtc/v1/validate", "/rtc", "/rtc/validate"):
        assert refusal(ask_to_join(cosmo, room, path)) == (404, "livekit_not_served")
    assert caplog.text.count("pip install 'troth[livekit]'") == 1
    assert "COSMO_TRANSPORT=websocket" in caplog.text


def test_a_rooms_token_is_its_own_and_expires(cosmo, monkeypatch):
    monkeypatch.setattr("troth.serving._rooms.is_installed", lambda *_: True)
    cosmo.world.stage(join_seconds=900)
    room, other, deleted = (cosmo.try_start().json() for _ in range(3))
    cosmo.call("DELETE", f"/sessions/{deleted['session_id']}")
    assert refusal(ask_to_join(cosmo, deleted)) == (404, "session_not_found")
    for token in (other["token"], room["token"][:-1], cosmo.world.key):
        assert ask_to_join(cosmo, room, token=token).status_code == 401
    cosmo.world.clock.advance(590)
    assert ask_to_join(cosmo, room).text == "success"
    cosmo.world.clock.advance(11)
    assert ask_to_join(cosmo, room).status_code == 401


def test_a_start_takes_a_prepared_room_once_and_only_with_its_grant(cosmo):
    room = cosmo.call("POST", "/realtime/session/prepare-room", {}).json()

    def start(grant, key=cosmo.world.key):
        headers = {
            "Authorization": f"Bearer {key}",
            "x-cosmo-prepared-room-name": room["room_name"],
            "x-cosmo-prepared-room-grant": grant,
        }
        config = {"type": "session-config", "sdk": {"name": "tests", "version": "1"}}
        url = f"{cosmo.world.url}/api/v1/external/realtime/session/start"
        return cosmo.client.post(url, json=config, headers=headers)

    assert refusal(start("wrong")) == (403, "invalid_room_grant")
    assert refusal(start(room["room_grant"], "cosmo_other")) == (403, "invalid_room_grant")
    assert start(room["room_grant"]).json()["room_name"] == room["room_name"]
    assert start(room["room_grant"]).json()["room_name"] != room["room_name"]


def test_a_room_is_prepared_for_a_caller_who_may_start(cosmo):
    def prepare(key):
        return cosmo.call("POST", "/realtime/session/prepare-room", {}, key)

    assert prepare(None).json().keys() == {"livekit_url", "token", "room_name", "room_grant"}
    assert prepare("cosmo_nobody").status_code == 401
    assert prepare(cosmo.mint(scopes=["realtime:read"])["jwt"]).status_code == 403
