"""Mocks for tests: what the `troth` fixture is made of. These objects work without pytest too."""

import asyncio
import inspect
import ssl
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, Self, TypedDict, TypeVar, Unpack, overload

from msgspec import UNSET

from troth._background import Background
from troth._errors import TrothError, unknown_name
from troth._json import Json, decode_json, encode_json
from troth._mocking import control_token_for, log_entry, read_data, read_replay, read_tls
from troth._registry import Api, find_api
from troth.serving import Clock, Mock
from troth.serving._faults import Faults
from troth.serving._http.server import MockServer, bind
from troth.serving._journal import Entry, Journal
from troth.serving._records import wrap_records
from troth.serving._stubs import Stub, Stubs
from troth.serving._world import Pace, WorldOptions
from troth.serving._worlds import Worlds

__all__ = ["Entry", "Faults", "Journal", "Options", "Server", "Stub", "Stubs", "TestWorld", "Troth"]

T = TypeVar("T")


class Options(TypedDict, total=False):
    """How a world is made and served. Each is also an option of `troth mock`, but for `tls`.

    - `seed` (0) decides ids and texts, and `variants` names other legal behaviour to serve.
    - `pace` ("real") is how long work takes. A `frozen` (True) clock moves only when the test moves it.
    - `key` is the only credential to accept, and `empty` makes up no resource. Both are for inferred mocks.
    - `data` holds records to start with: a file, or what `TestWorld.records` returns.
    - `replay` is a HAR file to answer from.
    - `strict` refuses the small departures from the document that are otherwise tolerated.
    - `webhook_url` is where webhooks go. `callback_origins` may be called as well as loopback.
    - `host` and `port` are where to listen: by default, any free port on 127.0.0.1.
    - `control_token` guards the control API.
    - `tls_cert` and `tls_key` are PEM files to serve HTTPS with, and `tls` is a context in their place.
    - `quiet` (True) keeps each request from being printed.
    """

    seed: int
    pace: Pace
    frozen: bool
    variants: Iterable[str]
    key: str | None
    empty: bool
    data: str | Path | Mapping[str, Json] | None
    replay: str | Path | None
    strict: bool
    webhook_url: str | None
    callback_origins: Iterable[str]
    host: str
    port: int | None
    control_token: str | None
    tls: ssl.SSLContext | None
    tls_cert: str | Path | None
    tls_key: str | Path | None
    quiet: bool


class Server:
    """One API's mock, on a thread of its own, so that sync and async clients can both call it.

    `api` is an API's name, or the path or URL of a document. `project` is the folder with your own specs/
    and mocks/, `overlays` correct the document, and its references may reach `root`. `mock` is served in
    place of the API's own.
    """

    def __init__(
        self,
        api: str | Path | Api,
        project: Path | None = None,
        mock: Mock | None = None,
        *,
        overlays: Iterable[str | Path] = (),
        root: str | Path | None = None,
    ) -> None:
        if not isinstance(api, Api):
            files = [Path(overlay) for overlay in _several(overlays)]
            api = find_api(api, project, files, root=Path(root) if root else None)
        self.api = api
        self._worlds = Worlds(api.name, api.spec, mock or api.mock, WorldOptions())
        self._background = Background(f"troth mock {api.name}")

    def world(self, **options: Unpack[Options]) -> "TestWorld":
        """A fresh world on a port of its own. Its time stands still until the test moves it."""
        if unknown := options.keys() - Options.__optional_keys__:
            raise unknown_name("option", min(unknown), Options.__optional_keys__)
        data = options.get("data")
        replay = options.get("replay")
        conditions = WorldOptions(
            seed=options.get("seed", 0),
            pace=options.get("pace", "real"),
            frozen=options.get("frozen", True),
            variants=frozenset(_several(options.get("variants", ()))),
            strict=options.get("strict", False),
            data=None if data is None else read_data(data),
            replay=None if replay is None else read_replay(self.api, replay),
            webhook_url=options.get("webhook_url"),
            callback_origins=tuple(_several(options.get("callback_origins", ()))),
        )
        mock = self._worlds.mock
        key = options.get("key")
        empty = options.get("empty", False)
        if key or empty:
            mock = self.api.with_mock(mock).inferred_mock(key, empty)
        worlds = self._worlds.afresh(conditions, mock)
        tls = options.get("tls") or read_tls(options.get("tls_cert"), options.get("tls_key"))
        listening = bind(options.get("host", "127.0.0.1"), options.get("port") or 0)
        server = MockServer(
            worlds,
            listening,
            tls=tls,
            control_token=control_token_for(listening, options.get("control_token")),
            on_entry=None if options.get("quiet", True) else partial(log_entry, ""),
        )
        return TestWorld(self.api, server, self._background)

    def close(self) -> None:
        """Stop the mock's thread. Close its worlds first."""
        self._background.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class TestWorld:
    """A world of a mock, as a test steers it. A client finds the API at `url`."""

    __test__ = False  # pytest would take it for a test class

    def __init__(self, api: Api, server: MockServer, background: Background) -> None:
        self.api = api
        self.url = server.origin + server.worlds.main.base_path
        self._server = server
        self._world = server.worlds.main
        self._background = background
        self._waits: list[tuple[Coroutine[Any, Any, Any], Awaitable[Any]]] = []
        # The socket already queues connections, so there is no need to wait for the other thread.
        self._started = background.submit(server.start())

    # What a client needs.

    @property
    def keys(self) -> dict[str, str]:
        """By role: `key`, `other`, and any more that the API has."""
        return self._world.keys

    @property
    def key(self) -> str:
        """The credential of the account `test`. It also serves as an OAuth2 client's secret."""
        return self.keys["key"]

    @property
    def headers(self) -> dict[str, str]:
        """The headers that authenticate the account `test`."""
        schemes = [scheme for scheme in self._world.spec.schemes.values() if scheme.where == "header"]
        return {scheme.parameter: scheme.format_credential(self.key) for scheme in reversed(schemes)}

    @property
    def token_url(self) -> str:
        """The document's OAuth2 token route, on this mock."""
        return self._oauth_url("token")

    @property
    def authorization_url(self) -> str:
        """The document's OAuth2 authorisation route, on this mock. It approves every request at once."""
        return self._oauth_url("authorization")

    @property
    def values(self) -> dict[str, str]:
        """Facts that the API has no route for, such as its model ids."""
        return self._server.worlds.mock.values

    @property
    def variants(self) -> frozenset[str]:
        """Those in force, with `mixed` spelled out."""
        return self._world.variants

    # Replies.

    @property
    def faults(self) -> Faults:
        """`faults.add("status-503")` makes the next request fail."""
        return self._world.faults

    @property
    def stubs(self) -> Stubs:
        """The stubs in force, to list, `remove` or `clear`."""
        return self._world.stubs

    def stub(
        self,
        operation: str,
        *,
        status: int | None = None,
        json: Json = UNSET,
        body: str | bytes | None = None,
        merge: Mapping[str, Json] | None = None,
        headers: Mapping[str, str] | None = None,
        when: Mapping[str, Json] | None = None,
        skip: int = 0,
        times: int | None = None,
        valid: bool = True,
    ) -> Stub:
        """Dictate the reply of an operation, named by its id or as `GET /pets/{id}`.

        The body is `json`, or `body` as it stands, or the real reply with the fields of `merge` laid over
        it. An error `status` with no body gets the API's own error shape. `when` narrows the stub to
        requests with some values, such as `{"path.id": 7, "body.name": "Rex"}`. Of those, it lets `skip`
        pass and then answers `times`. Stubs with `times` take their turns in the order of adding.

        Raises TrothError for a reply that breaks the document, unless `valid` is false.
        """
        stub = Stub(
            operation=operation,
            status=status,
            json=json,
            body=body,
            merge=merge,
            headers=headers or {},
            when=when or {},
            skip=skip,
            times=times,
            valid=valid,
        )
        return self._inside(lambda: self._world.stubs.add(stub))

    # State.

    def seed(self, collection: str, items: Iterable[Json]) -> list[Json]:
        """Store records in a collection such as `/pets`, with their own ids and read-only fields.

        What they lack is filled in. Returns them as stored, and raises TrothError if one breaks its schema.
        """
        if isinstance(items, Mapping | str | bytes):
            raise TrothError("`seed` takes a list of records.")
        try:
            records = {collection: decode_json(encode_json(list(items)))}
        except TypeError as error:
            raise TrothError(f"The records for {collection} are not JSON: {error}.") from None
        stored = self._inside(lambda: deepcopy(self._world.load_records(records)))
        return [record for each in stored.values() for record in each]

    def records(self) -> dict[str, Json]:
        """All that the world stores, as `{"format": 1, "collections": {...}}`. The option `data` takes it."""
        return self._inside(lambda: wrap_records(deepcopy(self._world.dump_records())))

    def account(self, name: str = "test") -> dict[str, Json]:
        """An account's settings and balances as they are now."""
        return self._inside(lambda: self._world.account(name).view(self.clock.now()))

    def stage(self, account: str = "test", /, **settings: Json) -> None:
        """Change some of an account's settings, such as a balance. Each API has its own."""
        self._inside(lambda: self._world.account(account).stage(settings, self.clock.now()))

    def add_account(self, name: str, /, **settings: Json) -> str:
        """Open one more funded account, and return its key."""
        return self._inside(lambda: self._world.add_account(name, settings))

    def reset(self) -> None:
        """Put the world back as it started, at the same URL."""
        self._inside(self._world.reset)

    # Time.

    @property
    def clock(self) -> Clock:
        """`clock.now()` reads the world's time, and `clock.advance(seconds)` moves it."""
        return self._world.clock

    @overload
    def advance_until(
        self, condition: Callable[[], Awaitable[T]], step: float = 1, within: float = 600
    ) -> Awaitable[T]: ...
    @overload
    def advance_until(self, condition: Callable[[], T], step: float = 1, within: float = 600) -> T: ...
    def advance_until(self, condition: Callable[[], Any], step: float = 1, within: float = 600) -> Any:
        """Move the clock by `step` seconds until the condition gives something true, and return that.

        Callbacks that fall due are sent on the way. Raises TrothError after `within` seconds of the world's
        time. In an async test, give it an async function and await the result.
        """
        if step <= 0:
            raise TrothError(f"A step of {step} s would never move the clock.")
        steps = self._steps(step, within)
        result = condition()
        if inspect.isawaitable(result):
            return self._start_wait(result, condition, steps)
        while not result:
            next(steps)
            self.wait_for_callbacks()
            result = condition()
        return result

    # Callbacks and webhooks.

    def send_webhook(self, name: str, *, json: Json = UNSET, url: str | None = None) -> Entry:
        """Send one of the document's webhooks, and return its entry in the journal once it is answered.

        Without `json` its body is made up. Without `url` it goes to the option `webhook_url`.
        """
        return self._background.run(self._world.send_webhook(name, json=json, url=url))

    def wait_for_callbacks(self) -> None:
        """Block until the callbacks and webhooks that are due have been sent and answered."""
        if not self._world.outbox.is_idle:
            self._background.run(self._world.outbox.flush())

    # What the client did.

    @property
    def journal(self) -> Journal:
        """The latest exchanges, oldest first."""
        return self._world.journal

    def assert_polite(self, *, ignore: Iterable[str] = ()) -> None:
        """Fail if the requests in the journal break a rule of conduct, save those that a glob ignores."""
        __tracebackhide__ = True
        from troth._reporting.assertions import describe_misconduct
        from troth.serving._recording import record_of

        record = self._inside(lambda: record_of(self.api.name, self._world))
        if complaints := describe_misconduct(self.api, record, _several(ignore)):
            raise AssertionError(complaints)

    def close(self) -> None:
        """Stop listening. Raises TrothError if an async `advance_until` was never awaited."""
        self._started.result()
        self._background.run(self._server.close())
        forgotten = [each for each in self._waits if inspect.getcoroutinestate(each[0]) == "CORO_CREATED"]
        for wait, first in forgotten:
            wait.close()
            if inspect.iscoroutine(first):
                first.close()
        if forgotten:
            raise TrothError("`advance_until` had an async condition and was not awaited, so nothing waited.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _oauth_url(self, route: str) -> str:
        oauth = self._server.worlds.oauth
        if not oauth or route not in oauth.paths:
            raise TrothError(f"The document of {self.api.name} declares no OAuth2 {route} URL.")
        return self.url + oauth.paths[route]

    def _steps(self, step: float, within: float) -> Iterator[None]:
        deadline = self.clock.now() + within
        while self.clock.now() < deadline:
            self.clock.advance(step)
            yield
        raise TrothError(f"The condition did not hold within {within} s of the mock's time.")

    def _start_wait(
        self, first: Awaitable[T], condition: Callable[[], Awaitable[T]], steps: Iterator[None]
    ) -> T | Awaitable[T]:
        async def wait() -> T:
            result = await first
            while not result:
                next(steps)
                # Without blocking, since the callbacks' receiver may run on this loop.
                await asyncio.wrap_future(self._background.submit(self._world.outbox.flush()))
                result = await condition()
            return result

        try:
            asyncio.get_running_loop()
        except RuntimeError:  # a sync test, in which nobody could await it
            pass
        else:
            self._waits.append((wait(), first))
            return self._waits[-1][0]
        return asyncio.run(wait())

    def _inside(self, action: Callable[[], T]) -> T:
        """Act on the server's thread, between two requests."""

        async def act() -> T:
            return action()

        try:
            return self._background.run(act())
        except TrothError as error:
            raise error.with_traceback(None) from None  # the way through the other thread helps nobody


class Troth:
    """The `troth` fixture. Annotate a test's parameter with this, and an editor knows the options."""

    def __init__(self, servers: dict[Hashable, Server], project: Path) -> None:
        self._servers = servers  # kept between tests, so that each document is read once
        self._project = project
        self._worlds = ExitStack()

    def __call__(
        self,
        api: str | Path,
        *,
        project: str | Path | None = None,
        overlays: Iterable[str | Path] = (),
        root: str | Path | None = None,
        **options: Unpack[Options],
    ) -> TestWorld:
        """A fresh world that ends with the test. See `Server` and `Options` for the arguments."""
        folder = Path(project or self._project)
        files = _several(overlays)
        # A test may write a document afresh, or run in another folder, under a name that was used before.
        identity = (str(api), folder.resolve(), root, *map(_identity, [api, *files]))
        if identity not in self._servers:
            self._servers[identity] = Server(api, folder, overlays=files, root=root)
        return self._worlds.enter_context(self._servers[identity].world(**options))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worlds.close()


def _identity(file: str | Path) -> Hashable:
    try:
        stat = Path(file).stat()
    except (OSError, ValueError):
        return str(file)
    return stat.st_dev, stat.st_ino, stat.st_mtime_ns, stat.st_size


def _several(given: Iterable[T]) -> list[T]:
    """One text or path stands for a list of one, and not for a list of its letters."""
    return [given] if isinstance(given, str | Path) else list(given)  # type: ignore[list-item]
