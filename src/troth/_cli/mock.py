"""`troth mock`: its options."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from troth._cli.options import FILE, complete_api, finding_apis, in_root, listening, split_commas


@click.command(short_help="Serve a stateful mock of an API.")
@click.argument("apis", metavar="API...", nargs=-1, required=True, shell_complete=complete_api)
@listening
@click.option(
    "--seed",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    show_default=True,
    help="Decides the ids and texts.",
)
@click.option(
    "--pace",
    type=click.Choice(["instant", "quick", "real"]),
    default="quick",
    show_default=True,
    help="How long work takes.",
)
@click.option("--frozen", is_flag=True, help="Time stands still until the control API moves it.")
@click.option(
    "--variant",
    "variants",
    metavar="NAME",
    multiple=True,
    callback=split_commas,
    help="Behave in another way that the document allows.",
)
@click.option("--key", help="For an inferred mock: accept this credential alone.")
@click.option("--empty", is_flag=True, help="For an inferred mock: an id that was never created is 404.")
@click.option("--data", type=FILE, help="Start with these records, as GET /_troth/records gives them.")
@click.option("--replay", type=FILE, help="Answer from this HAR file, and as usual where it has nothing.")
@click.option(
    "--strict", is_flag=True, help="Refuse the small mistakes in requests that real servers tolerate."
)
@click.option("--webhook-url", metavar="URL", help="Send the document's webhooks here.")
@click.option(
    "--callback-origin",
    "callback_origins",
    metavar="ORIGIN",
    multiple=True,
    help="Let callbacks and webhooks go to this origin, as well as to loopback.",
)
@click.option(
    "--control-token", envvar="TROTH_CONTROL_TOKEN", show_envvar=True, help="Guards the control API."
)
@click.option("--tls-cert", type=FILE, help="Serve TLS with this PEM certificate.")
@click.option("--tls-key", type=FILE, help="Its key, if that is in a file of its own.")
@click.option("-q", "--quiet", is_flag=True, help="Do not log each request.")
@finding_apis
@in_root
def mock(**options: Any) -> None:
    """Serve a mock of each API until Ctrl-C, on ports that follow one another.

    When its document changes, a mock reloads it and keeps its records and stubs.
    """
    with _quick_import():
        from troth._cli.handlers.mock import serve

    serve(**options)


@contextmanager
def _quick_import() -> Iterator[None]:
    """Much of the start would go on collecting garbage, and on certificates for aiohttp's unused client."""
    before = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        del os.environ["SSL_CERT_FILE"]
        os.environ.update({} if before is None else {"SSL_CERT_FILE": before})
