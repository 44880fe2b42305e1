cat > test_page.py <<'END_OF_FILE'
import httpx


def test_a_debate_that_fails_early_is_refunded(troth):
    council = troth("mycouncil")
    council.stage(questions_remaining=1)
    council.faults.add("job-fails-early")

    with httpx.Client(base_url=f"{council.url}/api/v1", headers=council.headers) as api:
        started = api.post("/debate", data={"content": "Is SQLite enough for us?"}).json()
        assert api.get("/balance").json()["questions_remaining"] == 0

        council.clock.advance(60)
        assert api.get(f"/jobs/{started['job_id']}").json()["status"] == "failed"
        assert api.get("/balance").json()["questions_remaining"] == 1
END_OF_FILE
pytest -q -p no:schemathesis test_page.py
