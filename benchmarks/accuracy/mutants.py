"""Mutants of the mocks, with the default check as their only test."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal
from unittest.mock import patch

import msgspec

from benchmarks.accuracy.checks import checked, sharing_draws
from benchmarks.accuracy.mutating import Mutant, mutants_of
from benchmarks.accuracy.reach import survey, tasks_reaching
from benchmarks.accuracy.sampling import sample
from benchmarks.accuracy.table import Plan, Share, share
from benchmarks.accuracy.trials import Result
from troth._gate.settings import Settings
from troth._runner.plan import Planner

TARGET = 0.95
SETTINGS = Settings(keys={}, fail_fast=True, shrink=False)
Kind = Literal["search", "promise", "free"]
KINDS: dict[Kind, str] = {
    "search": "a gap in the search",
    "promise": "a promise or a clause is missing",
    "free": "the document leaves it free",
}
# Each mutant that has ever survived, with its kind and a reason. One that is killed now was tuned for.
LABELS = msgspec.json.decode(
    Path(__file__).with_name("labels.json").read_bytes(), type=dict[str, tuple[Kind, str]]
)


def measure(plan: Plan) -> Iterator[Share]:
    """A later sample holds none of the mutants of an earlier one."""
    left = {mutant.name: mutant for api in plan.apis for mutant in mutants_of(api)}
    for seed, size in enumerate(plan.mutants, 1):
        chosen = [left.pop(name) for name in sample(left, size, seed)]
        yield from shares(f"Mutants, sample {seed}", run(plan, chosen))


def run(plan: Plan, mutants: list[Mutant]) -> dict[str, Result]:
    """Each meets the tasks that reach it. A survivor that may break the document meets the whole check."""
    results: dict[str, Result] = {}
    with sharing_draws():
        for api in plan.apis:
            own = [mutant for mutant in mutants if mutant.api == api]
            results |= plan.trials.run({m.name: partial(_in_reach, m) for m in own}, partial(survey, api))
            doubtful = [m for m in own if _survived(results[m.name]) and _kind(m.name) != "free"]
            again = {f"{mutant.name}, whole": partial(_whole, mutant) for mutant in doubtful}
            whole = plan.trials.run(again, partial(survey, api))
            results |= {name.removesuffix(", whole"): result for name, result in whole.items()}
    return results


def shares(title: str, results: dict[str, Result]) -> Iterator[Share]:
    survivors = [name for name, result in results.items() if _survived(result)]
    yield share(f"{title}: killed by a broken promise", results, lambda name: results[name].found)
    yield share(f"{title}: failed to load, or hung", results, lambda name: results[name].mishap)
    for kind, meaning in KINDS.items():
        alike = {name for name in survivors if _kind(name) == kind}
        yield share(f"{title}: survived, {meaning}", results, alike.__contains__)
    if unlabelled := tuple(name for name in survivors if name not in LABELS):
        yield share(f"{title}: survived, no label", results, unlabelled.__contains__)._replace(
            notes=unlabelled
        )

    breaking = [name for name in results if _kind(name) != "free"]
    first = f"{title}: killed at first sight, of those that break the document"
    yield share(first, breaking, lambda name: name not in LABELS and name not in survivors)
    now = share(
        f"**{title}: killed, of those that break the document**", breaking, lambda n: n not in survivors
    )
    yield now._replace(met=len(now.counted) >= TARGET * len(now.among))


def _survived(result: Result) -> bool:
    return not result.found and not result.mishap


def _kind(name: str) -> Kind | None:
    return LABELS[name][0] if name in LABELS else None


def _in_reach(mutant: Mutant) -> Result:
    with patch.object(Planner, "scenarios", return_value=tasks_reaching(mutant)):
        return checked(mutant.load(), replace(SETTINGS, search=False))


def _whole(mutant: Mutant) -> Result:
    return checked(mutant.load(), SETTINGS)
