"""`--fail-fast` goes past the breaches that the known failures accept, and no others."""

import pytest
from aiohttp import web

from troth._gate.known import KnownFailure


async def crashing(request):
    return web.json_response({}, status=500)


@pytest.mark.parametrize(
    ("operation", "cause", "goes_on"),
    [("", "", True), ("list", "", True), ("read", "", False), ("", "x", False)],
)
def test_it_stops_at_a_new_cause_of_a_known_promise(shop, operation, cause, goes_on):
    server = shop.serve(crashing)
    known = [KnownFailure("shop/no-server-error", "Ticket 1", operation, cause)]

    shop.check(
        server, lambda run: run.call("list"), known=known, fail_fast=True, search=True, only="no-server-error"
    )

    assert any(line.startswith("GET /orders/") for line in server.lines) == goes_on
