"""Sending an operation's generated requests, with live ids and real credentials.

Case 0 is the plain request. The edges follow, and from `FIRST_RANDOM` on the requests are random.
"""

from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

from troth._gate.calls import MALFORMED, UNKNOWN, Call, Key
from troth._gate.needs import Unmet
from troth._gate.settings import Settings
from troth._generation.boundary import MOST_SPOTS
from troth._generation.cases import attach_files, edges_of, plain_draft, random_drafts
from troth._inference import Unsatisfiable
from troth._json import Json
from troth.checking._contract import Draft
from troth.checking.gate import Gate
from troth.checking.run import Run
from troth.history._record import Task
from troth.spec import Spec
from troth.spec._wire.requests import read_request

FIRST_RANDOM = 250 * MOST_SPOTS
MOST_EDGES = 280  # of one operation in a round
# The edges of all operations in a round, and for each second of --max-time: breadth comes first.
ROUND, PER_SECOND = 4500, 40


def fuzz(run: Run, gate: Gate, task: Task) -> None:
    fuzzer, refusals = _Fuzzer(run, gate, task), list[Unmet]()
    for number in task.cases or fuzzer.numbers():
        gate.pulse.check()
        try:
            fuzzer.send(number)
        except Unsatisfiable:
            refusals += [] if number else [Unmet(f"troth found no valid request for {task.name}")]
        except Unmet as unmet:
            refusals.append(unmet)
    if refusals:
        raise refusals[0]


def is_hurried(spec: Spec, settings: Settings) -> bool:
    """Whether the time is so short for so many operations that a first round should only reach each."""
    return settings.max_time is not None and settings.max_time < len(spec.operations)


def write_draft(run: Run, draft: Draft) -> Call | None:
    """None for a request that HTTP cannot carry, or would not carry unchanged to its operation."""
    try:
        call = run.prepare(
            draft.operation.id,
            draft.body,
            key=draft.key,
            path=draft.path,
            query=draft.query,
            headers=draft.headers,
            cookies=draft.cookies,
            media_type=draft.media_type,
        )
    except (KeyError, TypeError, ValueError):
        return None
    request = call.request
    plain = all(
        text.isascii() and text.isprintable() and text == text.strip() for text in request.headers.values()
    )
    found = run.spec.router.find(request.method, request.path)
    return call if plain and found and found[0] is draft.operation else None


class _Fuzzer:
    def __init__(self, run: Run, gate: Gate, task: Task) -> None:
        self._run, self._gate, self._task = run, gate, task
        self._operation = run.spec.operation(task.name)
        self._edges = edges_of(run.spec, self._operation)
        self._effects = gate.contract.effects_of(self._operation)
        self._hurried = is_hurried(run.spec, gate.means.settings)
        self._stock: dict[str, Json] | None = None

    def numbers(self) -> list[int]:
        """This round's share. What should be refused goes first, while nothing is changed or used up."""
        share, visit, count = self._share(), self._task.seed % 1000, len(self._edges)
        start = visit * share
        if self._hurried:
            start, share = (start - share + 1, share) if visit else (0, 1)
        edges = [1 + (start + step) % count for step in range(min(share, count))]
        invalid = [number for number in edges if not self._edges[number - 1].change.valid]
        valid = [number for number in edges if number not in invalid]
        randoms = min(self._gate.contract.cases, share // 3 if not visit else share)
        return [*invalid, 0, *valid, *range(FIRST_RANDOM, FIRST_RANDOM + randoms)]

    def send(self, number: int) -> None:
        stock = self._stocked()
        seed = f"{self._task.seed} {self._operation.id} {number}"
        self._run.random.seed(seed)  # so that a case is shaped alike when it is sent alone
        draft = self._draft(number, seed, stock)
        if (
            not draft
            or not (call := write_draft(self._run, draft))
            or not self._as_meant(number, draft, call)
        ):
            return
        strangers: list[Key] = [None, MALFORMED, UNKNOWN] if not number and self._operation.secured else []
        if self._hurried and not (self._task.cases or self._task.seed % 1000):
            strangers = strangers[-1:]
        for key in [*strangers, draft.key]:
            exchange = self._run.send(replace(call, key=key))
            exchange.source += f" case {number}"
            if exchange.ok and "delete" in self._effects:
                self._stock = None

    def _share(self) -> int:
        means, rate, operations = self._gate.means, self._gate.contract.rate, len(self._run.spec.operations)
        share = int(min(ROUND, PER_SECOND * (means.settings.max_time or ROUND))) // operations
        if rate and means.settings.url:  # the waits are real, so a round fits in about one window
            share = min(share, rate[0] // (2 if means.worlds else 2 * operations))
        return max(2, min(share, MOST_EDGES))

    def _stocked(self) -> dict[str, Json]:
        if self._stock is None:
            self._stock = {}
            self._run.random.seed(f"{self._task.label} {len(self._run.exchanges)}")
            with suppress(Unmet):  # without live values, the requests still show how it refuses
                self._stock = self._gate.contract.stock(self._run, self._operation)
        return self._stock

    @cached_property
    def _randoms(self) -> list[Draft]:
        count, pulse = self._gate.contract.cases, self._gate.pulse
        return random_drafts(self._run.spec, self._operation, self._task.seed, count, lambda: pulse.left)

    def _draft(self, number: int, seed: str, stock: dict[str, Json]) -> Draft | None:
        """The contract has the last word on a valid request. An invalid one is broken after it has spoken."""
        edge = self._edges[number - 1] if 0 < number <= len(self._edges) else None
        if edge or not number:
            draft = plain_draft(self._run.spec, self._operation, seed)
        elif 0 <= number - FIRST_RANDOM < len(self._randoms):
            draft = deepcopy(self._randoms[number - FIRST_RANDOM], {id(self._operation): self._operation})
        else:
            return None
        if (
            edge
            and edge.spot.where == "path"
            and not self._may_stray(edge.change.valid, edge.spot.place[0] in stock)
        ):
            return None
        if edge:
            (edge.apply if edge.change.valid else edge.reach)(draft, seed)
            draft.body = deepcopy(draft.body)  # a member of an enum is the document's own object
            attach_files(self._run.spec, draft)
        self._gate.contract.shape(self._run, draft, stock)
        if edge and not edge.change.valid:
            edge.apply(draft, seed)
            draft.valid = False
        return draft

    def _may_stray(self, valid: bool, stocked: bool) -> bool:
        """Whether to try a value in the path. On a deployment, it could name what is someone else's."""
        harmless = self._effects == {"read"} or self._gate.means.settings.url is None
        return harmless and not (valid and stocked)

    def _as_meant(self, number: int, draft: Draft, call: Call) -> bool:
        """A change may get lost on the wire, where 7 is the same as "7", or break more than it meant to."""
        if not 0 < number < FIRST_RANDOM:
            return True
        spec, request = self._run.spec, call.request
        found = spec.router.find(request.method, request.path)
        assert found
        return draft.valid != bool(read_request(spec, self._operation, request, found[1]).problems)
