"""Print the table in docs/performance.md. Name groups to run only those."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import alone, peers
from benchmarks.rows import HEAD

GROUPS = {
    "peers": peers.beside_peers,
    "memory": alone.memory,
    "fixture": alone.fixture,
    "commands": alone.commands,
    "plug-ins": alone.plug_ins,
    "audit": alone.audit,
    "full-account": alone.full_account,
}


@click.command(help=__doc__)
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
def main(groups: tuple[str, ...]) -> None:
    click.echo(HEAD)
    for name in groups or GROUPS:
        with TemporaryDirectory() as scratch:
            for row in GROUPS[name](Path(scratch)):
                click.echo(str(row))


main()
