import pytest

JSON = "application/json"
UNKNOWN = "00000000-0000-4000-8000-000000000000"
FULL = (100_000, 10_000, 500)


def refusal(reply):
    assert reply.headers["content-type"] == JSON
    return reply.status_code, {name: v for name, v in reply.json()["error"].items() if name != "message"}


@pytest.mark.parametrize("stream", [False, True])
def test_every_documented_status_can_be_had_and_refusals_are_free(tone, stream):
    expected = {
        400: {"code": "invalid"},
        401: {"code": "unauthorized"},
        402: {"code": "insufficient_credits", "options": ["topup", "upgrade", "lite"]},
        403: {"code": "forbidden"},
        409: {"code": "idempotency_conflict"},
        429: {"code": "rate_limited", "retryAfter": 1},
        500: {"code": "provider_error"},
    }
    assert dict(refusal(tone.ask(f"status-{status}", stream=stream)) for status in expected) == expected
    assert tone.credits() == FULL
    assert tone.ask(stream=stream).status_code == 200
    assert set(tone.world.api.spec.operations["synthesize"].responses) == {"200", *map(str, expected)}


def test_an_internal_error_is_a_free_500(tone):
    assert refusal(tone.ask("internal-error")) == (500, {"code": "internal"})
    assert tone.credits() == FULL


@pytest.mark.parametrize("stream", [False, True])
def test_bad_fields_are_refused(tone, stream):
    for fields in [
        {"prompt": ""},
        {"prompt": "a" * 100_001},
        {"prompt": 10**400},
        {"models": []},
        {"models": None},
        {"models": tone.ids},
        {"models": ["atlas-large"]},
        {"models": [tone.ids[0] + "\n"]},
        {"models": [UNKNOWN]},
        {"mode": "council"},
    ]:
        assert refusal(tone.ask(stream=stream, **fields)) == (400, {"code": "invalid"}), fields
    assert tone.credits() == FULL


def test_malformed_bodies_are_refused(tone):
    for body, media_type in [
        (b"", JSON),
        (b'{"prompt": ', JSON),
        (b"null", JSON),
        (b"[]", JSON),
        (b'{"prompt": "\\ud800"}', JSON),
        (b'{"prompt": "\xff"}', JSON),
        (b"[" * 100_000, JSON),
        (b'{"prompt": "a"}' + b" " * 4 * 2**20, JSON),
        (b'{"prompt": "a"}', "text/plain"),
    ]:
        reply = tone.client.post("/synthesize", content=body, headers={"Content-Type": media_type})
        assert refusal(reply) == (400, {"code": "invalid"}), body[:30]


@pytest.mark.parametrize("fault", ["model-fails=5", "model-hangs=0", "model-falls-back=first"])
def test_a_fault_must_name_a_place_on_the_board(tone, fault):
    reply = tone.ask(fault)
    assert reply.status_code == 400
    assert "from 1 to 4" in reply.json()["error"]["message"]


def test_other_routes_are_refused_in_the_same_shape(tone):
    assert refusal(tone.client.get("/synthesize")) == (405, {"code": "invalid"})
    assert refusal(tone.client.get("/models")) == (404, {"code": "invalid"})


def test_bad_keys_look_alike(tone):
    revoked = tone.client.post("/_troth/accounts/test/keys", json={"revoked": True}).json()["key"]
    replies = [tone.ask(key=key) for key in (revoked, "tone_live_unknown", "not a key")]
    del tone.client.headers["Authorization"]
    replies.append(tone.ask())
    assert refusal(replies[0]) == (401, {"code": "unauthorized"})
    assert {(reply.status_code, reply.content) for reply in replies} == {(401, replies[0].content)}


def test_a_blocked_account_is_forbidden(tone):
    tone.world.stage(blocked=True)
    assert refusal(tone.ask()) == (403, {"code": "forbidden"})
    assert tone.ask(key=tone.world.keys["other"]).status_code == 200


def test_the_rate_window_slides_and_is_per_key(open_tone):
    tone = open_tone(pace="instant")
    tone.result()
    tone.world.clock.advance(20.5)
    assert {tone.ask(models=tone.ids[:1]).status_code for _ in range(29)} == {200}
    before = tone.credits()
    assert refusal(tone.ask()) == (429, {"code": "rate_limited", "retryAfter": 40})
    assert tone.credits() == before
    assert tone.ask(key=tone.client.post("/_troth/accounts/test/keys").json()["key"]).status_code == 200
    tone.world.clock.advance(39)
    assert tone.ask().json()["error"]["retryAfter"] == 1
    tone.world.clock.advance(1)
    assert [tone.ask().status_code for _ in range(2)] == [200, 429]


@pytest.mark.parametrize(("variants", "last"), [([], 200), (["refusals-count"], 429)])
def test_whether_refused_calls_fill_the_window(open_tone, variants, last):
    tone = open_tone(pace="instant", variants=variants)
    tone.world.stage(rate_limit=3)
    assert [tone.ask(prompt=prompt).status_code for prompt in ("a", "", "a", "a")] == [200, 400, 200, last]


def test_retry_after_is_enough_where_the_429_itself_counts(open_tone):
    tone = open_tone(pace="instant", variants=["refusals-count"])
    tone.world.stage(rate_limit=1)
    tone.result()
    tone.world.clock.advance(30)
    tone.world.clock.advance(tone.ask().json()["error"]["retryAfter"])
    assert tone.ask().status_code == 200


def test_retry_after_may_be_absent(open_tone):
    tone = open_tone(variants=["no-retry-after"])
    tone.world.stage(rate_limit=0)
    assert refusal(tone.ask()) == (429, {"code": "rate_limited"})
