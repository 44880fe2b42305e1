"""Seeded defects: illegal behaviour, wrapped around a clean mock to prove that a promise can break."""

import importlib
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from unittest import mock as patching

from troth._json import decode_json_or_none
from troth._registry import catalogue, find_api
from troth.serving import Event


@dataclass
class Defect:
    api: str
    promise: str
    name: str
    middleware: list[Callable] = field(default_factory=list)
    patches: dict[str, Callable] = field(default_factory=dict)
    searched: bool = False  # it needs an order or a race that only the state machine tries

    def __str__(self):
        return f"{self.api}/{self.promise}:{self.name}"

    @contextmanager
    def seeded(self):
        """The API with this defect in its mock."""
        api = find_api(self.api)
        with ExitStack() as stack:
            for target, wrap in self.patches.items():
                patcher = patching.patch(f"troth.mocks.{self.api}.{target}")
                original, _ = patcher.get_original()
                stack.enter_context(patching.patch(f"troth.mocks.{self.api}.{target}", wrap(original)))
            yield api.with_mock(api.mock.wrapped(*self.middleware))


class Defects(list):
    """Each decorator takes the id of the promise that must break, and names the defect after the function."""

    def __init__(self, api):
        self.api = api

    def middleware(self, promise, searched=False):
        """`async def defect(call, proceed)` wraps every answer. Keep state in `call.world.shared(Class)`."""
        return lambda defect: self._add(promise, defect, searched, middleware=[defect])

    def rewrite(self, promise, *operations, status=range(200, 300), searched=False):
        """`def defect(body, call)` changes the JSON of these operations' replies in place."""
        statuses = [status] if isinstance(status, int) else status

        def register(defect):
            async def rewriting(call, proceed):
                reply = await proceed(call)
                fits = reply.status in statuses and (not operations or call.operation_id in operations)
                if fits and (body := decode_json_or_none(reply.content())) is not None:
                    defect(body, call)
                    return replace(reply, body=body)
                return reply

            return self._add(promise, defect, searched, middleware=[rewriting])

        return register

    def frames(self, promise, searched=False):
        """`def defect(events, call)` gets a whole stream as a list of `Event`, and returns another."""

        def register(defect):
            async def rewritten(events, call):
                whole = [
                    Event(e.name, decode_json_or_none(e.text)) async for e in events if isinstance(e, Event)
                ]
                for event in defect(whole, call):
                    yield event

            async def rewriting(call, proceed):
                reply = await proceed(call)
                return replace(reply, events=rewritten(reply.events, call)) if reply.events else reply

            return self._add(promise, defect, searched, middleware=[rewriting])

        return register

    def patch(self, promise, target, searched=False):
        """`def defect(original)` returns what stands in for `module.function` or `module.Class.method`."""
        return lambda defect: self._add(promise, defect, searched, patches={target: defect})

    def _add(self, promise, defect, searched, **how):
        self.append(Defect(self.api, promise, defect.__name__, searched=searched, **how))
        return defect


def all_defects():
    return [each for api in catalogue() for each in importlib.import_module(f"defects.{api}").defects]
