"""Rude and polite clients of the four APIs, judged by the mock's journal and by the proxy."""

import re
import time

import pytest
from websockets.sync.client import connect

from support.archives import having
from support.kiln import client_of
from support.proxying import proxying

ASK = {"prompt": "Postgres or SQLite?"}
COSMO = "/api/v1/external"
CLIENTS = []


def client(api, *broken):
    """Each is run twice. Where it is rude, it breaks these rules and no other."""
    return lambda play: CLIENTS.append(pytest.param(api, play, broken, id=play.__name__))


@client("mumo", "valid-requests")
def leaves_out_the_prompt(http, world, rude):
    http.post("/api/deliberation", json={} if rude else ASK)
    http.get("/api/sessions", params={"limit": 1000})  # the document says that it is clamped


@client("mumo", "keeps-key")
def changes_its_key_after_a_500(http, world, rude):
    world.faults.add("error-after-commit")
    for key in ("one", "two" if rude else "one"):
        http.post("/api/deliberation", json=ASK, headers={"Idempotency-Key": key})


@client("mumo", "keeps-key")
def changes_its_key_while_the_session_is_busy(http, world, rude):
    rounds = f"/api/sessions/{http.post('/api/deliberation', json=ASK).json()['session_id']}/rounds"
    for key in ("one", "one", "two" if rude else "one"):
        http.post(rounds, json=ASK, headers={"Idempotency-Key": key})
        world.clock.advance(15)


@client("mumo", "waits-as-told")
def hurries_an_append(http, world, rude):
    world.stage(appends_per_minute=1)
    rounds = f"/api/sessions/{http.post('/api/deliberation', json=ASK).json()['session_id']}/rounds"
    for _ in range(2):
        world.clock.advance(26)
        told = http.post(rounds, json=ASK).json().get("retry_after_seconds")
    world.clock.advance(0 if rude else told)
    http.post(rounds, json=ASK)


@client("mumo", "no-futile-retry")
def retries_with_an_empty_wallet(http, world, rude):
    world.stage(free_usd=0, subscription_usd=0, refill_usd=0)
    http.post("/api/deliberation", json=ASK)
    world.stage(refill_usd=0 if rude else 5)
    http.post("/api/deliberation", json=ASK)


@client("mumo", "stops-polling")
def polls_on_after_the_refund(http, world, rude):
    world.faults.add("round-fails")
    url = http.post("/api/deliberation", json=ASK).json()["progress_url"]
    world.advance_until(lambda: http.get(url).json()["rounds"][0]["refund_status"] == "credited", step=5)
    for _ in range(3 * rude):
        http.get(url)


@client("mumo", "nothing-deprecated")
def waits_for_the_round(http, world, rude):
    http.post("/api/deliberation", json=ASK, params={"wait": "true"} if rude else {})


@client("asktone", "waits-as-told")
def ignores_retry_after(http, world, rude):
    world.faults.add("status-429")
    told = http.post("/synthesize", json=ASK).json()["error"]["retryAfter"]
    world.clock.advance(0 if rude else told)
    http.post("/synthesize", json=ASK)


@client("asktone", "no-futile-retry")
def retries_a_conflict_twice(http, world, rude):
    world.faults.add("status-409", times=3)
    for _ in range(2 + rude):
        http.post("/synthesize", json=ASK)


@client("mycouncil", "stops-polling")
def polls_a_finished_debate(http, world, rude):
    url = f"/api/v1/jobs/{http.post('/api/v1/debate', data={'content': 'Why?'}).json()['job_id']}"
    world.advance_until(lambda: http.get(url).json()["status"] == "complete", step=30)
    for _ in range(3 if rude else 1):
        http.get(url)


@client("cosmo", "nothing-deprecated", "valid-requests")
def names_a_server_tool(http, world, rude):
    tool = {"kind": "server", "name": "cosmo.web_search"} if rude else {"kind": "web_search"}
    http.post(f"{COSMO}/realtime/session/start", json=CONFIG | {"agent": {"type": "inline", "tools": [tool]}})


@client("cosmo", "valid-requests")
def sends_a_malformed_message(http, world, rude):
    start = http.post(f"{COSMO}/realtime/session/ws-start", json=CONFIG).json()
    with connect(start["ws_url"], subprotocols=[start["ws_subprotocol"]], proxy=None) as socket:
        socket.send('{"type": "send-text"}' if rude else '{"type": "send-text", "content": "Hello"}')
        socket.send('{"type": "ping"}')
        while "pong" not in str(socket.recv(60)):
            pass


CONFIG = {"type": "session-config", "sdk": {"name": "test", "version": "1"}}


def complaints(world):
    try:
        world.assert_polite()
    except AssertionError as error:
        return set(re.findall(r"^The client broke \w+/(\S+):", str(error), re.MULTILINE)) or str(error)
    return set()


@pytest.mark.parametrize("rude", [False, True], ids=["polite", "rude"])
@pytest.mark.parametrize(("api", "play", "rules"), CLIENTS)
def test_only_the_rude_client_breaks_the_rule(troth, api, play, rules, rude):
    world = troth(api)
    with (
        proxying(world.api, world.url, clock=world.clock.lived) as proxied,
        client_of(proxied.url, world.headers) as http,
    ):
        play(http, world, rude)

    broken = {f"conduct-{rule}" for rule in rules if rude}
    assert complaints(world) == broken
    assert {name for name in having("broken", proxied.verdicts) if name.startswith("conduct-")} == broken
    assert rude or {f"conduct-{rule}" for rule in rules} <= having("held", proxied.verdicts)


def test_a_client_may_really_sleep_while_the_clock_is_frozen(troth):
    world = troth("mumo")
    world.faults.add("rate-limited")
    with client_of(world.url, world.headers) as http:
        time.sleep(http.post("/api/deliberation", json=ASK).json()["retry_after_seconds"])
        http.post("/api/deliberation", json=ASK)

    world.assert_polite()
