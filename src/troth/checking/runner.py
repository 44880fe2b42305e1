"""One check of one API, from the first request to the verdicts. The command and the plug-in both use it."""

import secrets
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from itertools import count

from troth._gate.limits import Purse
from troth._gate.settings import Settings, without_secrets
from troth._gate.transport import now
from troth._registry import Api
from troth._runner.plan import Planner
from troth._runner.shrink import shrink, task_behind
from troth._runner.worker import SHARED, Crew, Traffic, Worker, local_worker
from troth.checking.judging import Checked, Judge, promises_of
from troth.checking.preflight import refuse_dead_key
from troth.history._record import Circumstances, Outcome, Record, Task

USUAL_SEARCH = 45.0  # seconds of a run, after which no more of the search is started unless time was bought
LEAST_SEARCH = 15.0  # seconds that it gets all the same, when the scenarios had long waits
SHRINKING = 30.0  # seconds for all failures together
MOST_EXCHANGES = 200_000
GRACE = 3.0  # seconds for replies that are due when the run is interrupted


@dataclass
class Progress:
    api: str
    doing: str
    tasks: int = 0
    done: int = 0
    requests: int = 0
    held: int = 0
    broken: int = 0


Watcher = Callable[[Progress], None]
# Gives another crew than this process's own: from the API, the settings, the budget and the aliases' salt.
Hire = Callable[[Api, Settings, Purse, bytes], AbstractContextManager[Crew]]


def check(
    api: Api,
    settings: Settings,
    *,
    watch: Watcher = lambda _: None,
    replay: Task | None = None,
    hire: Hire | None = None,
) -> Checked:
    """Ctrl-C ends it early, with the verdicts so far. With `replay`, that task is the only one."""
    purse, salt = Purse(None if settings.throwaway else settings.budget), secrets.token_bytes(16)
    with ExitStack() as stack:
        worker = stack.enter_context(local_worker(api, settings, purse, salt))
        crew = stack.enter_context(hire(api, settings, purse, salt)) if hire else worker
        return _Check(api, settings, worker, crew, purse, watch).run(replay)


class _Check:
    def __init__(
        self, api: Api, settings: Settings, worker: Worker, crew: Crew, purse: Purse, watch: Watcher
    ) -> None:
        self.api, self.settings, self.crew, self.purse, self.watch = api, settings, crew, purse, watch
        self.means, self.pulse = worker.means, worker.pulse
        self.judge = Judge(api.contract, promises_of(api, settings.only))
        self.planner = Planner(api, worker.means, self.judge.promises)
        self.circumstances = Circumstances(
            mode="check",
            url=settings.url or "",
            started=now(),
            seed=settings.seed,
            allow=sorted(settings.allow),
            budget=purse.limit,
            disposable=settings.disposable,
            control=bool(settings.control),
            values=without_secrets(self.means.values),
            only=list(settings.only),
            complete=True,
            exclusive=self.means.exclusive,
        )
        self.record = Record(api.name, self.circumstances)
        self.progress = Progress(api.name, "starting")
        self._search_ends = 0.0

    def run(self, replay: Task | None) -> Checked:
        try:
            self._probe()
            if survey := self.settings.search and not replay and self.planner.survey():
                self._perform("survey", survey)
            self._perform(
                "replay" if replay else "scenarios", [replay] if replay else self.planner.scenarios()
            )
            if self.settings.search and not replay:
                self._search()
            self._refuse_dead_key("key")
            if self.settings.shrink and self.settings.throwaway and not replay:
                self._shrink()
        except KeyboardInterrupt:
            self.circumstances.interrupted = True
            self._hear_shared()
        for worker in self.crew.lost:
            error = f"The worker {worker} died, and its traffic is lost."
            self.circumstances.outcomes.append(Outcome(Task("probe", worker), error=error))
        self.record.number()
        self.circumstances.seconds = now() - self.circumstances.started
        self.circumstances.spent = self.purse.spent
        return Checked(self.api, self.record, self.judge.verdicts(self.circumstances))

    def _probe(self) -> None:
        for role in () if self.means.worlds else sorted({"key", "other"} & set(self.means.roles)):
            self._perform("keys", [Task("probe", role)])
            self._refuse_dead_key(role)

    def _refuse_dead_key(self, role: str) -> None:
        refuse_dead_key(self.api.spec, self.settings, role, self.record.exchanges)

    def _search(self) -> None:
        self._search_ends = max(self.circumstances.started + USUAL_SEARCH, now() + LEAST_SEARCH)
        for round_ in count():
            lacking = (
                {promise.id for promise in self.judge.promises} - self.judge.witnessed - self.judge.broken
            )
            enough = not self.settings.max_time and round_ > (1 if lacking else 0)
            if enough or self._search_is_over():
                return
            before = len(self.record.exchanges)
            self._perform("search", self.planner.search(round_, lacking, self.record.exchanges))
            if len(self.record.exchanges) == before and not round_ % 3:
                return  # nothing may be sent

    def _search_is_over(self) -> bool:
        usual = bool(self.settings.url) and not self.settings.max_time and now() > self._search_ends
        return usual or not self.pulse.left or len(self.record.exchanges) > MOST_EXCHANGES

    def _perform(self, doing: str, tasks: list[Task]) -> None:
        ready = []
        for task in tasks:
            if gaps := self.planner.gaps(task):
                self.circumstances.outcomes.append(Outcome(task, gaps))
            else:
                ready.append(task)
        self.progress.doing, self.progress.tasks = doing, self.progress.tasks + len(ready)
        self.watch(self.progress)
        self._spread([task for task in ready if not self.planner.alone(task)], self.crew.lanes)
        self._spread([task for task in ready if self.planner.alone(task)], 1)
        self._hear_shared()

    def _spread(self, tasks: list[Task], lanes: int) -> None:
        with ThreadPoolExecutor(lanes) as pool:
            pending: set[Future[Traffic]] = set()
            try:
                pending.update(pool.submit(self._one, task) for task in tasks)
                for future in as_completed(pending):
                    pending.remove(future)
                    self._take(future.result())
            except BaseException:
                self._stop("the run was interrupted")
                if wait(pending, GRACE).not_done:
                    self.crew.abandon()
                for future in pending:
                    self._take(future.result())
                raise

    def _one(self, task: Task) -> Traffic:
        # The first generated requests are never left out: the general promises depend on them.
        optional = task.kind == "walk" or (task.kind == "generated" and task.seed % 1000)
        if optional and self.progress.doing == "search" and self._search_is_over():
            return Traffic(Outcome(task))
        return self.crew.perform(task)

    def _take(self, traffic: Traffic) -> None:
        self.circumstances.outcomes.append(traffic.outcome)
        self.record.exchanges += traffic.exchanges
        self.record.stagings += traffic.stagings
        if traffic.exchanges and (world := traffic.exchanges[0].world) != SHARED:
            self.judge.hear(world, self.record.history(self.api.spec, traffic.exchanges, traffic.stagings))
        self.progress.done += 1
        self._show()

    def _hear_shared(self) -> None:
        if not self.means.worlds:
            self.circumstances.complete = not self.crew.lost
            exchanges = [each for each in self.record.exchanges if each.world == SHARED]
            stagings = [each for each in self.record.stagings if each.world == SHARED]
            self.judge.hear(SHARED, self.record.history(self.api.spec, exchanges, stagings))
            self._show()

    def _show(self) -> None:
        broken = {f"{self.api.name}/{name}" for name in self.judge.broken}
        if self.settings.fail_fast and broken.difference(self.settings.known):
            self._stop("the run ended at its first broken promise")
        self.progress.requests, self.progress.broken = len(self.record.exchanges), len(self.judge.broken)
        self.progress.held = len(self.judge.witnessed - self.judge.broken)
        self.watch(self.progress)

    def _stop(self, why: str) -> None:
        self.crew.stop(why)
        self.pulse.stop(why)

    def _shrink(self) -> None:
        """Cut down each failure that a walk found, and keep the traffic of the shortest."""
        deadline = now() + SHRINKING
        for verdict in self.judge.verdicts(self.circumstances):
            task = task_behind(self.circumstances, verdict)
            if task and task.kind == "walk" and self.pulse.left:
                self.progress.doing, self.progress.tasks = "shrinking", self.progress.tasks + 1
                self.watch(self.progress)
                if traffic := shrink(self.api, self.record, self.crew, verdict.promise, task, deadline):
                    self._take(traffic)
