"""What may leave, and what may not."""

import pytest
from aiohttp import web

from troth._errors import TrothError
from troth.history._har import write_har

SPEND = ["write", "spend"]


def test_only_reads_leave_by_default(shop):
    server = shop.serve()

    shop.check(server, lambda run: [run.call("list"), run.call("order")], search=True)

    assert {request.method for request in server.requests} == {"GET"}
    assert {"permission to spend (--allow spend)", "permission to write (--allow write)"} <= set(shop.gaps)


def test_an_allowed_effect_is_fuzzed_only_on_a_throwaway(shop):
    careful, throwaway = shop.serve(), shop.serve()

    shop.check(careful, allow=SPEND, search=True)
    shop.check(throwaway, allow=SPEND, search=True, disposable=True)

    assert "POST /orders" not in careful.lines
    assert "POST /orders" in throwaway.lines


def test_a_burst_is_paid_for_whole_or_not_sent(shop):
    server = shop.serve()

    def spend(run):
        for _ in range(3):
            run.together(*[run.prepare("order")] * 3)

    shop.check(server, spend, allow=SPEND, budget=7)

    assert server.lines == ["POST /orders"] * 6
    assert shop.gaps == ["a larger budget (--budget N)"]


@pytest.mark.parametrize("disposable", [False, True])
@pytest.mark.parametrize(("operation", "path"), [("cancel", {"id": "theirs"}), ("clear", {})])
def test_a_run_deletes_only_what_it_made(shop, disposable, operation, path):
    server = shop.serve()

    shop.check(server, lambda run: run.call(operation, **path), allow=["delete"], disposable=disposable)

    assert server.lines == []


def test_what_was_made_is_removed_or_listed(shop):
    server = shop.serve()

    def make(run):
        run.made("order", "o1", run.prepare("cancel", id="o1"))
        run.made("receipt", "r1")
        run.made("order", None, run.prepare("cancel", id="None"))
        raise RuntimeError("a bug in the scenario")

    verdicts = shop.check(server, make, allow=["delete"])

    assert server.lines == ["DELETE /orders/o1"]
    assert shop.checked.record.metadata.outcomes[-1].left == [
        "order with no id in the reply",
        "receipt r1",
    ]
    assert verdicts["status-documented"].result == "error"


@pytest.mark.parametrize(("visible", "left"), [(True, []), (False, ["order o1"])])
def test_a_404_means_gone_only_if_the_remover_could_see_it(shop, visible, left):
    async def missing(request):
        return web.json_response({}, status=404)

    def make(run):
        run.made("order", "o1", run.prepare("cancel", id="o1"), visible=visible)

    shop.check(shop.serve(missing), make, allow=["delete"])

    assert shop.checked.record.metadata.outcomes[-1].left == left


def test_what_may_not_be_deleted_is_listed(shop):
    server = shop.serve()

    shop.check(server, lambda run: run.made("order", "o1", run.prepare("cancel", id="o1")))

    assert server.lines == []
    assert shop.checked.record.metadata.outcomes[-1].left == ["order o1"]


def test_a_path_value_cannot_lead_to_another_operation(shop):
    server = shop.serve()

    shop.check(server, lambda run: [run.made("order", ""), run.call("cancel", id="")], allow=["delete"])

    assert server.lines == []


@pytest.mark.parametrize(
    ("values", "number", "sent"),
    [
        ({}, "+15550100", 0),
        ({"phone": "+15550100"}, "+15550199", 0),
        ({"phone": "+15550100"}, "+15550100", 1),
    ],
)
def test_only_the_users_own_number_is_dialled(shop, values, number, sent):
    server = shop.serve()

    shop.check(server, lambda run: run.call("ring", {"to": number}), allow=["dial"], values=values)

    assert len(server.requests) == sent


def test_an_excluded_operation_is_never_called(shop):
    server = shop.serve()

    shop.check(server, lambda run: run.call("read", id="o1"), exclude=["GET /orders/*"], search=True)

    assert {request.path for request in server.requests} == {"/orders"}


def test_no_redirect_is_followed(shop):
    elsewhere = shop.serve()

    async def redirect(request):
        return web.Response(status=307, headers={"Location": elsewhere.url + "/orders"})

    server = shop.serve(redirect)

    shop.check(server, lambda run: [run.call("list"), run.connect("/orders", key="key").close()])

    assert elsewhere.lines == []
    assert [exchange.status for exchange in shop.checked.record.exchanges] == [307, 307]


def test_another_origin_is_reached_only_if_named_and_gets_no_credential(shop):
    server, elsewhere = shop.serve(), shop.serve()

    def download(run):
        run.fetch(elsewhere.url + "/file", key="key")

    shop.check(server, download)
    assert elsewhere.lines == []

    shop.check(server, download, origins=[elsewhere.url], headers={"X-Gateway": "private"})
    [request] = elsewhere.requests
    assert not {"authorization", "x-gateway"} & request.headers.keys()


def test_a_dropped_write_is_not_sent_again(shop):
    async def drop(request):
        request.transport.abort()
        return web.Response()

    server = shop.serve(drop)

    shop.check(
        server, lambda run: [run.call("order"), run.call("cancel", id=run.uuid())], allow=[*SPEND, "delete"]
    )

    assert [each.method for each in server.requests if each.method != "GET"] == ["POST", "DELETE"]


def test_a_rate_limit_is_waited_out_within_the_deadline(shop):
    async def limited(request):
        wait = ["0", None, "3600"][len(server.requests) - 1]
        return (
            web.json_response({}, status=429, headers={"Retry-After": wait})
            if wait
            else web.json_response({})
        )

    server = shop.serve(limited)

    shop.check(server, lambda run: [run.call("list"), run.call("list")])

    assert [exchange.status for exchange in shop.checked.record.exchanges] == [429, 200, 429]
    assert shop.gaps == ["the server said to wait 3,600 s, which is longer than the run"]


def test_a_known_rate_limit_is_not_run_into(shop):
    server, shop.contract.rate = shop.serve(), (3, 3600)

    shop.check(server, lambda run: [run.call("list") for _ in range(5)])

    assert len(server.requests) == 3


def test_a_scenario_sees_aliases_and_the_server_sees_secrets(shop):
    async def mint(request):
        return web.json_response({"token": "minted/secret+1", "you": dict(request.headers)})

    server = shop.serve(mint)

    def use_token(run):
        run.call("list", key=run.call("list").json["token"])

    shop.check(server, use_token, headers={"X-Api-Key": "gateway-secret"})

    assert [request.headers["authorization"] for request in server.requests] == [
        "Bearer shop-secret-key",
        "Bearer minted/secret+1",
    ]
    kept = write_har([shop.checked.record]).decode()
    assert not any(secret in kept for secret in ("shop-secret-key", "minted", "gateway-secret"))


def test_a_credential_given_as_a_header_is_the_key(shop):
    server = shop.serve()

    def both(run):
        run.call("list")
        run.call("list", key=None)

    shop.check(server, both, keys={}, headers={"Authorization": "Bearer from-a-header"})

    assert [request.headers.get("authorization") for request in server.requests] == [
        "Bearer from-a-header",
        None,
    ]


def test_without_a_key_nothing_that_needs_one_is_sent(shop):
    server = shop.serve()

    shop.check(server, lambda run: run.call("list"), keys={})

    assert (server.lines, shop.gaps) == ([], ["a key (TROTH_KEY)"])


def test_a_key_that_is_refused_everywhere_ends_the_run(shop):
    async def refuse(request):
        return web.json_response({}, status=401)

    del shop.contract.probe

    with pytest.raises(TrothError, match="refused TROTH_KEY: GET /orders -> 401"):
        shop.check(shop.serve(refuse), lambda run: run.call("list"))


@pytest.mark.parametrize(("disposable", "staged"), [(False, []), (True, ["POST /_troth/clock"])])
def test_a_hook_with_no_worlds_is_used_only_on_a_throwaway(shop, disposable, staged):
    async def hook(request):
        return web.json_response({"supports": ["clock"]})

    server = shop.serve(hook)

    shop.check(server, lambda run: run.advance(60), control=server.url, disposable=disposable)

    assert server.lines == ["GET /_troth/", *staged]


def test_staged_settings_are_put_back_in_a_shared_world(shop):
    async def hook(request):
        return web.json_response(
            {"supports": ["accounts"], "settings": ["open"]} if request.path == "/_troth/" else shown
        )

    shown = {"settings": {"open": True}}
    server = shop.serve(hook)

    shop.check(server, lambda run: run.stage(open=False), control=server.url + "/_troth/", disposable=True)

    assert [each.body for each in server.requests if each.method == "PATCH"] == [
        b'{"open":false}',
        b'{"open":true}',
    ]
