"""`troth check`: its options."""

from typing import Any

import click
from click.core import ParameterSource

from troth._cli.options import (
    FILE,
    Pair,
    Seconds,
    complete_api,
    finding_apis,
    reporting,
    split_commas,
    verifying,
)


@click.command(short_help="Make traffic, and judge it promise by promise.")
@click.argument("apis", metavar="[API]...", nargs=-1, shell_complete=complete_api)
@click.option(
    "--url", metavar="URL", help="The deployment's base URL. Without it, troth checks its own mock."
)
@click.option(
    "--allow",
    metavar="EFFECTS",
    multiple=True,
    callback=split_commas,
    help="Any of write, spend, publish, delete and dial. Only reads are sent otherwise.",
)
@click.option(
    "--budget",
    type=click.IntRange(0),
    metavar="N",
    default=25,
    show_default=True,
    help="The most calls that spend.",
)
@click.option("--disposable", is_flag=True, help="A throwaway: no budget, and allowed effects are fuzzed.")
@click.option("--control", metavar="URL", help="The staging hook, for promises that need a staged state.")
@click.option("--control-token", envvar="TROTH_CONTROL_TOKEN", show_envvar=True, help="Its bearer token.")
@click.option("--dry-run", is_flag=True, help="Say what would run, and send nothing.")
@click.option(
    "-H",
    "--header",
    "headers",
    type=Pair(":"),
    metavar="'NAME: VALUE'",
    multiple=True,
    help="Add a header to every request.",
)
@click.option(
    "--auth", type=Pair("="), metavar="SCHEME=KEY", multiple=True, help="The key for one security scheme."
)
@click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    callback=split_commas,
    help="Never call these operations: an id, a path or 'METHOD path'.",
)
@click.option("--origin", "origins", metavar="URL", multiple=True, help="Follow URLs in replies to here too.")
@click.option(
    "--seed",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    show_default=True,
    help="The same seed repeats a run.",
)
@click.option("--max-time", type=Seconds(), help="Search for this long, then stop.")
@click.option("--timeout", type=Seconds(), help="The longest wait for one reply.")
@click.option("--wait", type=Seconds(), help="The longest wait for background work.")
@click.option(
    "-n",
    "--workers",
    type=click.IntRange(0, 64),
    metavar="N",
    default=0,
    help="Spread over this many processes.",
)
@click.option("--tx", metavar="SPEC", multiple=True, help="Add a pytest-xdist worker, such as ssh=HOST.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first broken promise.")
@click.option("--replay", type=FILE, help="Run only this failure again, from reports/replays/.")
@click.option(
    "--variant",
    "variants",
    metavar="NAME",
    multiple=True,
    callback=split_commas,
    help="Check the mock in this variant.",
)
@reporting
@verifying
@finding_apis
@click.pass_context
def check(context: click.Context, /, **options: Any) -> None:
    """Check a deployment, or with no --url troth's own mocks.

    Keys come from TROTH_KEY, TROTH_OTHER_KEY (a second account) and TROTH_USER_TOKEN.

    Exit status: 0 nothing broken, 1 a promise broken, 2 could not run.
    """
    from troth._cli.handlers.check import run_checks

    # A file that calls its own URL a throwaway has not said so of any other.
    elsewhere = (context.default_map or {}).get("url", options["url"]) != options["url"]
    if elsewhere and context.get_parameter_source("disposable") == ParameterSource.DEFAULT_MAP:
        options["disposable"] = False
    context.exit(run_checks(**options))
