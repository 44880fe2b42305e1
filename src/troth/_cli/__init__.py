"""The `troth` command. Each subcommand imports what it needs only when it runs, so that help is instant."""

from pathlib import Path
from typing import Any

import click

from troth import __version__
from troth._cli.audit import audit
from troth._cli.check import check
from troth._cli.diff import diff
from troth._cli.drift import drift
from troth._cli.listing import list_
from troth._cli.mock import mock
from troth._cli.new import new
from troth._cli.process import prepare_process
from troth._cli.proxy import proxy
from troth._cli.refusals import withdrawing_reports
from troth._errors import TrothError, explain_error, printable

ARGUMENTS = "troth.arguments"  # in a context's `meta`: the whole command line


class Troth(click.Group):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        prepare_process()
        return super().__call__(*arguments, **keywords)

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        context.meta[ARGUMENTS] = tuple(arguments)
        with withdrawing_reports(context.meta[ARGUMENTS], click.UsageError):
            return super().parse_args(context, arguments)

    def invoke(self, context: click.Context) -> Any:
        try:
            with withdrawing_reports(context.meta[ARGUMENTS], click.UsageError):
                return super().invoke(context)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (Exception, KeyboardInterrupt) as error:  # Python's own status, 1, would blame the server
            lines = [*explain_error(error).split("\n"), *getattr(error, "__notes__", ())]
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

    For completion in bash: eval "$(_TROTH_COMPLETE=bash_source troth)". For zsh, write zsh_source.
    """
    file = config or Path("troth.toml")
    if file.exists():
        from troth._cli.config import read_config

        with withdrawing_reports(context.meta[ARGUMENTS], TrothError):
            context.default_map = read_config(file, main.commands)
