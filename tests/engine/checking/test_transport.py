"""HTTP as servers really send it, the clock, proxy variables, and the bound on kept bodies."""

import time
from itertools import pairwise

import pytest
from aiohttp import web

from troth._env_proxy import proxy_for
from troth._errors import TrothError
from troth._gate.transport import now
from troth.checking import witness
from troth.history import _allowance


def list_orders(run):
    run.call("list")


def test_many_headers_and_several_cookies_are_read(shop):
    async def answer(request):
        headers = [(f"X-Flag-{n}", "1") for n in range(300)]
        headers += [("Set-Cookie", "a=1; Expires=Thu, 01 Jan 2099 00:00:00 GMT"), ("Set-Cookie", "b=2")]
        return web.Response(text="{}", content_type="application/json", headers=headers)

    shop.check(shop.serve(answer), list_orders)

    [exchange] = [each.revealed() for each in shop.checked.record.exchanges if each.source.endswith("orders")]
    assert exchange.headers["x-flag-299"] == "1"
    assert exchange.headers["set-cookie"].split("\n") == ["a=1; Expires=Thu, 01 Jan 2099 00:00:00 GMT", "b=2"]


@pytest.mark.parametrize(
    ("body", "complaint"),
    [(rb'{"cut": "\ud83d"}', None), (b"\xef\xbb\xbf{}", "byte order mark"), (b'{"a": "\xf8"}', "UTF-8")],
)
def test_odd_json_is_read_or_its_fault_is_named(shop, body, complaint):
    async def answer(request):
        return web.Response(body=body, content_type="application/json")

    verdict = shop.check(shop.serve(answer), list_orders)["body-matches-schema"]

    exchange = shop.checked.record.exchanges[-1]
    assert verdict.result == ("broken" if complaint else "held")
    if complaint:
        assert complaint in exchange.problems[0].message
    else:
        assert exchange.get("cut") == "\ufffd"


def test_readings_of_a_coarse_clock_are_still_in_order(monkeypatch):
    stuck = time.perf_counter()
    monkeypatch.setattr(time, "perf_counter", lambda: stuck)

    assert all(earlier < later for earlier, later in pairwise([now() for _ in range(100)]))


@pytest.fixture
def proxy_variables(monkeypatch):
    def set_only(**variables):
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.upper(), raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_only


def test_a_check_goes_through_the_proxy_that_the_environment_names(shop, proxy_variables):
    proxy = shop.serve()
    proxy_variables(HTTP_PROXY=proxy.url)

    verdicts = shop.check(proxy, list_orders, url="http://shop.invalid")

    assert verdicts["body-matches-schema"].result == "held"
    assert {each.headers["host"] for each in proxy.requests} == {"shop.invalid"}


def test_some_hosts_are_reached_without_the_proxy(proxy_variables):
    proxy_variables(
        HTTPS_PROXY="proxy.invalid:3128", ALL_PROXY="socks5://proxy.invalid", NO_PROXY=".own.invalid"
    )

    assert proxy_for("wss://shop.invalid/talk") == "http://proxy.invalid:3128"
    for url in ("https://api.own.invalid", "https://localhost:8443", "http://127.0.0.1:1", "http://[::1]"):
        assert proxy_for(url) is None
    with pytest.raises(TrothError, match="ALL_PROXY is not an HTTP proxy"):
        proxy_for("http://shop.invalid")


def test_kept_bodies_are_bounded_and_a_dropped_one_is_a_witness_of_its_schema_alone(shop, monkeypatch):
    size, count = 100_000, 12
    monkeypatch.setattr(_allowance, "MAX_BYTES", 10 * size)
    replies = iter([{"data": "x" * size}] * (count - 1) + [["x" * size]])

    async def answer(request):
        return web.json_response(next(replies))

    def read_them_all(run):
        assert all(run.call("list").json for _ in range(count))  # a scenario still gets each whole

    @shop.contract.promise("own", cites="#/paths")
    def own(history):
        """Each list is a witness."""
        return map(witness, history.ok("list"))

    verdicts = shop.check(shop.serve(answer), read_them_all)

    kept = [each for each in shop.checked.record.exchanges if each.body]
    assert 0 < len(kept) < 10
    assert (verdicts["own"].result, verdicts["own"].tally.witnesses) == ("held", len(kept))
    schema = verdicts["body-matches-schema"]
    assert (schema.result, schema.tally.witnesses) == ("broken", count - 1)
