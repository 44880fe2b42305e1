"""False alarms: whatever troth reports as broken on a mock with no defect."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial

from benchmarks.accuracy.checks import checked, sharing_draws, warm_up
from benchmarks.accuracy.neighbour import neighbour
from benchmarks.accuracy.sampling import sample
from benchmarks.accuracy.table import Plan, Share, share
from benchmarks.accuracy.trials import Result, Trial
from troth._gate.settings import Settings
from troth._registry import find_api
from troth.serving._variants import MIXED, offered
from troth.testing import Server

ALLOW = ("write", "spend", "publish", "delete")
BUDGET = 60  # beside a neighbour: enough for every scenario that may run there


def variants_of(plan: Plan) -> list[list[str]]:
    """Each as its API and its name."""
    every = (f"{api}/{name}" for api in plan.apis for name in offered(find_api(api).mock) if name != MIXED)
    return [each.split("/") for each in sample(every, plan.variants)]


def staged(api: str, seed: int, variant: str = MIXED) -> Result:
    return checked(find_api(api), Settings(keys={}, seed=seed, variants=[variant], shrink=False))


def served(api: str, seed: int, shared: bool = False) -> Result:
    """With no control API, so that all scenarios meet in two accounts and every wait is real."""
    with (
        Server(api) as server,
        server.world(seed=seed, pace="quick", frozen=False, variants=[MIXED]) as world,
    ):
        settings = Settings(
            url=world.url,
            keys=world.keys,
            values=world.values,
            allow=ALLOW,
            budget=BUDGET,
            disposable=not shared,
            seed=seed,
            shrink=False,
        )
        with neighbour(server.api, settings) if shared else nullcontext() as sent:
            result = checked(server.api, settings)
    if sent is not None and not any(each.ok and each.request.method != "GET" for each in sent):
        result.mishap = "the neighbour changed nothing"
    return result


WAYS: dict[str, tuple[Callable[[str, int], Result], int]] = {  # and how many of every five runs take each
    "with a control API": (staged, 2),
    "with no control API": (served, 2),
    "beside another client": (partial(served, shared=True), 1),
}


def measure(plan: Plan) -> Iterator[Share]:
    singles: dict[str, Trial] = {
        f"{api}/variant {variant}": partial(staged, api, 0, variant) for api, variant in variants_of(plan)
    }
    with sharing_draws():
        yield _alarms(plan, "troth, one run for each variant", singles)


def measure_mixed(plan: Plan) -> Iterator[Share]:
    turns = [way for way, (_, times) in WAYS.items() for _ in range(times)]
    for way, (trial, _) in WAYS.items():
        seeds = [seed for seed in range(plan.runs // len(plan.apis)) if turns[seed % len(turns)] == way]
        runs: dict[str, Trial] = {
            f"{api}/mixed {way} #{seed}": partial(trial, api, seed) for seed in seeds for api in plan.apis
        }
        yield _alarms(plan, f"troth, mixed variants {way}", runs)


def _alarms(plan: Plan, title: str, trials: dict[str, Trial]) -> Share:
    """A run that ends without verdicts, or with an error for one, counts as well."""
    results = plan.trials.run(trials, lambda: [warm_up(api) for api in plan.apis])
    wrong = {name: result.found or result.errors or result.mishap for name, result in results.items()}
    notes = tuple(f"{name}: {what}" for name, what in wrong.items() if what)
    found = share(f"**Runs with a false alarm: {title}**", results, wrong.get)
    return found._replace(notes=notes, met=not notes)
