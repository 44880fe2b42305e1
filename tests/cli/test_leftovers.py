"""Whatever becomes of a run, what it made is removed or listed by its real id."""

import asyncio
import json
import os
import signal
import threading
from pathlib import Path

import pytest
from aiohttp import web

from support.command import run_troth, started
from support.documents import obj, op
from support.lived_in import Service, check_at, left_by
from support.recording import recording
from troth._errors import TrothError
from troth._gate.leftovers import Leftover, LeftoverLog

ONE_CREATE = {"only": "created-*", "search": False}


@pytest.fixture
def service():
    service = Service()
    service.plain("items", rows=2)
    return service


def made(service):
    return sorted(service.tables["items"].keys() - {"1", "2"})


@pytest.mark.parametrize("loss", ["504", "drop"])
@pytest.mark.parametrize(("allow", "left"), [("write,delete", []), ("write", ["item 3"])])
def test_what_a_lost_reply_hid_is_found(tmp_path, service, loss, allow, left):
    async def losing(request):
        reply = await service.answer(request)
        if request.method == "POST" and loss == "drop":
            request.transport.abort()
        return web.Response(status=504) if request.method == "POST" else reply

    with recording(losing) as server:
        checked = check_at(service.api(tmp_path), server, allow=allow, **ONE_CREATE)

    assert left_by(checked) == left == [f"item {key}" for key in made(service)]


def test_an_id_that_is_named_like_a_secret_is_listed_as_it_is(tmp_path):
    service, card = Service(), obj("token", token="string", memo="string")
    shown = {"token": "card_4f1c9a7be20d", "memo": "Mine"}
    service.route("POST /cards", op(card, obj("memo", memo="string"), 201))(lambda body: (201, shown | body))
    service.route("GET /cards/{token}", op(card))(lambda body, key: (200, shown))

    with recording(service.answer) as server:
        checked = check_at(service.api(tmp_path), server, allow="write", **ONE_CREATE)

    assert left_by(checked) == ["card card_4f1c9a7be20d"]


@pytest.mark.parametrize("is_reused", [False, True])
def test_the_next_run_removes_only_what_is_still_the_same_thing(tmp_path, service, is_reused):
    api, folder = service.api(tmp_path), tmp_path / "leftovers"
    with recording(service.answer) as server:
        check_at(api, server, folder, allow="write", **ONE_CREATE)
        if is_reused:
            service.tables["items"]["3"]["name"] = "Somebody's own, after a reset"
        assert left_by(check_at(api, server, folder, **ONE_CREATE)) == []  # and it is not listed twice
        left = left_by(check_at(api, server, folder, allow="delete", **ONE_CREATE))

    assert made(service) == (["3"] if is_reused else [])
    assert left == (["item 3 (which may be something else by now)"] if is_reused else [])
    assert not folder.exists()


def test_a_living_runs_leftovers_are_its_own(tmp_path):
    with LeftoverLog(tmp_path, "api", "http://a.invalid") as first:
        first.put(Leftover("1", "item 1"))
        with LeftoverLog(tmp_path, "api", "http://a.invalid") as second:
            assert second.inherited == []
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes() + b'{"id": "2", "descr')
    with LeftoverLog(tmp_path, "api", "http://b.invalid") as elsewhere:
        assert elsewhere.inherited == []
    with LeftoverLog(tmp_path, "api", "http://a.invalid") as third:
        assert third.inherited == [Leftover("1", "item 1")]


def test_a_damaged_list_is_named_and_kept(tmp_path):
    with LeftoverLog(tmp_path, "api", "http://a.invalid") as log:
        log.put(Leftover("1", "item 1"))
    [file] = tmp_path.iterdir()
    file.write_text(file.read_text(), encoding="utf-16")

    with pytest.raises(TrothError, match=file.name), LeftoverLog(tmp_path, "api", "http://a.invalid"):
        pass
    assert "item 1" in file.read_text(encoding="utf-16")


def test_nothing_is_created_that_cannot_be_noted(tmp_path, service):
    (tmp_path / "taken").write_text("a file, where a folder is needed")

    with recording(service.answer) as server:
        check_at(service.api(tmp_path), server, tmp_path / "taken" / "leftovers", allow="write", **ONE_CREATE)

    assert "POST /items" not in server.lines


def test_an_error_that_ends_a_run_names_what_it_left(tmp_path, service, monkeypatch):
    def failing(*arguments):
        raise TrothError("Something went wrong.")

    monkeypatch.setattr("troth.checking.runner.withheld_operations", failing)

    with (
        recording(service.answer) as server,
        pytest.raises(TrothError, match=r"wrong.\nLeft on .*: item 3\.$"),
    ):
        check_at(service.api(tmp_path), server, allow="write", **ONE_CREATE)


def command(folder, service, server, allow, *more):
    return [
        "check",
        service.api(folder).location,
        "--url",
        server.url,
        "--allow",
        allow,
        "--only",
        "created-*",
        *more,
    ]


def test_leftovers_are_printed_when_the_reports_cannot_be_written(tmp_path, service):
    async def spoiling(request):
        if request.method == "POST":
            (tmp_path / "reports" / "history.har" / "in the way").mkdir(parents=True)
        return await service.answer(request)

    with recording(spoiling) as server:
        done = run_troth(*command(tmp_path, service, server, "write"), cwd=tmp_path)

    assert done.returncode == 2
    assert f"Left on {server.url}: item 3." in done.stdout


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds a worker through /proc")
@pytest.mark.parametrize("ending", ["SIGHUP", "SIGKILL", "a dead worker"])
def test_what_a_run_was_making_when_it_ended_is_removed(tmp_path, service, ending):
    stored, may_answer = threading.Event(), threading.Event()

    async def stalling(request):
        reply = await service.answer(request)
        if request.method == "POST" and not stored.is_set():
            stored.set()
            await asyncio.to_thread(may_answer.wait, 120)
        return reply

    with recording(stalling) as server:
        workers = ["-n", 1] if ending == "a dead worker" else []
        arguments = command(tmp_path, service, server, "write,delete", *workers)
        with started(*arguments, cwd=tmp_path) as process:
            assert stored.wait(120)
            [log] = (tmp_path / "reports" / "leftovers").glob("*.jsonl")
            assert json.loads(log.read_text())["marks"][0] in service.tables["items"]["3"]["name"]
            if workers:
                children = Path(f"/proc/{process.pid}/task").glob("*/children")
                os.kill(int("".join(each.read_text() for each in children)), signal.SIGKILL)
            else:
                process.send_signal(getattr(signal, ending))
            process.communicate(timeout=120)
        may_answer.set()
        if ending == "SIGKILL":
            assert made(service) == ["3"]
            run_troth(*arguments, cwd=tmp_path)

    assert list(service.tables["items"]) == ["1", "2"]
