troth check asktone --only 'unknown-*'
troth audit asktone reports/history.har --report-dir audit

cat > live.jsonl <<'END'
{"at": "2030-01-31T12:00:00.120Z", "session": "0b5c1f0e-6a5d-4f0b-9c3e-2d7f8a9b1c4d", "from": "server", "message": {"type": "ready", "session_id": "0b5c1f0e-6a5d-4f0b-9c3e-2d7f8a9b1c4d"}}
{"at": "2030-01-31T12:00:01.005Z", "session": "0b5c1f0e-6a5d-4f0b-9c3e-2d7f8a9b1c4d", "from": "client", "message": {"type": "ping"}}
{"at": "2030-01-31T12:00:01.048Z", "session": "0b5c1f0e-6a5d-4f0b-9c3e-2d7f8a9b1c4d", "from": "server", "message": {"type": "pong"}}
{"at": "2030-01-31T12:00:02.500Z", "session": "0b5c1f0e-6a5d-4f0b-9c3e-2d7f8a9b1c4d", "from": "client", "close": 1000}
END
troth audit cosmo live.jsonl --require ping-pong

cat > test_page.py <<'END_OF_FILE'
import httpx
import pytest


def test_a_retry_must_keep_its_key(troth):
    mumo = troth("mumo")
    mumo.faults.add("error-after-commit")
    with httpx.Client(base_url=mumo.url, headers=mumo.headers) as client:
        for key in ("first", "second"):
            client.post("/api/deliberation", json={"prompt": "Why?"}, headers={"Idempotency-Key": key})

    with pytest.raises(AssertionError, match="conduct-keeps-key"):
        mumo.assert_polite()
from troth.conduct import Conduct, ends_at, seconds


class Jobs(Conduct):  # in contracts/jobs/conduct.py
    def told_to_wait(self, refusal):
        return seconds(refusal.get("error.wait_seconds"))

    def endings(self, spec):
        return {"getJob": ends_at(["job", "phase"], "done", "gave_up")}


conduct = Jobs()
END_OF_FILE
pytest -q -p no:schemathesis test_page.py
