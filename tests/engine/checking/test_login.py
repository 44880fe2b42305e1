"""A run logs in by itself, and again whenever its key stops working."""

import base64
import json
import shlex
import sys
from dataclasses import dataclass, field

import pytest
from aiohttp import web

from support.recording import recording
from troth._errors import TrothError
from troth._gate.settings import Settings
from troth._registry import find_api
from troth._reporting.build import compile_report
from troth._reporting.files import write_reports
from troth.checking.runner import check

SECRET = "s3cret: with+signs"
OK = {"description": "", "content": {"application/json": {"schema": {"type": "object"}}}}
LIMIT = {"name": "limit", "in": "query", "schema": {"type": "integer", "minimum": 1, "maximum": 9}}


def document(flow="clientCredentials", token_url="/token"):
    scheme = {"type": "oauth2", "flows": {flow: {"tokenUrl": token_url, "scopes": {"read": ""}}}}
    responses = {"200": OK, "400": OK, "401": OK, "403": OK}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Notes", "version": "1"},
        "security": [{"login": []}],
        "components": {
            "securitySchemes": {"login": scheme if flow else {"type": "http", "scheme": "bearer"}}
        },
        "paths": {
            path: {"get": {"parameters": [LIMIT], "responses": responses}}
            for path in ("/notes", "/tags", "/people", "/vault")
        },
    }


@dataclass
class Notes:
    """Each token is good for a few requests. `/vault` refuses everybody."""

    takes: str = "header"  # where the name and the secret must be
    uses: int = 7
    refusal: int = 401
    expires_in: float | None = None
    left: dict = field(default_factory=dict)  # uses, by token

    async def __call__(self, request):
        if request.path == "/token":
            return await self.log_in(request)
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not self.left.get(token):
            return web.json_response({}, status=self.refusal)
        self.left[token] -= 1
        if request.path == "/vault":
            return web.json_response({}, status=self.refusal)
        valid = request.query.get("limit", "1") in list("123456789")
        return web.json_response({"echo": token}, status=200 if valid else 400)

    async def log_in(self, request):
        form = await request.post()
        basic = "Basic " + base64.b64encode(b"ann:s3cret%3A+with%2Bsigns").decode()
        accepted = {
            "header": request.headers.get("authorization") == basic,
            "body": (form.get("client_id"), form.get("client_secret")) == ("ann", SECRET),
            "password": (form.get("username"), form.get("password")) == ("ann", SECRET),
            "anyone": True,
        }
        if not accepted[self.takes]:
            return web.json_response({"error": "invalid_client"}, status=401)
        token = f"issued-{len(self.left)}-0123456789"
        self.left[token] = self.uses
        return web.json_response({"access_token": token, "expires_in": self.expires_in})


def run(server, spec, **options):
    options.setdefault("logins", {"key": f"ann:{SECRET}"})
    return check(find_api(spec), Settings(url=server.url, keys={}, timeout=60, **options))


def statuses_with_the_key(checked):
    keyed = (each for each in checked.record.exchanges if each.credential == "offered")
    return {each.status for each in keyed if each.request.path != "/vault"}


@pytest.mark.parametrize(
    ("flow", "takes"),
    [("clientCredentials", "header"), ("clientCredentials", "body"), ("password", "password")],
)
def test_a_token_is_renewed_when_it_stops_working_and_no_secret_is_written(flow, takes, tmp_path):
    notes = Notes(takes, uses=25)
    with recording(notes) as server:
        checked = run(server, document(flow))
    report = compile_report([checked])
    write_reports(tmp_path, report, [checked.record])

    assert len(notes.left) > 1
    assert statuses_with_the_key(checked) == {200, 400}
    assert len({each.caller for each in checked.record.exchanges if each.credential == "offered"}) == 1
    assert report.having("broken") == [] and not report.runs[0].obstacle
    written = "".join(file.read_text() for file in tmp_path.iterdir() if file.is_file())
    assert "issued-" not in written and "s3cret" not in written


def test_a_dead_key_is_told_from_a_forbidden_route_where_both_get_403():
    notes = Notes(uses=25, refusal=403)
    with recording(notes) as server:
        checked = run(server, document())

    assert len(notes.left) > 1
    assert statuses_with_the_key(checked) == {200, 400}


@pytest.mark.parametrize(("refusal", "most"), [(401, 2), (403, 1)])
def test_a_route_that_refuses_everybody_does_not_cause_a_login_each_time(refusal, most):
    notes = Notes(uses=10_000, refusal=refusal)
    with recording(notes) as server:
        run(server, document())

    assert server.lines.count("GET /vault") > 2 and len(notes.left) <= most


def test_a_token_is_renewed_before_its_time_is_up():
    notes = Notes(uses=10_000, expires_in=1e-6)
    with recording(notes) as server:
        run(server, document(), exclude=["/vault"])

    assert len(notes.left) > 2


def test_a_command_gives_the_key_and_runs_again_when_it_stops_working():
    notes = Notes("anyone", uses=40)
    with recording(notes) as server:
        code = (
            "import http.client, json; "
            f"c = http.client.HTTPConnection({server.url.removeprefix('http://')!r}); "
            "c.request('POST', '/token'); print(json.load(c.getresponse())['access_token'])"
        )
        command = shlex.join([sys.executable, "-c", code])
        checked = run(server, document(None), logins={}, key_commands={"key": command})

    assert len(notes.left) > 1
    assert statuses_with_the_key(checked) == {200, 400}


def test_a_secret_goes_to_another_origin_only_when_the_user_names_it():
    notes = Notes(uses=10_000)
    with recording(notes) as server, recording(notes) as issuer:
        spec = document(token_url=f"{issuer.url}/token")
        with pytest.raises(TrothError, match="--token-url"):
            run(server, spec)
        assert issuer.lines == []

        checked = run(server, spec, token_url=f"{issuer.url}/token", headers={"X-Team": "docs"})

    assert 200 in statuses_with_the_key(checked)
    assert "x-team" not in json.dumps([each.headers for each in issuer.requests])


@pytest.mark.parametrize(
    ("flow", "options", "cause"),
    [
        (
            "clientCredentials",
            {"logins": {"key": "ann:wrong"}},
            r"refused TROTH_LOGIN: status 401 \(invalid_client\)",
        ),
        (
            "clientCredentials",
            {"logins": {"other": "ann"}},
            "TROTH_OTHER_LOGIN must be written as NAME:SECRET",
        ),
        (None, {}, "declares no OAuth2"),
        (None, {"logins": {}, "key_commands": {"key": "exit 3"}}, "--key-command ended with status 3"),
        (None, {"logins": {}, "key_commands": {"key": "echo a; echo b"}}, "on one line"),
    ],
)
def test_a_login_that_fails_names_its_cause(flow, options, cause):
    with recording(Notes()) as server, pytest.raises(TrothError, match=cause):
        run(server, document(flow), **options)
