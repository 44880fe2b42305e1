"""The vendors' own clients against our mocks. Left alone they call production, so every test is guarded."""

import os

import pytest

from support.loopback import GUARDED_PATH, Guard


@pytest.fixture(scope="session")
def _guard():
    return Guard()


@pytest.fixture(autouse=True)
def guard(_guard, monkeypatch, tmp_path):
    """Refuses whatever leaves loopback, here and in any Python that a test starts."""
    for name in list(os.environ):
        # A proxy on loopback would carry a request out, and the developer's own keys have no place here.
        if name.lower().endswith("_proxy") or name.startswith(("COSMO_", "MYCOUNCIL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "*")  # or macOS and Windows would supply the system's proxy
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", GUARDED_PATH)
    _guard.refused.clear()
    _guard.active = True
    yield _guard
    _guard.active = False
    # A client may swallow the guard's error.
    assert _guard.refused == []


@pytest.fixture
def served(troth):
    """`world, url = served("cosmo", pace="quick")`. Give a client `url`, never `world.url`."""

    def serve(api, **conditions):
        world = troth(api, **conditions)
        # Anything that is to stand between the clients and the mock goes here.
        return world, world.url

    return serve
