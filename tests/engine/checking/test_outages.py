"""A server that says when to come back is believed, within reason."""

from email.utils import formatdate

import pytest
from aiohttp import web

from troth.checking import Run

NOW = 2_000_000_000  # on the server's clock, which is far from ours


@pytest.fixture
def waits(monkeypatch):
    noted = []
    monkeypatch.setattr(Run, "sleep", lambda run, seconds: noted.append(round(seconds)))
    return noted


def down(times, told):
    replies = iter([503] * times)

    async def answer(request):
        headers = {"Retry-After": told, "Date": formatdate(NOW, usegmt=True)}
        return web.json_response({}, status=next(replies, 200), headers=headers)

    return answer


def statuses(shop):
    return [each.status for each in shop.checked.record.exchanges]


@pytest.mark.parametrize("told", ["7", formatdate(NOW + 7, usegmt=True)])
def test_an_outage_is_waited_out(shop, waits, told):
    shop.check(shop.serve(down(1, told)), lambda run: run.call("list"))

    assert (statuses(shop), waits) == ([503, 200], [7])


def test_an_outage_that_never_ends_is_waited_for_once(shop, waits):
    shop.check(shop.serve(down(99, "7")), lambda run: [run.call("list"), run.call("list")])

    assert (statuses(shop), waits) == ([503] * 4, [7, 7])


@pytest.mark.parametrize(("operation", "told"), [("list", "3600"), ("order", "1")])
def test_neither_a_long_outage_nor_a_write_is_tried_again(shop, waits, operation, told):
    shop.check(shop.serve(down(1, told)), lambda run: run.call(operation), allow="write,spend")

    assert (statuses(shop), waits) == ([503], [])


def test_a_rate_limit_may_name_a_date(shop):
    async def limited(request):
        headers = {"Retry-After": formatdate(NOW + 7200, usegmt=True), "Date": formatdate(NOW, usegmt=True)}
        return web.json_response({}, status=429, headers=headers)

    shop.check(shop.serve(limited), lambda run: run.call("list"))

    assert shop.gaps == ["the server said to wait 7,200 s, which is longer than the run"]
