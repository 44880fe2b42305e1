"""`troth new`, and the project that it makes."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from aiohttp import web

from support.command import environment, run_troth, started, url_from
from support.documents import JOBS, PET, obj, op, write_document
from support.recording import recording
from support.zoo import SECURED
from troth._registry import find_api

FILES = ["contracts/jobs.py", "mocks/jobs.py", "specs/jobs/openapi.json", "tests/test_jobs.py"]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def contents(folder):
    return {
        f.relative_to(folder).as_posix(): f.read_bytes() for f in sorted(folder.rglob("*")) if f.is_file()
    }


def test_the_project_passes_its_test_at_once(tmp_path, project):
    document = write_document(tmp_path, JOBS, **SECURED)

    assert run_troth("new", "jobs", document, cwd=project).returncode == 0
    assert list(contents(project)) == FILES
    assert contents(project)[FILES[2]] == Path(document).read_bytes()
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:schemathesis"]
    done = subprocess.run(command, cwd=project, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "[jobs/auth-enforced] PASSED" in done.stdout
    assert "[jobs/created-reads-back] PASSED" in done.stdout


def test_key_and_empty_reach_an_overridden_operation(tmp_path, project):
    run_troth("new", "jobs", write_document(tmp_path, JOBS, **SECURED), cwd=project)
    mock = project / "mocks/jobs.py"
    mock.write_text(mock.read_text().replace("createJob", "getJob"))

    with started("mock", "jobs", "--port", 0, "--key", "k1", "--empty", cwd=project) as process:
        url = url_from(process) + "/jobs/job_1"
        replies = [httpx.get(url, headers={"Authorization": f"Bearer {key}"}) for key in ("k1", "k2")]

    assert [each.status_code for each in replies] == [404, 401]


@pytest.mark.parametrize(
    "taken", ["mocks/jobs.py", "contracts/jobs/__init__.py", "specs/jobs/notes", "tests"]
)
def test_nothing_is_written_over_or_half_written(tmp_path, project, taken):
    (project / taken).parent.mkdir(parents=True, exist_ok=True)
    (project / taken).write_text("mine")
    before = sorted(project.rglob("*"))

    done = run_troth("new", "jobs", write_document(tmp_path, JOBS), cwd=project)

    assert (done.returncode, "Nothing was written" in done.stderr) == (2, True)
    assert (sorted(project.rglob("*")), contents(project)) == (before, {taken: b"mine"})


@pytest.mark.parametrize(
    ("name", "spec"), [("../up", None), ("my-api", None), ("class", None), ("jobs", "no.yaml")]
)
def test_bad_input_writes_nothing(tmp_path, project, name, spec):
    done = run_troth("new", name, spec or write_document(tmp_path, JOBS), cwd=project)

    assert (done.returncode, (spec or name) in done.stderr, contents(project)) == (2, True, {})


@pytest.mark.parametrize("served", [False, True], ids=["files", "url"])
def test_a_document_in_parts_is_bundled(tmp_path, project, served):
    document = write_document(tmp_path, {"GET /pet": op({"$ref": "pet.json"})})
    (tmp_path / "pet.json").write_text(json.dumps(PET))

    async def answer(request):
        return web.Response(body=(tmp_path / request.path.lstrip("/")).read_bytes())

    with recording(answer) as server:
        location = f"{server.url}/openapi.json" if served else document
        run_troth("new", "pets", location, "--project", project, cwd=tmp_path)
    (tmp_path / "pet.json").unlink()

    spec = find_api("pets", project).spec
    assert (spec.flaws, list(spec.document["components"]["schemas"].values())) == ([], [PET])


def test_an_operations_name_stays_text(tmp_path, project):
    name = "a')\nraise SystemExit('\"{{ x }}\u2028"
    run_troth("new", "odd", write_document(tmp_path, {"GET /a": op(obj(), operationId=name)}), cwd=project)

    api = find_api("odd", project)
    assert (list(api.mock.handlers), api.contract.promises) == ([name], {})


def test_the_tutorial_takes_under_80_lines_of_python():
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()

    assert 0 < "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)).count("\n") < 80
