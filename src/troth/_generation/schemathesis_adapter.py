"""Random values for a schema. This is the only module that knows Schemathesis."""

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

PATIENCE = 1.0  # seconds of CPU for one schema. Only one that hardly anything satisfies comes near it.


class _GivenUp(BaseException):
    """No `Exception`, which Hypothesis would take for a failed test."""


def random_values(schema: Json, seed: int, count: int, time_left: Callable[[], float]) -> list[Json]:
    """Up to `count` values that satisfy a schema without references. Schemathesis sends nothing."""
    values: list[Json] = []
    failures = (HypothesisException, schemathesis.errors.SchemathesisError, SkipTest, _GivenUp)
    with drawing(count) as settings, suppress(*failures):
        cases = _operation_taking(schema).as_strategy()
        limit = time.thread_time() + PATIENCE

        @hypothesis.seed(seed)
        @settings
        @hypothesis.given(hypothesis.strategies.data())
        def collect(data: Any) -> None:
            if not time_left() or time.thread_time() > limit:
                raise _GivenUp
            values.append(data.draw(cases).body)

        collect()
    return values


def _operation_taking(schema: Json) -> Any:
    # Asked for parameters, Schemathesis would spell them too. As a JSON body they keep their types.
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    paths = {"/": {"post": {"requestBody": body, "responses": {"200": {"description": ""}}}}}
    document = {"openapi": "3.1.0", "info": {"title": "", "version": ""}, "paths": paths}
    # Given no config, it would look for one in the parent folders.
    generation = {"allow-x00": False, "database": "none"}
    config = schemathesis.Config.from_dict({"generation": generation, "cache": {"enabled": False}})
    return schemathesis.openapi.from_dict(document, config=config)["/"]["POST"]
