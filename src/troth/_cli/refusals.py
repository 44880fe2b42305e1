"""A command that is refused before its options are known must not leave the last run's "Passed" either."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from troth._errors import TrothError

_REPORTING_COMMANDS = ("check", "audit", "proxy")

# It picks these few options out of a command line, whatever else is wrong with that.
_LENIENT = click.Command(
    "troth",
    params=[
        click.Option(["--config"], default="troth.toml"),
        click.Option(["--report-dir"]),
        click.Option(["--replay"]),
        click.Option(["--dry-run"], is_flag=True),
        click.Argument(["words"], nargs=-1),
    ],
    context_settings={"ignore_unknown_options": True, "help_option_names": []},
)


@contextmanager
def withdrawing_reports(arguments: Sequence[str], *refusals: type[Exception]) -> Iterator[None]:
    """On one of these errors, the reports that the command line would have written say "No result"."""
    try:
        yield
    except refusals:
        if folder := _report_folder(arguments):
            from troth._reporting.files import withdraw_reports

            # The error itself may quote a key, as when the value of -H lacks its quotes.
            withdraw_reports(folder, "an option or troth.toml is wrong. The command's output says how.")
        raise


def _report_folder(arguments: Sequence[str]) -> Path | None:
    """None if the command writes no reports of a whole run."""
    given = _LENIENT.make_context("troth", list(arguments), resilient_parsing=True).params
    command = next((word for word in given["words"] or () if not word.startswith("-")), "")
    if command not in _REPORTING_COMMANDS or given["dry_run"] or given["replay"]:
        return None
    if given["report_dir"]:
        return Path(given["report_dir"])
    return _configured_folder(Path(given["config"] or "troth.toml"), command) or Path("reports")


def _configured_folder(file: Path, command: str) -> Path | None:
    from troth.spec._loader.sources import read_toml

    with suppress(TrothError, OSError):
        config = read_toml(file)
        for table in (config.get(command), config):
            folder = isinstance(table, dict) and (table.get("report-dir") or table.get("report_dir"))
            if isinstance(folder, str):
                return file.parent / folder
    return None
