import asyncio
import json
import shlex
import signal
import threading

import pytest
from aiohttp import web

from support.command import run_troth, started
from support.recording import passing_to, recording
from support.till import DOCUMENT, KEY, REPLY, SALE, till
from troth.serving._http.server import bind, url_of

PAID = ["--only", "sale-is-paid", "--allow", "write,spend"]


def all_output(done, folder):
    return done.stdout + done.stderr + "".join(f.read_text() for f in folder.rglob("*") if f.is_file())


def test_a_check_of_mumo_with_nothing_allowed_only_reads_and_shows_no_key(troth, tmp_path):
    mumo = troth("mumo", pace="quick", frozen=False, variants=["lived-in"])
    keys = {"TROTH_KEY": mumo.key, "TROTH_OTHER_KEY": mumo.keys["other"]}

    with recording(passing_to(mumo.url)) as server:
        done = run_troth("check", "mumo", "--url", server.url, cwd=tmp_path, **keys)

    assert done.returncode == 0, done.stdout
    assert {request.method for request in server.requests} == {"GET"}
    assert "--allow " in done.stdout
    assert not any(key in all_output(done, tmp_path) for key in keys.values())


def test_a_check_of_mumo_keeps_to_its_budget(troth, tmp_path):
    mumo = troth("mumo", pace="instant", frozen=False)

    with recording(passing_to(mumo.url)) as server:
        options = ["--url", server.url, "--allow", "write,spend", "--budget", 7]
        done = run_troth("check", "mumo", *options, cwd=tmp_path, TROTH_KEY=mumo.key)

    assert done.returncode == 0, done.stdout
    assert [request.method for request in server.requests].count("POST") == 7
    assert mumo.key not in all_output(done, tmp_path)


def test_a_broken_promise_is_explained_and_its_command_reproduces_it(project, verdicts):
    with recording(till(paid=False)) as server:
        done = run_troth("check", "--url", server.url, *PAID, cwd=project, TROTH_KEY=KEY)
        command = shlex.split(done.stdout.partition("reproduce")[2].splitlines()[0])
        again = run_troth(*command[1:], cwd=project, TROTH_KEY=KEY)
    with recording(till()) as mended:
        fixed = run_troth(*command[1:], "--url", mended.url, cwd=project, TROTH_KEY=KEY)

    assert (done.returncode, again.returncode, fixed.returncode) == (1, 1, 0)
    for words in ("A sale is paid.", "#/paths/~1sales", "paid = true", "paid = false", "POST /sales -> 200"):
        assert words in done.stdout
    assert "\x1b" not in done.stdout
    assert KEY not in all_output(done, project / "reports")
    assert (mended.lines.count("POST /sales"), "held    till/sale-is-paid" in fixed.stdout) == (2, True)
    assert verdicts() == {"till/sale-is-paid": "broken"}


def test_a_dry_run_sends_and_writes_nothing(project):
    with recording(till()) as server:
        done = run_troth(
            "check", "--url", server.url, "--allow", "write", "--dry-run", cwd=project, TROTH_KEY=KEY
        )

    assert (done.returncode, server.lines, (project / "reports").exists()) == (0, [], False)
    assert "skip scenario customer_0: permission to spend (--allow spend)" in done.stdout
    assert "never call POST /sales" in done.stdout


@pytest.mark.parametrize(
    ("options", "status"), [([], 0), (["--require", "sale-*"], 2), (["--only", "sale-*"], 2)]
)
def test_an_unexercised_promise_fails_the_run_if_it_is_required_or_all_there_is(project, options, status):
    with recording(till()) as server:
        assert (
            run_troth("check", "--url", server.url, *options, cwd=project, TROTH_KEY=KEY).returncode == status
        )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("workers", [0, 1])
def test_an_interrupted_run_cleans_up_and_reports(project, verdicts, number, workers):
    usual, stuck = till(), threading.Event()

    async def stall_the_second_sale(request):
        if server.lines.count("POST /sales") == 2 and request.method == "POST":
            stuck.set()
            await asyncio.sleep(3600)
        return await usual(request)

    options = ["--only", "sale-*", "--allow", "write,spend,delete", "--timeout", 600, "-n", workers]
    with (
        recording(stall_the_second_sale) as server,
        started("check", "--url", server.url, *options, cwd=project, TROTH_KEY=KEY) as process,
    ):
        assert stuck.wait(120)
        process.send_signal(number)
        output, errors = process.communicate(timeout=120)

    assert (process.returncode, errors) == (2, "")
    assert "interrupted" in output
    assert server.lines[-3:] == ["POST /sales", "POST /sales", "DELETE /sales/s1"]
    assert verdicts() == {"till/sale-is-paid": "held"}


def test_an_interrupt_that_lands_in_a_finalizer_still_stops_the_run(project):
    unlucky = """
import signal, time

class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

Garbage()
for _ in range(6000):
    time.sleep(0.01)
"""
    (project / "contracts" / "till.py").write_text(unlucky)

    done = run_troth("check", cwd=project)

    assert (done.returncode, done.stderr) == (2, "Error: Interrupted.\n")


def test_a_refused_key_is_one_message(project):
    with recording(till()) as server:
        done = run_troth("check", "--url", server.url, *PAID, cwd=project, TROTH_KEY="a-wrong-key")

    assert (done.returncode, done.stderr) == (2, "Error: The server refused TROTH_KEY: GET /total -> 401.\n")
    assert server.lines == ["GET /total"]


def test_an_unreachable_url_is_one_message(project):
    with bind("127.0.0.1", 0) as listening:
        url = url_of(listening)

    done = run_troth("check", "--url", url, cwd=project)

    assert (done.returncode, done.stderr) == (2, f"Error: Cannot reach {url[7:]}: Connection refused.\n")


@pytest.mark.parametrize("key", ["", KEY])
def test_a_run_that_is_only_ever_turned_away_does_not_pass(tmp_path, key):
    async def refuse(request):
        return web.json_response({}, status=404 if KEY in request.headers.get("authorization", "") else 401)

    read = {"get": {"responses": {"200": REPLY, "401": REPLY, "404": REPLY}}}
    (tmp_path / "till.json").write_text(json.dumps(DOCUMENT | {"paths": {"/total": read}}))
    with recording(refuse) as server:
        done = run_troth("check", "till.json", "--url", server.url, cwd=tmp_path, TROTH_KEY=key)

    assert done.returncode == 2
    assert ("every request was turned away" if key else "no key was given") in done.stdout
    assert ("TROTH_KEY would exercise" in done.stdout) == (not key)


def test_a_page_is_not_taken_for_a_staging_hook(project):
    async def page(_):
        return web.Response(text="<h1>Sign in</h1>", content_type="text/html")

    with recording(page) as server:
        done = run_troth("check", "--url", server.url, "--control", server.url, cwd=project)

    assert (done.returncode, server.lines) == (2, ["GET /_troth/"])
    assert "not a working staging hook" in done.stderr


def test_a_reader_that_leaves_changes_neither_the_status_nor_the_reports(project, verdicts):
    with (
        recording(till()) as server,
        started("check", "--url", server.url, *PAID, cwd=project, TROTH_KEY=KEY) as process,
    ):
        process.stdout.close()

        assert (process.stderr.read(), process.wait()) == ("", 0)
    assert verdicts() == {"till/sale-is-paid": "held"}


def test_no_part_of_a_secret_is_shown_wherever_it_was_given(tmp_path):
    async def answer(request):
        if request.path == "/till.json":
            return web.json_response(DOCUMENT)
        return web.json_response([KEY * 20, "set-0123456789"])  # no object, and too long to quote

    with recording(answer) as server:
        options = ["--url", server.url, "--only", "body-*", "--set", "bot_token=set-0123456789"]
        document = f"{server.url}/till.json?signed=url-0123456789"
        done = run_troth("check", document, *options, cwd=tmp_path, TROTH_KEY=KEY)

    assert 'an array is not of type "object"' in done.stdout
    assert "/till.json?$TROTH_DOCUMENT_QUERY" in done.stdout
    assert not any(part in all_output(done, tmp_path) for part in ("till-key", "0123456789"))


def test_a_secret_that_is_listed_as_an_id_is_sent_back_as_a_valid_path(tmp_path):
    key = 'an"odd"key-0123456789'

    async def answer(request):
        return web.json_response([{"id": key}] if request.path == "/sales" else {"id": key})

    def read(schema):
        return {"responses": {"200": REPLY | {"content": {"application/json": {"schema": schema}}}}}

    sale = {"type": "object", "properties": {"id": {"type": "string"}}}
    paths = {
        "/sales": {"get": read({"type": "array", "items": sale})},
        "/sales/{id}": {"get": read(sale), "parameters": [SALE]},
    }
    (tmp_path / "till.json").write_text(json.dumps(DOCUMENT | {"paths": paths}))
    with recording(answer) as server:
        done = run_troth("check", "till.json", "--url", server.url, cwd=tmp_path, TROTH_KEY=key)

    assert "GET /sales/an%22odd%22key-0123456789" in server.lines
    assert "0123456789" not in all_output(done, tmp_path)
