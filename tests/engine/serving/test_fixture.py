import asyncio
import inspect
import shutil
from pathlib import Path

import pytest

from support.documents import PETS, write_document
from support.kiln import PROJECT, client_of
from troth._cli.mock import mock as mock_command
from troth._errors import TrothError
from troth.testing import Options, Troth

TESTS = """
import asyncio
import json
from urllib.request import Request, urlopen

import aiohttp
import pytest


def test_sync(troth):
    kiln = troth("kiln")
    kiln.stage(fuel=5)
    kiln.faults.add("cracks=wide")
    headers = kiln.headers | {"Content-Type": "application/json"}
    with urlopen(Request(f"{kiln.url}/firings", b'{"name": "Jug"}', headers)) as reply:
        assert json.load(reply)["name"] == "crack wide"
    assert kiln.account()["fuel"] == 4
    kiln.faults.add("no-fuel")


def test_async_in_a_fresh_world(troth):
    kiln = troth("kiln")

    async def use():
        async with aiohttp.ClientSession(kiln.url, headers=kiln.headers) as session:
            firing = await (await session.post("/firings", json={"name": "Jug"})).json()
            stream = await session.get(f"/firings/{firing['id']}/events")
            kiln.clock.advance(1800)
            assert kiln.account()["fuel"] == 9_999
            return await stream.text()

    assert asyncio.run(use()).count("event: firing") == 4
    assert [entry.operation for entry in kiln.journal] == ["fire", "watch"]


def test_a_built_in_api_beside_the_projects_own(troth):
    assert [troth(api).key for api in ("asktone", "kiln")] == ["tone_live_test", "kiln_test"]


def test_a_mistyped_api(troth):
    with pytest.raises(Exception, match="Did you mean 'kiln'"):
        troth("klin")
"""


def test_the_fixture_serves_sync_and_async_clients_and_leaves_nothing_open(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for folder in ("specs", "mocks"):
        shutil.copytree(PROJECT / folder, pytester.path / folder)
    pytester.makepyfile(TESTS)
    result = pytester.runpytest_subprocess("-p", "troth.pytest_plugin", "-W", "error")
    result.assert_outcomes(passed=4)
    assert result.errlines == []


def test_the_fixture_takes_every_option_of_the_command():
    of_command = {parameter.name for parameter in mock_command.params} - {"apis"}
    assert of_command <= {*Options.__annotations__, *inspect.signature(Troth.__call__).parameters}


def test_the_fixture_takes_a_path_and_options_that_stay_with_their_world(troth, tmp_path):
    secured = {
        "security": [{"key": []}],
        "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }
    document = Path(write_document(tmp_path, PETS, **secured))
    (overlay := tmp_path / "overlay.yaml").write_text(
        "overlay: 1.0.0\nactions: [{target: $.security, remove: true}]"
    )

    def status(world, key):
        with client_of(world.url, {"Authorization": f"Bearer {key}"} if key else {}) as client:
            return client.get("/pets/1").status_code

    keyed = troth(document, key="only", empty=True)
    assert [status(keyed, "only"), status(keyed, "any"), status(troth(document), "any")] == [404, 401, 200]
    assert [status(troth(document, overlays=[overlay]), None), status(troth(document), None)] == [200, 401]
    with pytest.raises(TrothError, match="Did you mean 'variants'"):
        troth(document, variant="gzip")


def test_a_mistyped_operation_is_not_an_empty_journal(kiln):
    kiln.fire()
    assert len(kiln.world.journal.of("fire")) == len(kiln.world.journal.of("POST /firings")) == 1
    with pytest.raises(TrothError, match="Did you mean 'fire'"):
        kiln.world.journal.of("fires")
    assert kiln.client.get("/_troth/journal?operation=fires").status_code == 400


def test_advance_until_awaits_an_async_condition(kiln):
    async def is_in(firing, state):
        return kiln.state(firing) == state and state

    async def in_an_async_test(firing, state):
        return await kiln.world.advance_until(lambda: is_in(firing, state), step=300)

    firing = kiln.fire()
    assert asyncio.run(in_an_async_test(firing, "hot")) == "hot"
    assert kiln.world.advance_until(lambda: is_in(firing, "cooling"), step=300) == "cooling"
    with pytest.raises(TrothError, match="did not hold"):
        asyncio.run(in_an_async_test(firing, "melted"))


def test_advance_until_that_is_never_awaited_fails_the_test(kiln_server):
    async def never():
        return False

    async def forgetful(world):
        world.advance_until(never)

    with pytest.raises(TrothError, match="not awaited"), kiln_server.world() as world:
        asyncio.run(forgetful(world))
