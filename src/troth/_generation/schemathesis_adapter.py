"""Random requests and values. This is the only module that knows Schemathesis."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from unittest import SkipTest

import hypothesis
import schemathesis
from hypothesis.errors import HypothesisException

from troth._generation.hypothesis_adapter import drawing
from troth._json import Json
from troth.spec import Inputs

PATIENCE = 1.0  # seconds of CPU for one schema. Only one that hardly anything satisfies comes near it.


class _GivenUp(BaseException):
    """No `Exception`, which Hypothesis would take for a failed test."""


def random_values(schema: Json, seed: int, count: int, time_left: Callable[[], float]) -> list[Json]:
    """Up to `count` values that satisfy a schema without references. Schemathesis sends nothing."""
    # Asked for parameters, Schemathesis would spell them too. As a JSON body they keep their types.
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    operation = {"paths": {"/": {"post": {"requestBody": body}}}}
    return [case.body for case in _cases(operation, seed, count, True, time_left)]


def random_requests(
    document: Json, seed: int, count: int, valid: bool, time_left: Callable[[], float]
) -> list[Inputs]:
    """Up to `count` requests for a document's only operation, `POST /`, that are all valid or all invalid."""
    # The first case is the smallest, which the plain request and its edges cover.
    return [_inputs(case) for case in _cases(document, seed, count + 1, valid, time_left)[1:]]


def _inputs(case: Any) -> Inputs:
    query, headers, cookies = (_plain(dict(each or {})) for each in (case.query, case.headers, case.cookies))
    return Inputs({}, query, headers, cookies, _plain(case.body))


def _plain(value: Any) -> Json:
    """Without Schemathesis's own types, for a file, a joined list and no value."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(data := getattr(value, "data", None), bytes):
        return data
    if isinstance(value, str):
        return "".join(value)
    return value if isinstance(value, int | float | bytes) else None


def _cases(document: Json, seed: int, count: int, valid: bool, time_left: Callable[[], float]) -> list[Any]:
    values: list[Any] = []
    mode = schemathesis.GenerationMode.POSITIVE if valid else schemathesis.GenerationMode.NEGATIVE
    failures = (HypothesisException, schemathesis.errors.SchemathesisError, SkipTest, _GivenUp)
    with drawing(count) as settings, suppress(*failures):
        cases = _only_operation(document).as_strategy(mode)
        limit = time.thread_time() + PATIENCE

        @hypothesis.seed(seed)
        @settings
        @hypothesis.given(hypothesis.strategies.data())
        def collect(data: Any) -> None:
            if not time_left() or time.thread_time() > limit:
                raise _GivenUp
            values.append(data.draw(cases))

        collect()
    return values


def _only_operation(parts: Json) -> Any:
    document = {"openapi": "3.1.0", "info": {"title": "", "version": ""}, **parts}
    # Given no config, it would look for one in the parent folders.
    generation = {"allow-x00": False, "database": "none"}
    config = schemathesis.Config.from_dict({"generation": generation, "cache": {"enabled": False}})
    return schemathesis.openapi.from_dict(document, config=config)["/"]["POST"]
