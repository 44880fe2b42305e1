import pytest

from troth._errors import TrothError

CHARGE = 0.003254  # for the usual prompt and panel: 0.002712 and a fifth


def buckets(mumo):
    wallet = mumo.get("credit")
    balances = [wallet["buckets"][name]["balance_usd"] for name in wallet["debit_order"]]
    assert wallet["effective_balance_usd"] == pytest.approx(sum(balances), abs=1e-9)
    return balances


def test_a_charge_drains_the_buckets_in_order_when_the_models_end(mumo):
    mumo.stage(free_usd=0.001, subscription_usd=0.002, refill_usd=1)
    mumo.start()
    mumo.advance(19)
    assert buckets(mumo) == [0.001, 0.002, 1]
    mumo.advance(1)
    assert buckets(mumo) == [0, 0, 0.999746]
    assert mumo.get("credit", account="other")["effective_balance_usd"] == 1031.5


def test_a_takeaway_is_billed_at_cost(mumo):
    assert mumo.session(mumo.ended(takeaway=True))["total_cost_usd"] == 0.003112
    assert mumo.balance() == round(1031.5 - CHARGE - 0.0004, 6)


def test_any_balance_above_zero_admits_a_write(mumo):
    mumo.stage(free_usd=1e-9, subscription_usd=0, refill_usd=0)
    session = mumo.ended()
    for reply in (mumo.create(), mumo.append(session)):
        assert reply.json() == {
            "error": "credit_exhausted",
            "message": "The wallet is empty.",
            "retryable": False,
            "effective_balance_usd": -0.003253,
            "free_usd": 0,
            "subscription_usd": 0,
            "refill_usd": -0.003253,
            "per_model_minimum_usd": 0.05,
            "next_reset_at": mumo.get("credit")["buckets"]["free"]["resets_at"],
            "models_requested": list(mumo.panel),
        }


def test_a_failed_round_is_refunded_once_to_the_buckets_that_paid(mumo):
    mumo.stage(free_usd=0.001)
    session, seen = mumo.start("round-fails"), []
    for step in (20, 5, 30, 100):
        mumo.advance(step)
        progress = mumo.progress(session)
        times = [progress[f"{name}_at"] for name in ("failure_event", "refund_deadline", "refund_credited")]
        seen.append(
            (progress["refund_status"], *(at and mumo.seconds_until(at) for at in times), buckets(mumo))
        )
        assert (progress["execution_status"], progress["failure_code"]) == ("failed", "all_providers_failed")
    charged, restored = [0, 29.999272, 1000], [0.001, 30, 1000]
    assert seen == [
        ("none", None, None, None, charged),
        ("pending", 0, 60, None, charged),
        ("credited", -30, None, 0, restored),
        ("credited", -130, None, -100, restored),
    ]
    shown = mumo.session(session)
    assert (shown["status"], shown["total_cost_usd"]) == ("failed", 0)
    assert shown["rounds"][0]["completion_state"] == "failed"


def test_a_refund_lands_after_a_later_round_has_ended(open_mumo):
    mumo = open_mumo(pace="instant")
    session = mumo.start("refund-slow")
    mumo.append(session).raise_for_status()
    for step, status in ((54, "pending"), (1, "credited")):
        mumo.advance(step)
        assert mumo.get(f"sessions/{session}/progress")["rounds"][0]["refund_status"] == status


def test_the_free_bucket_is_reset_on_the_first_of_the_month(mumo):
    mumo.stage(free_usd=0.5)
    mumo.go_to_next_month(seconds=-10)
    assert mumo.seconds_until(mumo.get("credit")["buckets"]["free"]["resets_at"]) == 10
    assert buckets(mumo)[0] == 0.5
    mumo.ended()
    assert buckets(mumo)[0] == round(1.5 - CHARGE, 6)


def test_a_charge_that_crosses_the_threshold_brings_one_top_up(mumo):
    assert mumo.get("credit")["buckets"]["refill"] == {"balance_usd": 1000, "auto_refill_enabled": False}
    mumo.stage(free_usd=0, subscription_usd=0, refill_usd=5.004, auto_refill_enabled=True)
    for _ in range(3):
        mumo.start()
    mumo.advance(25)
    assert mumo.get("credit")["buckets"]["refill"] == {
        "balance_usd": round(25.004 - 3 * CHARGE, 6),
        "auto_refill_enabled": True,
        "auto_refill_threshold_usd": 5,
        "auto_refill_amount_usd": 20,
    }


@pytest.mark.parametrize(("variants", "status"), [((), 401), (("anonymous-wallet",), 200)])
def test_the_wallet_without_a_key(open_mumo, variants, status):
    mumo = open_mumo(*variants)
    del mumo.client.headers["Authorization"]
    reply = mumo.send("GET", "/api/credit")
    assert (reply.status_code, reply.json().get("effective_balance_usd", 0)) == (status, 0)


def test_a_model_is_unavailable_for_the_first_reason_that_applies(mumo):
    def reasons():
        models = mumo.get("models")
        assert len(models) == 7 and all(m["available"] == ("unavailable_reason" not in m) for m in models)
        return [model.get("unavailable_reason") for model in models[:2]]

    mumo.stage(disabled_models=["gpt-5.4"])
    assert reasons() == ["disabled_for_account", None]
    mumo.stage(free_usd=0, subscription_usd=0, refill_usd=0)
    assert reasons() == ["disabled_for_account", "credit_exhausted"]
    del mumo.client.headers["Authorization"]
    assert reasons() == ["api_key_required"] * 2


@pytest.mark.parametrize("bad", [{"disabled_models": ["gpt-9"]}, {"free_usd": float("nan")}], ids=str)
def test_bad_settings_change_nothing(mumo, bad):
    before = mumo.world.account()
    with pytest.raises(TrothError, match=r"gpt-9|free_usd"):
        mumo.stage(refill_usd=1, **bad)
    assert mumo.world.account() == before
