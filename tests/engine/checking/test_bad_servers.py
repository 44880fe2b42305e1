"""A server that misbehaves gets a verdict, and can neither hang nor exhaust the run."""

import asyncio
import gzip
from contextlib import suppress

import pytest
from aiohttp import web

from troth._gate import limits, transport
from troth.checking import Skip, holds


def read_id(run):
    run.call("read", id=run.call("list").json["id"])


async def hang(request):
    await asyncio.sleep(3600)


async def drop(request):
    request.transport.abort()
    return web.Response()


async def not_http(request):
    request.transport.write(b"\x00\xff hello\r\n\r\n")
    request.transport.close()
    return web.Response()


async def html(request):
    return web.Response(text="<h1>Welcome</h1>", content_type="text/html")


async def broken_json(request):
    return web.Response(text='{"id": ', content_type="application/json")


async def deep_json(request):
    return web.Response(text="[" * 200_000, content_type="application/json")


async def bomb(request):
    body = gzip.compress(b" " * 2**24)
    return web.Response(body=body, content_type="application/json", headers={"Content-Encoding": "gzip"})


async def not_gzip(request):
    return web.Response(body=b"{}", content_type="application/json", headers={"Content-Encoding": "gzip"})


def pouring(chunk, pause):
    async def pour(request):
        reply = web.StreamResponse(headers={"Content-Type": "application/json"})
        await reply.prepare(request)
        with suppress(ConnectionError):
            while True:
                await reply.write(chunk)
                await asyncio.sleep(pause)
        return reply

    return pour


@pytest.mark.parametrize(
    ("answer", "timeout", "promise", "actual"),
    [
        (hang, 0.2, "no-server-error", "no reply in time, 3 times"),
        (pouring(b" ", 60), 0.2, "no-server-error", "no reply in time, 3 times"),
        (drop, 60, "no-server-error", "the connection dropped, 3 times"),
        (not_http, 60, "no-server-error", "the connection dropped, 3 times"),
        (not_gzip, 60, "no-server-error", "the connection dropped, 3 times"),
        (pouring(b" " * 2**16, 0), 60, "no-server-error", "an endless reply, 3 times"),
        (bomb, 60, "no-server-error", "an endless reply, 3 times"),
        (html, 60, "content-type-documented", "text/html"),
        (broken_json, 60, "body-matches-schema", "cannot be read as application/json"),
        (deep_json, 60, "body-matches-schema", "nested too deeply"),
    ],
)
def test_it_gets_a_verdict(shop, monkeypatch, answer, timeout, promise, actual):
    monkeypatch.setattr(transport, "MAX_BYTES", 2**20)

    verdicts = shop.check(shop.serve(answer), read_id, timeout=timeout)

    assert {name for name, verdict in verdicts.items() if verdict.result in ("broken", "error")} == {promise}
    assert actual in verdicts[promise].tally.ranked()[0][1].finding.actual


def test_one_dropped_connection_is_bad_luck(shop):
    async def drop_once(request):
        return await drop(request) if len(server.requests) == 1 else web.json_response({"id": "o1"})

    server = shop.serve(drop_once)

    assert shop.check(server, read_id)["no-server-error"].result == "held"


@pytest.mark.parametrize(("failures", "result"), [(2, "held"), (3, "broken")])
def test_a_passing_failure_must_not_recur(shop, failures, result):
    async def flaky(request):
        return web.json_response({}, status=500 if len(server.requests) <= failures else 200)

    server, shop.contract.is_transient = shop.serve(flaky), lambda exchange: True

    assert shop.check(server, lambda run: run.call("list"))["no-server-error"].result == result


@pytest.mark.parametrize(("answer", "timeout"), [(hang, 0.05), (bomb, 60)])
def test_a_server_that_never_finishes_is_given_up(shop, monkeypatch, answer, timeout):
    monkeypatch.setattr(transport, "MAX_BYTES", 2**20)
    server = shop.serve(answer)

    shop.check(server, lambda run: [run.call("list") for _ in range(50)], timeout=timeout)

    assert len(shop.checked.record.exchanges) == 6
    assert shop.gaps == ["the server stopped answering"]


def test_our_own_deadline_is_not_the_servers_fault(shop):
    verdicts = shop.check(
        shop.serve(hang), lambda run: run.together(*[run.prepare("list")] * 4), max_time=0.3
    )

    assert verdicts["no-server-error"].result == "not_exercised"


@pytest.mark.parametrize(("answer", "result"), [(broken_json, "not_exercised"), (None, "error")])
def test_a_promise_that_raises_is_our_error_unless_the_reply_was_malformed(shop, answer, result):
    @shop.contract.promise("has-total", cites="#/paths")
    def has_total(history):
        """An order has a total."""
        for exchange in history.ok("list"):
            yield holds(exchange.json["total"], "a total", "none", exchange)

    server = shop.serve(answer) if answer else shop.serve()

    assert shop.check(server, lambda run: run.call("list"))["has-total"].result == result


def test_work_that_never_ends_is_not_waited_for_again_and_again(shop, monkeypatch):
    monkeypatch.setattr(limits, "SHORT_WAIT", 0.01)

    def wait(run):
        for _ in range(limits.MAX_VAIN_WAITS):
            with suppress(Skip):
                run.until(lambda: False, within=0.01, every=0.01)
        run.until(lambda: False, within=600, every=0.01)

    shop.check(shop.serve(), wait)

    assert shop.gaps == ["what a scenario waited for took over 0.01 s (--wait SECONDS)"]


def test_a_stream_that_is_cut_inside_a_key_keeps_none_of_it(shop):
    async def cut(request):
        reply = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await reply.prepare(request)
        await reply.write(b"data: whole\n\ndata: shop-secret-k")
        await asyncio.sleep(0.2)
        return await drop(request)

    shop.check(shop.serve(cut), lambda run: run.call("list"))

    assert b"secret" not in shop.checked.record.exchanges[0].body
