import json
from contextlib import ExitStack

import pytest
from aiohttp import web

from support.recording import recording
from troth._gate.settings import Settings
from troth._registry import Api
from troth.checking import Contract, Effect
from troth.checking.runner import check

ANY = {"description": "", "content": {"application/json": {"schema": {"type": "object"}}}}
REPLIES = {"200": ANY, "401": ANY, "404": ANY, "429": ANY, "500": ANY}
ID = [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}]
SHOP = {
    "openapi": "3.1.0",
    "info": {"title": "Shop", "version": "1"},
    "servers": [{"url": "https://shop.invalid"}],
    "security": [{"bearer": []}],
    "components": {"securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
    "paths": {
        "/orders": {
            "get": {"operationId": "list", "responses": REPLIES},
            "post": {"operationId": "order", "responses": REPLIES},
            "delete": {"operationId": "clear", "responses": REPLIES},
        },
        "/orders/{id}": {
            "parameters": ID,
            "get": {"operationId": "read", "responses": REPLIES},
            "delete": {"operationId": "cancel", "responses": REPLIES},
        },
        "/calls": {"post": {"operationId": "ring", "responses": REPLIES}},
    },
}


async def fine(request):
    return web.json_response({"id": "o1"})


class Shop:
    """A made-up API whose contract each test writes, and a recording server to check."""

    def __init__(self, file, stack):
        self.api = Api("shop", str(file))
        self.contract = self.api.contract = Contract()
        self.contract.effects = {"order": "write spend", "ring": "dial"}
        self.contract.own_effects = {"dial": Effect(only_to="phone")}
        self.contract.probe = lambda run, key: None
        self._stack = stack

    def serve(self, answer=fine):
        return self._stack.enter_context(recording(answer))

    def check(self, server, scenario=None, **settings):
        if scenario:
            self.contract.scenarios.clear()
            self.contract.scenario()(scenario)
        usual = {"url": server.url, "keys": {"key": "shop-secret-key"}, "search": False}
        self.checked = check(self.api, Settings(**usual | settings))
        return {verdict.promise.id: verdict for verdict in self.checked.verdicts}

    @property
    def gaps(self):
        return [str(gap) for outcome in self.checked.record.metadata.outcomes for gap in outcome.gaps]


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.json").write_text(json.dumps(SHOP))
    with ExitStack() as stack:
        yield Shop(tmp_path / "shop.json", stack)
