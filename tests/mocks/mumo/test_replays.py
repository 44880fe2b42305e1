from uuid import UUID

import pytest


def test_a_replay_returns_the_first_ack_and_costs_nothing(mumo):
    ack = mumo.create(headers={"X-Client-Request-Id": "first"}).json()
    key = ack["idempotency_key"]
    assert (UUID(key).version, ack["client_request_id"]) == (4, "first")
    assert mumo.create(key=key).json() == ack
    mumo.advance(25)
    mumo.stage(free_usd=0, subscription_usd=0, refill_usd=0)
    again = mumo.create("round-fails", key, prompt=f" {mumo.prompt}\n", takeaway=False, colour="red")
    assert (again.status_code, again.json()) == (202, ack)
    mumo.advance(25)
    assert (mumo.listed(status="ready"), mumo.balance()) == (([ack["session_id"]], 1), 0)


@pytest.mark.parametrize(
    "change", [{"prompt": "Other"}, {"rounds": 1}, {"register": "agent"}, {"web_search": False}], ids=str
)
def test_a_key_cannot_be_used_for_another_request(mumo, change):
    mumo.start(key="k")
    refusal = mumo.create(key="k", **change).json()
    assert (refusal["error"], len(refusal["original_request_fingerprint"])) == ("idempotency_conflict", 32)
    assert mumo.listed()[1] == 1


@pytest.mark.parametrize(("variants", "elsewhere"), [((), 409), (("key-per-session",), 202)])
def test_a_key_belongs_to_one_account_and_one_endpoint(open_mumo, variants, elsewhere):
    mumo = open_mumo(*variants)
    first, second = mumo.ended(key="k"), mumo.ended()
    assert mumo.start(key="k", account="other") != first
    assert mumo.append(first, key="k").json()["round_index"] == 1
    assert mumo.append(second, key="k").status_code == elsewhere


def test_a_key_lasts_a_day_from_its_first_use(mumo):
    first = mumo.start(key="k")
    mumo.advance(86399)
    assert mumo.start(key="k") == first
    mumo.advance(1)
    assert mumo.start(key="k", prompt="Other") != first


@pytest.mark.parametrize("fault", ["error-after-commit", "status-500"])
def test_a_retry_after_a_500_ends_with_one_round(mumo, fault):
    session = mumo.ended()
    assert mumo.append(session, fault, "k").status_code == 500
    assert mumo.round(session)["index"] == (fault == "error-after-commit")
    assert mumo.append(session, key="k").json()["round_index"] == 1
    assert mumo.round(session)["index"] == 1


@pytest.mark.parametrize(("variants", "status"), [((), 202), (("replay-200",), 200)])
def test_a_replayed_append_follows_its_refund(open_mumo, variants, status):
    mumo = open_mumo(*variants)
    session = mumo.ended()
    ack = mumo.append(session, "round-fails=model_timeout", "k").json()
    pending = {"status": "processing_refund", "refund_status": "pending", "failure_code": "model_timeout"}
    for step, news in [
        (24, {}),
        (1, pending | {"retry_after_ms": 60000}),
        (29, pending | {"retry_after_ms": 31000}),
        (1, pending | {"status": "failed", "refund_status": "credited"}),
    ]:
        mumo.advance(step)
        replay = mumo.append(session, key="k")
        assert (replay.status_code, replay.json()) == (status, ack | news)


@pytest.mark.parametrize(
    ("variants", "status"), [((), "processing"), (("create-replay-reshaped",), "failed")]
)
def test_a_replayed_create_is_reshaped_only_by_the_variant(open_mumo, variants, status):
    mumo = open_mumo(*variants)
    mumo.start("round-fails", "k")
    mumo.advance(55)
    assert mumo.create(key="k").json()["status"] == status


def test_a_replay_can_wait(mumo):
    session = mumo.start(key="k")
    reply = mumo.create(key="k", wait=True)
    assert (reply.status_code, reply.json()["id"], reply.json()["status"]) == (201, session, "ready")
