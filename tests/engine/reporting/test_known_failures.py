"""`--known-failures`, through the command, against a server that a project's contract describes."""

import json
from pathlib import Path

import pytest
from aiohttp import web

from support.recording import recording

DOCUMENT = """
openapi: 3.1.0
info: {title: Lamp, version: "1"}
paths: {/lamp: {get: {operationId: look, responses: {"200": {description: ""}}}}}
"""
CONTRACT = '''
from troth.checking import Contract, expect

contract = Contract()

@contract.promise("lit", cites="#/info")
def lit(history):
    """It is on."""
    return (expect(each, on=True) for each in history.ok("look"))

@contract.promise("red", cites="#/info")
def red(history):
    """It is red."""
    return (expect(each, colour="red") for each in history.ok("look"))

@contract.scenario(proves="lit red")
def look(run):
    run.call("look")
'''
LISTED = '[lamp]\nlit = "Ticket #12: the bulb"\n'


@pytest.fixture
def lamp(command):
    """The lamp is off, so `lit` is broken."""
    for name, text in {"specs/lamp/openapi.yaml": DOCUMENT, "contracts/lamp.py": CONTRACT}.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)

    async def answer(request):
        return web.json_response(server.state)

    def check(listed, *options):
        Path("known.toml").write_bytes(listed if isinstance(listed, bytes) else listed.encode())
        usual = ("--url", server.url, "--only", "lit,red", "--known-failures", "known.toml")
        return command("check", "lamp", *usual, *options)

    with recording(answer) as server:
        server.state, server.check = {"on": False, "colour": "red"}, check
        yield server


def test_a_known_failure_passes_and_shows_in_every_output(lamp):
    status, output = lamp.check(LISTED)

    assert status == 0
    files = [Path("reports", name).read_text() for name in ("report.html", "summary.md", "junit.xml")]
    assert all("Ticket #12: the bulb" in text for text in [output, *files])
    [lit, _] = json.loads(Path("reports/report.json").read_text())["promises"]
    assert (lit["verdict"], lit["known"]) == ("broken", "Ticket #12: the bulb")


def test_it_fails_once_the_promise_holds_or_another_breaks(lamp):
    lamp.state = {"on": True, "colour": "red"}
    status, output = lamp.check(LISTED)
    assert (status, "what now holds: lamp/lit" in output) == (1, True)

    lamp.state = {"on": False, "colour": "blue"}
    status, output = lamp.check(LISTED)
    assert (status, "BROKEN lamp/red" in output) == (1, True)


def test_an_audit_takes_the_same_list(lamp, command):
    lamp.check(LISTED)
    audit = ("audit", "lamp", "reports/history.har", "--report-dir", "audited")

    assert command(*audit)[0] == 1
    assert command(*audit, "--known-failures", "known.toml")[0] == 0
    assert "Ticket #12" in Path("audited/report.html").read_text()


def test_a_replay_ignores_the_list(lamp):
    lamp.check(LISTED)

    assert lamp.check(LISTED, "--replay", "reports/replays/lamp.lit.json")[0] == 1


def test_fail_fast_goes_past_a_known_failure(lamp):
    lamp.check(LISTED, "--only", "status-documented")
    whole = len(lamp.requests)

    assert lamp.check(LISTED, "--only", "status-documented", "--fail-fast")[0] == 0
    assert len(lamp.requests) == 2 * whole > 2


@pytest.mark.parametrize(
    "listed",
    [
        '"lamp/lit" = "Why"',
        'lamp.lit = """\nTwo\nlines"""',
        '[asktone]\nauth-enforced = "Of another run"\n"lamp/lit" = "Added at the end"',
        LISTED.replace("\n", "\r\n").encode("utf-8-sig"),
        LISTED.encode("utf-16"),
    ],
)
def test_the_ways_to_write_the_file(lamp, listed):
    assert lamp.check(listed)[0] == 0


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ('[lamp]\nlitt = "Why"', "Unknown promise 'lamp/litt'. Did you mean 'lamp/lit'?"),
        ('[lamb]\nlit = "Why"', "Unknown API 'lamb'. Did you mean 'lamp'?"),
        ('"asktone/lit" = "Why"', "Unknown promise 'asktone/lit'"),
        ('"lamp/*" = "Why"', "Unknown promise 'lamp/*'"),
        ('lit = "Why"', "'lit' names no API"),
        ('[lamp]\nlit = " "', "lamp/lit needs a reason"),
        ("[lamp]\nlit = true", "lamp/lit needs a reason"),
        ('["lamp/lit"]\nreason = "Why"', "lamp/lit needs a reason"),
        ('"lamp/lit" = "A"\n[lamp]\nlit = "B"', "lamp/lit is listed twice"),
        ("\nlamp/lit: Why", "line 2"),
    ],
)
def test_a_mistake_in_the_file_is_an_error_before_anything_is_sent(lamp, listed, cause):
    status, output = lamp.check(listed)

    assert (status, lamp.requests) == (2, [])
    assert output.startswith("Error: known.toml: ")
    assert cause in output
