"""Options that several commands have."""

import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import click
from click.core import ParameterSource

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


class Percent(click.ParamType):  # type: ignore[type-arg]
    name = "percent"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        share: float = click.FLOAT.convert(value, param, ctx)
        if not 0 <= share <= 100:
            self.fail("must be from 0 to 100.", param, ctx)
        return share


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

in_root = click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Let the document's references reach this folder too.",
)

finding_apis = group(
    in_project,
    click.option(
        "--overlay", "overlays", type=FILE, multiple=True, help="Correct the document with this overlay."
    ),
)


def _guarding_reports(command: F) -> F:
    """Keep a command from leaving reports that mislead: those of an earlier run, or those of a replay."""

    @wraps(command)
    def guarded(*arguments: Any, **options: Any) -> Any:
        from troth._cli.finish import no_stale_reports, replay_folder

        if options.get("dry_run"):
            return command(*arguments, **options)
        if replay := options.get("replay"):
            source = click.get_current_context().get_parameter_source("report_dir")
            named = source == ParameterSource.COMMANDLINE
            options["report_dir"] = replay_folder(options["report_dir"], replay, named)
            options["min_coverage"] = None
        with no_stale_reports(options["report_dir"]):
            return command(*arguments, **options)

    return cast(F, guarded)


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
    click.option("--known-failures", type=FILE, help="Accept the breaches that this TOML file lists."),
    click.option(
        "--write-known-failures",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Add this run's breaches to such a file, by operation and cause.",
    ),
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
    click.option("-v", "--verbose", is_flag=True, help="Show each promise's sentence, and every note."),
    _guarding_reports,
)


naming_secrets = click.option(
    "--secret",
    "secret_names",
    metavar="NAME",
    multiple=True,
    callback=split_commas,
    help="Hide the values of the fields, parameters and headers with this name too.",
)
min_coverage = click.option(
    "--min-coverage",
    type=Percent(),
    help="Exit with 2 unless this share of the selected operations gets a success.",
)


def judging(default: str) -> Callable[[F], F]:
    """The options of the commands that judge traffic which they did not make."""
    sides = click.option(
        "--judge",
        "judged",
        type=click.Choice(["server", "client", "both"]),
        default=default,
        show_default=True,
        help="The server's promises, the client's conduct, or both.",
    )
    return group(sides, min_coverage)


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
