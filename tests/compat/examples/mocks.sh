cat > test_page.py <<'END_OF_FILE'
import httpx
import pytest


def test_a_lost_reply_is_still_paid_for(troth):
    tone = troth("asktone", seed=7, variants=["gzip", "extra-fields"])
    tone.stage(subscription_credits=100)
    tone.faults.add("reset-after-commit")

    with pytest.raises(httpx.TransportError):
        httpx.post(f"{tone.url}/synthesize", json={"prompt": "Why?"}, headers=tone.headers)

    assert tone.account()["subscription_credits"] == 91
    assert [(entry.operation, entry.status) for entry in tone.journal] == [("synthesize", None)]
END_OF_FILE
pytest -q -p no:schemathesis test_page.py
