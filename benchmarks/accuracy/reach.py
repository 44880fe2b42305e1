"""Which tasks of the default check run which lines of a mock. A mutant cannot show in the others."""

import ast
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from types import FrameType
from typing import Any
from unittest.mock import patch

from benchmarks.accuracy.mutating import Mutant, sources_of
from troth._gate.settings import Settings
from troth._registry import find_api
from troth._runner.worker import Traffic, Worker
from troth.checking.runner import check
from troth.history._record import Task

Line = tuple[str, int]


@cache
def survey(api: str) -> list[tuple[Task, set[Line]]]:
    """Check the clean mock one task at a time, and watch its thread."""
    files = set(map(str, sources_of(api)))
    usual = Worker.perform
    performed: list[tuple[Task, set[Line]]] = []

    def perform(worker: Worker, task: Task) -> Traffic:
        performed.append((task, set()))
        return usual(worker, task)

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if frame.f_code.co_filename not in files or not performed:
            return None
        performed[-1][1].add((frame.f_code.co_filename, frame.f_lineno))
        return trace

    def start(*_: object) -> None:
        sys.settrace(trace if threading.current_thread().name.startswith("troth mock") else None)

    threading.settrace(start)
    try:
        with (
            patch.object(Worker, "perform", perform),
            patch("troth._runner.worker.concurrency_for", lambda _: 1),
        ):
            check(find_api(api), Settings(keys={}, shrink=False))
    finally:
        threading.settrace(None)
    return performed


def tasks_reaching(mutant: Mutant) -> list[Task]:
    statements = _statements(mutant.api)
    [place] = statements[mutant.old]
    if place.in_function:
        users = [place]
    elif isinstance(place.node, ast.Assign) and isinstance(target := place.node.targets[0], ast.Name):
        users = [each for each in statements[target.id] if each is not place]
    else:
        users = []
    anywhere = not users or not all(user.in_function for user in users)
    lines = {line for user in users for line in user.lines}
    return [task for task, reached in survey(mutant.api) if anywhere or lines & reached]


class _Statement:
    def __init__(self, file: str, node: ast.stmt, in_function: bool) -> None:
        self.node, self.in_function = node, in_function
        self.lines = {(file, line) for line in range(node.lineno, (node.end_lineno or 0) + 1)}


@cache
def _statements(api: str) -> dict[object, list[_Statement]]:
    """The innermost statement around each node, and those that mention each name."""
    found: dict[object, list[_Statement]] = defaultdict(list)
    for file, tree in sources_of(api).items():
        for node, around in _walk(str(file), tree, None, False):
            found[node].append(around)
            if isinstance(node, ast.Name | ast.Attribute):
                found[node.id if isinstance(node, ast.Name) else node.attr].append(around)
    return found


def _walk(
    file: str, parent: ast.AST, around: _Statement | None, in_function: bool
) -> Iterator[tuple[ast.AST, _Statement]]:
    in_function = in_function or isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef)
    for node in ast.iter_child_nodes(parent):
        if inner := _Statement(file, node, in_function) if isinstance(node, ast.stmt) else around:
            yield node, inner
        yield from _walk(file, node, inner, in_function)
