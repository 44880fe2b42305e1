from support.cosmo import WEATHER, finals, hook, only, types


def after(cosmo, live, seconds):
    cosmo.world.clock.advance(seconds)
    return live.drain()


def firings(messages):
    return [(event["trigger_count"], event["silence_ms"]) for event in only(messages, "user-speech-timeout")]


def test_a_hook_fires_at_its_timeout_and_stops_at_its_count(cosmo):
    live = cosmo.live(hooks=[hook(10)])
    assert after(cosmo, live, 9) == []
    fired = after(cosmo, live, 1)
    assert fired[0] == {
        "type": "user-speech-timeout",
        "session_id": live.id,
        "silence_ms": 10_000,
        "trigger_count": 1,
        "max_count": 3,
        "action": {"type": "say", "text": "Hello?"},
    }
    assert finals(fired) == ["Hello?"]
    assert firings(after(cosmo, live, 1000)) == [(2, 10_000), (3, 10_000)]
    live.say("Sorry")
    assert after(cosmo, live, 1000) == []


def test_speech_widens_a_hook_and_may_reset_it(cosmo):
    live = cosmo.live(
        hooks=[hook(10, max_count=1, reset_mode="on_user_speech", present_multiplier=3), hook(12)]
    )
    assert firings(after(cosmo, live, 12)) == [(1, 10_000), (1, 12_000)]
    live.say("I am here")
    assert after(cosmo, live, 23) == []
    assert firings(after(cosmo, live, 7)) == [(2, 24_000), (1, 30_000)]


def test_a_hook_ends_the_call_at_its_own_time_however_far_the_clock_jumps(cosmo):
    live = cosmo.live(hooks=[hook(10), hook(15, {"type": "end_call", "farewell": "Bye."})])
    cosmo.world.clock.advance(10_000)
    rest = live.rest()
    assert (finals(rest), rest[-1]["reason"]) == (["Hello?", "Bye."], "silence_timeout")
    usage = cosmo.read(live.id, "usage")
    assert (usage["status"], usage["duration_seconds"]) == ("completed", 15)


def test_the_cap_warns_and_then_ends_the_session(cosmo):
    live = cosmo.live(session={"max_session_seconds": 200})
    assert after(cosmo, live, 169) == []
    reason = {"reason": "max_session_duration"}
    assert after(cosmo, live, 1) == [{"type": "session-ending-soon", "seconds_remaining": 30} | reason]
    assert cosmo.read(live.id)["status"] == "active"
    cosmo.world.clock.advance(31)
    assert live.rest() == [{"type": "session-ended"} | reason]
    assert cosmo.read(live.id, "usage") == {
        "status": "completed",
        "usage_status": "pending",
        "duration_seconds": 200,
    }


def test_a_short_cap_warns_halfway(cosmo):
    cosmo.world.stage(max_session_seconds=4)
    assert after(cosmo, cosmo.live(), 2)[0]["seconds_remaining"] == 2


def test_an_unanswered_tool_is_cancelled_and_holds_the_hooks_until_then(cosmo):
    live = cosmo.live(tools=[WEATHER], hooks=[hook(5)])
    _, request = live.say("get_weather")
    assert after(cosmo, live, 29) == []
    cancel, *answer = after(cosmo, live, 1)
    assert cancel == {"type": "rpc-cancel", "request_id": request["request_id"]}
    assert finals(answer) == ["I gave up on get_weather."]
    assert live.exchange("rpc-response", request_id=request["request_id"], error="late") == []


def test_grok_speaks_up_after_its_idle_timeout(cosmo):
    live = cosmo.live(model={"provider": "grok", "idle_timeout_ms": 5000})
    assert after(cosmo, live, 60) == []
    live.say("Hello")
    assert types(after(cosmo, live, 4)) == []
    assert finals(after(cosmo, live, 1)) == finals(after(cosmo, live, 5)) == ["Is there anything else?"]
