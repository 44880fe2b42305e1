"""Schemathesis alone: its own engine, checks and phases, on the same mocks and for the same time."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import schemathesis
from schemathesis import engine
from schemathesis.engine import context, control, events

from benchmarks.accuracy import defects
from benchmarks.accuracy.alarms import variants_of
from benchmarks.accuracy.checks import checked, warm_up
from benchmarks.accuracy.table import Plan, Share, share
from benchmarks.accuracy.trials import Result, Trial
from troth._gate.settings import Settings
from troth._generation.hypothesis_adapter import drawing
from troth._registry import Api, find_api
from troth.testing import Server

CLEAN_RUNS = 3  # what it reports in any of them is no catch


def fuzz(api: Api, seconds: int, seed: int = 0, variant: str = "") -> Result:
    """A failure is named by its check, its operation and the status that it got."""
    found: dict[str, str] = {}
    with ExitStack() as stack:
        server = stack.enter_context(Server(api))
        world = stack.enter_context(server.world(pace="quick", frozen=False, variants=variant or ()))
        stack.enter_context(drawing(1))  # for its scratch folder
        # Its deadline counts CPU, as troth's time was counted, so that a busy machine costs it nothing.
        for module in (control, context):
            stack.enter_context(patch.object(module, "time", SimpleNamespace(monotonic=time.process_time)))
        options = {
            "base-url": world.url,
            "headers": world.headers,
            "seed": seed,
            "max-time": seconds,
            "max-redirects": 0,
            "cache": {"enabled": False},
            "generation": {"database": "none"},
        }
        document = deepcopy(api.spec.document) | {"servers": [{"url": world.url}]}
        schema = schemathesis.openapi.from_dict(document, config=schemathesis.Config.from_dict(options))
        for event in engine.from_schema(schema).execute():
            if isinstance(event, events.FatalError):
                raise event.exception
            if isinstance(event, events.ScenarioFinished):
                found |= _failures(event.recorder)
    return Result(found=found)


def measure(plan: Plan) -> Iterator[Share]:
    def run(trials: dict[str, Trial]) -> dict[str, Result]:
        return plan.trials.run(trials, lambda: [warm_up(api) for api in plan.apis])

    timed = run({f"{api}/timed": partial(checked, find_api(api), Settings(keys={})) for api in plan.apis})
    seconds = {api: math.ceil(timed[f"{api}/timed"].cpu) for api in plan.apis}
    clean = run(
        {
            f"{api}/schemathesis #{seed}": partial(fuzz, find_api(api), seconds[api], seed)
            for api in plan.apis
            for seed in range(CLEAN_RUNS)
        }
    )
    usual = {failure for result in clean.values() for failure in result.found}

    chosen = defects.defects_of(plan)[: plan.rival_defects]
    seeded = run({f"{each} schemathesis": partial(_fuzz_defect, each, seconds[each.api]) for each in chosen})
    caught = share("Defects: caught by Schemathesis", seeded, lambda name: seeded[name].found.keys() - usual)
    yield _noting_mishaps(caught, clean | seeded)

    varied = run(
        {
            f"{api}/schemathesis {name}": partial(fuzz, find_api(api), seconds[api], 0, name)
            for api, name in variants_of(plan)
        }
    )
    title = "Runs with a false alarm: Schemathesis, one run for each variant"
    yield _noting_mishaps(share(title, varied, lambda name: varied[name].found), varied)


def _fuzz_defect(defect: Any, seconds: int) -> Result:
    with defect.seeded() as api:
        return fuzz(api, seconds)


def _failures(recorder: Any) -> dict[str, str]:
    found = {}
    for case_id, checks in recorder.checks.items():
        for check in (each for each in checks if each.failure_info):
            failure = check.failure_info.failure
            reply = recorder.find_response(case_id=case_id)
            label = recorder.cases[case_id].value.operation.label
            found[f"{check.name} {label} {reply and reply.status_code}"] = str(failure)[:300]
    return found


def _noting_mishaps(found: Share, results: dict[str, Result]) -> Share:
    notes = tuple(f"{name}: {result.mishap}" for name, result in results.items() if result.mishap)
    return found._replace(notes=notes, met=not notes)
