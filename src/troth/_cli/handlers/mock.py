"""`troth mock`: what it does."""

import asyncio
import gc
import logging
import secrets
import shlex
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

from troth._errors import TrothError, printable
from troth._registry import Api, find_api
from troth.serving import Mock
from troth.serving._control.access import is_loopback
from troth.serving._http.server import CONTROL, MockServer, bind, raise_file_limit, tls_context, url_of
from troth.serving._journal import Entry
from troth.serving._world import Conditions, Pace
from troth.serving._worlds import Worlds
from troth.spec import Request

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

USUAL_PORT = 4010
MOST_FLAWS = 20


def serve(
    *,
    api: str,
    project: Path,
    overlays: Sequence[Path],
    port: int | None,
    host: str,
    seed: int,
    pace: Pace,
    frozen: bool,
    variants: Sequence[str],
    key: str | None,
    empty: bool,
    control_token: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    quiet: bool,
) -> None:
    def load(found: Api) -> Worlds:
        conditions = Conditions(seed, pace, frozen, frozenset(variants))
        return Worlds(found.name, found.spec, _mock_of(found, key, empty), conditions)

    if tls_key and not tls_cert:
        raise TrothError("--tls-key needs --tls-cert.")
    found = find_api(api, project, overlays)
    worlds, tls = load(found), tls_context(tls_cert, tls_key) if tls_cert else None
    listening = listen_on(host, port)
    token = control_token or (None if is_loopback(listening.getsockname()[0]) else secrets.token_urlsafe())
    logging.basicConfig(format="%(message)s")
    raise_file_limit()

    async def run(worlds: Worlds) -> None:
        stopped = until_stopped()
        while True:
            server = MockServer(worlds, token, None if quiet else _log)
            listener = await server.listen(listening.dup(), worlds.main, tls)
            for line in _banner(worlds, url_of(listening, bool(tls)), None if control_token else token):
                click.echo(printable(line))
            if not found.package:
                _show_flaws(worlds)
            reloaded = asyncio.create_task(_reloaded(found, worlds, load))
            await asyncio.wait([stopped, reloaded], return_when=asyncio.FIRST_COMPLETED)
            await listener.close()
            if stopped.done():
                return
            worlds = reloaded.result()
            click.echo("The document changed, so the mock starts afresh.")

    with suppress(KeyboardInterrupt):
        run_loop(run(worlds))
    gc.freeze()  # or the exit would first take apart all that the mock holds


def listen_on(host: str, port: int | None) -> socket.socket:
    """With no port given: the usual one if it is free, so that several mocks can run side by side."""
    with suppress(TrothError):
        return bind(host, USUAL_PORT if port is None else port)
    return bind(host, port or 0)


def until_stopped() -> asyncio.Task[object]:
    """Ends on Ctrl-C or SIGTERM."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    return asyncio.create_task(stop.wait())


def _mock_of(api: Api, key: str | None, empty: bool) -> Mock:
    return api.inferred_mock(key, empty) if key or empty else api.mock


async def _reloaded(api: Api, worlds: Worlds, load: Callable[[Api], Worlds]) -> Worlds:
    """Wait for the document to change into one that can be served."""

    def stamps() -> list[tuple[int, int] | None]:
        found = (file.stat() if file.exists() else None for file in worlds.spec.files)
        return [stat and (stat.st_mtime_ns, stat.st_size) for stat in found]

    seen = stamps()
    while True:
        await asyncio.sleep(0.3)
        if seen != (seen := stamps()):
            try:
                return load(Api(api.name, api.location, api.overlays, api.package))
            except TrothError as error:
                click.echo(printable(f"Still serving the document as it was. {error}"), err=True)


def _banner(worlds: Worlds, origin: str, token: str | None) -> Iterator[str]:
    world, spec = worlds.main, worlds.spec
    url = origin + world.base_path
    yield f"Mocking {worlds.name} at {url}"
    if spec.schemes:
        yield f"  keys     {', '.join(world.keys.values())}"
    for name, value in worlds.mock.values.items():
        yield f"  {name:<8} {value}"
    yield f"  page     {origin}{CONTROL}/" + (f"#token={token}" if token else "")
    if first := worlds.mock.first_request:
        request = Request("GET", "")
        for scheme in list(spec.schemes.values())[:1]:
            request = scheme.attach(request, scheme.spell(world.keys["key"]))
        headers = [f"-H {shlex.quote(f'{name.title()}: {value}')}" for name, value in request.headers.items()]
        query = [f"--url-query {shlex.quote('+' + request.query)}"] if request.query else []
        yield f"  try      curl {' '.join([*headers, *query, url + first])}"


def _show_flaws(worlds: Worlds) -> None:
    flaws = worlds.spec.flaws
    for flaw in flaws[:MOST_FLAWS]:
        click.echo(f"Flaw: {flaw}", err=True)
    if flaws[MOST_FLAWS:]:
        click.echo(f"`troth list` shows all {len(flaws)} flaws.", err=True)


def _log(entry: Entry) -> None:
    faults = f"  [{', '.join(entry.faults)}]" if entry.faults else ""
    line = f"{entry.status or 'reset'} {entry.request.method} {entry.request.path[:200]}{faults}"
    print(printable(line), flush=True)
