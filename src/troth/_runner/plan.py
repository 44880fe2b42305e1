"""Which tasks a run performs: the scenarios, then rounds of search that steer toward what is still unseen."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise

from troth._gate.needs import Capabilities, changes_world
from troth._gate.settings import EFFECTS
from troth._generation.fuzzing import PLAIN, is_hurried
from troth._generation.tours import tours
from troth._registry import Api
from troth.checking._contract import Promise, Script
from troth.history import Exchange
from troth.history._record import SkipReason, Task, Walk
from troth.spec import Operation

FULL_ROUND = 3  # every so many rounds of the search cover all operations again
SEEDS = 1000  # for each seed of a run, so that no two rounds draw alike
POOL = 3  # walks drawn for each one that is played
SHARED_WALKS = 8  # in a shared world, where waits are real


class Planner:
    def __init__(self, api: Api, capabilities: Capabilities, promises: list[Promise]) -> None:
        self._spec = api.spec
        self._contract = api.contract
        self._capabilities = capabilities
        self._settings = capabilities.settings
        self._seed = capabilities.settings.seed
        self._chosen = [promise.id for promise in promises]
        self._general = any(name not in api.contract.promises for name in self._chosen)
        self._survey_seed = self._seed * SEEDS + SEEDS - 1  # which no round of the search reaches
        self._hurried = is_hurried(api.spec, self._settings)
        is_throwaway = capabilities.shares_data and self._settings.disposable
        self._makes_tours = is_throwaway and api.contract.follows_structure
        self._played: Counter[object] = Counter()
        self._rounds: Counter[Operation] = Counter()  # how far through its requests each is

    def scenarios(self) -> list[Task]:
        scenarios = self._contract.scenarios.values()
        tasks = [
            Task("scenario", each.name, self._seed) for each in scenarios if self._general or self._aims(each)
        ]
        if not (self._hurried and self._makes_tours and self._settings.search):
            return tasks
        # The scenarios alone could take all the time that there is.
        return _interleaved(tasks, self._generated(self._operations()))

    def first_reads(self) -> list[Task]:
        """These come before any write, since an empty server may fail where a used one does not."""
        reads = filter(self._needs_no_id, self._operations() if self._makes_tours else [])
        return [_tour([each], self._survey_seed, cases=(PLAIN,)) for each in reads]

    def survey(self) -> list[Task]:
        """Reach every operation first, where time is short or the scenarios can use what that teaches."""
        if self._hurried:
            return self._generated(self._operations())
        plain = self._tours(self._operations()) if self._makes_tours else []
        return [_tour(each, self._survey_seed, cases=(PLAIN,)) for each in plain if len(each) > 1]

    def search(self, round_: int, lacking: Collection[str], seen: Iterable[Exchange]) -> list[Task]:
        """The first round covers everything. Later ones favour what is unseen or has no witness."""
        seed = self._seed * SEEDS + round_
        operations = self._operations()
        if round_ % FULL_ROUND:
            reached = {(each.operation, str(each.status)) for each in seen}
            operations = [each for each in operations if _unreached(each, reached)]
        return [*self._generated(operations), *self._walks(round_, seed, lacking)]

    def gaps(self, task: Task) -> list[SkipReason]:
        """What keeps a task from starting at all."""
        if task.kind == "generated":
            operation = self._spec.operation(task.name)
            effects = self._contract.effects_of(operation)
            gaps = self._capabilities.closed(operation, effects)
            return gaps if self._is_tried_once(operation) else gaps + self._fuzzing_gaps(effects)
        return self._capabilities.gaps(self._needs(task))

    def alone(self, task: Task) -> bool:
        """Whether it must have the deployment to itself."""
        needs, scenario = self._needs(task), self._contract.scenarios.get(task.name)
        if "spend" in needs and not self._settings.throwaway:
            return True  # or a small budget would go on many journeys, and finish none
        asked = task.kind == "scenario" and scenario is not None and scenario.alone
        return not self._capabilities.worlds and (asked or changes_world(needs))

    def moves(self) -> list[Script]:
        from troth._generation.machine import playable

        moves = self._contract.moves.values()
        return playable(
            m for m in moves if not self._capabilities.gaps(m.needs) and not self._fuzzing_gaps(m.needs)
        )

    def _operations(self) -> list[Operation]:
        demanded = [each for each in self._spec.operations.values() if each.id not in self._contract.optional]
        return demanded if self._general else []

    def _generated(self, operations: list[Operation]) -> list[Task]:
        tasks = []
        # Where time is short, most of it would go on making the same parents for each operation.
        if self._hurried and self._makes_tours:
            for tour in self._tours(operations):
                round_ = min(self._rounds[each] for each in tour)
                tasks.append(_tour(tour, self._seed * SEEDS + round_, round_=round_))
                self._rounds.update(tour)
                operations = [each for each in operations if each not in tour]
        for operation in operations:
            round_ = self._rounds[operation]
            self._rounds[operation] += 1
            seed = self._seed * SEEDS + round_
            if not self._is_tried_once(operation):
                tasks.append(Task("generated", operation.id, seed, round=round_))
            elif round_ == 0:
                tasks.append(Task("generated", operation.id, seed, cases=(PLAIN,)))
        return tasks

    def _needs_no_id(self, operation: Operation) -> bool:
        is_read = self._contract.effects_of(operation) == {"read"}
        return is_read and not any(each.required for each in operation.parameters)

    def _tours(self, operations: list[Operation]) -> list[list[Operation]]:
        return tours(self._spec, (each for each in operations if not self.gaps(Task("generated", each.id))))

    def _is_tried_once(self, operation: Operation) -> bool:
        """A write that the user has included gets a plain request, even where writes are not fuzzed."""
        effects = self._contract.effects_of(operation)
        if self._settings.throwaway or effects == {"read"} or not effects.issubset(EFFECTS):
            return False
        return self._settings.includes(operation)

    def _aims(self, script: Script, promises: Iterable[str] | None = None) -> bool:
        return any(map(script.proves, self._chosen if promises is None else promises))

    def _needs(self, task: Task) -> frozenset[str]:
        scripts = [self._contract.scenarios.get(task.name)] if task.kind == "scenario" else []
        scripts += [self._contract.moves.get(step.move) for step in task.steps]
        return frozenset(need for script in scripts if script for need in script.needs)

    def _fuzzing_gaps(self, needs: Collection[str]) -> list[SkipReason]:
        own = sorted(self._contract.own_effects.keys() & set(needs))
        if own and self._settings.is_deployment:
            return [SkipReason(f"requests with the effect {own[0]} are never generated")]
        changes = any(need in EFFECTS and need != "read" for need in needs)
        return self._capabilities.gaps(["disposable"]) if changes else []

    def _walk_count(self) -> int:
        from troth._generation.machine import LONGEST_WALK

        if self._capabilities.worlds:
            return self._contract.walks
        count = min(SHARED_WALKS, self._contract.walks)
        if rate := self._contract.rate:  # they share half a window of real time
            count = min(count, max(rate[0] // (2 * LONGEST_WALK), 1))
        return count

    def _walks(self, round_: int, seed: int, lacking: Collection[str]) -> list[Task]:
        moves = self.moves() if self._contract.moves else []
        if not moves or not (self._general or any(map(self._aims, moves))):
            return []
        from troth._generation.machine import draw_walks

        count = self._walk_count()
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


def _tour(operations: list[Operation], seed: int, round_: int = 0, cases: tuple[int, ...] = ()) -> Task:
    first, *others = (each.id for each in operations)
    return Task("generated", first, seed, cases=cases, round=round_, tour=tuple(others))


def _interleaved(*lists: list[Task]) -> list[Task]:
    """Each list is spread evenly over the whole."""
    placed = [(index / len(tasks), task) for tasks in lists for index, task in enumerate(tasks)]
    return [task for _, task in sorted(placed, key=lambda pair: pair[0])]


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
