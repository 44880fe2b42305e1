"""Several APIs are checked on their own mocks at once, and the run still behaves as one."""

import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from support.command import run_troth, started

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the APIs take turns")

CONTRACT = '''
import os
import time
from pathlib import Path

from troth.checking import Contract, holds

contract = Contract()


@contract.promise("total-is-right", cites="#/paths/~1total")
def total_is_right(history):
    """The total is right."""
    for total in history.ok("total"):
        yield holds({right}, "the right total", total.json, total)


@contract.scenario(proves="total-is-right")
def read_total(run):
    run.must("total")
    Path("{name}.begun").write_text(str(os.getpid()))
    while not Path("{waits_for}").exists():
        time.sleep(0.05)
        run.must("total")
    {then}
'''
CHECK = ["check", "first", "second", "--only", "total-is-right"]


@pytest.fixture
def add_api(project):
    def add(name, waits_for=".", right=True, then="pass"):
        shutil.copytree(project / "specs" / "till", project / "specs" / name)
        text = CONTRACT.format(name=name, waits_for=waits_for, right=right, then=then)
        (project / "contracts" / f"{name}.py").write_text(text)

    return add


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def processes_once_begun(project):
    files = [project / "first.begun", project / "second.begun"]
    wait_until(lambda: all(file.exists() and file.read_text() for file in files))
    return [int(file.read_text()) for file in files]


def test_apis_run_at_once_and_are_reported_in_the_order_given(project, add_api, verdicts):
    add_api("first", waits_for="second.begun")
    add_api("second", right=False)

    done = run_troth(*CHECK, cwd=project)

    assert done.returncode == 1
    assert verdicts() == {"first/total-is-right": "held", "second/total-is-right": "broken"}
    assert done.stdout.index("first/total-is-right") < done.stdout.index("second: scenarios")
    assert "the right total" in done.stdout
    entries = json.loads((project / "reports" / "history.har").read_text())["log"]["entries"]
    assert [each["_troth"]["number"] for each in entries] == list(range(1, len(entries) + 1))


def test_fail_fast_does_not_wait_for_the_later_apis(project, add_api, verdicts):
    add_api("first", waits_for="second.begun", right=False)
    add_api("second", waits_for="never")

    assert run_troth(*CHECK, "--fail-fast", cwd=project).returncode == 1
    assert verdicts() == {"first/total-is-right": "broken"}


def test_max_time_ends_them_all(project, add_api):
    add_api("first", waits_for="never")
    add_api("second", waits_for="never")

    done = run_troth(*CHECK, "--max-time", 1, cwd=project)

    assert "first/total-is-right" in done.stdout and "second/total-is-right" in done.stdout


@pytest.mark.parametrize("whole_group", [False, True])
def test_an_interrupt_reports_the_verdicts_of_all(project, add_api, verdicts, whole_group):
    add_api("first", waits_for="never")
    add_api("second", waits_for="never")

    with started(*CHECK, cwd=project) as process:
        children = processes_once_begun(project)
        for pid in [process.pid, *children] if whole_group else [process.pid]:
            os.kill(pid, signal.SIGINT)
        output, errors = process.communicate(timeout=120)

    assert (process.returncode, errors) == (2, "")
    assert "interrupted" in output
    assert verdicts() == {"first/total-is-right": "held", "second/total-is-right": "held"}
    assert not any(Path(f"/proc/{pid}").exists() for pid in children)


def test_a_process_that_dies_is_an_error_and_no_pass(project, add_api):
    add_api("first")
    add_api("second", then="os._exit(1)")

    done = run_troth(*CHECK, cwd=project)

    assert (done.returncode, done.stderr) == (2, "Error: The process that checked second died.\n")
