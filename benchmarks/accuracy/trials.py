"""Running each trial in a forked child, and keeping its result so that a run can be resumed."""

import gc
import logging
import multiprocessing
import resource
import time
import traceback
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection, wait
from pathlib import Path

import msgspec

MAX_CPU, MAX_WALL = 45, 900  # seconds, after which a trial has hung
MAX_MEMORY = 4 * 2**30


class Result(msgspec.Struct, omit_defaults=True):
    found: dict[str, str] = {}  # what the tool reported, each with an example
    mishap: str = ""  # why the trial gave no verdicts
    errors: dict[str, str] = {}  # the promises whose judging failed
    unexercised: list[str] = []
    cpu: float = 0
    wall: float = 0


HUNG = Result(mishap="hung")
Trial = Callable[[], Result]


class Trials:
    def __init__(self, file: Path, jobs: int = 1) -> None:
        self._file, self._jobs = file, jobs
        lines = file.read_bytes() if file.exists() else b""
        self._known: dict[str, Result] = dict(msgspec.json.Decoder(tuple[str, Result]).decode_lines(lines))

    def run(self, trials: Mapping[str, Trial], prepare: Callable[[], object] = bool) -> dict[str, Result]:
        """Those that the file lacks are run, after `prepare` has done once what they all would."""
        waiting = [name for name in reversed(list(trials)) if name not in self._known]
        running: dict[object, tuple[str, _Child]] = {}
        if waiting:
            prepare()
            gc.freeze()  # or each child's collector would copy all of this process's memory
        while waiting or running:
            while waiting and len(running) < self._jobs:
                name = waiting.pop()
                child = _Child(trials[name])
                running[child.pipe] = name, child
            ready = wait([child.pipe for _, child in running.values()], timeout=1)
            for name, child in list(running.values()):
                if child.pipe in ready or time.monotonic() > child.started + MAX_WALL:
                    del running[child.pipe]
                    self._keep(name, child.end())
        return {name: self._known[name] for name in trials}

    def _keep(self, name: str, result: Result) -> None:
        self._known[name] = result
        with self._file.open("ab") as file:
            file.write(msgspec.json.encode((name, result)) + b"\n")


class _Child:
    def __init__(self, trial: Trial) -> None:
        self.started = time.monotonic()
        self.pipe, theirs = multiprocessing.Pipe(duplex=False)
        self._process = multiprocessing.get_context("fork").Process(target=_perform, args=(trial, theirs))
        self._process.start()
        theirs.close()

    def end(self) -> Result:
        try:
            return self.pipe.recv() if self.pipe.poll() else HUNG
        except EOFError:
            return HUNG
        finally:
            self._process.kill()
            self._process.join()
            self.pipe.close()


def _perform(trial: Trial, pipe: Connection) -> None:
    logging.disable()  # a mutant's tracebacks
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU, MAX_CPU))
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    started = time.monotonic()
    try:
        result = trial()
    except Exception as error:
        result = Result(mishap=traceback.format_exception_only(error)[-1].strip())
    result.cpu, result.wall = round(time.process_time(), 2), round(time.monotonic() - started, 2)
    pipe.send(result)
