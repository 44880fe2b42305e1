"""`troth audit`: its options."""

from pathlib import Path
from typing import Any

import click

from troth._cli.options import (
    complete_api,
    finding_apis,
    in_root,
    judging,
    naming_secrets,
    reporting,
)


@click.command(short_help="Judge a recording, and send nothing.")
@click.argument("api", shell_complete=complete_api)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--url", "base_url", metavar="URL", help="The API's base URL.  [default: worked out]")
@judging("server")
@naming_secrets
@reporting
@finding_apis
@in_root
@click.pass_context
def audit(context: click.Context, /, **options: Any) -> None:
    """Judge a HAR file, JSON Lines logs of socket messages, or both.

    What a recording lacks is not exercised, and never broken.

    Exit status: 0 nothing broken, 1 a promise broken, 2 could not run.
    """
    from troth._cli.handlers.audit import run_audit

    context.exit(run_audit(**options))
