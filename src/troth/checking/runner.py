"""One check of one API, from the first request to the verdicts. The command and the plug-in both use it."""

import secrets
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from troth._errors import TrothError
from troth._gate.leftovers import Leftover, LeftoverLog
from troth._gate.limits import Budget
from troth._gate.settings import Settings
from troth._gate.transport import now
from troth._registry import Api
from troth._runner.judging import Checked, Judge, promises_of
from troth._runner.plan import FULL_ROUND, Planner
from troth._runner.preflight import ACCOUNTS, SHARED, refuse_dead_key, roles_in_doubt
from troth._runner.shrink import shrink, task_behind
from troth._runner.withholding import withheld_operations
from troth._runner.worker import Executor, RunState, Traffic, Worker, local_worker, settings_for
from troth.checking._validation import validate_contract
from troth.history._record import Outcome, Record, RunMetadata, Task

__all__ = ["Checked", "Progress", "Settings", "check"]

USUAL_SEARCH = 45.0  # seconds of a run, after which no more of the search is started unless time was bought
LEAST_SEARCH = 15.0  # seconds that it gets all the same, when the scenarios had long waits
SHRINKING = 30.0  # seconds for all failures together
MAX_EXCHANGES = 200_000
GRACE = 3.0  # seconds for replies that are due when the run is interrupted


@dataclass
class Progress:
    """How far a check has come: its phase, its tasks, and the promises that have held or broken so far."""

    api: str
    doing: str
    tasks: int = 0
    done: int = 0
    requests: int = 0
    held: int = 0
    broken: int = 0


Watcher = Callable[[Progress], None]
# Gives workers in other processes, in place of this one's own.
ExecutorFactory = Callable[[Api, Settings, RunState], AbstractContextManager[Executor]]


def check(
    api: Api,
    settings: Settings,
    *,
    watch: Watcher = lambda _: None,
    replay: Task | None = None,
    leftovers_dir: Path | None = None,
    executor_factory: ExecutorFactory | None = None,
) -> Checked:
    """Check one API, and return the traffic with a verdict on each promise.

    Ctrl-C ends it early, with the verdicts so far. An error that ends it names what it left on the server.

    Args:
        api: The document, the contract and the mock.
        settings: Where the deployment is, and what may be sent to it.
        watch: Called whenever the progress has changed.
        replay: The only task to perform.
        leftovers_dir: Where to note what the run makes, so that the next can remove it after a crash.
        executor_factory: Spreads the tasks over other processes.
    """
    validate_contract(api.contract, api.spec)
    settings = settings_for(api, settings)
    budget = Budget(None if settings.throwaway else settings.budget)
    log = LeftoverLog(leftovers_dir if settings.is_deployment else None, api.name, settings.url or "")
    state = RunState(budget, log, secrets.token_bytes(16))
    with log:
        try:
            with ExitStack() as stack:
                worker = stack.enter_context(local_worker(api, settings, state))
                executor: Executor = worker
                if executor_factory:
                    executor = stack.enter_context(executor_factory(api, settings, state))
                return _Check(api, worker, executor, budget, log, watch).run(replay)
        except BaseException as error:
            if left := log.unremoved():
                note = describe_leftovers(settings.url or "", left)
                if isinstance(error, TrothError):
                    raise TrothError(f"{error}\n{note}") from None
                error.add_note(note)
            raise


def describe_leftovers(url: str, left: Iterable[str]) -> str:
    return f"Left on {url}: {', '.join(dict.fromkeys(left))}."


class _Check:
    def __init__(
        self, api: Api, worker: Worker, executor: Executor, budget: Budget, log: LeftoverLog, watch: Watcher
    ) -> None:
        self.api = api
        self.worker = worker
        self.executor = executor
        self.budget = budget
        self.log = log
        self.watch = watch
        self.capabilities = worker.capabilities
        self.deadline = worker.deadline
        self.settings = settings = worker.capabilities.settings
        self.judge = Judge(api.contract, promises_of(api, settings.only))
        self.planner = Planner(api, worker.capabilities, self.judge.promises)
        self.metadata = RunMetadata(
            mode="check",
            url=settings.url or "",
            app=settings.app or "",
            started=now(),
            seed=settings.seed,
            allow=sorted(settings.allow),
            budget=budget.limit,
            disposable=settings.disposable,
            control=bool(settings.control),
            values=worker.shared.recorder.public_values(self.capabilities.values),
            only=list(settings.only),
            complete=True,
            exclusive=self.capabilities.exclusive,
            excluded=[name for name, each in api.spec.operations.items() if settings.excludes(each)],
        )
        self.record = Record(api.name, self.metadata)
        self.progress = Progress(api.name, "starting")
        self._search_ends = 0.0

    def run(self, replay: Task | None) -> Checked:
        try:
            self._probe()
            self._clear_up_after_earlier_runs()
            self._make_traffic(replay)
        except KeyboardInterrupt:
            self.metadata.interrupted = True
            self._evaluate_shared()
        self._clear_up_after_dead_workers()
        self.worker.shared.recorder.hide_in_hindsight(self.record.exchanges)
        self.record.number()
        self.metadata.withheld = withheld_operations(self.api, self.capabilities, self.planner, self.record)
        self.metadata.seconds = now() - self.metadata.started
        self.metadata.spent = self.budget.spent
        return Checked(self.api, self.record, self.judge.verdicts(self.metadata))

    # The phases.

    def _probe(self) -> None:
        if self.capabilities.worlds:
            return  # each world brings its own keys
        for role in ACCOUNTS:
            if role in self.capabilities.roles:
                self._perform("keys", [Task("probe", role)])
                refuse_dead_key(self.api.spec, self.settings, role, self.record.exchanges)

    def _make_traffic(self, replay: Task | None) -> None:
        searches = self.settings.search and not replay
        if searches and (reads := self.planner.first_reads()):
            self._perform("survey", reads)
        if searches and (survey := self.planner.survey()):
            self._perform("survey", survey)
        if replay:
            self._perform("replay", [replay])
        else:
            self._perform("scenarios", self.planner.scenarios())
        if searches:
            self._search()
        for role in roles_in_doubt(self.api.spec, self.settings, self.record.exchanges):
            self._perform("keys", [Task("probe", role)])
        if self.settings.shrink and self.settings.throwaway and not replay:
            self._shrink()

    def _search(self) -> None:
        self._search_ends = max(self.metadata.started + USUAL_SEARCH, now() + LEAST_SEARCH)
        for round_ in count():
            lacking = {each.id for each in self.judge.promises} - self.judge.witnessed - self.judge.broken
            usual_rounds = 2 if lacking else 1
            if self._search_is_over() or (round_ >= usual_rounds and not self.settings.max_time):
                return
            before = len(self.record.exchanges)
            self._perform("search", self.planner.search(round_, lacking, self.record.exchanges))
            if len(self.record.exchanges) == before and round_ % FULL_ROUND == 0:
                return  # nothing may be sent

    def _search_is_over(self) -> bool:
        if not self.deadline.left or len(self.record.exchanges) > MAX_EXCHANGES:
            return True
        return self.settings.is_deployment and not self.settings.max_time and now() > self._search_ends

    def _shrink(self) -> None:
        """Cut down each failure that a walk found, and keep the traffic of the shortest."""
        deadline = now() + SHRINKING
        for verdict in self.judge.verdicts(self.metadata):
            task = task_behind(self.metadata, verdict)
            if task and task.kind == "walk" and self.deadline.left:
                self._begin("shrinking", tasks=1)
                if traffic := shrink(self.api, self.record, self.executor, verdict.promise, task, deadline):
                    self._take(traffic)

    def _clear_up_after_earlier_runs(self) -> None:
        # What has been listed before is not listed again, unless this run tries to remove it.
        may_delete = self.settings.allows("delete")
        self._clear_up([each for each in self.log.inherited if may_delete or not each.listed])

    def _clear_up_after_dead_workers(self) -> None:
        for worker in self.executor.lost:
            error = f"The worker {worker} died, and its traffic is lost."
            self.metadata.outcomes.append(Outcome(Task("probe", worker), error=error))
        self._clear_up([each for each in self.log.entries if not each.listed])

    def _clear_up(self, leftovers: list[Leftover]) -> None:
        if leftovers and self.capabilities.shares_data:
            self._begin("clearing up", tasks=1)
            self._take(self.worker.clear_up(leftovers))

    # Performing tasks.

    def _begin(self, doing: str, tasks: int) -> None:
        self.progress.doing = doing
        self.progress.tasks += tasks
        self.watch(self.progress)

    def _perform(self, doing: str, tasks: list[Task]) -> None:
        ready = []
        for task in tasks:
            if gaps := self.planner.gaps(task):
                self.metadata.outcomes.append(Outcome(task, gaps))
            else:
                ready.append(task)
        self._begin(doing, len(ready))
        self._spread([task for task in ready if not self.planner.alone(task)], self.executor.concurrency)
        self._spread([task for task in ready if self.planner.alone(task)], 1)
        self._evaluate_shared()

    def _spread(self, tasks: list[Task], concurrency: int) -> None:
        with ThreadPoolExecutor(concurrency) as pool:
            pending: set[Future[Traffic]] = set()
            try:
                pending.update(pool.submit(self._perform_one, task) for task in tasks)
                for future in as_completed(pending):
                    pending.remove(future)
                    self._take(future.result())
            except BaseException:
                self._stop("the run was interrupted")
                if wait(pending, GRACE).not_done:
                    self.executor.abandon()
                for future in pending:
                    self._take(future.result())
                raise

    def _perform_one(self, task: Task) -> Traffic:
        # The first generated requests are never left out: the general promises depend on them.
        is_optional = task.kind == "walk" or (task.kind == "generated" and task.round > 0)
        if is_optional and self.progress.doing == "search" and self._search_is_over():
            return Traffic(Outcome(task))
        return self.executor.perform(task)

    def _take(self, traffic: Traffic) -> None:
        self.metadata.outcomes.append(traffic.outcome)
        self.record.exchanges += traffic.exchanges
        self.record.stagings += traffic.stagings
        if traffic.exchanges and (world := traffic.exchanges[0].world) != SHARED:
            history = self.record.history(self.api.spec, traffic.exchanges, traffic.stagings)
            self.judge.evaluate(world, history)
        self.progress.done += 1
        self._show()

    def _evaluate_shared(self) -> None:
        if self.capabilities.worlds:
            return
        self.metadata.complete = not self.executor.lost
        exchanges = [each for each in self.record.exchanges if each.world == SHARED]
        stagings = [each for each in self.record.stagings if each.world == SHARED]
        self.judge.evaluate(SHARED, self.record.history(self.api.spec, exchanges, stagings))
        self._show()

    def _show(self) -> None:
        if self.settings.fail_fast and self.judge.has_new_breach(self.api.name, self.settings.known):
            self._stop("the run ended at its first broken promise")
        self.progress.requests = len(self.record.exchanges)
        self.progress.broken = len(self.judge.broken)
        self.progress.held = len(self.judge.witnessed - self.judge.broken)
        self.watch(self.progress)

    def _stop(self, why: str) -> None:
        self.executor.stop(why)
        self.deadline.stop(why)
