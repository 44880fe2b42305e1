"""Checking several APIs at once, each in a forked process, so that a run uses every core.

This is only for troth's own mocks, which share nothing and leave nothing behind.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import Thread
from typing import Any, NamedTuple

from troth._cli.process import STOPPING
from troth._errors import TrothError, explain_error
from troth._registry import Api
from troth._runner.judging import Checked, Verdict, promises_of
from troth.checking.runner import Progress, Watcher
from troth.history._record import Record

Check = Callable[[Api, Watcher], Checked]
Waiter = Callable[[Watcher], Checked]


def most_at_once() -> int:
    """Twice the cores, since a check also waits. Only on Linux is it safe to fork."""
    if sys.platform == "linux":
        return 2 * len(os.sched_getaffinity(0))
    return 1


def load_generators() -> None:
    """The first draw loads Hypothesis and Schemathesis, and makes a folder that only this process removes."""
    from troth._generation.schemathesis_adapter import random_values

    random_values({"type": "string"}, seed=0, count=1, time_left=lambda: 1)


@contextmanager
def side_by_side(apis: Sequence[Api], check: Check) -> Iterator[list[Waiter]]:
    """Start the checks, and give for each a function that shows its progress and returns its result.

    Ctrl-C ends all of them with the verdicts so far, and is raised again once those have been taken.
    A second one does not wait for that. Checks whose results were not taken are killed.
    """
    if len(apis) == 1:
        yield [partial(check, apis[0])]
        return
    with ExitStack() as stack:
        family = _Family()
        with _signals_held():
            for api in apis:
                stack.callback(family.fork(api, check).kill)
        for child in family.children:  # only now, since a fork would not copy these threads
            Thread(target=child.receive, daemon=True).start()
        yield [partial(family.wait, child) for child in family.children]
        if family.interrupted:
            raise KeyboardInterrupt


class _Result(NamedTuple):
    """A `Checked` that can be pickled: in each verdict's fields, an id stands for the promise."""

    record: Record
    verdicts: list[dict[str, Any]]

    @classmethod
    def of(cls, checked: Checked) -> "_Result":
        return cls(checked.record, [vars(each) | {"promise": each.promise.id} for each in checked.verdicts])

    def checked(self, api: Api) -> Checked:
        promises = {each.id: each for each in promises_of(api)}
        for fields in self.verdicts:
            fields["promise"] = promises[fields["promise"]]
        return Checked(api, self.record, [Verdict(**fields) for fields in self.verdicts])


class _Child:
    def __init__(self, api: Api, check: Check, siblings: Sequence["_Child"]) -> None:
        self.api = api
        self.messages: SimpleQueue[Progress | _Result | BaseException] = SimpleQueue()
        self.reader, writer = multiprocessing.Pipe(duplex=False)
        readers = [self.reader, *(each.reader for each in siblings)]
        fork = multiprocessing.get_context("fork")
        self.process = fork.Process(target=_check_in_child, args=(api, check, writer, readers))
        self.process.start()
        writer.close()

    def receive(self) -> None:
        """Keep the pipe empty, so that the child goes on while another's progress is shown."""
        with self.reader, suppress(EOFError, OSError):
            while True:
                self.messages.put(self.reader.recv())
        self.messages.put(TrothError(f"The process that checked {self.api.name} died."))

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


class _Family:
    def __init__(self) -> None:
        self.children: list[_Child] = []
        self.interrupted = False

    def fork(self, api: Api, check: Check) -> _Child:
        self.children.append(_Child(api, check, self.children))
        return self.children[-1]

    def wait(self, child: _Child, watch: Watcher) -> Checked:
        try:
            while isinstance(message := child.messages.get(), Progress):
                watch(message)
        except KeyboardInterrupt:
            if self.interrupted:
                raise
            self.interrupted = True
            for each in self.children:
                each.process.terminate()  # which a child takes as Ctrl-C
            return self.wait(child, watch)
        if isinstance(message, BaseException):
            raise message
        return message.checked(child.api)


def _check_in_child(api: Api, check: Check, writer: Connection, readers: Sequence[Connection]) -> None:
    for reader in readers:
        reader.close()  # so that the next message fails, and ends the check, if the parent is killed
    last: _Result | BaseException
    try:
        with _interrupted_by_parent_only():
            last = _Result.of(check(api, writer.send))
    except KeyboardInterrupt as interrupt:
        last = interrupt
    except Exception as error:
        last = TrothError(explain_error(error))
    with suppress(BrokenPipeError):
        writer.send(last)


@contextmanager
def _signals_held() -> Iterator[None]:
    """A child inherits the mask, so no signal reaches it before it is ready."""
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


@contextmanager
def _interrupted_by_parent_only() -> Iterator[None]:
    """A signal to the whole process group comes again from the parent, and must count only once."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, interrupt)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPPING)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
