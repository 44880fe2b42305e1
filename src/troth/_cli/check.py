"""`troth check`: its options."""

from contextlib import ExitStack
from typing import Any

import click
from click.core import ParameterSource

from troth._cli.bodies import Body, read_bodies
from troth._cli.options import (
    FILE,
    Pair,
    Seconds,
    complete_api,
    finding_apis,
    in_root,
    min_coverage,
    naming_secrets,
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
    "--app",
    metavar="MODULE:NAME",
    help="Serve this ASGI or WSGI app and check it. Without an API, its own document is used.",
)
@click.option("--app-path", metavar="PATH", help="The app's base path, if it is not the document's.")
@click.option(
    "--allow",
    metavar="EFFECTS",
    multiple=True,
    callback=split_commas,
    help="Any of write, spend, publish, delete and the API's own. Only reads are sent otherwise.",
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
@click.option("--token-url", metavar="URL", help="Where TROTH_LOGIN is traded for an OAuth2 token.")
@click.option(
    "--key-command", metavar="COMMAND", help="Prints a fresh key. It runs again when the key stops working."
)
@click.option("--other-key-command", metavar="COMMAND", help="The same for the second account.")
@click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    callback=split_commas,
    help="Never call these operations: an id, a path or 'METHOD path'.",
)
@click.option(
    "--include",
    metavar="GLOB",
    multiple=True,
    callback=split_commas,
    help="Send these operations, within --allow, even where troth cannot show that they are harmless.",
)
@click.option(
    "--body",
    "bodies",
    type=Body(),
    metavar="OPERATION=JSON",
    multiple=True,
    help="A valid body for an operation, to start its requests from. @FILE reads it from a file.",
)
@min_coverage
@naming_secrets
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
@in_root
@click.pass_context
def check(context: click.Context, /, **options: Any) -> None:
    """Check a deployment or an app, or with neither --url nor --app troth's own mocks.

    Keys come from TROTH_KEY, TROTH_OTHER_KEY (a second account) and the variables that an API declares.
    For OAuth2, set TROTH_LOGIN and TROTH_OTHER_LOGIN to NAME:SECRET.

    Exit status: 0 nothing broken, 1 a promise broken, 2 could not run.
    """
    from troth._cli.handlers.check import run_checks

    # A file that calls its own target a throwaway has not said so of any other.
    if context.get_parameter_source("disposable") == ParameterSource.DEFAULT_MAP and _aims_elsewhere(context):
        options["disposable"] = False
    # A target on the command line replaces the file's, of either kind.
    for given, other in (("url", "app"), ("app", "url")):
        if _is_typed(context, given) and not _is_typed(context, other):
            options[other] = None
    options["bodies"] = read_bodies(options["bodies"])
    with ExitStack() as resources:
        status = run_checks(resources=resources, **options)
    context.exit(status)


def _is_typed(context: click.Context, name: str) -> bool:
    return context.get_parameter_source(name) == ParameterSource.COMMANDLINE


def _aims_elsewhere(context: click.Context) -> bool:
    """Whether troth.toml names a URL or an app, and the command line names another."""
    in_file = {name: value for name, value in (context.default_map or {}).items() if name in ("url", "app")}
    typed = [name for name in ("url", "app") if _is_typed(context, name)]
    return bool(in_file) and any(in_file.get(name) != context.params[name] for name in typed)
