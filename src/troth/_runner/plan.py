"""Which tasks a run performs: the scenarios, then rounds of search that steer toward what is still unseen."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise

from troth._gate.needs import Means, changes_world
from troth._registry import Api
from troth.checking._contract import Promise, Script
from troth.checking.fuzzing import is_hurried
from troth.history import Exchange
from troth.history._record import Gap, Task, Walk
from troth.spec import Operation

POOL = 3  # walks drawn for each one that is played
SHARED_WALKS = 8  # in a shared world, where waits are real


class Planner:
    def __init__(self, api: Api, means: Means, promises: list[Promise]) -> None:
        self._spec, self._contract, self._means = api.spec, api.contract, means
        self._seed = means.settings.seed
        self._chosen = [promise.id for promise in promises]
        self._general = any(name not in api.contract.promises for name in self._chosen)
        self._played: Counter[object] = Counter()
        self._visits: Counter[Operation] = Counter()

    def scenarios(self) -> list[Task]:
        scenarios = self._contract.scenarios.values()
        return [
            Task("scenario", each.name, self._seed) for each in scenarios if self._general or self._aims(each)
        ]

    def survey(self) -> list[Task]:
        """Where time is short, every operation is reached before anything else is tried."""
        return self._generated(self._operations()) if is_hurried(self._spec, self._means.settings) else []

    def search(self, round_: int, lacking: Collection[str], seen: Iterable[Exchange]) -> list[Task]:
        """The first round covers everything. Later ones favour what is unseen or has no witness."""
        seed = self._seed * 1000 + round_
        operations = self._operations()
        if round_ % 3:
            reached = {(each.operation, str(each.status)) for each in seen}
            operations = [each for each in operations if _unreached(each, reached)]
        return [*self._generated(operations), *self._walks(round_, seed, lacking)]

    def gaps(self, task: Task) -> list[Gap]:
        """What keeps a task from starting at all."""
        if task.kind == "generated":
            operation = self._spec.operation(task.name)
            effects = self._contract.effects_of(operation)
            return self._means.closed(operation, effects) + self._fuzzing_gaps(effects)
        return self._means.gaps(self._needs(task))

    def alone(self, task: Task) -> bool:
        """Whether it must have the deployment to itself."""
        needs, scenario = self._needs(task), self._contract.scenarios.get(task.name)
        if "spend" in needs and not self._means.settings.throwaway:
            return True  # or a small budget would go on many journeys, and finish none
        asked = task.kind == "scenario" and scenario is not None and scenario.alone
        return not self._means.worlds and (asked or changes_world(needs))

    def moves(self) -> list[Script]:
        from troth._generation.machine import playable

        moves = self._contract.moves.values()
        return playable(m for m in moves if not self._means.gaps(m.needs) and not self._fuzzing_gaps(m.needs))

    def _operations(self) -> list[Operation]:
        demanded = [each for each in self._spec.operations.values() if each.id not in self._contract.optional]
        return demanded if self._general else []

    def _generated(self, operations: list[Operation]) -> list[Task]:
        # An operation's own count of rounds says how far through its requests it is.
        tasks = [Task("generated", each.id, self._seed * 1000 + self._visits[each]) for each in operations]
        self._visits.update(operations)
        return tasks

    def _aims(self, script: Script, promises: Iterable[str] | None = None) -> bool:
        return any(map(script.proves, self._chosen if promises is None else promises))

    def _needs(self, task: Task) -> frozenset[str]:
        scripts = [self._contract.scenarios.get(task.name)] if task.kind == "scenario" else []
        scripts += [self._contract.moves.get(step.move) for step in task.steps]
        return frozenset(need for script in scripts if script for need in script.needs)

    def _fuzzing_gaps(self, needs: Collection[str]) -> list[Gap]:
        if "dial" in needs and self._means.settings.url:
            return [Gap("calls to a telephone are never generated")]
        changing = {"write", "spend", "publish", "delete"}.intersection(needs)
        return self._means.gaps(["disposable"]) if changing else []

    def _walks(self, round_: int, seed: int, lacking: Collection[str]) -> list[Task]:
        moves = self.moves() if self._contract.moves else []
        if not moves or not (self._general or any(map(self._aims, moves))):
            return []
        from troth._generation.machine import LONGEST_WALK, draw_walks

        count = self._contract.walks if self._means.worlds else min(SHARED_WALKS, self._contract.walks)
        if (rate := self._contract.rate) and not self._means.worlds:  # they share half a window of real time
            count = min(count, max(rate[0] // (2 * LONGEST_WALK), 1))
        pool = [_features(walk) for walk in draw_walks(moves, seed, count * POOL)]
        wanted = {move.name for move in moves if self._aims(move, lacking)}
        tasks: list[Task] = []
        while pool and len(tasks) < count:
            best = max(pool, key=lambda each: self._worth(each[1], wanted))
            pool.remove(best)
            self._played.update(best[1])
            tasks.append(Task("walk", f"{round_}.{len(tasks)}", seed, steps=best[0]))
        return tasks

    def _worth(self, features: set[object], wanted: set[str]) -> float:
        return sum(1 / (1 + self._played[each]) ** 2 for each in features) + 5 * len(wanted & features)


def _features(walk: Walk) -> tuple[Walk, set[object]]:
    """What a walk would try: its moves, their arguments, and the order of the moves on each thing."""
    features: set[object] = {step.move for step in walk}
    features |= {(step.move, name, repr(value)) for step in walk for name, value in step.arguments.items()}
    for made in walk:
        story = [made.move, *(step.move for step in walk if made.number in step.uses.values())]
        features |= set(pairwise(story)) | set(zip(story, story[1:], story[2:], strict=False))
    return walk, features


def _unreached(operation: Operation, reached: set[tuple[str, str]]) -> bool:
    """Whether it lists a status that a generated request could bring about, and that none has."""
    within_reach = (s for s in operation.responses if s.startswith("2") or s in ("400", "404", "422"))
    return any((operation.id, status) not in reached for status in within_reach if status.isdecimal())
