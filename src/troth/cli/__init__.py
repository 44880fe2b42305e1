"""The `troth` command. Each subcommand imports what it needs only when it runs, so that help is instant."""

from pathlib import Path
from typing import Any

import click

from troth import __version__
from troth.cli.audit import audit
from troth.cli.check import check
from troth.cli.diff import diff
from troth.cli.drift import drift
from troth.cli.listing import list_
from troth.cli.mock import mock
from troth.cli.new import new
from troth.cli.proxy import proxy
from troth.errors import TrothError, printable


class Troth(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (TrothError, KeyboardInterrupt) as error:
            lines = str(error).split("\n") if isinstance(error, TrothError) else ["Interrupted."]
            click.echo("Error: " + "\n".join(map(printable, lines)), err=True)
            context.exit(2)


@click.group(
    cls=Troth,
    commands=[check, audit, proxy, mock, new, list_, diff, drift],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, message="troth %(version)s")
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The file of options.  [default: troth.toml, if there is one]",
)
@click.pass_context
def main(context: click.Context, config: Path | None) -> None:
    """Serve stateful mocks of an API, and check that a deployment keeps the API's promises.

    API is a built-in name (see `troth list`), a name in your own project, or the path or URL of an OpenAPI
    document. To see it all work, run `troth check`.
    """
    file = config or Path("troth.toml")
    if file.exists():
        from troth.cli.config import read_config

        context.default_map = read_config(file, main.commands)
