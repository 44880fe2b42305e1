"""Another client, at work in the same accounts while they are being checked."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle

from troth._gate.leftovers import LeftoverLog
from troth._gate.limits import Budget
from troth._gate.settings import Settings
from troth._registry import Api
from troth._runner.judging import promises_of
from troth._runner.plan import Planner
from troth._runner.worker import RunState, local_worker
from troth.history import Exchange

PAUSE = 0.1  # seconds between its journeys


@contextmanager
def neighbour(api: Api, settings: Settings) -> Iterator[list[Exchange]]:
    """It plays walks of the state machine, so it starts, pays for, shares and deletes work of its own.

    Gives the exchanges that it has made.
    """
    own = replace(settings, disposable=True, seed=settings.seed + 1_000_000)
    sent: list[Exchange] = []
    leaving = threading.Event()
    state = RunState(Budget(None), LeftoverLog(None, api.name, ""), secrets.token_bytes(16))
    with local_worker(api, own, state) as worker:
        tasks = Planner(api, worker.capabilities, promises_of(api)).search(0, (), ())
        walks = cycle(task for task in tasks if task.kind == "walk")

        def live() -> None:
            while not leaving.wait(PAUSE):
                sent.extend(worker.perform(next(walks)).exchanges)

        thread = threading.Thread(target=live)
        thread.start()
        try:
            yield sent
        finally:
            leaving.set()
            worker.stop("the check is over")
            thread.join()
