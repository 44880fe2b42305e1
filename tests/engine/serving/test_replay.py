import json

import pytest

from support.documents import JOBS, PETS
from troth._errors import TrothError

SITE = "https://api.example.com/v2"
SECRET = "sk_live_51Hx9QpLmN8vB2cZ"
MORE = {
    "servers": [{"url": SITE}],
    "security": [{"key": []}],
    "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "api_key"}}},
}


def entry(method, path, body, sent=None, status=200, **headers):
    request = {"method": method, "url": f"{SITE}{path}{'&' if '?' in path else '?'}api_key={SECRET}"}
    request["headers"] = [{"name": "Accept", "value": "*/*"}]
    if sent:
        request["postData"] = {"mimeType": "application/json", "text": json.dumps(sent)}
    headers |= {"Content-Type": "application/json"}
    response = {
        "status": status,
        "headers": [{"name": name, "value": value} for name, value in headers.items()],
        "content": {"mimeType": "application/json", "text": json.dumps(body)},
    }
    return {"request": request, "response": response, "time": 1}


@pytest.fixture
def replaying(bare, tmp_path):
    def serve(*entries):
        dated = [
            each | {"startedDateTime": f"2030-01-01T00:00:{at:02}.000Z"} for at, each in enumerate(entries)
        ]
        (file := tmp_path / "traffic.har").write_text(json.dumps({"log": {"entries": dated}}))
        client = bare(JOBS | PETS, MORE, replay=file)
        client.params = {"api_key": "mine"}
        return client

    return serve


def test_replies_come_in_their_order_and_the_last_one_stays(replaying):
    client = replaying(
        entry("GET", "/jobs/a", {"id": "a", "status": "queued"}),
        entry("GET", "/jobs/a", {"error": "busy"}, status=503),
        entry("GET", "/jobs/a", {"id": "a", "status": "undocumented"}),
    )
    states = [client.get("/jobs/a").json().get("status") for _ in range(4)]
    assert states == ["queued", None, "undocumented", "undocumented"]
    assert client.get("/jobs/b").json()["id"] == "b"
    assert [each.replayed for each in client.world.journal] == [True] * 4 + [False]

    client.world.reset()
    client.world.stub("getJob", merge={"prompt": "Changed"})
    assert client.get("/jobs/a").json() == {"id": "a", "status": "queued", "prompt": "Changed"}


def test_the_query_and_the_body_choose_the_reply(replaying):
    client = replaying(
        entry("GET", "/pets?tag=a&x=1", [{"id": 1, "name": "A"}]),
        entry("POST", "/pets", {"id": 7, "name": "Rex"}, {"name": "Rex"}, 201),
        entry("POST", "/pets", {"id": 8, "name": "Tom"}, {"name": "Tom", "tag": "t"}, 201),
        entry("POST", "/pets", {"id": 9, "name": "5"}, {"name": 5}, 201),
    )
    assert client.get("/pets", params={"x": 1, "tag": "a"}).json() == [{"id": 1, "name": "A"}]
    client.get("/pets", params={"tag": "b"})
    assert not client.world.journal[-1].replayed

    bodies = [{"tag": "t", "name": "Tom"}, {"name": 5}, {"name": "With a nonce"}]
    assert [client.post("/pets", json=body).json()["id"] for body in bodies] == [8, 9, 7]
    assert client.post("/pets", json={"name": "New"}).json()["name"] == "New"
    assert client.post("/pets", json={"name": 6}).status_code == 400


def test_secrets_stay_hidden_and_links_lead_to_the_mock(replaying):
    body = {"id": "a", "echo": SECRET, "access_token": "tok_9f8e7d6c5b4a", "next": f"{SITE}/jobs/b"}
    body["other"] = "https://api.example.com.example.org/"
    client = replaying(
        entry("GET", "/jobs/a", body, Link=f"<{SITE}/jobs/b>", **{"Set-Cookie": "sid=0123456789abcdef0123"})
    )
    reply = client.get("/v2/jobs/a")

    assert not any(
        secret in f"{reply.text}{reply.headers}" for secret in (SECRET, "tok_9f8e", "0123456789abcdef")
    )
    here = f"{client.world.url}/v2/jobs/b"
    assert (reply.json()["next"], reply.headers["link"], reply.json()["other"]) == (
        here,
        f"<{here}>",
        body["other"],
    )


def test_a_worlds_own_journal_can_be_replayed(bare, tmp_path):
    first = bare(PETS, seed=1)
    made = first.post("/pets", json={"name": "Rex"}).json()
    (file := tmp_path / "journal.har").write_bytes(first.get("/_troth/journal.har").content)

    second = bare(PETS, seed=2, replay=file)
    assert (second.post("/pets", json={"name": "Rex"}).json(), second.world.journal[0].replayed) == (
        made,
        True,
    )


def test_a_recording_of_something_else_is_refused(replaying):
    with pytest.raises(TrothError, match="no entry calls an operation"):
        replaying(entry("GET", "/nothing/like/it", {}))
