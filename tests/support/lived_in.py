"""Small correct servers that already hold data, each with its document, for tests of harm and leftovers."""

import json
import re
from copy import deepcopy
from urllib.parse import unquote

from aiohttp import web

from support.documents import array, obj, op, reply, write_document
from troth._gate.settings import Settings
from troth._registry import find_api
from troth.checking.runner import check

REFUSALS = {"400": reply(), "404": reply()}
NAME = {"type": "string", "maxLength": 60}


class Service:
    """Tables of rows by key, and routes that work on them. A handler gives a status and a body."""

    def __init__(self):
        self.tables = {}
        self.operations = {}
        self.harm = []  # what happened that no table shows
        self._routes = []

    def route(self, call, operation):
        def register(handler):
            method, path = call.split()
            operation["responses"] = REFUSALS | operation["responses"]
            self.operations[call] = operation
            self._routes.append((method, re.compile(re.sub(r"{\w+}", "([^/]+)", path)), handler))
            self._routes.sort(key=lambda each: each[1].groups)
            return handler

        return register

    def table(self, name, rows=0, key=int, listed=True, **fields):
        """A collection with list, read, update and delete. Its keys count from 1, as in every other."""
        keys = [key(number) for number in range(1, rows + 1)]
        rows = self.tables[name] = {str(each): {"id": each, "name": f"Live {each}"} for each in keys}
        row = obj("id name", id="integer" if key is int else "string", name=NAME, **fields)

        def on_row(act):
            return lambda body, key: act(body, key) if key in rows else (404, None)

        def update(body, key):
            if not isinstance(body.get("name"), str):
                return 400, None
            rows[key]["name"] = body["name"]
            return 200, rows[key]

        if listed:
            self.route(f"GET /{name}", op(array(row)))(lambda body: (200, list(rows.values())))
        self.route(f"GET /{name}/{{id}}", op(row))(on_row(lambda body, key: (200, rows[key])))
        self.route(f"PATCH /{name}/{{id}}", op(row, obj("name", name=NAME)))(on_row(update))
        self.route(f"DELETE /{name}/{{id}}", op(status=204))(on_row(lambda _, k: (204, rows.pop(k) and None)))
        return row

    def insert(self, name, /, **fields):
        """A new row, under the lowest free key."""
        rows = self.tables[name]
        key = next(number for number in range(1, len(rows) + 2) if str(number) not in rows)
        return rows.setdefault(str(key), {"id": key, "name": "New"} | fields)

    def plain(self, name, rows=0, listed=True):
        """A table with an ordinary create too."""
        row = self.table(name, rows, listed=listed)

        @self.route(f"POST /{name}", op(row, obj("name", name=NAME), 201))
        def create(body):
            is_valid = isinstance(body.get("name"), str)
            return (201, self.insert(name, name=body["name"])) if is_valid else (400, None)

    def snapshot(self):
        return deepcopy(self.tables)

    async def answer(self, request):
        try:
            body = json.loads(await request.read())
        except ValueError:
            body = None
        for method, pattern, handler in self._routes:
            if method == request.method and (found := pattern.fullmatch(request.raw_path.partition("?")[0])):
                status, shown = handler(body if isinstance(body, dict) else {}, *map(unquote, found.groups()))
                return (
                    web.Response(status=status) if shown is None else web.json_response(shown, status=status)
                )
        return web.Response(status=404)

    def api(self, folder):
        return find_api(write_document(folder, self.operations))


def operation_of(folder, call, **said):
    spec = find_api(write_document(folder, {call: op(obj(id="string"), **said)})).spec
    return spec, next(iter(spec.operations.values()))


def check_at(api, server, leftovers_dir=None, **settings):
    usual = {"url": server.url, "keys": {}, "shrink": False}
    return check(api, Settings(**usual | settings), leftovers_dir=leftovers_dir)


def left_by(checked):
    return [what for outcome in checked.record.metadata.outcomes for what in outcome.left]
