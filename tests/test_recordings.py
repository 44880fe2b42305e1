"""A history gives the same verdicts again, and a part of one breaks nothing."""

import json
from dataclasses import replace
from functools import cache
from random import Random

import pytest
from msgspec.structs import replace as amend

from troth._audit import read_recordings
from troth._errors import TrothError
from troth._gate.settings import Settings
from troth._registry import catalogue, find_api
from troth._reporting.build import compile_report
from troth._reporting.wording import explain
from troth._runner.judging import judge
from troth.checking.runner import check
from troth.history._har import write_har


@cache
def clean_run(api):
    """Scenarios alone exercise every promise, at a fraction of the search's cost."""
    return check(find_api(api), Settings(search=False))


def summary(checked):
    return {each.promise.id: (each.result, each.tally.witnesses, each.gaps) for each in checked.verdicts}


def alarms(api, record):
    promises = compile_report([judge(find_api(api), record)]).promises
    return {p.id: (p.error, list(explain(p))[2:]) for p in promises if p.verdict in ("broken", "error")}


@pytest.mark.parametrize("api", catalogue())
def test_dropping_entries_at_random_never_breaks_a_promise(api):
    record = clean_run(api).record
    partial = amend(record.metadata, complete=False)

    for seed, share in enumerate([0.95, 0.9, 0.8, 0.8, 0.7, 0.6, 0.5, 0.3]):
        chance = Random(seed).random
        exchanges = [each for each in record.exchanges if chance() < share]
        # A recording that somebody else made shows no staging at all.
        stagings = [each for each in record.stagings if seed % 2 and chance() < share]
        assert alarms(api, replace(record, metadata=partial, exchanges=exchanges, stagings=stagings)) == {}


@pytest.mark.parametrize("api", catalogue())
def test_leaving_out_bodies_and_keys_never_breaks_a_promise(api):
    record = clean_run(api).record
    partial = amend(record.metadata, complete=False)

    def thinned(exchange, chance):
        exchange = replace(exchange, account=None)
        if chance() < 0.2:
            exchange.body, exchange.messages, exchange.closed_by, exchange.close_code = None, [], "", None
            exchange.failure = "abandoned" if exchange.streamed else exchange.failure
        if chance() < 0.2 and exchange.request.body:
            problems = [each for each in exchange.inputs.problems if each.where != "body"]
            exchange.request, exchange.request_seen = replace(exchange.request, body=b""), False
            exchange.inputs = replace(exchange.inputs, body=None, problems=problems)
        if chance() < 0.3:
            headers = {
                name: value for name, value in exchange.request.headers.items() if name != "authorization"
            }
            exchange.request = replace(exchange.request, headers=headers)
            exchange.caller, exchange.credential = None, "unknown"
        return exchange

    for seed in range(4):
        chance = Random(seed).random
        exchanges = [thinned(each, chance) for each in record.exchanges]
        assert alarms(api, replace(record, metadata=partial, exchanges=exchanges, stagings=[])) == {}


@pytest.mark.parametrize("api", catalogue())
def test_a_runs_own_history_gives_its_verdicts(api, tmp_path):
    other = replace(clean_run(api).record, api="other")
    (tmp_path / "history.har").write_bytes(write_har([other, clean_run(api).record]))

    record = read_recordings(find_api(api), [tmp_path / "history.har"]).record

    assert summary(judge(find_api(api), record)) == summary(clean_run(api))


def test_an_edited_history_is_judged_as_it_now_stands(tmp_path):
    har = json.loads(write_har([clean_run("asktone").record]))
    entries = har["log"]["entries"]
    del entries[0]
    next(each for each in entries if each["response"]["status"] == 400)["response"]["content"]["text"] = "{}"
    (tmp_path / "history.har").write_text(json.dumps(har))

    record = read_recordings(find_api("asktone"), [tmp_path / "history.har"]).record

    assert not record.metadata.complete
    assert "asktone/body-matches-schema" in alarms("asktone", record)
    with pytest.raises(TrothError, match=r"holds no traffic of mumo\. It is the history of asktone"):
        read_recordings(find_api("mumo"), [tmp_path / "history.har"])
