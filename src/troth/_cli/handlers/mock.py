"""`troth mock`: what it does."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from troth._errors import TrothError, printable
from troth._mocking import control_token_for, is_inferred, log_entry, read_data, read_replay, read_tls
from troth._registry import Api, find_api
from troth.serving import Mock
from troth.serving._control.usage import example_call
from troth.serving._http.server import CONTROL, MockServer, bind, raise_file_limit
from troth.serving._world import Pace, WorldOptions
from troth.serving._worlds import Worlds

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

USUAL_PORT = 4010
MAX_FLAWS = 20
GC_THRESHOLD = 10_000  # new objects between two collections


@dataclass
class _Served:
    api: Api
    server: MockServer
    token: str | None  # one that troth made up, and so has to show


def serve(
    *,
    apis: Sequence[str],
    project: Path,
    overlays: Sequence[Path],
    root: Path | None,
    port: int | None,
    host: str,
    seed: int,
    pace: Pace,
    frozen: bool,
    variants: Sequence[str],
    key: str | None,
    empty: bool,
    data: Path | None,
    replay: Path | None,
    strict: bool,
    webhook_url: str | None,
    callback_origins: Sequence[str],
    control_token: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    quiet: bool,
) -> None:
    for option, given in (("--overlay", overlays), ("--data", data), ("--replay", replay)):
        if given and len(apis) > 1:
            raise TrothError(f"{option} belongs to one API, and {len(apis)} are named. Serve that one apart.")
    found = [find_api(name, project, overlays, root=root) for name in apis]
    # Among several, --key and --empty are for those that are inferred.
    some_inferred = bool(key or empty) and any(map(is_inferred, found))

    def mock_of(api: Api) -> Mock:
        if (key or empty) and (is_inferred(api) or not some_inferred):
            return api.inferred_mock(key, empty)
        return api.mock

    tls, served = read_tls(tls_cert, tls_key), []
    for index, api in enumerate(found):
        options = WorldOptions(
            seed=seed,
            pace=pace,
            frozen=frozen,
            variants=frozenset(variants),
            strict=strict,
            data=read_data(data) if data else None,
            replay=read_replay(api, replay) if replay else None,
            webhook_url=webhook_url,
            callback_origins=tuple(callback_origins),
        )
        worlds = Worlds(api.name, api.spec, mock_of(api), options)
        listening = listen_on(host, port, index)
        token = control_token_for(listening, control_token)
        prefix = f"{api.name} " if len(found) > 1 else ""
        log = None if quiet else partial(log_entry, prefix)
        server = MockServer(worlds, listening, tls=tls, control_token=token, on_entry=log)
        served.append(_Served(api, server, None if control_token else token))

    logging.basicConfig(format="%(message)s")
    raise_file_limit()
    # What has been loaded stays, and requests leave few cycles, so the collector has little to find.
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    with suppress(KeyboardInterrupt):
        run_loop(_run(served, mock_of))
    gc.freeze()  # or the exit would first take apart all that the mock holds


def listen_on(host: str, port: int | None, offset: int = 0) -> socket.socket:
    """With no port given: the usual one if it is free, so that several mocks can run side by side."""
    if port is not None:
        return bind(host, port + offset if port else 0)
    with suppress(TrothError):
        return bind(host, USUAL_PORT + offset)
    return bind(host, 0)


def until_stopped() -> asyncio.Task[object]:
    """Ends on Ctrl-C or SIGTERM."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    return asyncio.create_task(stop.wait())


async def _run(served: list[_Served], mock_of: Callable[[Api], Mock]) -> None:
    stopped = until_stopped()
    for each in served:
        await each.server.start()
    watchers = [asyncio.create_task(_follow_document(each, mock_of)) for each in served]
    await asyncio.sleep(0)  # lets them look at the files before anybody is told to go ahead
    for each in served:
        _announce(each)
    done, _ = await asyncio.wait([stopped, *watchers], return_when=asyncio.FIRST_COMPLETED)
    for each in served:
        await each.server.close()
    for task in done:
        task.result()


async def _follow_document(served: _Served, mock_of: Callable[[Api], Mock]) -> None:
    """Reload whenever the document changes into one that can be served."""
    server = served.server
    seen = _stamps(server.worlds.spec.files)
    while True:
        await asyncio.sleep(0.3)
        former = server.worlds
        if seen == (seen := _stamps(former.spec.files)):
            continue
        try:
            api = served.api.reloaded()
            server.worlds, losses = former.reloaded(api.spec, mock_of(api))
        except TrothError as error:
            click.echo(printable(f"Still serving the document as it was. {error}"), err=True)
            continue
        former.end()
        if api.spec.files != former.spec.files:
            seen = _stamps(api.spec.files)
        click.echo("The document changed. The mock starts afresh, but for its records and stubs.")
        for loss in losses:
            click.echo(printable(loss), err=True)
        _announce(served)


def _stamps(files: Sequence[Path]) -> list[tuple[int, int] | None]:
    stamps: list[tuple[int, int] | None] = []
    for file in files:
        try:
            stat = file.stat()
            stamps.append((stat.st_mtime_ns, stat.st_size))
        except OSError:  # some editors remove a file in order to save it
            stamps.append(None)
    return stamps


def _announce(served: _Served) -> None:
    for line in _banner(served.server.worlds, served.server.origin, served.token):
        click.echo(printable(line))
    if not served.api.package:
        _show_flaws(served.server.worlds)


def _banner(worlds: Worlds, origin: str, token: str | None) -> Iterator[str]:
    world, spec = worlds.main, worlds.spec
    url = origin + world.base_path
    yield f"Mocking {worlds.name} at {url}"
    if spec.schemes:
        yield f"  keys     {', '.join(world.keys.values())}"
    for name, value in worlds.mock.values.items():
        yield f"  {name:<8} {value}"
    if worlds.oauth:
        yield f"  oauth    {', '.join(url + path for path in worlds.oauth.paths.values())}"
    yield f"  page     {origin}{CONTROL}/" + (f"#token={token}" if token else "")
    if example := example_call(worlds.mock, world, url):
        yield f"  try      {example}"


def _show_flaws(worlds: Worlds) -> None:
    flaws = worlds.spec.flaws
    for flaw in flaws[:MAX_FLAWS]:
        click.echo(f"Flaw: {flaw}", err=True)
    if flaws[MAX_FLAWS:]:
        click.echo(f"`troth list` shows all {len(flaws)} flaws.", err=True)
