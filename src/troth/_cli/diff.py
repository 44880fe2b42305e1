"""`troth diff`."""

from pathlib import Path

import click

REPORT = click.Path(exists=True, path_type=Path)


@click.command(short_help="Compare two reports.")
@click.argument("old", type=REPORT)
@click.argument("new", type=REPORT)
@click.pass_context
def diff(context: click.Context, old: Path, new: Path) -> None:
    """Name what is newly broken, fixed, or no longer exercised, by promise, operation and cause.

    OLD and NEW are each a report.json, or the folder that holds one.

    Exit status: 0 nothing newly broken, 1 something is, 2 could not compare.
    """
    from troth._reporting.changes import show_difference
    from troth._reporting.diff import compare, read_report

    difference = compare(read_report(old), read_report(new))
    show_difference(difference)
    context.exit(1 if difference.newly_broken else 0)
