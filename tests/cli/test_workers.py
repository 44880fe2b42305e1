"""A check spread over pytest-xdist's workers."""

import os
import signal

from support.command import run_troth
from support.recording import recording
from support.till import KEY, till

SPEND = ["--allow", "write,spend"]


def apart(folder):
    """Two workers, each in a folder of its own that holds nothing of the project."""
    return [f"--tx=popen//chdir={folder / name}" for name in ("one", "two")]


def processes(server):
    return {request.headers["x-process"] for request in server.requests if "x-process" in request.headers}


def test_workers_give_the_same_verdicts_in_one_report(project, verdicts, tmp_path):
    options = [*SPEND, "--disposable"]
    with recording(till(paid=False)) as server:
        alone = run_troth("check", "--url", server.url, *options, cwd=project, TROTH_KEY=KEY)
        expected, server.requests[:] = verdicts(), []
        spread = run_troth(
            "check", "--url", server.url, *options, *apart(tmp_path), cwd=project, TROTH_KEY=KEY
        )

    assert (alone.returncode, spread.returncode, verdicts()) == (1, 1, expected)
    assert len(processes(server)) == 2


def test_workers_share_one_budget(project, tmp_path):
    with recording(till()) as server:
        options = [*SPEND, "--budget", 5, *apart(tmp_path)]
        done = run_troth("check", "--url", server.url, *options, cwd=project, TROTH_KEY=KEY)

    assert (done.returncode, server.lines.count("POST /sales")) == (0, 5)


def test_a_workers_death_is_never_a_pass(project, verdicts):
    usual, killed = till(), []

    async def kill_the_first_buyer(request):
        if "x-process" in request.headers and not killed:
            killed.append(int(request.headers["x-process"]))  # a worker of the run that this test started
            os.kill(killed[0], signal.SIGKILL)
        return await usual(request)

    with recording(kill_the_first_buyer) as server:
        options = [*SPEND, "--only", "sale-*", "-n", 2]
        done = run_troth("check", "--url", server.url, *options, cwd=project, TROTH_KEY=KEY)

    assert (done.returncode, verdicts()) == (2, {"till/sale-is-paid": "error"})
    assert "died, and its traffic is lost" in done.stdout


def test_a_worker_that_cannot_start_is_one_message(project):
    with recording(till()) as server:
        done = run_troth("check", "--url", server.url, "--tx", "popen//python=no-such-python", cwd=project)

    assert (done.returncode, server.lines) == (2, [])
    assert done.stderr.startswith("Error: Cannot start the workers")


def test_each_worker_checks_a_mock_of_its_own(tmp_path):
    done = run_troth("check", "asktone", "-n", 2, cwd=tmp_path)

    assert done.returncode == 0, done.stdout
    assert "with nothing left unjudged" in done.stdout
