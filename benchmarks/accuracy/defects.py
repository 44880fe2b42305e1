"""The seeded defects of tests/defects, on several seeds."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.accuracy.checks import checked, sharing_draws, warm_up
from benchmarks.accuracy.sampling import sample
from benchmarks.accuracy.table import Plan, Share, share
from benchmarks.accuracy.trials import Result
from troth._gate.settings import Settings


def defects_of(plan: Plan) -> list[Any]:
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    every = import_module("support.seeding").all_defects()
    return sample((defect for defect in every if defect.api in plan.apis), plan.defects)


def run(plan: Plan, defects: list[Any], seeds: range) -> dict[str, Result]:
    results: dict[str, Result] = {}
    with sharing_draws():
        for seed in seeds:
            for api in plan.apis:
                trials = {
                    f"{each} #{seed}": partial(_test, each, seed) for each in defects if each.api == api
                }
                results |= plan.trials.run(trials, partial(warm_up, api))
    return results


def measure(plan: Plan) -> Iterator[Share]:
    defects, seeds = defects_of(plan), range(plan.seeds)
    results = run(plan, defects, seeds)
    missed = tuple(name for name, result in results.items() if not result.found)

    def always(name: str) -> bool:
        return all(results[f"{name} #{seed}"].found for seed in seeds)

    caught = share(f"**Defects: caught by troth on each of {plan.seeds} seeds**", map(str, defects), always)
    yield caught._replace(notes=missed, met=not missed)
    searched = (str(defect) for defect in defects if defect.searched)
    yield share("Defects: the same, of those that only the search finds", searched, always)


def _test(defect: Any, seed: int) -> Result:
    with defect.seeded() as api:
        return checked(api, Settings(keys={}, seed=seed, only=[defect.promise], fail_fast=True, shrink=False))
