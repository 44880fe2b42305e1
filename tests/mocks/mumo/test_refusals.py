import pytest

ON_DEMAND = {
    ("createDeliberation", "200"): {"fault": "wait-defers", "params": {"wait": "true"}},
    ("createDeliberation", "201"): {"params": {"wait": "true"}},
    ("appendRound", "200"): {"params": {"wait": "true"}},
}
EXTRAS = {
    "malformed-json": (400, "malformed_json", False, ""),
    "unknown-models": (400, "unknown_models", False, "unknown_models models_requested"),
    "ineligible-models": (400, "ineligible_models", False, "ineligible_models"),
    "insufficient-active-models": (400, "insufficient_active_models", False, "collapsed_buckets"),
    "credit-exhausted": (
        403,
        "credit_exhausted",
        False,
        "effective_balance_usd free_usd subscription_usd refill_usd per_model_minimum_usd next_reset_at"
        " models_requested",
    ),
    "terms-pending": (403, "terms_acceptance_required", False, "terms_acceptance_required"),
    "registration-required": (403, "registration_required", False, ""),
    "session-busy": (409, "session_busy", True, ""),
    "idempotency-conflict": (409, "idempotency_conflict", False, "original_request_fingerprint"),
    "rate-limited": (429, "rate_limited", True, "retry_after_seconds"),
    "daily-limit-reached": (429, "daily_limit_reached", False, "resets_at"),
    "summaries-pending": (500, "share_failed", True, ""),
}


def call(mumo, operation, session, **options):
    body = {"prompt": mumo.prompt} if operation.body else None
    return mumo.send(operation.method, operation.path.format(id=session), json=body, **options)


def outcome(reply):
    return reply.status_code, reply.json().get("error")


def test_every_documented_status_can_be_had_on_demand(open_mumo):
    mumo = open_mumo(pace="instant")
    session, reached = mumo.start(), 0
    for operation in mumo.world.api.spec.operations.values():
        for status in operation.responses:
            options = ON_DEMAND.get((operation.id, status), {})
            if status == "304":
                options = {"headers": {"If-None-Match": call(mumo, operation, session).headers["ETag"]}}
            elif int(status) >= 400:
                options = {"fault": f"status-{status}"}
            assert call(mumo, operation, session, **options).status_code == int(status), operation.id
            reached += 1
    assert reached == 55  # the vendor's 54, and the list's 400 from our errata


def test_each_refusal_carries_its_extras_and_changes_nothing(mumo):
    session, api = mumo.ended(), mumo.world.api
    before = mumo.session(session), mumo.listed(), mumo.world.account()
    for fault, (status, code, retryable, extras) in EXTRAS.items():
        for operation in api.mock.own_faults[fault].operations:
            reply = call(mumo, api.spec.operations[operation], session, fault=fault)
            assert (*outcome(reply), reply.json()["retryable"]) == (status, code, retryable)
            assert set(reply.json()) == {"error", "message", "retryable", *extras.split()}
    mumo.advance(60)
    assert (mumo.session(session), mumo.listed(), mumo.world.account()) == before


def test_what_is_not_json_is_malformed(mumo):
    for content, media_type, code in [
        (b"", "application/json", "malformed_json"),
        (b'{"prompt": ', "application/json", "malformed_json"),
        (b'{"prompt": "\xff"}', "application/json", "malformed_json"),
        (b"[" * 100_000, "application/json", "malformed_json"),
        (b"prompt=x", "application/x-www-form-urlencoded", "malformed_json"),
        (b'{"prompt": "x"}', "text/plain", "invalid_request"),
        (b"null", "application/json", "invalid_request"),
        (b"[]", "application/json", "invalid_request"),
        (b'{"prompt": "%s"}' % (b"x" * 2**22), "application/json", "invalid_request"),
    ]:
        reply = mumo.send("POST", "/api/deliberation", content=content, headers={"Content-Type": media_type})
        assert outcome(reply) == (400, code), content[:20]


def test_an_invalid_field_is_named(mumo):
    session = mumo.ended()
    for reply, field in [
        (mumo.create(prompt=" \n"), "prompt"),
        (mumo.create(prompt="\u3000\u2007"), "prompt"),
        (mumo.create(moderator_model="gpt-5.4"), "moderator_model"),
        (mumo.create(recap_session=False), "recap_session"),
        (mumo.create(models=["gpt-5.4"]), "models"),
        (mumo.append(session, improvement_consent=True), "improvement_consent"),
        (mumo.append(session, snippets=[{"type": "keep"}]), "snippets"),
        (mumo.write("/api/deliberation?wait=false"), "wait"),
    ]:
        assert outcome(reply) == (400, "invalid_request")
        assert (list(reply.json()["issues"]["fieldErrors"]), reply.json()["issues"]["formErrors"]) == (
            [field],
            [],
        )
    assert mumo.listed(status="ready") == mumo.listed() == ([session], 1)


def test_a_panel_is_made_of_known_and_enabled_models(mumo):
    refusal = mumo.create(models=["gpt-9", "gpt-5.4", "hal"]).json()
    assert (refusal["unknown_models"], refusal["models_requested"]) == (
        ["gpt-9", "hal"],
        ["gpt-9", "gpt-5.4", "hal"],
    )
    mumo.stage(disabled_models=["gpt-5.4", "grok-4-20-reasoning"])
    assert mumo.create(models=["kimi-k2.5", "gpt-5.4"]).json()["ineligible_models"] == ["gpt-5.4"]
    curated = ["claude-opus-4-6", "gemini-3-flash", "gpt-5.4-mini"]
    assert mumo.session(mumo.start())["active_models"] == mumo.get("defaults")["models"] == curated
    mumo.stage(disabled_models=[model["id"] for model in mumo.get("models") if model["provider"] != "openai"])
    assert mumo.create().json()["collapsed_buckets"] == ["mid", "cheap"]


def test_a_foreign_session_looks_like_none(mumo):
    foreign = mumo.ended(account="other")
    operations = [op for op in mumo.world.api.spec.operations.values() if "{id}" in op.path]
    replies = [call(mumo, operation, session) for operation in operations for session in (foreign, "none")]
    assert [(reply.status_code, reply.json()) for reply in replies] == [(404, replies[0].json())] * 10
    assert mumo.listed() == ([], 0)


def test_only_health_takes_a_bad_key_and_four_operations_ignore_the_terms(mumo):
    session, operations = mumo.ended(), mumo.world.api.spec.operations.values()
    mumo.stage(terms_pending=True)
    assert {op.id for op in operations if call(mumo, op, session, account="x").status_code != 401} == {
        "getHealth"
    }
    let_in = {op.id for op in operations if call(mumo, op, session).status_code != 403}
    assert let_in == {"getHealth", "listModels", "getCredit", "getDefaults"}


def test_a_guest_can_neither_write_nor_share(mumo):
    session = mumo.ended()
    mumo.stage(registered=False)
    assert outcome(mumo.create()) == outcome(mumo.append(session)) == (401, "unauthorized")
    assert outcome(mumo.share(session)) == (403, "registration_required")
    assert (mumo.balance(), mumo.get("models")[0]["unavailable_reason"]) == (0, "api_key_required")


def test_after_the_sunset_a_wait_commits_nothing(mumo):
    mumo.stage(wait_sunset=True)
    assert outcome(mumo.create(wait=True)) == (410, "wait_sunset")
    session = mumo.start()
    assert mumo.listed() == ([session], 1)


def test_appends_are_limited_by_session(mumo):
    mumo.stage(appends_per_minute=1)
    first, second = mumo.start(), mumo.ended()
    assert mumo.append(first).status_code == 202
    mumo.advance(25)
    assert mumo.append(first).json()["retry_after_seconds"] == 35
    assert mumo.append(second).status_code == 202
    mumo.advance(35)
    assert mumo.append(first).json()["round_index"] == 2


def test_the_daily_limit_stops_appends_until_midnight_and_never_a_create(mumo):
    mumo.stage(daily_limit=5, daily_used=4)
    session = mumo.start()
    mumo.ended()
    refusal, budget = mumo.append(session).json(), mumo.get("defaults")["daily_budget"]
    assert refusal["error"] == "daily_limit_reached"
    assert budget == {"limit": 5, "used": 6, "resets_at": refusal["resets_at"]}
    assert mumo.seconds_until(budget["resets_at"]) == 86400 - 25
    mumo.advance(86400 - 25)
    assert mumo.append(session).status_code == 202
    assert mumo.world.account()["daily_used"] == 1


@pytest.mark.parametrize(
    ("method", "path", "status"), [("GET", "/api/nothing", 404), ("PUT", "/api/credit", 405)]
)
def test_a_request_for_no_operation_gets_the_envelope(mumo, method, path, status):
    reply = mumo.send(method, path)
    assert (reply.status_code, set(reply.json())) == (status, {"error", "message", "retryable"})
