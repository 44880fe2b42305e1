"""troth's pytest plug-in. Every pytest run loads this file, so it imports the rest only when asked."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from troth.testing import Server, TestWorld


@pytest.fixture(scope="session")
def _troth_servers() -> Iterator[dict[str, Server]]:
    servers: dict[str, Server] = {}
    yield servers
    for server in servers.values():
        server.close()


@pytest.fixture
def troth(
    _troth_servers: dict[str, Server], pytestconfig: pytest.Config
) -> Iterator[Callable[..., TestWorld]]:
    """`troth(API)` gives a fresh world of that API's mock, which ends with the test."""
    from troth.testing import Server

    def world(api: str, **conditions: Any) -> TestWorld:
        if api not in _troth_servers:
            _troth_servers[api] = Server(api, project=pytestconfig.rootpath)
        return worlds.enter_context(_troth_servers[api].world(**conditions))

    with ExitStack() as worlds:
        yield world
