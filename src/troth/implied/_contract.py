"""The contract of a bare document, and the base for one with promises of its own."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Self

from troth._gate.identifiers import structure_of
from troth._json import Json
from troth.checking import Contract, Draft, Exchange, History, Run
from troth.checking._contract import Judgement, Promise, Script
from troth.implied import (
    _adapter,
    _ownership,
    _refusals,
    _resources,
    _scenarios,
)
from troth.implied._families import Families
from troth.spec import Operation, Spec

_JUDGES: list[Judgement] = [
    _resources.created_reads_back,
    _resources.update_sticks,
    _resources.deleted_is_gone,
]
TOPIC = "Implied"
STREAM_SECONDS = 5  # one may be meant never to end


class ImpliedContract(Contract):
    """The contract of a bare document, and the base for one with promises of its own.

    It has the promises that the document's structure firmly implies, with traffic for them, beside those that
    are registered on it. It finds or makes the ids of generated requests, and removes what they make.
    """

    walks = 8
    follows_structure = True
    _streams: frozenset[str] = frozenset()

    def bind(self, spec: Spec) -> Self:
        bound, scenarios = copy(self), list(_scenarios.scenarios(spec))
        streams = structure_of(spec).streams
        bound._streams = frozenset(name for name, each in streams.items() if not each.switch)
        bound.promises = {each.id: each for each in _promises(scenarios)}
        bound.scenarios = {}
        families = Families(bound, spec)
        promises = {name: replace(each, topic=TOPIC) for name, each in bound.promises.items()}
        bound.promises = promises | self.promises
        scenarios += bound.scenarios.values()
        bound.scenarios = {each.name: _aimed_at(each, bound.promises) for each in scenarios} | self.scenarios
        moves = (*_scenarios.moves(spec, families.collections.lists), *families.moves())
        bound.moves = {each.name: _aimed_at(each, bound.promises) for each in moves} | self.moves
        return bound

    def longest_reply(self, operation: Operation) -> float:
        return STREAM_SECONDS if operation.id in self._streams else super().longest_reply(operation)

    def fixtures_for(self, run: Run, operation: Operation) -> dict[str, Json]:
        return _adapter.fixtures_for(run, operation, is_read=self.effects_of(operation) == {"read"})

    def adapt_request(self, run: Run, draft: Draft, stock: Mapping[str, Json]) -> None:
        _adapter.adapt_request(run, draft, stock, is_read=self.effects_of(draft.operation) == {"read"})

    def note_made(self, run: Run, exchange: Exchange) -> None:
        _ownership.note_made(run, exchange)

    def keeps_rules(self, history: History, exchange: Exchange) -> bool:
        return _refusals.is_surely_valid(history, exchange)

    def is_unavoidable(self, history: History, exchange: Exchange) -> bool:
        return _refusals.is_unavoidable(history.spec, exchange)

    def is_transient(self, exchange: Exchange) -> bool:
        return exchange.status in (502, 503, 504) and not exchange.malformed


def _aimed_at(script: Script, promises: Mapping[str, Promise]) -> Script:
    """A move or a scenario may serve a promise that this document does not make."""
    return replace(script, aims=tuple(aim for aim in script.aims if aim in promises))


def _promises(scenarios: list[Script]) -> Iterator[Promise]:
    """Those that some part of the document calls for."""
    for judge in _JUDGES:
        name = judge.__name__.replace("_", "-")
        if any(each.proves(name) for each in scenarios):
            yield Promise.of(name, judge, "#/paths", TOPIC)
