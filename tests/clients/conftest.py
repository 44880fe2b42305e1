"""The vendors' own clients against our mocks. Left alone they call production, so every test is guarded."""

import os
from contextlib import ExitStack

import pytest

from support.archives import having
from support.isolated import is_isolated
from support.loopback import GUARDED_PATH, Guard
from support.proxying import proxying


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
def isolated():
    """For a test that runs LiveKit's native code, which the guard cannot see."""
    if not is_isolated():
        pytest.fail("Run this in a network namespace: python tests/support/isolated.py pytest ...", False)


@pytest.fixture
def transport(request, guard, isolated, monkeypatch):
    """That of Cosmo's SDK. It is LiveKit when nothing is set."""
    name = getattr(request, "param", "livekit")
    if name == "websocket":
        monkeypatch.setenv("COSMO_TRANSPORT", name)
    return name


@pytest.fixture(params=["direct", "proxied"])
def served(troth, request):
    """`world, url = served("cosmo", pace="quick")`. Give a client `url`, never `world.url`.

    Each test runs once more through troth's proxy, and the vendors' clients must be found polite both ways.
    """
    worlds = []

    def serve(api, **conditions):
        world, proxied = troth(api, **conditions), None
        if request.param == "proxied":
            proxied = stack.enter_context(proxying(world.api, world.url, clock=world.clock.lived))
        worlds.append((world, proxied))
        return world, proxied.url if proxied else world.url

    with ExitStack() as stack:
        yield serve
    for world, proxied in worlds:
        if any(entry.operation for entry in world.journal):
            world.assert_polite()
        if proxied:
            assert_all_was_seen(world, proxied)


def assert_all_was_seen(world, proxied):
    called = [entry.operation for entry in world.journal if entry.operation]
    assert sorted(each.operation for each in proxied.exchanges if each.operation) == sorted(called)
    # The last words of a socket may be cut off by its end, but whatever the mock heard has passed the proxy.
    # A room's messages go round it.
    sockets = [entry for entry in world.journal if entry.operation]
    heard = [text for entry in sockets for _, sender, text in entry.messages if sender == "client"]
    passed = [message.text for each in proxied.exchanges for message in each.messages]
    assert set(heard) <= set(passed)
    assert having("error", proxied.verdicts) == set()
    # The proxy cannot know that a failure was staged, and rightly holds it against the server.
    staged = any(entry.faults for entry in world.journal)
    assert {name for name in having("broken", proxied.verdicts) if not staged or "conduct-" in name} == set()
