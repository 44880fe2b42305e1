import shutil

from support.kiln import PROJECT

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
