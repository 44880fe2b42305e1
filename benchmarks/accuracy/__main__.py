"""Print the table in docs/accuracy.md. Name parts to run only those. It fails if a target is missed."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks.accuracy import alarms, defects, mutants, rival, table
from benchmarks.accuracy.trials import Trials
from troth._registry import catalogue

PARTS = {
    "defects": defects.measure,
    "schemathesis": rival.measure,
    "mutants": mutants.measure,
    "variants": alarms.measure,
    "mixed": alarms.measure_mixed,
}
USUAL = table.Plan
Count = click.IntRange(min=1)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--api", "apis", multiple=True, type=click.Choice(list(catalogue())), default=list(catalogue()))
@click.option("--seeds", type=Count, default=USUAL.seeds, help="For each defect.")
@click.option("--defects", type=Count, help="A sample of this many, in place of all.")
@click.option("--rival-defects", type=Count, help="The same, for Schemathesis.")
@click.option("--variants", type=Count, help="A sample of this many, for both tools.")
@click.option("--mutants", type=Count, multiple=True, default=USUAL.mutants, help="The size of each sample.")
@click.option("--runs", type=Count, default=USUAL.runs, help="With mixed variants.")
@click.option("--jobs", type=Count, default=6, help="Trials at once. More than there are cores is the load.")
@click.option(
    "--results", type=click.Path(dir_okay=False, path_type=Path), help="Keep them here, and resume."
)
def main(parts: tuple[str, ...], jobs: int, results: Path | None, **choices: Any) -> None:
    found: list[table.Share] = []
    with TemporaryDirectory() as scratch:
        plan = table.Plan(Trials(results or Path(scratch, "results.jsonl"), jobs), **choices)
        click.echo(table.head(plan.apis))
        for share in (share for part in parts or PARTS for share in PARTS[part](plan)):
            click.echo(table.row(plan.apis, share))
            found.append(share)
    for share in (each for each in found if each.notes):
        click.echo("\n  ".join([f"\n{share.measure.strip('*')}", *share.notes]), err=True)
    sys.exit(not all(share.met for share in found))


main()
