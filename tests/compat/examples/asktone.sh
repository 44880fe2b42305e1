cat > test_page.py <<'END_OF_FILE'
import httpx


def test_a_failed_model_is_not_paid_for(troth):
    tone = troth("asktone")
    tone.stage(subscription_credits=100)
    tone.faults.add("model-fails")
    board = tone.values["models"].split(",")[:2]

    question = {"prompt": "Is SQLite enough for us?", "models": board, "mode": "side_by_side"}
    result = httpx.post(f"{tone.url}/synthesize", json=question, headers=tone.headers).json()

    assert [answer["status"] for answer in result["responses"]] == ["error", "complete"]
    assert result["creditsCharged"] == 2
    assert tone.account()["subscription_credits"] == 98
END_OF_FILE
pytest -q -p no:schemathesis test_page.py
