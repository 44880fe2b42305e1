"""A large real API, checked with no help: a short slice of `python -m benchmarks.real_servers gitea`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
REPOSITORY = "/repos/{owner}/{repo}"
# These need what another path makes, a key that is not the id, or a field that no schema requires.
PATHS = [
    *("/user/repos", REPOSITORY, f"{REPOSITORY}/issues", f"{REPOSITORY}/issues/{{index}}"),
    *(f"{REPOSITORY}/issues/{{index}}/comments", f"{REPOSITORY}/issues/comments/{{id}}"),
    *(f"{REPOSITORY}/labels", f"{REPOSITORY}/labels/{{id}}", f"{REPOSITORY}/branches", "/admin/users"),
    *("/admin/users/{username}/badges", "/admin/actions/runs", "/admin/unadopted"),
]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gitea")
    command = [
        sys.executable,
        "-m",
        "benchmarks.real_servers",
        "gitea",
        "--checker",
        "troth",
        "--seconds",
        "30",
    ]
    command += ["--keep", str(folder), *(f"--path={each}" for each in PATHS)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "gitea/troth/reports"


@pytest.fixture
def report(reports):
    return json.loads((reports / "report.json").read_text())


def test_every_operation_on_a_repository_succeeds(report):
    operations = [each for each in report["runs"][0]["operations"] if each["path"] in PATHS]

    failed = {each["id"]: each["reason"] for each in operations if each["reach"] != "succeeded"}

    assert len(operations) == 29
    assert failed.keys() <= {"adminAddUserBadges", "adminDeleteUserBadges"}, failed


@pytest.mark.parametrize("operation", ["adminAddUserBadges", "listAdminWorkflowRuns", "adminUnadoptedList"])
def test_a_crash_that_schemathesis_finds_is_found(report, operation):
    [promise] = [each for each in report["promises"] if each["id"].endswith("/no-server-error")]

    assert any(operation in each["operations"] for each in promise["breaches"])


def test_a_repository_is_removed_on_another_path_than_it_was_made_on(reports, report):
    entries = json.loads((reports / "history.har").read_text())["log"]["entries"]
    creates = [each["response"] for each in entries if each["request"]["url"].endswith("/user/repos")]
    made = [json.loads(each["content"]["text"]) for each in creates if each["status"] == 201]

    assert made
    assert not {f"repo {each[key]}" for each in made for key in ("id", "name")} & {*report["runs"][0]["left"]}
