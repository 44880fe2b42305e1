"""`troth proxy`: its options."""

from typing import Any

import click

from troth._cli.options import (
    complete_api,
    finding_apis,
    in_root,
    judging,
    listening,
    naming_secrets,
    reporting,
    verifying,
)


@click.command(short_help="Pass a client's traffic on, and judge both sides.")
@click.argument("api", shell_complete=complete_api)
@click.option("--url", metavar="URL", required=True, help="The deployment's base URL.")
@listening
@judging("both")
@naming_secrets
@reporting
@verifying
@finding_apis
@in_root
@click.pass_context
def proxy(context: click.Context, /, **options: Any) -> None:
    """Stand between a client and one deployment. Ctrl-C or SIGTERM writes the reports.

    Exit status: 0 nothing broken, 1 a promise broken, 2 could not run.
    """
    from troth._cli.handlers.proxy import run_proxy

    context.exit(run_proxy(**options))
