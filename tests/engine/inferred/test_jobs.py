import json
from copy import copy

import pytest
from httpx_sse import EventSource

from support.documents import JOB, JOBS, obj, op, reply
from troth._errors import TrothError
from troth.inferred import InferredMock
from troth.serving import Refusal, Reply

FAIL = {"X-Troth-Fault": "job-fails"}


def after(client, seconds, job):
    client.world.clock.advance(seconds)
    return client.get(f"/jobs/{job['id']}").json()


def test_a_job_succeeds_on_the_clock(serve):
    client = serve(JOBS)
    job = client.post("/jobs", json={"prompt": "hi"}).json()
    assert job["id"].startswith("job_")
    assert after(client, 0, job) == job
    assert (job["status"], job.keys() & {"result", "error", "finished_at"}) == ("queued", set())
    assert after(client, 10, job)["status"] == "running"
    done = after(client, 30, job)
    assert (done["status"], done.keys() - job.keys()) == ("succeeded", {"result", "finished_at"})
    assert after(client, 1000, job) == done


def test_a_job_fails_under_the_fault(serve):
    client = serve(JOBS)
    job = client.post("/jobs", json={}, headers=FAIL).json()
    failed = after(client, 60, job)
    assert (failed["status"], failed.keys() - job.keys()) == ("failed", {"error", "finished_at"})


@pytest.mark.parametrize(("wait", "end"), [(0, "cancelled"), (10, "cancelled"), (60, "succeeded")])
def test_cancelling_stops_only_a_job_under_way(serve, wait, end):
    client = serve(JOBS)
    job = client.post("/jobs", json={}).json()
    client.world.clock.advance(wait)
    assert (
        client.post(f"/jobs/{job['id']}/cancel").json()["status"] == after(client, 60, job)["status"] == end
    )


def test_a_job_may_start_at_another_path(serve):
    start = op(obj(job_id="string", status_url="string"), obj(prompt="string"), 202)
    client = serve({"POST /videos/render": start, "GET /jobs/{id}": op(JOB)}, empty=True)
    started = client.post("/videos/render", json={"prompt": "hi"}).json()
    job = client.get(started["status_url"]).json()
    assert (job["id"], job["prompt"], job["status"]) == (started["job_id"], "hi", "queued")


def test_an_idempotency_key_replays_for_a_day(serve):
    client = serve(JOBS)

    def post(prompt):
        return client.post("/jobs", json={"prompt": prompt}, headers={"Idempotency-Key": "k"})

    first = post("a").json()
    client.world.clock.advance(60)
    assert (post("a").json(), post("b").status_code, len(client.get("/jobs").json())) == (first, 409, 1)
    client.world.clock.advance(86400)
    assert post("a").json()["id"] != first["id"]


def test_a_jobs_stream_follows_it_to_its_end(serve):
    client = serve(
        JOBS | {"GET /jobs/{id}/events": op(responses={"200": reply(JOB, "application/x-ndjson")})}
    )
    job = client.post("/jobs", json={}).json()
    lines = client.get(f"/jobs/{job['id']}/events").text.splitlines()
    assert [json.loads(line)["status"] for line in lines] == ["queued", "running", "running", "succeeded"]


def test_a_stream_is_paced_and_ends_with_its_last_event(serve):
    def event(name):
        data = {
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": obj("n", n="integer"),
        }
        return obj("event data", event={"const": name}, data=data)

    items = {"oneOf": [event(name) for name in ("error", "done", "delta", "start")]}
    content = {"application/json": {"schema": obj(n="integer")}, "text/event-stream": {"itemSchema": items}}
    client = serve({"POST /say": op(takes=obj(stream="boolean"), responses={"200": {"content": content}})})
    assert client.post("/say", json={}).headers["content-type"] == "application/json"
    began = client.world.clock.now()
    events = list(EventSource(client.post("/say", json={"stream": True})).iter_sse())
    assert [each.event for each in events] == ["start", *["delta"] * 4, "done"]
    assert all(isinstance(each.json()["n"], int) for each in events)
    assert client.world.clock.now() - began == pytest.approx(2.5, abs=0.01)


def test_a_stream_plays_its_example(serve):
    example = "event: tick\ndata: 1\n\ndata: [DONE]\n\n"
    response = reply({"type": "string"}, "text/event-stream", example=example)
    assert serve({"GET /ticks": op(responses={"200": response})}).get("/ticks").text == example


def test_an_override_charges_and_refunds_and_inherits_the_rest(serve):
    mock = InferredMock(balance=15)

    @mock.operation("createJob")
    def create_job(call, account):
        if account.ledger.balance(call.now) < 10:
            raise Refusal(402, "no_credit")
        charge = account.ledger.charge(call.now, 10)
        made = mock.inferred(call, refunded=False)
        if made.record.fails:
            account.ledger.refund(made.record.ends + 60, charge)
            made.record.change(made.record.ends + 60, refunded=True)
        return made

    @mock.operation("getJob")
    async def get_job(call, account):
        return mock.inferred(call, prompt=mock.record(call)["prompt"].upper())

    @mock.operation("GET /usage")
    def usage(call, account):
        return Reply(
            200, {"jobs": len(mock.records(call, "/jobs")), "left": account.ledger.balance(call.now)}
        )

    client = serve(JOBS | {"GET /usage": op(obj(jobs="integer", left="integer"))}, mock)
    job = client.post("/jobs", json={"prompt": "a"}, headers=FAIL | {"Idempotency-Key": "k"}).json()
    assert client.post("/jobs", json={"prompt": "a"}, headers={"Idempotency-Key": "k"}).json() == job
    assert client.post("/jobs", json={}).json()["error"] == "no_credit"
    assert (after(client, 60, job)["refunded"], client.world.account()) == (False, {"balance": 5})
    assert (after(client, 60, job)["refunded"], after(client, 0, job)["prompt"]) == (True, "A")
    assert client.get("/usage").json() == {"jobs": 1, "left": 15}


def test_an_override_of_no_operation_is_an_error(serve):
    mock = InferredMock()
    mock.operation("createJobs")(lambda call, account: Reply(200))
    with pytest.raises(TrothError, match="Did you mean 'createJob'"):
        serve(JOBS, mock)


def test_an_empty_copy_is_empty_inside_its_overrides_too(serve):
    mock = InferredMock()
    mock.operation("getJob")(lambda call, account: mock.inferred(call))
    emptied = copy(mock)
    emptied.empty = True
    assert [serve(JOBS, each).get("/jobs/a").status_code for each in (mock, emptied)] == [200, 404]
