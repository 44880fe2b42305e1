"""What the contract makes of partial histories, and of deployments that offer less than the mock."""

from dataclasses import replace
from random import Random

import pytest

from troth._gate.settings import Settings
from troth._registry import find_api
from troth._runner.judging import promises_of, tally
from troth.checking.runner import check
from troth.history import History
from troth.history._har import write_har

API = find_api("cosmo")
LIVE = {each.id for each in API.contract.promises.values() if each.topic == "Live protocol"}


@pytest.fixture(scope="module")
def record():
    return check(API, Settings(search=False)).record


def judged(histories):
    """The promises that have a witness, and what was broken or raised."""
    found = [(promise.id, tally(promise, each)) for each in histories for promise in promises_of(API)]
    wrong = [(name, each.error, *each.breaches) for name, each in found if each.breaches or each.error]
    return {name for name, each in found if each.witnesses}, wrong


def as_log(socket, senders):
    """A socket's messages as a log holds them: with no audio, and none of the transport's own frames."""
    texts = (each for each in socket.messages if each.text and each.sender in senders)
    kept = [each for each in texts if not str(each.get("type")).startswith(("ws-", "rpc-"))]
    return replace(socket, messages=kept, logged=True, request_seen=False, closed_by="", failure="abandoned")


@pytest.mark.parametrize("seed", range(6))
def test_dropping_entries_breaks_nothing(record, seed):
    chance, share = Random(seed), (0.9, 0.7, 0.4)[seed % 3]
    histories = [
        History(API.spec, [each for each in whole if chance.random() < share], whole.stagings)
        for _, whole in record.histories(API.spec)
    ]

    assert judged(histories)[1] == []


def test_a_key_that_saw_a_session_first_is_not_taken_for_its_maker(record):
    traffic = [each for each in record.exchanges if each.world == "scenario share_an_end_user"]
    read = next(each for each in traffic if each.operation == "get_session" and each.ok)
    by_the_key = replace(read, caller="redacted-key", account="test", started=0, ended=1)
    without_the_start = [each for each in traffic if each.operation != "start_realtime_session"]

    assert judged([History(API.spec, [by_the_key, *without_the_start])])[1] == []


@pytest.mark.parametrize("senders", [("client", "server"), ("server",)])
@pytest.mark.parametrize("with_starts", [False, True])
def test_a_log_of_messages_is_judged_for_what_it_shows(record, senders, with_starts):
    histories = [
        History(
            API.spec, [as_log(e, senders) if e.messages else e for e in whole if e.messages or with_starts]
        )
        for _, whole in record.histories(API.spec)
    ]

    witnessed, wrong = judged(histories)

    assert wrong == []
    assert {"config-then-ready", "final-is-cumulative", "activity-events-pair", "silence-hooks"} <= witnessed
    assert ("text-is-a-turn" in witnessed) == ("client" in senders)
    assert ("silent-agent-never-speaks" in witnessed) == with_starts


def test_no_secret_is_recorded(record):
    fields = ("jwt", "token", "ws_subprotocol", "artifacts.0.download_url")
    shown = {name: {each.get(name) for each in record.exchanges} - {None} for name in fields}

    assert all(values and all("redacted-" in value for value in values) for values in shown.values())
    assert b"signature=" not in write_har([record])


def test_without_the_chosen_transport_the_live_promises_are_not_exercised(troth):
    world = troth("cosmo", frozen=False)
    world.stage(websocket_available=False)
    allow, values = ["write", "spend", "delete"], {"transport": "websocket"}
    settings = Settings(url=world.url, keys=world.keys, allow=allow, values=values, search=False)

    verdicts = {each.promise.id: each for each in check(API, settings).verdicts}

    assert {each.result for each in verdicts.values()} == {"held", "not_exercised"}
    assert {verdicts[name].result for name in LIVE} == {"not_exercised"}
    assert [str(gap) for gap in verdicts["text-is-a-turn"].gaps] == ["the deployment has no WebSocket route"]
    assert verdicts["say-text-or-prompt"].result == "held"


def test_reads_alone_judge_the_sessions_that_are_there(troth):
    world = troth("cosmo", frozen=False, variants=["lived-in"])

    checked = check(API, Settings(url=world.url, keys=world.keys, search=False))

    held = {each.promise.id for each in checked.verdicts if each.result == "held"}
    assert {each.request.method for each in checked.record.exchanges} == {"GET"}
    assert {
        "list-pages",
        "usage-lifecycle",
        "tokens-add-up",
        "workspaces-are-apart",
        "status-is-final",
    } <= held
    assert {each.result for each in checked.verdicts} == {"held", "not_exercised"}
