"""Check each service with each of its bugs, and with none. It fails if a target is missed."""

import sys
from concurrent.futures import ProcessPoolExecutor

import click

from benchmarks.services.trials import SERVICES, Trial, try_once

MOST_MISSED = 2
LONGEST = 60  # seconds of one check


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("bugs", nargs=-1)
@click.option("--seeds", type=click.IntRange(min=0), default=10, help="For each correct service.")
@click.option("--jobs", type=click.IntRange(min=1), default=2, help="Checks at once.")
def main(bugs: tuple[str, ...], seeds: int, jobs: int) -> None:
    plan: list[tuple[str, str | None, int]] = []
    for name, service in SERVICES.items():
        plan += [(name, None, seed) for seed in range(seeds)]
        plan += [(name, bug, 0) for bug in service.bugs if not bugs or bug in bugs]
    trials: list[Trial] = []
    click.echo("| Service | Bug | Seconds | Requests | Broken |\n|---|---|--:|--:|---|")
    with ProcessPoolExecutor(jobs) as pool:
        for trial in pool.map(try_once, *zip(*plan, strict=True)):
            trials.append(trial)
            click.echo(row(trial))
    buggy, correct = [each for each in trials if each.bug], [each for each in trials if not each.bug]
    caught = sum(bool(each.broken) and each.seconds <= LONGEST for each in buggy)
    alarms = sum(bool(each.broken) for each in correct)
    click.echo(f"\nCaught {caught} of {len(buggy)} within {LONGEST} s.")
    click.echo(f"Raised an alarm in {alarms} of {len(correct)} correct runs.")
    sys.exit(len(buggy) - caught > MOST_MISSED or alarms > 0)


def row(trial: Trial) -> str:
    broken = ", ".join(f"`{name}`" for name in trial.broken) or "nothing"
    bug = trial.bug or f"none (seed {trial.seed})"
    return f"| {trial.service} | {bug} | {trial.seconds:.0f} | {trial.requests} | {broken} |"


if __name__ == "__main__":
    main()
