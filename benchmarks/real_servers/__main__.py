"""Check open-source servers with troth and with Schemathesis, and print the table in docs/accuracy.md.

Each checker gets a fresh server. All of it runs in a network namespace that has only loopback.
"""

import os
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, Request, build_opener

import click

from benchmarks.real_servers.checkers import Tally, run_schemathesis, run_troth
from benchmarks.real_servers.servers import SERVERS, Deployment
from troth._gate.settings import matches
from troth.spec import Spec, load_document

Checker = Callable[[Deployment, Spec, int, int, Path], Tally]
CHECKERS: dict[str, Checker] = {"troth": run_troth, "schemathesis": run_schemathesis}
HEAD = """\
| Server | Checker | Requests | Operations with a 2xx | Operations with a 500 | Findings |
|---|---|---|---|---|---|"""


@click.command(help=__doc__)
@click.argument("servers", nargs=-1, type=click.Choice(list(SERVERS)))
@click.option(
    "--checker", "checkers", multiple=True, type=click.Choice(list(CHECKERS)), help="Run only this."
)
@click.option("--seconds", default=120, show_default=True, help="The time that each checker gets.")
@click.option("--seed", default=1, show_default=True)
@click.option("--path", "paths", multiple=True, help="Check only the operations with this path.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for each checker's own reports.")
def main(
    servers: tuple[str, ...],
    checkers: tuple[str, ...],
    seconds: int,
    seed: int,
    paths: tuple[str, ...],
    keep: Path | None,
) -> None:
    _isolate()
    click.echo(HEAD)
    notes = []
    with TemporaryDirectory() as scratch:
        for server in servers or SERVERS:
            tallies = {}
            for checker in checkers or CHECKERS:
                folder = (keep or Path(scratch)).absolute() / server / checker
                folder.mkdir(parents=True, exist_ok=True)
                tallies[checker] = _measure(server, checker, seconds, seed, paths, folder)
            if tallies.keys() == CHECKERS.keys():
                notes += _missed_crashes(server, tallies["troth"], tallies["schemathesis"])
    click.echo("\n".join(["", *notes]))


def _isolate() -> None:
    """Start again in a namespace of its own, unless this is one."""
    if [name for _, name in socket.if_nameindex()] == ["lo"] and "TROTH_ISOLATED" in os.environ:
        return
    os.environ["TROTH_ISOLATED"] = "1"
    as_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    script = 'ip link set lo up; exec "$@"'
    os.execvp("unshare", ["unshare", "--net", *as_user, "sh", "-ec", script, "sh", *sys.orig_argv])


def _measure(
    server: str, checker: str, seconds: int, seed: int, paths: tuple[str, ...], folder: Path
) -> Tally:
    with ExitStack() as stack:
        home = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
        deployment = stack.enter_context(SERVERS[server](Path(home)))
        with build_opener(ProxyHandler({})).open(
            Request(deployment.document, headers=dict(deployment.headers))
        ) as reply:
            (folder / "document").write_bytes(reply.read())
        spec = load_document(folder / "document")
        if paths:
            others = {each.path for each in spec.operations.values()}.difference(paths)
            deployment = replace(deployment, excluded=(*deployment.excluded, *sorted(others)))
        tally = CHECKERS[checker](deployment, spec, seconds, seed, folder)
    selected = [each for each in spec.operations.values() if not matches(deployment.excluded, each.path)]
    reached = f"{len(tally.succeeded)} of {len(selected)}"
    cells = (server, checker, f"{tally.requests:,}", reached, len(tally.crashed), tally.findings)
    click.echo("| " + " | ".join(map(str, cells)) + " |")
    return tally


def _missed_crashes(server: str, ours: Tally, theirs: Tally) -> list[str]:
    return [
        f"Only Schemathesis got a 500 from {server}'s {name}."
        + (f" troth withheld it: {ours.withheld[name]}." if name in ours.withheld else "")
        for name in sorted(theirs.crashed - ours.crashed)
    ]


main()
