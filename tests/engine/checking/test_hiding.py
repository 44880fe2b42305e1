"""In a check, a promise judges the real values, and no output shows them."""

import json

import pytest
from aiohttp import web

from troth._audit import read_recordings
from troth._reporting.build import compile_report
from troth._reporting.files import write_reports
from troth._runner.judging import judge
from troth.checking import equal, holds

TOKENS = ["aa-11111111111111111", "bb-22222222222222222", "cc-33333333333333333", "dd-44444444444444444"]


def answering(reply):
    async def answer(request):
        return web.json_response(reply(request) if callable(reply) else reply)

    return answer


def list_orders(run):
    run.call("list")


def promising(shop, look):
    @shop.contract.promise("own", cites="#/paths")
    def own(history):
        """It looks at each list."""
        return map(look, history.ok("list"))


def outputs(shop, folder):
    write_reports(folder, compile_report([shop.checked]), [shop.checked.record])
    return "".join(file.read_text() for file in folder.iterdir())


REPLY = {"api_token": TOKENS[0], "credentials": TOKENS, "token": "eth", "coin": "eth", "pin": 4921}
LOOKS = {
    "length": lambda each: equal("length", len(each.get("api_token")), 20, each),
    "prefix": lambda each: equal("start", each.get("api_token")[:3], "aa-", each),
    "order": lambda each: equal("order", each.get("credentials"), sorted(each.get("credentials")), each),
    "equality": lambda each: equal("token", each.get("token"), each.get("coin"), each),
    "number": lambda each: holds(each.get("pin") > 1000, "four digits", "fewer", each),
}


@pytest.mark.parametrize("look", LOOKS)
def test_hiding_breaks_no_promise_in_the_run_or_in_its_history(shop, tmp_path, look):
    promising(shop, LOOKS[look])

    assert shop.check(shop.serve(answering(REPLY)), list_orders)["own"].result == "held"

    assert not any(token in outputs(shop, tmp_path / "out") for token in TOKENS)
    again = judge(shop.api, read_recordings(shop.api, [tmp_path / "out/history.har"]).record)
    assert not [each.promise.id for each in again.verdicts if each.result in ("broken", "error")]


def test_hiding_covers_up_no_breach(shop, tmp_path):
    promising(shop, lambda each: equal("password", each.get("password"), None, each))

    verdict = shop.check(shop.serve(answering({"password": "hunt3r"})), list_orders)["own"]

    assert verdict.result == "broken"
    assert "hunt3r" not in outputs(shop, tmp_path / "out")


def test_the_traceback_of_a_promise_holds_no_secret(shop, tmp_path):
    promising(shop, lambda each: {}[each.get("api_token")])

    assert shop.check(shop.serve(answering(REPLY)), list_orders)["own"].result == "error"
    assert TOKENS[0] not in outputs(shop, tmp_path / "out")


def test_a_caller_equals_the_token_that_was_issued(shop):
    @shop.contract.promise("own", cites="#/paths")
    def own(history):
        """The read is made with the token of the list."""
        [listing], [read] = history.ok("list"), history.ok("read")
        yield equal("callers", {read.caller, listing.get("api_token")}, {TOKENS[0]}, read)

    def use_token(run):
        run.call("read", id="o1", key=run.call("list").get("api_token"))

    assert shop.check(shop.serve(answering(REPLY)), use_token)["own"].result == "held"


def test_what_the_user_gives_is_hidden_when_it_is_echoed(shop, tmp_path):
    given = {
        "headers": {"X-Gate": "gate-4f9a1c77", "Accept": "application/json"},
        "values": {"botToken": "bot-4f9a1c77", "tax": "tax-4f9a1c77", "id": "order-1234567"},
        "secret_names": ["tax"],
    }
    echo = {"seen": "gate-4f9a1c77 bot-4f9a1c77 tax-4f9a1c77 order-1234567 application/json"}

    shop.check(shop.serve(answering(echo)), list_orders, **given)

    written = outputs(shop, tmp_path / "out")
    assert "4f9a1c77" not in written
    assert "order-1234567 application/json" in written


def test_a_secret_is_hidden_in_replies_that_came_before_it_was_named(shop, tmp_path):
    def reply(request):
        return {"note" if request.path == "/orders" else "api_token": TOKENS[0]}

    def list_then_read(run):
        run.call("list")
        run.call("read", id="o1")

    shop.check(shop.serve(answering(reply)), list_then_read)

    assert TOKENS[0] not in outputs(shop, tmp_path / "out")


def test_a_short_secret_is_hidden_where_the_reply_repeats_it(shop):
    server = shop.serve(answering({"error": "Wrong PIN 492133.", "tries": 492133}))

    shop.check(server, lambda run: run.call("order", {"pin": "492133"}), allow=["write", "spend"])

    [order] = [each for each in shop.checked.record.exchanges if each.operation == "order"]
    alias = json.loads(order.request.body)["pin"]
    assert order.json == {"error": f"Wrong PIN {alias}.", "tries": 492133}
    assert alias.startswith("redacted-")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_secret_is_hidden_in_any_encoding_of_unicode(shop, encoding):
    async def answer(request):
        text = f"<r><password>{TOKENS[0]}</password><echo>shop-secret-key</echo>Zoë</r>"
        return web.Response(body=text.encode(encoding), content_type="application/xml")

    shop.check(shop.serve(answer), list_orders)

    shown = shop.checked.record.exchanges[-1].body.decode(encoding)
    assert TOKENS[0] not in shown and shown.endswith("<echo>redacted-key</echo>Zoë</r>")
