"""The mock that a run starts when it is given no URL."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from troth._background import Background
from troth._registry import Api
from troth.serving._http.server import MockServer, bind
from troth.serving._world import WorldOptions
from troth.serving._worlds import Worlds


@contextmanager
def own_mock(api: Api, seed: int) -> Iterator[str]:
    """Serve an API's mock on a thread of its own, and give its URL."""
    worlds = Worlds(api.name, api.spec, api.mock_to_check, WorldOptions(seed=seed, strict=True))
    with closing(Background(f"troth mock {api.name}")) as background:
        server = MockServer(worlds, bind("127.0.0.1", 0))
        background.run(server.start())
        try:
            yield server.origin + worlds.main.base_path
        finally:
            background.run(server.close())
