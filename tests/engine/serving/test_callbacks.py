import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.documents import JOB, JOBS, PET, PETS, array, enum, obj, op
from troth._errors import TrothError

URL = "{$request.body#/callback_url}"


def calling(**payloads):
    callbacks = {name: {URL: {"post": op(takes=payload)}} for name, payload in payloads.items()}
    create = op(
        JOB, obj(prompt="string", callback_url="string"), 202, operationId="createJob", callbacks=callbacks
    )
    return JOBS | {"POST /jobs": create}


EVENT = obj("id type data", id="string", type="string", data=obj("object", object=PET))
WEBHOOKS = {
    "webhooks": {f"pet.{event}": {"post": op(takes=EVENT)} for event in ("created", "updated", "deleted")}
}


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.heard.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(307 if self.path == "/moved" else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_callback_comes_when_the_job_ends_and_is_in_the_journal(bare, receiver):
    client = bare(calling(onDone=JOB))
    job = client.post("/jobs", json={"callback_url": f"{receiver.url}/done?n=1"}).json()
    client.post("/jobs", json={})
    client.world.wait_for_callbacks()
    assert receiver.heard == []

    client.world.advance_until(lambda: receiver.heard)
    [(path, told)] = receiver.heard
    assert (path, told["id"], told["status"]) == ("/done?n=1", job["id"], "succeeded")
    [entry] = client.world.journal.of("onDone")
    assert (entry.outgoing, entry.status, entry.sent) == (True, 204, told)
    client.world.assert_polite()


def test_each_callback_comes_for_what_its_name_says(bare, receiver):
    news = obj(
        "event job_id", event=enum("job.queued job.completed job.failed job.cancelled"), job_id="string"
    )
    client = bare(calling(jobQueued=news, jobCompleted=news, jobFailed=news))
    faults = ("", "job-fails", "")
    good, bad, dropped = (
        client.post("/jobs", json={"callback_url": receiver.url}, headers={"X-Troth-Fault": fault}).json()[
            "id"
        ]
        for fault in faults
    )
    client.post(f"/jobs/{dropped}/cancel")
    client.post("/_troth/clock", json={"seconds": 600})

    assert [(told["event"], told["job_id"]) for _, told in receiver.heard] == [
        *(("job.queued", job) for job in (good, bad, dropped)),
        ("job.cancelled", dropped),
        ("job.completed", good),
        ("job.failed", bad),
    ]


def test_a_callback_with_no_job_comes_at_once(bare, receiver):
    callbacks = {"onData": {"{$request.query.to}/data": {"post": op(takes=obj("n", n="integer"))}}}
    client = bare({"POST /streams": op(query={"to": "string"}, callbacks=callbacks)})
    client.post("/streams", params={"to": receiver.url})
    client.world.wait_for_callbacks()
    assert [(path, type(told["n"])) for path, told in receiver.heard] == [("/data", int)]


def test_webhooks_follow_a_resources_life(bare, receiver):
    pets = bare(PETS | JOBS, WEBHOOKS, webhook_url=receiver.url)
    pet = pets.post("/pets", json={"name": "Rex"}).json()
    pets.post("/jobs", json={})
    pets.get(f"/pets/{pet['id']}")
    pets.patch(f"/pets/{pet['id']}", json={"name": "Max"})
    pets.delete(f"/pets/{pet['id']}")
    pets.world.wait_for_callbacks()

    told = [(event["type"], event["data"]["object"]["name"]) for _, event in receiver.heard]
    assert told == [("pet.created", "Rex"), ("pet.updated", "Max"), ("pet.deleted", "Max")]
    assert len({event["id"] for _, event in receiver.heard}) == 3


def test_webhooks_go_to_the_endpoints_that_were_registered_for_them(bare, receiver):
    endpoint = obj("id url", id="string", url="string", events=array({"type": "string"}))
    registry = {"POST /webhooks": op(endpoint, obj(url="string", events=array({"type": "string"})), 201)}
    pets = bare(PETS | registry | {"GET /webhooks/{id}": op(endpoint)}, WEBHOOKS)
    pets.post("/webhooks", json={"url": f"{receiver.url}/all", "events": ["*"]})
    pets.post("/webhooks", json={"url": f"{receiver.url}/gone", "events": ["pet.deleted"]})
    pets.post("/pets", json={"name": "Rex"})
    pets.world.wait_for_callbacks()
    assert [path for path, _ in receiver.heard] == ["/all"]


def test_a_test_sends_a_webhook_itself_and_no_redirect_is_followed(bare, receiver):
    client = bare(PETS, WEBHOOKS)
    assert client.world.send_webhook("pet.created", url=f"{receiver.url}/moved").status == 307
    event = {"id": "e", "type": "t", "data": {"object": {"id": 1, "name": "Rex"}}}
    sent = client.post(
        "/_troth/webhooks", json={"name": "pet.deleted", "url": receiver.url, "json": event}
    ).json()

    assert (sent["status"], sent["sent_to"]) == (204, receiver.url)
    assert [path for path, _ in receiver.heard] == ["/moved", "/"] and receiver.heard[1][1] == event
    with pytest.raises(TrothError, match=r"body\.type"):
        client.world.send_webhook("pet.created", url=receiver.url, json={"id": "e"})


@pytest.mark.parametrize("named", [False, True])
def test_off_loopback_only_a_named_origin_is_called(bare, receiver, monkeypatch, named):
    monkeypatch.setattr("troth.serving._callbacks.is_loopback", lambda host: False)
    client = bare(calling(onDone=JOB), pace="instant", callback_origins=[receiver.url] if named else [])
    client.post("/jobs", json={"callback_url": f"{receiver.url}/done"})
    client.world.wait_for_callbacks()

    [entry] = client.world.journal.of("onDone")
    assert (len(receiver.heard), "--callback-origin" in entry.failure) == (named, not named)


def test_only_the_host_of_a_url_counts(bare):
    refusal = bare(PETS).world._world.outbox.refusal  # which only reads the URL
    assert [
        url for url in ("http://localhost:1", "https://[::1]/", "http://127.0.0.9/a") if refusal(url)
    ] == []
    others = [
        "http://127.0.0.1@a.invalid",
        "http://localhost.invalid",
        r"http://a.invalid\@localhost",
        "file:///a",
    ]
    assert [url for url in others if not refusal(url)] == []


def test_a_callback_cannot_reach_the_control_api_or_cause_another(bare):
    echo = obj("callback_url", callback_url="string")
    client = bare(calling(onDone=echo), pace="instant")
    for path in ("/_troth/reset", "/jobs"):
        client.post("/jobs", json={"callback_url": client.world.url + path})
        client.world.wait_for_callbacks()
    assert [entry.status for entry in client.world.journal.of("onDone")] == [403, 202]
