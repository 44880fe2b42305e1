"""An API key in the Authorization header, whose prefix only the scheme's description names."""

import json
import subprocess

import httpx
import pytest
from aiohttp import web

from support.command import TROTH, environment
from support.documents import obj, op, write_document
from support.recording import recording
from troth._registry import find_api
from troth.testing import Server

KEY = "a1b2c3d4e5f6a7b8c9d0"
DJANGOS = 'Token-based authentication with required prefix "Token"'


def document(folder, description):
    scheme = {"type": "apiKey", "in": "header", "name": "Authorization", "description": description}
    operations = {"GET /me": op(obj("name", name="string"))}
    return write_document(
        folder, operations, security=[{"key": []}], components={"securitySchemes": {"key": scheme}}
    )


async def answer(request):
    return web.json_response(
        {}, status=200 if request.headers.get("authorization") == f"Token {KEY}" else 401
    )


def check(folder, description, server, key):
    command = [*TROTH, "check", document(folder, description), "--url", server.url]
    return subprocess.run(command, cwd=folder, env=environment(TROTH_KEY=key), capture_output=True, text=True)


@pytest.mark.parametrize(
    ("description", "sent"),
    [
        (DJANGOS, "Token k"),
        ('Tokens must be prepended with "token" and a space.', "token k"),
        ("Send `Authorization: Bearer <your key>`.", "Bearer k"),
        ("Use the prefix 'Key '.", "Key k"),
        ('Live keys have the prefix "sk_live".', "k"),
        ("Your token, from the Token page.", "k"),
    ],
)
def test_the_prefix_is_read_from_the_description(tmp_path, description, sent):
    assert find_api(document(tmp_path, description)).spec.schemes["key"].format_credential("k") == sent


@pytest.mark.parametrize(
    ("description", "key"), [(DJANGOS, KEY), (DJANGOS, f"Token {KEY}"), ("", f"Token {KEY}")]
)
def test_a_key_that_works_for_the_check_works_for_its_curl_line(tmp_path, description, key):
    with recording(answer) as server:
        done = check(tmp_path, description, server, key)
        report = json.loads((tmp_path / "reports/report.json").read_text())
        [curl] = [each["curl"] for promise in report["promises"] for each in promise.get("breaches", ())]
        shown = subprocess.run(
            ["sh", "-c", f"printf '%s\\n' {curl}"], env={"TROTH_KEY": key}, capture_output=True, text=True
        )

    assert "BROKEN openapi/body-matches-schema" in done.stdout
    assert KEY not in done.stdout + (tmp_path / "reports/history.har").read_text()
    assert f"Authorization: Token {KEY}" in shown.stdout.splitlines()


def test_a_refused_key_may_lack_a_prefix_that_nothing_names(tmp_path):
    with recording(answer) as server:
        done = check(tmp_path, "", server, KEY)

    assert (done.returncode, "needs a prefix" in done.stderr) == (2, True)


@pytest.mark.parametrize("key", [KEY, f"Token {KEY}"])
def test_a_mock_takes_its_key_with_the_prefix(tmp_path, key):
    api = find_api(document(tmp_path, DJANGOS))

    with Server(api, mock=api.inferred_mock(key)) as server, server.world() as world:
        statuses = [
            httpx.get(f"{world.url}/me", headers={"authorization": each}).status_code
            for each in (f"Token {KEY}", f"Bearer {KEY}")
        ]
        assert world.headers == {"Authorization": f"Token {KEY}"}

    assert statuses == [200, 401]
