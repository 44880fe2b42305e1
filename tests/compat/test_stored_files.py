"""What troth 0.1.0 stored still opens, and means the same. The files in `stored/` are never edited."""

import json
import shutil
from pathlib import Path

import pytest

from support.command import run_troth
from support.recording import recording
from support.shelf import KEY, shelf

BROKEN = {"shelf/no-server-error", "shelf/invalid-input-refused", "shelf/deleted-is-gone"}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "stored", tmp_path / "stored")


def promises_in(report):
    return {each["id"]: each for each in json.loads(report.read_text())["promises"]}


def test_a_history_gives_the_verdicts_of_its_report(stored):
    done = run_troth("audit", "shelf.yaml", "history.har", cwd=stored)

    then, now = promises_in(stored / "report.json"), promises_in(stored / "fresh" / "report.json")
    assert done.returncode == 1, done.stderr
    assert {name: now[name]["verdict"] for name in then} == {name: then[name]["verdict"] for name in then}
    assert now["shelf/status-documented"]["witnesses"] == then["shelf/status-documented"]["witnesses"]


def test_a_report_compares_with_a_new_one(stored):
    run_troth("audit", "shelf.yaml", "history.har", cwd=stored)

    assert run_troth("diff", "report.json", "fresh/report.json", cwd=stored).returncode == 0


def test_known_failures_cover_whole_promises(stored):
    done = run_troth(
        "audit", "shelf.yaml", "history.har", "--known-failures", "known-failures.toml", cwd=stored
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Titles that are not text" in done.stdout


@pytest.mark.parametrize("promise", sorted(BROKEN))
def test_a_replay_breaks_its_promise_under_the_stored_options(stored, promise):
    replay = f"replays/{promise.replace('/', '.')}.json"
    with recording(shelf()) as server:
        options = ["--url", server.url, "--disposable", "--replay", replay]
        done = run_troth("check", *options, cwd=stored, TROTH_KEY=KEY)

    assert done.returncode == 1, done.stdout + done.stderr
    assert f"BROKEN {promise}" in done.stdout
    assert {request.headers["x-team"] for request in server.requests} == {"docs"}
    assert "GET /books" not in server.lines
