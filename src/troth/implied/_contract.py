"""The contract of a bare document, and the base for one with promises of its own."""

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Self

from troth._inference.names import words
from troth._json import Json
from troth.checking import Contract, Draft, Exchange, History, Run
from troth.checking._contract import Judgement, Promise, Script
from troth.implied import _etags as conditions
from troth.implied import _idempotency as replays
from troth.implied import _ownership as owning
from troth.implied import _refusals as refusals
from troth.implied import _resources as resources
from troth.implied import _scenarios as scripts
from troth.implied import pages, shaping
from troth.implied._identity import structure_of
from troth.spec import Operation, Spec

_JUDGES: list[Judgement] = [
    resources.created_reads_back,
    resources.update_sticks,
    resources.deleted_is_gone,
    pages.pages_neither_overlap_nor_skip,
    conditions.etag_gives_not_modified,
    conditions.stale_write_refused,
    replays.replay_makes_nothing_new,
]
_DESTROYING = frozenset(
    {"delete", "remove", "purge", "clear", "destroy", "drop", "wipe", "prune", "flush", "reset"}
)
STREAM_SECONDS = 5  # one may be meant never to end


class ImpliedContract(Contract):
    """Has the promises that its document's structure firmly implies, beside those registered on it."""

    walks = 8
    _streams: frozenset[str] = frozenset()

    def meet(self, spec: Spec) -> Self:
        met, scenarios = copy(self), list(scripts.scenarios(spec))
        met._streams = frozenset(name for name, each in structure_of(spec).streams.items() if not each.switch)
        met.promises = {each.id: each for each in _promises(scenarios)} | self.promises
        met.scenarios = {each.name: each for each in scenarios} | self.scenarios
        met.moves = {each.name: each for each in scripts.moves(spec)} | self.moves
        return met

    def effects_of(self, operation: Operation) -> frozenset[str]:
        """A POST such as `/jobs/bulk_delete` deletes too."""
        last = operation.path.rstrip("/").rpartition("/")[2]
        destroys = operation.method == "POST" and "{" not in last and not _DESTROYING.isdisjoint(words(last))
        guessed = {"delete"} if destroys and operation.id not in self.effects else set()
        return super().effects_of(operation) | guessed

    def longest_reply(self, operation: Operation) -> float:
        return STREAM_SECONDS if operation.id in self._streams else super().longest_reply(operation)

    def stock(self, run: Run, operation: Operation) -> dict[str, Json]:
        return shaping.stock(run, operation)

    def shape(self, run: Run, draft: Draft, stock: Mapping[str, Json]) -> None:
        shaping.shape(run, draft, stock, harmless=self.effects_of(draft.operation) == {"read"})

    def note_made(self, run: Run, exchange: Exchange) -> None:
        owning.note_made(run, exchange)

    def keeps_rules(self, history: History, exchange: Exchange) -> bool:
        return refusals.is_surely_valid(history, exchange)

    def is_unavoidable(self, history: History, exchange: Exchange) -> bool:
        return refusals.is_unavoidable(history.spec, exchange)

    def is_passing(self, exchange: Exchange) -> bool:
        return exchange.status in (502, 503, 504) and not exchange.malformed


def _promises(scenarios: list[Script]) -> Iterator[Promise]:
    """Those that some part of the document calls for."""
    for judge in _JUDGES:
        name = judge.__name__.replace("_", "-")
        if any(each.proves(name) for each in scenarios):
            yield Promise.of(name, judge, "#/paths", "Implied")
