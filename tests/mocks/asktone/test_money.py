from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fault", "cost"),
    [
        ("", 9),
        ("model-fails", 7),
        ("model-hangs", 7),
        ("model-falls-back", 9),
        ("synthesizer-fails", 8),
        ("model-fails=1,model-hangs=2,synthesizer-fails", 4),
        ("all-models-fail", 0),
    ],
)
def test_only_completed_work_is_charged(tone, fault, cost, stream):
    result = tone.frames(fault)[-1] if stream else tone.result(fault)
    assert result["creditsCharged"] == cost
    assert tone.credits() == (100_000 - cost, 10_000, 500)


@pytest.mark.parametrize(("fault", "left"), [("", (0, 6, 500)), ("model-fails", (0, 8, 500))])
def test_the_subscription_is_spent_before_top_ups(tone, fault, left):
    tone.world.stage(subscription_credits=5, topup_credits=10)
    tone.result(fault)
    assert tone.credits() == left


def test_the_estimate_must_be_covered_without_promotional_credits(tone):
    tone.world.stage(subscription_credits=4, topup_credits=4)
    assert tone.ask("model-fails").status_code == 402
    assert tone.ask().json()["error"]["options"] == ["topup", "upgrade", "lite"]
    assert tone.credits() == (4, 4, 500)
    tone.result(mode="side_by_side")
    assert tone.credits() == (0, 0, 500)


def test_concurrent_calls_cannot_overspend(tone):
    tone.world.stage(subscription_credits=30, topup_credits=0)
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: tone.ask().status_code, range(8)))
    assert statuses == [200] * 3 + [402] * 5
    assert tone.credits() == (3, 0, 500)


def test_a_running_call_holds_its_estimate_until_it_settles(open_tone):
    tone = open_tone(frozen=False)
    body, headers = {"prompt": "Why?", "stream": True}, {"X-Troth-Fault": "model-hangs"}
    with tone.client.stream("POST", "/synthesize", json=body, headers=headers) as reply:
        assert tone.credits()[0] == 100_000 - 9
        tone.world.clock.advance(120)
        assert b"event: done" in reply.read()
    assert tone.credits()[0] == 100_000 - 7


def test_accounts_do_not_share_credits(tone):
    tone.ask(key=tone.world.keys["other"])
    assert tone.credits()[0] == 100_000
    assert tone.world.account("other")["subscription_credits"] == 100_000 - 9


def test_lived_in_accounts_have_paid_for_earlier_calls(open_tone):
    tone = open_tone(variants=["lived-in"])
    for account in tone.client.get("/_troth/accounts").json():
        assert account["settings"]["subscription_credits"] == 100_000 - 27
        assert [call["state"] for call in account["resources"]] == ["settled"] * 3
    assert tone.result()["creditsCharged"] == 9
    assert tone.credits() == (100_000 - 36, 10_000, 500)
