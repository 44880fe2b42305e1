"""Cutting a failure down to the fewest requests that still show it."""

from collections.abc import Iterator

from msgspec.structs import replace

from troth._gate.transport import now
from troth._generation.fuzzing import PLAIN
from troth._registry import Api
from troth._runner.judging import Verdict, tally
from troth._runner.worker import Executor, Traffic
from troth.checking._contract import Contract, Promise
from troth.history import Exchange
from troth.history._record import Outcome, Record, RunMetadata, Step, Task, Walk


def task_behind(metadata: RunMetadata, verdict: Verdict) -> Task | None:
    """The smallest task that shows a broken promise again."""
    breaches = verdict.tally.ranked()
    evidence = breaches[0][1].finding.evidence if breaches else ()
    if not evidence:
        return None
    first = evidence[0]
    task = next((each.task for each in metadata.outcomes if each.task.label == first.source), None)
    if task is None or task.kind == "cleanup":
        return None
    if isinstance(first, Exchange) and first.case is not None and len(evidence) == 1:
        # A plain request may rest on what the others of its tour have done.
        if task.tour and first.case != PLAIN:
            task = replace(task, name=first.operation, tour=())
        return replace(task, cases=(first.case,))
    return task


def shrink(
    api: Api, record: Record, executor: Executor, promise: Promise, task: Task, deadline: float
) -> Traffic | None:
    """Take any simpler walk that still breaks the promise, until there is none, and give its traffic."""
    task = replace(task, name=f"shrunk {promise.id}", shrunk=True)
    shortest = None
    candidates = _simpler(api.contract, task.steps)
    while now() < deadline and (steps := next(candidates, None)):
        traffic = executor.perform(replace(task, steps=steps))
        if traffic.outcome.left:
            record.metadata.outcomes.append(Outcome(Task("walk", "attempt"), left=traffic.outcome.left))
        if tally(promise, record.history(api.spec, traffic.exchanges, traffic.stagings)).breaches:
            shortest, candidates = traffic, _simpler(api.contract, steps)
    if shortest:
        # The other attempts are not kept, so this one is a history of its own.
        for entry in [*shortest.exchanges, *shortest.stagings]:
            entry.world = task.label
    return shortest


def _simpler(contract: Contract, walk: Walk) -> Iterator[Walk]:
    tried = {tuple(step.number for step in walk), ()}
    size = len(walk) // 2
    while size:
        for start in reversed(range(0, len(walk), size)):
            shorter = _without(walk, {step.number for step in walk[start : start + size]})
            if (numbers := tuple(step.number for step in shorter)) not in tried:
                tried.add(numbers)
                yield shorter
        size //= 2
    for index, step in enumerate(walk):
        for plainer in _plainer(contract, walk, step):
            yield (*walk[:index], plainer, *walk[index + 1 :])


def _without(walk: Walk, dropped: set[int]) -> Walk:
    for step in walk:
        if dropped.intersection(step.uses.values()):
            dropped.add(step.number)
    return tuple(step for step in walk if step.number not in dropped)


def _plainer(contract: Contract, walk: Walk, step: Step) -> Iterator[Step]:
    """The step with an argument's first choice, or acting on the first thing of its kind."""
    parameters = contract.moves[step.move].parameters
    for name, value in step.arguments.items():
        if isinstance(choices := parameters[name], list | tuple | range) and value != choices[0]:
            yield replace(step, arguments=step.arguments | {name: choices[0]})
    for name, number in step.uses.items():
        first = next(each.number for each in walk if contract.moves[each.move].makes == parameters[name].kind)
        if first != number:
            yield replace(step, uses=step.uses | {name: first})
