"""troth's pytest plug-in. Every pytest run loads this file, so it imports the rest only when asked."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import pytest

if TYPE_CHECKING:
    from troth._xdist.rpc import RpcChannel
    from troth._xdist.shared_result import Results
    from troth.testing import Server, Troth

T = TypeVar("T")

_CHANNEL = "troth_results"
_KNOWN: pytest.StashKey[dict[str, Any]] = pytest.StashKey()
_LINE: pytest.StashKey[RpcChannel | None] = pytest.StashKey()
_RESULTS: pytest.StashKey[Results] = pytest.StashKey()


@pytest.fixture(scope="session")
def _troth_servers() -> Iterator[dict[Hashable, Server]]:
    servers: dict[Hashable, Server] = {}
    yield servers
    for server in servers.values():
        server.close()


@pytest.fixture
def troth(_troth_servers: dict[Hashable, Server], pytestconfig: pytest.Config) -> Iterator[Troth]:
    """`troth(API)` gives a fresh world of that API's mock, which ends with the test."""
    from troth.testing import Troth

    with Troth(_troth_servers, pytestconfig.rootpath) as opener:
        yield opener


def once(config: pytest.Config, name: str, work_out: Callable[[], T]) -> T | str:
    """Work a result out once in a pytest run, however many workers it has. Text says why there is none."""
    known = config.stash.setdefault(_KNOWN, {})
    if name not in known:
        line = _line_to_controller(config)
        known[name] = line.call("claim", name) if line else None
        if known[name] is None:
            known[name] = "No result: the check raised an error in an earlier test."
            try:
                known[name] = work_out()
            finally:
                if line:
                    line.call("give", name, known[name])
    result: T | str = known[name]
    return result


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    from troth._xdist.shared_result import Results

    channel = node.workerinput[_CHANNEL] = node.gateway.newchannel()
    node.config.stash.setdefault(_RESULTS, Results()).serve(node.gateway.id, channel)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    node.config.stash[_RESULTS].lose(node.gateway.id)


def _line_to_controller(config: pytest.Config) -> RpcChannel | None:
    from troth._xdist.rpc import RpcChannel

    if _LINE not in config.stash:
        channel = getattr(config, "workerinput", {}).get(_CHANNEL)
        config.stash[_LINE] = None if channel is None else RpcChannel(channel)
    return config.stash[_LINE]
