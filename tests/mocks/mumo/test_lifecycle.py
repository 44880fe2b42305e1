import pytest

LIFE = [
    # quick, real, the models' states, the session's status, the round's execution status
    (0, 0, "queued queued absent", "streaming", "created"),
    (0.2, 1, "queued queued queued", "streaming", "created"),
    (0.4, 2, "streaming streaming streaming", "streaming", "running"),
    (0.7, 12, "final streaming streaming", "streaming", "running"),
    (0.8, 16, "final final streaming", "streaming", "running"),
    (0.9, 20, "final final final", "processing", "running"),
    (1.2, 25, "final final final", "ready", "complete"),
]


def models(entries):
    return [entry["model"] for entry in entries]


@pytest.mark.parametrize("pace", ["quick", "real"])
def test_a_round_lives_by_the_table(open_mumo, pace):
    mumo = open_mumo(pace=pace)
    session, age, versions = mumo.start(), 0, []
    for quick, real, states, status, execution in LIFE:
        mumo.advance((moment := quick if pace == "quick" else real) - age)
        age, shown, progress = moment, mumo.session(session), mumo.progress(session)
        assert [model["state"] for model in progress["models"]] == states.split()
        assert (shown["status"], progress["execution_status"]) == (status, execution)
        assert (shown["estimated_ready_at"] is None) == (status == "ready")
        (round,), finals = shown["rounds"], states.count("final")
        assert models(round["responses"]) == list(mumo.panel[:finals])
        assert models(round["in_progress_models"]) == list(mumo.panel[finals:])
        assert round["completion_state"] == ("complete" if finals == 3 else "in_progress")
        assert (round["claim_map"] is not None) == (status == "ready")
        assert round["cost_usd"] == (0 if status == "streaming" else 0.002712)
        versions.append(progress["progress_version"])
    assert versions[0] == 0 and versions == sorted(set(versions))


def test_at_the_instant_pace_all_is_over_at_the_ack(open_mumo):
    mumo = open_mumo(pace="instant")
    assert mumo.progress(mumo.start("round-fails"))["refund_status"] == "credited"
    assert mumo.balance() == 1031.5
    session = mumo.start()
    assert mumo.session(session)["status"] == "ready"
    assert mumo.listed(status="ready") == ([session], 1)
    assert mumo.balance() == 1031.496746


def test_a_panel_of_two_ends_sooner(mumo):
    session = mumo.start(models=["kimi-k2.5", "claude-opus-4-6"])
    assert mumo.seconds_until(mumo.session(session)["estimated_ready_at"]) == 21
    mumo.advance(21)
    assert mumo.session(session)["status"] == "ready"
    hosts = [(model["provider"], model["inference_provider"]) for model in mumo.progress(session)["models"]]
    assert hosts == [("moonshot", "fireworks"), ("anthropic", "anthropic")]


def test_text_grows_to_the_length_of_the_answer(mumo):
    session, seen = mumo.start(), []
    for step in (1, 1, 0.5, 4.5, 5):
        mumo.advance(step)
        first = mumo.progress(session)["models"][0]
        last_chunk = first["last_chunk_at"] and mumo.seconds_until(first["last_chunk_at"])
        seen.append((first["partial_text_length"], last_chunk, first["since_last_chunk_ms"]))
    whole = len(mumo.round(session)["responses"][0]["text"])
    assert seen == [(None, None, None), (0, 0, 0), (0, -0.5, 500), (whole // 2, 0, 0), (whole, 0, None)]


@pytest.mark.parametrize(("code", "spoke"), [("provider_error", True), ("pre_stream_failure", False)])
def test_a_round_with_one_failure_is_delivered(mumo, code, spoke):
    session = mumo.ended(f"model-fails={code}")
    round, progress = mumo.round(session), mumo.progress(session)
    (failed,) = round["failed_models"]
    assert (round["completion_state"], progress["refund_status"]) == ("partial_failure", "not_applicable")
    assert (failed["model"], failed["error_code"], "partial_text" in failed) == (mumo.panel[2], code, spoke)
    assert progress["models"][2]["partial_text_length"] == len(failed.get("partial_text", ""))
    assert [model["error_code"] for model in progress["models"]] == [None, None, code]
    assert round["cost_usd"] == 0.00246


def test_a_stalled_model_expires_and_is_swept(open_mumo):
    mumo = open_mumo(pace="instant")
    session, seen = mumo.start("model-stalls"), []
    assert mumo.seconds_until(mumo.round(session)["in_progress_models"][0]["deadline_at"]) == 150
    for step in (149, 1, 44, 1):
        mumo.advance(step)
        last = mumo.progress(session)["models"][2]
        seen.append((last["state"], last["expired_at_read"], last["error_code"]))
    expired = ("streaming", True, None)
    assert seen == [("streaming", False, None), expired, expired, ("error", False, "deadline_expired")]


def test_a_truncated_answer_and_a_retried_one_say_so(mumo):
    responses = mumo.round(mumo.ended("answer-truncated, model-retried"))["responses"]
    assert [(r["is_partial"], r["finish_reason"], r["attempt"], r["text"][-1] == ".") for r in responses] == [
        (True, "length", 1, False),
        (False, "stop", 0, True),
        (False, "STOP", 0, True),
    ]


def test_rounds_come_one_at_a_time(mumo):
    session = mumo.start(rounds=5, moderator_name="Agent")
    for step in (24, 1):
        assert mumo.append(session, key="next", prompt="Why?").json()["error"] == "session_busy"
        mumo.advance(step)
    assert mumo.append(session, key="next", prompt="Why?", moderator_name="Chair").json()["round_index"] == 1
    shown = mumo.session(session)
    assert (shown["status"], shown["moderator_name"]) == ("streaming", "Chair")
    raw = mumo.get(f"sessions/{session}/rounds")
    assert [(r["index"], r["prompt"], r["intent"], r["moderation_status"]) for r in raw] == [
        (0, mumo.prompt, "INDEPENDENT", "complete"),
        (1, "Why?", "OPEN", "pending"),
    ]
    assert [(r["id"], r["target_models"]) for r in raw] == [
        (r["id"], list(mumo.panel)) for r in shown["rounds"]
    ]


def test_an_etag_changes_whenever_the_progress_does(open_mumo):
    mumo = open_mumo(pace="quick")
    path, bodies = f"/api/sessions/{mumo.start('round-fails')}/progress", {}
    for _ in range(42):
        reply = mumo.send("GET", path)
        (round,) = reply.json()["rounds"]
        for model in round["models"]:
            del model["since_last_chunk_ms"]
        assert bodies.setdefault(reply.headers["ETag"], round) == round
        mumo.advance(0.05)
    assert [round["refund_status"] for round in bodies.values()][-3:] == ["none", "pending", "credited"]


def test_an_etag_lasts_five_seconds_in_flight_and_for_good_once_settled(mumo):
    path = f"/api/sessions/{mumo.start('model-stalls')}/progress"

    def poll_again(after):
        etag = mumo.send("GET", path).headers["ETag"]
        mumo.advance(after)
        again = mumo.send("GET", path, headers={"If-None-Match": etag})
        assert etag.startswith('W/"') and again.headers["Cache-Control"] == "no-store"
        return again.status_code, again.headers["ETag"] == etag, bool(again.content)

    mumo.advance(30)
    assert poll_again(after=4) == (304, True, False)
    assert poll_again(after=1) == (200, False, True)
    mumo.advance(200)
    assert poll_again(after=1000) == (304, True, False)
    assert mumo.send("GET", path, headers={"If-None-Match": "*"}).status_code == 200


def test_waiting_returns_the_settled_session(mumo):
    created = mumo.create(wait=True)
    assert (created.status_code, created.json()["status"]) == (201, "ready")
    assert mumo.seconds_until(created.json()["created_at"]) == -25
    appended = mumo.append(created.json()["id"], "round-fails", wait=True)
    assert (appended.status_code, appended.json()["status"]) == (200, "failed")
    for reply in (created, appended, mumo.create(wait=True, prompt="")):
        assert {"deprecation", "sunset", "link"} <= set(reply.headers)


@pytest.mark.parametrize(("fault", "waited"), [("round-slow", 180), ("wait-defers", 0)])
def test_the_round_outlives_a_wait_that_gives_up(mumo, fault, waited):
    reply = mumo.create(fault, wait=True)
    assert (reply.status_code, reply.json()["wait_timeout"]) == (200, True)
    shown = mumo.session(reply.json()["session_id"])
    assert (shown["status"], mumo.seconds_until(shown["created_at"])) == ("streaming", -waited)
    mumo.advance(85)
    assert mumo.round(shown["id"])["completion_state"] == "complete"


def test_a_web_session_is_free_and_never_stamped(mumo):
    for wanted in (True, True, False):
        mumo.stage(web_session=wanted)
    (session,), _ = mumo.listed(status="ready")
    progress = mumo.progress(session)
    assert (progress["moderation_status"], progress["execution_status"]) == (None, "complete")
    assert (mumo.session(session)["source"], mumo.balance()) == ("web", 1031.5)
    assert mumo.append(session).status_code == 202
    assert mumo.progress(session)["moderation_status"] == "pending"
