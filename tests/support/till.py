"""Till: a tiny project with a contract of its own, for tests of the command and of the workers."""

import json

from aiohttp import web

REPLY = {"description": "", "content": {"application/json": {"schema": {"type": "object"}}}}
SALE = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "Till", "version": "1"},
    "security": [{"bearer": []}],
    "components": {"securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
    "paths": {
        "/total": {"get": {"operationId": "total", "responses": {"200": REPLY, "401": REPLY}}},
        "/sales": {"post": {"operationId": "sell", "responses": {"200": REPLY, "401": REPLY}}},
        "/sales/{id}": {
            "delete": {"operationId": "void", "parameters": [SALE], "responses": {"200": REPLY, "401": REPLY}}
        },
    },
}
CONTRACT = '''
import os

from troth.checking import Contract, expect

contract = Contract()
contract.effects = {"sell": "write spend"}


@contract.promise("sale-is-paid", cites="#/paths/~1sales")
def sale_is_paid(history):
    """A sale is paid."""
    for sale in history.ok("sell"):
        yield expect(sale, paid=True)


def add_customer(number):
    def buy(run):
        for _ in range(2):
            sale = run.must("sell", headers={"x-process": str(os.getpid())}).json["id"]
            run.made("sale", sale, run.prepare("void", id=sale))

    buy.__name__ = f"customer_{number}"
    contract.scenario(proves="sale-*", needs="write spend")(buy)


for number in range(6):
    add_customer(number)
'''
KEY = "till-key-0123456789"


def make_project(folder):
    (folder / "specs" / "till").mkdir(parents=True)
    (folder / "specs" / "till" / "openapi.json").write_text(json.dumps(DOCUMENT))
    (folder / "contracts").mkdir()
    (folder / "contracts" / "till.py").write_text(CONTRACT)
    return folder


def till(paid=True):
    sales = iter(range(10_000))

    async def answer(request):
        if request.headers.get("authorization") != f"Bearer {KEY}":
            return web.json_response({"refused": request.headers.get("authorization")}, status=401)
        return web.json_response({"id": f"s{next(sales)}", "paid": paid, "note": f"\x1b[2J[red]{KEY}"})

    return answer
