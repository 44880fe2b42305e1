"""Requests generated from the document. This is the only module that knows Schemathesis."""

import threading
from contextlib import suppress
from functools import cache
from typing import Any
from unittest import SkipTest
from urllib.parse import unquote

import hypothesis
import schemathesis
from hypothesis.errors import HypothesisException
from schemathesis import GenerationMode

from troth.checking.contract import Draft
from troth.checking.drawing import drawing
from troth.jsontext import Json
from troth.spec import Operation, Spec

_loading = threading.Lock()


def drafts(spec: Spec, operation: Operation, seed: int, count: int) -> list[Draft]:
    """Requests for an operation, about half of them valid. Schemathesis only makes them, and sends none."""
    with _loading:
        described = _schema(spec)[operation.path][operation.method]
    valid = _cases(described, GenerationMode.POSITIVE, seed, (count + 1) // 2)
    invalid = _cases(described, GenerationMode.NEGATIVE, seed, count // 2)
    return [_draft(operation, case, True) for case in valid] + [
        _draft(operation, case, False) for case in invalid
    ]


@cache
def _schema(spec: Spec) -> Any:
    # Given no config, it would look for one in the parent folders.
    generation = {"with-security-parameters": False, "allow-x00": False, "codec": "utf-8", "database": "none"}
    config = schemathesis.Config.from_dict({"generation": generation, "cache": {"enabled": False}})
    return schemathesis.openapi.from_dict(spec.document, config=config)


def _cases(described: Any, mode: GenerationMode, seed: int, count: int) -> list[Any]:
    cases: list[Any] = []
    with drawing(count) as settings:

        @hypothesis.seed(seed)
        @settings
        @hypothesis.given(described.as_strategy(generation_mode=mode))
        def collect(case: Any) -> None:
            cases.append(case)

        # There may be nothing to break, or a schema that nothing satisfies.
        with suppress(HypothesisException, schemathesis.errors.SchemathesisError, SkipTest):
            collect()
    return cases


def _draft(operation: Operation, case: Any, valid: bool) -> Draft:
    body: Json = case.body if isinstance(case.body, dict | list | str | bytes | int | float) else None
    path = {n: unquote(v) if isinstance(v, str) else v for n, v in (case.path_parameters or {}).items()}
    query, headers, cookies = (dict(part or {}) for part in (case.query, case.headers, case.cookies))
    return Draft(operation, valid, path, query, headers, cookies, body, case.media_type)
