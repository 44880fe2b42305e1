cat > test_page.py <<'END_OF_FILE'
import httpx


def test_a_failed_round_is_refunded(troth):
    mumo = troth("mumo")
    client = httpx.Client(base_url=mumo.url, headers=mumo.headers)
    before = client.get("/api/credit").json()["effective_balance_usd"]

    mumo.faults.add("round-fails")
    ack = client.post("/api/deliberation", json={"prompt": "Postgres or SQLite?"}).json()
    mumo.advance_until(
        lambda: client.get(ack["progress_url"]).json()["rounds"][0]["refund_status"] == "credited"
    )

    assert client.get("/api/credit").json()["effective_balance_usd"] == before
def test_a_lost_ack_is_retried_with_the_same_key(troth):
    mumo = troth("mumo")
    mumo.faults.add("reset-after-commit")
    client = httpx.Client(base_url=mumo.url, headers=mumo.headers | {"Idempotency-Key": "order-7"})

    for _ in range(2):
        try:
            client.post("/api/deliberation", json={"prompt": "Tabs or spaces?"})
        except httpx.TransportError:
            continue

    assert [entry.status for entry in mumo.journal] == [None, 202]
    assert client.get("/api/sessions").json()["total"] == 1
    mumo.assert_polite()
END_OF_FILE
pytest -q -p no:schemathesis test_page.py
