"""Mocks for tests: what the pytest fixtures are made of. These objects work without pytest too."""

import ssl
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self, TypeVar

from troth._background import Background
from troth._errors import TrothError
from troth._json import Json
from troth._registry import Api, find_api
from troth.serving import Clock, Mock
from troth.serving._faults import Faults
from troth.serving._http.server import MockServer, bind, url_of
from troth.serving._journal import Journal
from troth.serving._world import Conditions, Pace
from troth.serving._worlds import Worlds

T = TypeVar("T")


class Server:
    """One API's mock, on a thread of its own, so that sync and async clients can both call it."""

    def __init__(self, api: str | Api, project: Path | None = None, mock: Mock | None = None) -> None:
        self.api = find_api(api, project) if isinstance(api, str) else api
        self._worlds = Worlds(self.api.name, self.api.spec, mock or self.api.mock, Conditions())
        self._background = Background(f"troth mock {self.api.name}")

    def world(
        self,
        *,
        seed: int = 0,
        pace: Pace = "real",
        frozen: bool = True,
        variants: Iterable[str] = (),
        tls: ssl.SSLContext | None = None,
    ) -> "TestWorld":
        """A fresh world on a port of its own. Its time stands still until the test moves it."""
        names = frozenset([variants] if isinstance(variants, str) else variants)
        worlds = self._worlds.afresh(Conditions(seed, pace, frozen, names))
        return TestWorld(self.api, worlds, self._background, tls)

    def close(self) -> None:
        self._background.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class TestWorld:
    __test__ = False  # pytest would take it for a test class

    def __init__(self, api: Api, worlds: Worlds, background: Background, tls: ssl.SSLContext | None) -> None:
        self.api = api
        self._world = worlds.main
        self._mock = worlds.mock
        self._background = background
        listening = bind("127.0.0.1", 0)
        self.url = url_of(listening, tls is not None) + worlds.main.base_path
        # The socket already queues connections, so there is no need to wait for the other thread.
        self._listener = background.submit(MockServer(worlds).listen(listening, worlds.main, tls))

    @property
    def keys(self) -> dict[str, str]:
        """By role: `key`, `other`, and any more that the API has."""
        return self._world.keys

    @property
    def key(self) -> str:
        return self.keys["key"]

    @property
    def headers(self) -> dict[str, str]:
        """The headers that authenticate the first account."""
        schemes = [scheme for scheme in self._world.spec.schemes.values() if scheme.where == "header"]
        return {scheme.parameter: scheme.spell(self.key) for scheme in reversed(schemes)}

    @property
    def values(self) -> dict[str, str]:
        """Facts that the API has no route for, such as its model ids."""
        return self._mock.values

    @property
    def variants(self) -> frozenset[str]:
        """Those in force, with `mixed` spelled out."""
        return self._world.variants

    @property
    def clock(self) -> Clock:
        return self._world.clock

    @property
    def faults(self) -> Faults:
        return self._world.faults

    @property
    def journal(self) -> Journal:
        return self._world.journal

    def account(self, name: str = "test") -> dict[str, Json]:
        """An account's settings and balances as they are now."""
        return self._inside(lambda: self._world.account(name).view(self.clock.now()))

    def stage(self, account: str = "test", /, **settings: Any) -> None:
        self._inside(lambda: self._world.account(account).stage(settings, self.clock.now()))

    def add_account(self, name: str, /, **settings: Any) -> str:
        """Open one more funded account, and return its key."""
        return self._inside(lambda: self._world.add_account(name, settings))

    def advance_until(self, condition: Callable[[], T], step: float = 1, within: float = 600) -> T:
        """Move the clock step by step until the condition gives something true, and return that."""
        deadline = self.clock.now() + within
        while not (result := condition()):
            if self.clock.now() >= deadline:
                raise TrothError(f"The condition did not hold within {within} s of the mock's time.")
            self.clock.advance(step)
        return result

    def assert_polite(self, *, ignore: Iterable[str] = ()) -> None:
        """Fail if the requests in the journal break a rule of conduct, save those that a glob ignores."""
        __tracebackhide__ = True
        from troth._reporting.assertions import describe_rudeness
        from troth.serving._recording import record_of

        record = self._inside(lambda: record_of(self.api.name, self._world))
        if complaints := describe_rudeness(self.api, record, [ignore] if isinstance(ignore, str) else ignore):
            raise AssertionError(complaints)

    def close(self) -> None:
        self._background.run(self._listener.result().close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _inside(self, action: Callable[[], T]) -> T:
        """Act on the server's thread, between two requests."""

        async def act() -> T:
            return action()

        return self._background.run(act())
