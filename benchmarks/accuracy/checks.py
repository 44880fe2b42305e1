"""troth's check as a trial, and what makes thousands of them affordable."""

import hashlib
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.accuracy.trials import Result
from troth._gate.settings import Settings
from troth._generation import machine, schemathesis_adapter
from troth._registry import Api, find_api
from troth.checking.runner import check


def checked(api: Api, settings: Settings) -> Result:
    result = Result()
    for verdict in check(api, settings).verdicts:
        if verdict.result == "broken":
            finding = verdict.tally.ranked()[0][1].finding
            where = "".join(f"{each.source}: {each}: " for each in finding.evidence[:1])
            result.found[verdict.promise.id] = f"{where}expected {finding.expected}, got {finding.actual}"
        elif verdict.result == "error":
            result.errors[verdict.promise.id] = verdict.tally.error
        elif verdict.result == "not_exercised":
            result.unexercised.append(verdict.promise.id)
    return result


@cache
def warm_up(api: str) -> None:
    """Pay for imports and compiled schemas before forking."""
    check(find_api(api), Settings(keys={}, shrink=False))


@contextmanager
def sharing_draws() -> Iterator[None]:
    """What Hypothesis draws depends on the seed and not on the server, so one child draws it for all."""

    def shared(draw: Callable[..., Any], identify: Callable[[Any], object]) -> Callable[..., Any]:
        def recall(source: Any, seed: int, count: int, *rest: Any) -> Any:
            file = Path(folder, hashlib.sha256(repr((identify(source), seed, count)).encode()).hexdigest())
            if file.exists():
                return pickle.loads(file.read_bytes())
            drawn = draw(source, seed, count, *rest)
            if all(time_left() for time_left in rest):  # or else it was cut short
                draft = file.with_suffix(f".{os.getpid()}")
                draft.write_bytes(pickle.dumps(drawn))
                draft.replace(file)
            return drawn

        return recall

    with (
        TemporaryDirectory() as folder,
        patch.object(
            machine, "draw_walks", shared(machine.draw_walks, lambda moves: [m.name for m in moves])
        ),
        patch.object(schemathesis_adapter, "random_values", shared(schemathesis_adapter.random_values, repr)),
    ):
        yield
