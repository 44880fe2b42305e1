"""Sending an operation's generated requests, with live ids and real credentials.

A stored replay names a case by its number, so the numbers never change. Case 0 is the plain request, and
the edges follow. Each of the other kinds has a range that begins at one of the `FIRST_` numbers.
"""

import zlib
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

from troth._gate.calls import MALFORMED, UNKNOWN, Key, PlannedCall
from troth._gate.effects import Kind, kind_of
from troth._gate.gate import Gate
from troth._gate.needs import Skip, Withheld
from troth._gate.settings import Settings
from troth._gate.slots import slots_of, texts
from troth._generation.boundary import BROKEN_JSON, MAX_SPOTS, BoundaryCase
from troth._generation.cases import attach_files, drawn_drafts, edges_of, plain_draft, random_drafts
from troth._generation.constraints import OTHER
from troth._generation.drafting import blended, is_write, make_names_unique, may_move, write_out
from troth._generation.examples import examples_of
from troth._generation.excerpts import excerpt
from troth._generation.harmless import disarm_addresses, disown_identifiers
from troth._generation.inventory import forget, inventory_of
from troth._generation.recipes import Basis, Recipe, users_bodies, working_recipes
from troth._generation.sending import write_draft
from troth._generation.supply import Supply, may_make_for
from troth._inference.routes import variables
from troth._json import Json
from troth._samples import Unsatisfiable
from troth.checking._contract import Contract, Draft
from troth.checking._run import Run
from troth.history import Exchange
from troth.history._record import Task
from troth.spec import Spec, media
from troth.spec._wire.requests import read_request

PLAIN = 0
FIRST_RANDOM = 250 * MAX_SPOTS  # drawn from a small part of the operation's schemas
FIRST_POSITIVE = 2 * FIRST_RANDOM  # drawn from the whole operation
FIRST_NEGATIVE = 3 * FIRST_RANDOM
FIRST_EXAMPLE = 4 * FIRST_RANDOM
MISLABELLED = FIRST_RANDOM - 1  # after the edges: a body that is not of its stated media type
MAX_EDGES = 280  # of one operation in a round
# The edges of all operations in a round, and for each second of --max-time: breadth comes first.
ROUND, PER_SECOND = 4500, 40


def fuzz(run: Run, gate: Gate, contract: Contract, task: Task) -> None:
    """Send a task's cases. One that may not be sent is passed over, and the plain one's reason is kept."""
    fuzzers = [_Fuzzer(run, gate, contract, task, name) for name in (task.name, *task.tour)]
    if not task.tour:
        fuzzers[0].send_all()
        return
    for fuzzer in fuzzers:
        if fuzzer.deletes:  # first, the reads that may have wanted what has been written since
            for read in (each for each in fuzzers if each.is_worth_another_read):
                read.send_on_tour(only_plain=True)
        fuzzer.send_on_tour()


def is_hurried(spec: Spec, settings: Settings) -> bool:
    """Whether the time is so short for so many operations that a first round should only reach each."""
    return settings.max_time is not None and settings.max_time < len(spec.operations)


class _Fuzzer:
    def __init__(self, run: Run, gate: Gate, contract: Contract, task: Task, name: str) -> None:
        self._run = run
        self._gate = gate
        self._contract = contract
        self._task = task
        self._operation = run.spec.operation(name)
        self._edges = edges_of(run.spec, self._operation)
        self._effects = contract.effects_of(self._operation)
        # Where time is short, an operation's first round only reaches it.
        self._hurried = is_hurried(run.spec, gate.settings)
        self._stock: dict[str, Json] | None = None
        self._supply: Supply | None = None
        if contract.follows_structure:
            self._supply = Supply(run, making=may_make_for(run, self._effects == {"read"}))
        self._drawn: dict[bool, list[Draft]] = {}  # by whether they are valid
        self._has_meddled = False  # an odd request succeeded, so its resource may be in any state
        self.is_worth_another_read = False

    @property
    def deletes(self) -> bool:
        return "delete" in self._effects

    def send_all(self, only_plain: bool = False) -> None:
        reasons: dict[int, Skip] = {}
        for number in [PLAIN] if only_plain else self._task.cases or self._numbers():
            self._gate.deadline.check()
            try:
                self._send(number)
            except Unsatisfiable:
                if number == PLAIN:
                    reasons[number] = Skip(f"troth found no valid request for {self._operation.id}")
            except Withheld as withheld:
                if number == PLAIN:
                    reasons[number] = withheld
            except Skip as skip:
                reasons[number] = skip
        if reasons:
            raise reasons[min(reasons)]

    def send_on_tour(self, only_plain: bool = False) -> None:
        """What stops one operation does not stop the others."""
        try:
            self.send_all(only_plain)
        except Skip as skip:
            self._gate.deadline.check()
            self._run.withheld.setdefault(self._operation.id, skip.gaps[0])
        if self._has_meddled:
            self._use_another_resource()
        has_worked = self._operation.id in working_recipes(self._run)
        self.is_worth_another_read = self._effects == {"read"} and not (only_plain or has_worked)
        self._stock = None

    def _numbers(self) -> list[int]:
        """This round's cases. What should be refused goes first, while nothing is changed or used up."""
        start, share = self._stretch()
        edges = [1 + (start + step) % len(self._edges) for step in range(min(share, len(self._edges)))]
        invalid = [number for number in edges if not self._edges[number - 1].change.valid]
        valid = [number for number in edges if number not in invalid]
        count = min(self._contract.cases, share if self._task.round else share // 3)
        randoms = [*range(FIRST_RANDOM, FIRST_RANDOM + count)]
        if self._supply is None:
            return [*invalid, PLAIN, *valid, *randoms]
        if excerpt(self._run.spec, self._operation):
            steps = range(count // 2 if self._hurried else count)
            randoms = [first + step for first in (FIRST_NEGATIVE, FIRST_POSITIVE) for step in steps]
        if self._hurried and self._task.round == 0:
            valid += [number for number in self._free_filters() if number not in valid]
        examples = range(len(examples_of(self._operation)) if self._task.round == 0 else 0)
        if self._task.round == 0 and self._requires_json_fields():
            invalid.append(MISLABELLED)
        return [*invalid, PLAIN, *(FIRST_EXAMPLE + each for each in examples), *valid, *randoms]

    def _requires_json_fields(self) -> bool:
        """If so, a body that cannot be read must be refused even by a server that takes it for none."""
        parts = self._operation.body
        return bool(parts) and all(
            media.is_json(each.media_type) and each.view.required for each in parts.values()
        )

    def _free_filters(self) -> list[int]:
        """The edges that give a read one optional text. A server may look that up, and not find it."""
        return [
            number
            for number, edge in enumerate(self._edges if self._effects == {"read"} else (), 1)
            if edge.change.valid and edge.change.rank == OTHER and edge.spot.where == "query"
            if edge.spot.trail[-1].types == {"string"} and not edge.spot.trail[-1].values
        ]

    def _send(self, number: int) -> None:
        if number != PLAIN:
            self._find_a_request_that_works()
        stock = self._stocked()
        seed = f"{self._task.seed} {self._operation.id} {number}"
        self._run.random.seed(seed)  # so that a case is shaped alike when it is sent alone
        draft = self._draft(number, seed, stock)
        call = write_draft(self._run, draft) if draft else None
        if not (draft and call and self._as_meant(number, draft, call)):
            return
        losses = inventory_of(self._run, "key").losses
        self._run.case = number
        try:
            replies = [self._run.send(replace(call, key=key)) for key in self._strangers(number)]
            if number != PLAIN or self._supply is None:
                replies.append(self._run.send(call))
        finally:
            self._run.case = None
        if number == PLAIN and self._supply:
            replies.append(self._send_plain(self._supply, PLAIN))
        has_succeeded = any(each.ok for each in replies)
        self._has_meddled |= has_succeeded and number != PLAIN
        if (has_succeeded and self.deletes) or inventory_of(self._run, "key").losses != losses:
            self._stock = None

    def _send_plain(self, supply: Supply, case: int | None) -> Exchange:
        stock = self._stocked()
        return supply.send(
            self._operation,
            self._live_path(stock),
            case=case,
            adapt=lambda draft: self._contract.adapt_request(self._run, draft, stock),
        )

    def _find_a_request_that_works(self) -> None:
        """The other cases vary it, and would otherwise all be refused for the same reason."""
        operation, supply = self._operation, self._supply
        if supply is None or supply.has_tried(operation) or not self._gate.capabilities.shares_data:
            return
        if not (
            operation.body or any(each.required and each.where != "path" for each in operation.parameters)
        ):
            return
        with suppress(Skip):
            if self._send_plain(supply, None).ok:
                self._use_another_resource()

    def _use_another_resource(self) -> None:
        """After a change to the one that the path names."""
        slots, names = slots_of(self._run.spec).of(self._operation), variables(self._operation.path)
        is_change = self._effects != {"read"} and kind_of(self._run.spec, self._operation) is Kind.CHANGE
        if slots and is_change and self._stock:
            forget(self._run, slots[-1], texts([self._stock.get(name) for name in names]))
            self._stock = None

    def _live_path(self, stock: dict[str, Json]) -> dict[str, Json]:
        return {name: stock[name] for name in variables(self._operation.path) if name in stock}

    def _strangers(self, number: int) -> list[Key]:
        """The credentials that should be refused."""
        if number != PLAIN or not self._operation.secured:
            return []
        if self._hurried and not self._task.cases and self._task.round == 0:
            return [UNKNOWN]
        return [None, MALFORMED, UNKNOWN]

    def _stretch(self) -> tuple[int, int]:
        """Where this round begins among the edges, and how many it takes."""
        share, round_ = self._share(), self._task.round
        if not self._hurried:
            return round_ * share, share
        if round_ == 0:
            return 0, 1
        return 1 + (round_ - 1) * share, share

    def _share(self) -> int:
        """The edges that one operation gets in a round."""
        settings, operations = self._gate.settings, len(self._run.spec.operations)
        share = int(min(ROUND, PER_SECOND * (settings.max_time or ROUND))) // operations
        if (rate := self._contract.rate) and settings.is_deployment:
            # The waits are real, so a round fits in about one window.
            sharers = 1 if self._gate.capabilities.worlds else operations
            share = min(share, rate[0] // (2 * sharers))
        return max(2, min(share, MAX_EDGES))

    def _stocked(self) -> dict[str, Json]:
        if self._stock is None:
            self._stock = {}
            self._run.random.seed(f"{self._task.label} {len(self._run.exchanges)}")
            with suppress(Skip):  # without live values, the requests still show how it refuses
                self._stock = self._contract.fixtures_for(self._run, self._operation)
        return self._stock

    @cached_property
    def _randoms(self) -> list[Draft]:
        count, deadline = self._contract.cases, self._gate.deadline
        return random_drafts(self._run.spec, self._operation, self._task.seed, count, lambda: deadline.left)

    def _draft(self, number: int, seed: str, stock: dict[str, Json]) -> Draft | None:
        """The contract has the last word on a valid request. An invalid one is broken after it has spoken."""
        if number == MISLABELLED:
            return self._mislabelled(seed, stock)
        edge = self._edges[number - 1] if 0 < number <= len(self._edges) else None
        if edge and not self._may_try(edge, stock):
            return None
        draft = self._plain(seed, stock) if edge or number == PLAIN else self._other(number, seed, stock)
        if draft is None:
            return None
        if edge:
            (edge.apply if edge.change.valid else edge.reach)(draft, seed)
            draft.body = deepcopy(draft.body)  # a member of an enum is the document's own object
            attach_files(self._run.spec, draft)
            if draft.has_new_names and edge.spot.where == "body" and is_write(self._run, self._operation):
                make_names_unique(self._run, draft, only=edge.spot.place)
        self._make_harmless(draft)
        self._contract.adapt_request(self._run, draft, stock)
        if edge and not edge.change.valid:
            edge.apply(draft, seed)
            draft.valid = False
            if self._gate.capabilities.shares_data and may_move(self._run, draft):
                return None
        return draft

    def _mislabelled(self, seed: str, stock: dict[str, Json]) -> Draft | None:
        """Broken JSON, sent as a form that has no boundary. Frameworks often crash on it."""
        draft = self._draft(PLAIN, seed, stock)
        return draft and replace(draft, valid=False, body=BROKEN_JSON, media_type=media.MULTIPART)

    def _plain(self, seed: str, stock: dict[str, Json]) -> Draft:
        if self._supply:
            return self._supply.draft(self._operation, self._live_path(stock))
        draft = plain_draft(self._run.spec, self._operation, seed)
        if self._operation.id in users_bodies(self._run):
            draft.body = deepcopy(users_bodies(self._run)[self._operation.id])
            attach_files(self._run.spec, draft)
        return draft

    def _other(self, number: int, seed: str, stock: dict[str, Json]) -> Draft | None:
        """A case that is neither the plain request nor an edge."""
        run, operation = self._run, self._operation
        if number >= FIRST_EXAMPLE:
            if number - FIRST_EXAMPLE >= len(examples_of(operation)):
                return None
            recipe = Recipe(Basis.EXAMPLE, number - FIRST_EXAMPLE)
            return write_out(run, operation, self._live_path(stock), recipe, whole_example=True)
        first = max(each for each in (0, FIRST_RANDOM, FIRST_POSITIVE, FIRST_NEGATIVE) if each <= number)
        drafts = self._randoms if first <= FIRST_RANDOM else self._from_schemathesis(first == FIRST_POSITIVE)
        if not first or number - first >= len(drafts):
            return None
        draft = deepcopy(drafts[number - first], {id(operation): operation})
        if first == FIRST_RANDOM:
            return draft
        plain = self._plain(seed, stock)
        if (number - first) % 2 == 0:
            return blended(run, plain, draft)
        return replace(draft, path=plain.path)

    def _from_schemathesis(self, valid: bool) -> list[Draft]:
        if valid not in self._drawn:
            count, deadline = self._contract.cases // (2 if self._hurried else 1), self._gate.deadline
            seed = zlib.crc32(f"{self._task.seed} {self._operation.id}".encode())
            drawn = drawn_drafts(self._run.spec, self._operation, seed, count, valid, lambda: deadline.left)
            self._drawn[valid] = drawn
        return self._drawn[valid]

    def _make_harmless(self, draft: Draft) -> None:
        contract = self._contract
        if self._gate.settings.is_deployment:
            disarm_addresses(self._run, draft)
        is_ours_to_judge = contract.follows_structure or not contract.vouches_for(self._operation)
        if self._gate.capabilities.shares_data and self._effects != {"read"} and is_ours_to_judge:
            disown_identifiers(self._run, draft)

    def _may_try(self, edge: BoundaryCase, stock: dict[str, Json]) -> bool:
        """A value in the path could, on a deployment, name what is someone else's."""
        if edge.spot.where != "path":
            return True
        is_harmless = self._effects == {"read"} or not self._gate.settings.is_deployment
        return is_harmless and not (edge.change.valid and edge.spot.place[0] in stock)

    def _as_meant(self, number: int, draft: Draft, call: PlannedCall) -> bool:
        """A change may get lost on the wire, where 7 is the same as "7", or break more than it meant to."""
        if not 0 < number < FIRST_RANDOM:
            return True
        spec, request = self._run.spec, call.request
        found = spec.router.find(request.method, request.path, request.query)
        assert found
        return draft.valid != bool(read_request(spec, self._operation, request, found[1]).problems)
