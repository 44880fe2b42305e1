"""`troth check --app` and `contract_tests(app=)`: troth serves the user's own app."""

import json
import shlex
import subprocess

import pytest

from support.command import TROTH, environment, run_troth

ASGI = """
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI


@asynccontextmanager
async def lifespan(app):
    app.state.greeting = "hello"
    yield
    Path("stopped").touch()


app = FastAPI(lifespan=lifespan, openapi_url=None)


@app.get("/greeting")
def greet() -> dict[str, str]:
    return {"text": app.state.greeting}


@app.get("/share")
def share(parts: int = 0) -> dict[str, float]:
    raise RuntimeError("out of order")
"""
WSGI = """
from flask import Flask

REPLY = {"description": "", "content": {"application/json": {"schema": {"type": "object"}}}}
DOCUMENT = {
    "openapi": "3.0.3",
    "info": {"title": "Clock", "version": "1"},
    "servers": [{"url": "https://clock.invalid/v2"}],
    "paths": {"/time": {"get": {"responses": {"200": REPLY}}}},
}


def create_app(prefix="/v2", documented=True):
    app = Flask(__name__)
    app.add_url_rule(f"{prefix}/time", "time", lambda: {"hour": 9})
    app.add_url_rule("/openapi.json", "page", lambda: "<h1>Not here</h1>")
    if documented:
        app.add_url_rule("/swagger.json", "document", lambda: DOCUMENT)
    return app


bare = create_app("", documented=False)
"""
FAILS_TO_START = """
from fastapi import FastAPI


def lifespan(app):
    raise ConnectionError("no database")


app = FastAPI(lifespan=lifespan)
"""


@pytest.fixture
def folder(tmp_path):
    for name, code in {"main": ASGI, "clock": WSGI, "down": FAILS_TO_START, "typo": "x = 1\nnope"}.items():
        (tmp_path / f"{name}.py").write_text(code)
    return tmp_path


def check(folder, *options):
    command = [*TROTH, "check", *options]
    return subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)


def test_an_asgi_app_is_started_checked_by_its_own_document_and_stopped(folder):
    done = check(folder, "--app", "main:app")

    assert done.returncode == 1, done.stdout + done.stderr
    assert "BROKEN app/no-server-error" in done.stdout
    assert "GET /greeting" not in done.stdout.partition("BROKEN")[2]
    assert done.stderr.count("RuntimeError: out of order") == 1
    assert '"$TROTH_URL/share' in done.stdout
    assert (folder / "stopped").exists()

    [line] = [line for line in done.stdout.splitlines() if "--replay" in line and "no-server-error" in line]
    again = check(folder, *shlex.split(line[line.index("troth check") :])[2:])
    assert "BROKEN app/no-server-error" in again.stdout


def test_a_wsgi_factory_is_checked_under_its_documents_base_path(folder):
    done = run_troth("check", "--app", "clock:create_app()", "--min-coverage", 100, cwd=folder)

    assert done.returncode == 0, done.stdout + done.stderr


def test_a_document_and_a_base_path_can_be_given(folder):
    document = {}
    exec(WSGI.partition("def create_app")[0], document)
    (folder / "clock.json").write_text(json.dumps(document["DOCUMENT"]))
    (folder / "troth.toml").write_text('url = "https://clock.invalid"')

    done = run_troth("check", "clock.json", "--app", "clock:bare", "--app-path", "/", cwd=folder)

    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["main"], "MODULE:NAME"),
        (["mian:app"], "No module named 'mian'"),
        (["typo:app"], "typo.py:2"),
        (["clock:DOCUMENT"], "not an ASGI or WSGI app"),
        (["clock:create_app"], "write clock:create_app()"),
        (["clock:bare"], "serves no OpenAPI document"),
        (["down:app"], "failed during its start-up"),
        (["main:app", "--url", "http://127.0.0.1:9"], "either --url"),
    ],
)
def test_an_app_that_cannot_be_checked_is_one_clear_error(folder, options, cause):
    done = check(folder, "--app", *options)

    assert done.returncode == 2
    assert cause in done.stderr.splitlines()[-1]


def test_contract_tests_serve_an_app(pytester):
    pytester.makepyfile(
        clock=WSGI,
        test_clock="""
        from clock import create_app
        from troth.pytest_items import contract_tests

        test_clock = contract_tests(app=create_app(), require=["body-matches-schema"])
        """,
    )

    result = pytester.runpytest_subprocess("-p", "no:schemathesis", "-v")

    assert result.ret == 0
    result.stdout.fnmatch_lines(["*app/body-matches-schema*PASSED*"])


@pytest.mark.parametrize("workers", ["0", "2"])
def test_an_apps_traceback_is_shown_with_the_test_that_it_fails(pytester, workers):
    pytester.makepyfile(
        main=ASGI,
        test_main="""
        from troth.pytest_items import contract_tests

        test_main = contract_tests(app="main:app")
        """,
    )

    result = pytester.runpytest_subprocess("-p", "no:schemathesis", "-n", workers, "--show-capture=all")

    result.stdout.fnmatch_lines(
        ["*_ test_main?app/no-server-error? _*", "*errors of the app*", "*out of order"]
    )


OWN_CONTRACT = '''
from troth.checking import equal
from troth.implied import ImpliedContract

contract = ImpliedContract()


@contract.promise("it-is-noon", cites="#/paths")
def it_is_noon(history):
    """The hour is 12."""
    for each in history.ok():
        yield equal("hour", each.get("hour"), 12, each)


@contract.scenario(proves="it-is-noon")
def ask(run):
    run.call("GET /time")
'''


@pytest.mark.parametrize("options", [(), ("-n", "1")], ids=["here", "in a worker"])
def test_an_app_may_have_a_contract_of_its_own(folder, options):
    (folder / "contracts").mkdir()
    (folder / "contracts/app.py").write_text(OWN_CONTRACT)

    done = check(folder, "--app", "clock:create_app()", "--only", "it-is-noon", *options)

    assert "BROKEN app/it-is-noon" in done.stdout, done.stderr


def test_an_apps_own_log_handler_does_not_flood_the_terminal(folder):
    noisy = """
import logging

log = logging.getLogger("framework")
log.setLevel(logging.INFO)
log.addHandler(logging.StreamHandler())
log.addHandler(logging.FileHandler("app.log"))


@app.get("/noise")
def noise(times: int = 0) -> dict:
    log.warning("a warning")
    log.error("an error")
    return {}
"""
    (folder / "main.py").write_text(ASGI + noisy)

    done = check(folder, "--app", "main:app")

    assert (done.stderr.count("a warning"), done.stderr.count("an error")) == (0, 1)
    assert (folder / "app.log").read_text().count("a warning") > 1
