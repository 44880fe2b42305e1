cat > test_page.py <<'END_OF_FILE'
import httpx


def test_a_failed_round_is_refunded(troth):
    mumo = troth("mumo")
    with httpx.Client(base_url=mumo.url, headers=mumo.headers) as client:
        before = client.get("/api/credit").json()["effective_balance_usd"]
        mumo.faults.add("round-fails")
        ack = client.post("/api/deliberation", json={"prompt": "Postgres or SQLite?"}).json()

        def refund_status():
            return client.get(ack["progress_url"]).json()["rounds"][0]["refund_status"]

        mumo.advance_until(lambda: refund_status() == "pending")
        assert client.get("/api/credit").json()["effective_balance_usd"] < before
        mumo.clock.advance(60)
        assert refund_status() == "credited"
        assert client.get("/api/credit").json()["effective_balance_usd"] == before
END_OF_FILE
pytest -q -p no:schemathesis test_page.py
