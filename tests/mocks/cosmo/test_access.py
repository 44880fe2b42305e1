from datetime import datetime

import pytest

from support.cosmo import refusal

VERIFY = "/realtime/verify"
READS = ("", "/transcript", "/usage", "/timeline", "/artifacts")
REALTIME = ["realtime:start", "realtime:dial", "realtime:read", "realtime:logs", "realtime:delete"]


def test_a_key_shows_its_workspace_and_a_token_its_end_user(cosmo):
    common = {"can_start_sessions": True, "realtime_voice_available": True}
    assert cosmo.get(VERIFY) == common | {
        "credential": "api_key",
        "scopes": [*REALTIME, "user_tokens:mint"],
        "workspace": {"name": "Test workspace", "slug": "test"},
    }
    assert cosmo.get(VERIFY, cosmo.mint()["jwt"]) == common | {
        "credential": "user_token",
        "scopes": ["realtime:start"],
        "external_user_id": "ann",
    }
    assert cosmo.get("/sessions") == []


def test_the_umbrella_scope_is_listed_with_those_it_implies(cosmo):
    cosmo.world.stage(scopes=["realtime:use"])
    assert cosmo.get(VERIFY)["scopes"] == ["realtime:use", *REALTIME]
    assert cosmo.try_start().status_code == 200


@pytest.mark.parametrize(
    ("scope", "allowed"),
    [
        ("realtime:start", {"start", "usage"}),
        ("realtime:dial", {"dial"}),
        ("realtime:read", {"list", "capabilities", "", "transcript", "usage", "artifacts"}),
        ("realtime:logs", {"timeline"}),
        ("realtime:delete", {"delete"}),
        ("user_tokens:mint", {"mint", "revoke"}),
    ],
)
def test_each_scope_opens_its_own_operations(cosmo, scope, allowed):
    session, token = cosmo.start(), cosmo.mint()
    cosmo.world.stage(scopes=[scope])
    replies = {part[1:]: cosmo.call("GET", f"/sessions/{session}{part}") for part in READS} | {
        "start": cosmo.try_start(),
        "dial": cosmo.dial(session),
        "list": cosmo.call("GET", "/sessions"),
        "capabilities": cosmo.call("GET", "/sessions/capabilities"),
        "mint": cosmo.call("POST", "/auth/token", {"external_user_id": "bo"}),
        "revoke": cosmo.call("DELETE", f"/auth/token/{token['token_id']}"),
        "delete": cosmo.call("DELETE", f"/sessions/{session}"),
    }
    assert {name for name, reply in replies.items() if reply.is_success} == allowed
    assert {refusal(reply) for reply in replies.values() if reply.is_error} == {(403, "insufficient_scope")}
    assert cosmo.get(VERIFY)["can_start_sessions"] == ("start" in allowed)


def test_workspaces_are_apart(cosmo):
    session, token, other = cosmo.start(), cosmo.mint(), "cosmo_other"
    replies = [cosmo.call("GET", f"/sessions/{session}{part}", key=other) for part in READS]
    replies += [cosmo.dial(session, other), cosmo.call("DELETE", f"/sessions/{session}", key=other)]
    assert {refusal(reply) for reply in replies} == {(404, "session_not_found")}
    assert refusal(cosmo.call("DELETE", f"/auth/token/{token['token_id']}", key=other)) == (
        404,
        "token_not_found",
    )
    assert cosmo.get("/sessions", other) == []
    assert cosmo.get("/sessions", cosmo.mint(key=other, scopes=["realtime:read"])["jwt"]) == []


def test_an_end_user_sees_only_their_own_sessions(cosmo):
    scopes = ["realtime:start", "realtime:read", "realtime:delete"]
    ann, ann_again, bo = (cosmo.mint(user, scopes=scopes)["jwt"] for user in ("ann", "ann", "bo"))
    developers, anns = cosmo.start(), cosmo.start(key=ann)
    listed = [[record["id"] for record in cosmo.get("/sessions", key)] for key in (ann_again, bo, None)]
    assert listed == [[anns], [], [anns, developers]]
    assert cosmo.call("GET", f"/sessions/{developers}", key=ann).status_code == 404
    assert cosmo.call("DELETE", f"/sessions/{anns}", key=bo).status_code == 404
    assert cosmo.call("DELETE", f"/sessions/{anns}", key=ann_again).status_code == 204
    assert cosmo.get("/sessions", ann) == []


@pytest.mark.parametrize("scope", ["realtime:dial", "realtime:logs", "realtime:use", "user_tokens:mint", ""])
def test_a_token_cannot_hold_other_scopes(cosmo, scope):
    body = {"external_user_id": "ann", "scopes": ["realtime:read", scope]}
    assert refusal(cosmo.call("POST", "/auth/token", body)) == (400, "invalid_scope")


@pytest.mark.parametrize(("asked", "lifetime"), [({}, 86400), ({"ttl_seconds": 60}, 60)])
def test_a_token_works_until_it_expires(cosmo, asked, lifetime):
    token = cosmo.mint(**asked)
    expires = datetime.fromisoformat(token["expires_at"]).timestamp()
    assert expires == pytest.approx(cosmo.world.clock.now() + lifetime, abs=0.002)
    cosmo.world.clock.advance(lifetime - 1)
    assert cosmo.call("GET", VERIFY, key=token["jwt"]).status_code == 200
    cosmo.world.clock.advance(1)
    assert list(cosmo.call("GET", VERIFY, key=token["jwt"]).json()) == ["detail"]
    assert cosmo.call("DELETE", f"/auth/token/{token['token_id']}").json() == {"revoked": True}


def test_revoking_stops_one_token_and_spares_its_session(cosmo):
    token, spared = cosmo.mint(), cosmo.mint()
    live = cosmo.live(key=token["jwt"])
    for _ in range(2):
        assert cosmo.call("DELETE", f"/auth/token/{token['token_id']}").json() == {"revoked": True}
    assert [cosmo.call("GET", VERIFY, key=each["jwt"]).status_code for each in (token, spared)] == [401, 200]
    assert live.say("Still there?")[-1]["type"] == "turn-complete"
    assert cosmo.read(live.id)["status"] == "active"


def test_only_a_user_access_token_imports(cosmo):
    assert cosmo.world.keys["user_token"] == "user_test"
    keys = ("cosmo_test", cosmo.mint()["jwt"], "user_nobody", "test")
    assert [cosmo.import_call(key).status_code for key in keys] == [401] * 4
    record = cosmo.import_call().json()
    assert cosmo.get("/sessions", "user_test") == cosmo.get("/sessions") == [record]
    assert cosmo.get("/sessions", "user_other") == []
    assert refusal(cosmo.try_start(key="user_test")) == (403, "insufficient_scope")
    cosmo.world.stage(can_import=False)
    assert refusal(cosmo.import_call()) == (403, "insufficient_scope")


def test_a_dial_needs_a_key_a_live_session_and_a_number_from_the_pool(cosmo):
    session = cosmo.start()
    assert refusal(cosmo.dial(session, cosmo.mint()["jwt"])) == (403, "dial_requires_api_key")
    assert refusal(cosmo.dial(session, caller_number="+14155550111")) == (400, "caller_number_not_available")
    assert list(cosmo.dial(session, caller_number="+14155550100").json()) == ["dial_id"]
    assert refusal(cosmo.dial(session)) == (409, "session_already_dialed")
    cosmo.world.clock.advance(120)
    assert refusal(cosmo.dial(session)) == (409, "session_not_live")


def test_dials_are_gated_by_the_switch_and_the_weeks_minutes(cosmo):
    cosmo.world.stage(phone_calls_enabled=False, weekly_phone_minutes=1)
    assert refusal(cosmo.dial(cosmo.start())) == (403, "phone_calls_disabled")
    cosmo.world.stage(phone_calls_enabled=True)
    assert cosmo.dial(cosmo.start()).status_code == 200
    cosmo.world.clock.advance(7 * 86400 - 1)
    assert refusal(cosmo.dial(cosmo.start())) == (403, "minute_limit_exceeded")
    cosmo.world.clock.advance(1)
    assert cosmo.dial(cosmo.start()).status_code == 200
