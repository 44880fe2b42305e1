"""Options that several commands have."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
LONGEST = 86400


class Seconds(click.ParamType):  # type: ignore[type-arg]
    name = "seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds: float = click.FLOAT.convert(value, param, ctx)
        if not 0 < seconds <= LONGEST:  # click's own range lets `nan` through
            self.fail(f"must be over 0 and at most {LONGEST}.", param, ctx)
        return seconds


class Pair(click.ParamType):  # type: ignore[type-arg]  # generic only in newer versions
    """A name and a value. The value is never repeated in an error, as it may be a secret."""

    name = "pair"

    def __init__(self, separator: str) -> None:
        self.separator = separator

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, str]:
        if isinstance(value, tuple):
            return value
        name, found, text = value.partition(self.separator)
        if not found or not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name.strip(), re.ASCII):
            self.fail(f"must be written as NAME{self.separator}VALUE.", param, ctx)
        if re.search("[\ud800-\udfff]", text):
            self.fail(f"the value of {name.strip()} is not text in this locale's encoding.", param, ctx)
        return name.strip(), text.strip()


def split_commas(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def complete_api(_: click.Context, __: click.Parameter, start: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    from troth._registry import catalogue

    names = [name for name in catalogue(Path()) if name.startswith(start)]
    return names or [CompletionItem(start, type="file")]


def group(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


in_project = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The folder with your own specs/, mocks/ and contracts/.  [default: .]",
)

finding_apis = group(
    in_project,
    click.option(
        "--overlay", "overlays", type=FILE, multiple=True, help="Correct the document with this overlay."
    ),
)

reporting = group(
    click.option(
        "--only", metavar="GLOB", multiple=True, callback=split_commas, help="Judge only these promises."
    ),
    click.option(
        "--require",
        metavar="GLOB",
        multiple=True,
        callback=split_commas,
        help="Exit with 2 unless these promises are exercised.",
    ),
    click.option("--known-failures", type=FILE, help="Accept the broken promises that this TOML file lists."),
    click.option(
        "--set",
        "values",
        type=Pair("="),
        metavar="NAME=VALUE",
        multiple=True,
        help="A fact that the API has no route for, such as models=ID,ID.",
    ),
    click.option(
        "--report-dir",
        type=click.Path(file_okay=False, path_type=Path),
        default="reports",
        show_default=True,
        help="Where the reports go.",
    ),
    click.option("-v", "--verbose", is_flag=True, help="Show each promise's sentence."),
)


def judging(default: str) -> Callable[[F], F]:
    return click.option(
        "--judge",
        "judged",
        type=click.Choice(["server", "client", "both"]),
        default=default,
        show_default=True,
        help="The server's promises, the client's conduct, or both.",
    )


verifying = group(
    click.option("--ca", type=FILE, help="Trust this certificate authority, in place of the system's."),
    click.option("--cert", type=FILE, help="Offer this client certificate."),
    click.option("--cert-key", type=FILE, help="Its key, if that is in a file of its own."),
)

listening = group(
    click.option(
        "--port", type=click.IntRange(0, 65535), metavar="N", help="4010 if that is free. 0 takes any port."
    ),
    click.option(
        "--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="The address to listen on."
    ),
)
