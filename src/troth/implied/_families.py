"""Which patterns a document's structure calls for, and under which ids their promises go."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from troth._gate.identifiers import structure_of
from troth._generation.sending import write_draft
from troth._inference import Lifecycle
from troth._inference.names import plain, words
from troth._inference.references import cascades, may_keep_children, names_children, prose_of
from troth._inference.routes import route, variables
from troth._inference.states import STAGE_WORDS, pick
from troth._json import Json
from troth.checking import Contract, Exchange, Made, PlannedCall, Run, Skip
from troth.checking._contract import Script
from troth.implied import _subscriptions, _supply
from troth.implied._collections import Collections, InferredRecords, is_job
from troth.implied._etags import is_conditional, outdated
from troth.implied._idempotency import replayed_key
from troth.implied._identity import Thing, firm_actions
from troth.implied._lists import dotted, is_plain_place
from troth.implied._scenarios import script
from troth.patterns import Access, Contents, Duplicates, ETags, Idempotency, Jobs, Queries, Writes, succeeded
from troth.patterns._records import is_name, takes_tag
from troth.patterns._traffic import with_header
from troth.patterns._writes import server_fields
from troth.spec import Operation, Spec
from troth.spec._places import Place, pluck

PATHS = "#/paths"  # what each promise cites
MAX_ELSEWHERE = 6  # further reads in which another account looks for a record
_SHARING = {"public", "private", "visibility", "shared", "unlisted", "published"}
_OWN_LISTS = {"me", "my", "mine", "user", "self", "own"}
_OPEN_TO_ALL = re.compile(
    r"\b(public|anyone|anybody|everyone|any (signed|logged|authenticated|user|account))", re.I
)
# A parent's delete may well leave these, if they have an address of their own.
_KEPT_ON_RECORD = {
    "invoice",
    "payment",
    "charge",
    "order",
    "event",
    "log",
    "transaction",
    "refund",
    "receipt",
}
_KEPT_ON_RECORD |= {
    "movement",
    "shipment",
    "transfer",
    "report",
    "fork",
    "backup",
    "snapshot",
    "subscription",
}
_CANCELS = ("cancel", "abort")
_RESULTS = ("result", "output", "download", "artifact", "file", "content")
_REPORTS = ("event", "stream", "status", "progress", "log")
_DONE = "succeeded success successful completed complete done finished processed"

Step = Callable[[Run, Exchange], object]


class Families:
    """Adds to a contract every promise of the patterns that a document lets a run put to the test."""

    def __init__(self, contract: Contract, spec: Spec) -> None:
        self._contract = contract
        self._spec = spec
        self.collections = Collections(contract, spec)
        # What a walk can do with a record, by the name of the move and then by the kind of record.
        self._steps: dict[str, dict[InferredRecords, list[Step]]] = {}
        self._add_lists()
        self._add_etags()
        self._add_replays()
        for records in self.collections.records.values():
            self._add_contents(records)
            self._add_writes(records)
            self._add_children(records)
            self._add_duplicates(records)
            self._add_access(records)
            self._add_jobs(records)
        for callbacks in _subscriptions.callbacks(contract, spec, self.collections):
            callbacks.match_schemas("callback-matches-schema", cites=PATHS)

    def moves(self) -> Iterator[Script]:
        """Each takes a thing that an earlier move has made."""

        def play(name: str, run: Run, thing: Thing, choice: int) -> None:
            records = self.collections.records.get(thing.collection)
            steps = self._steps[name].get(records) if records else None
            if records and steps and (made := records.create_of(run, thing)):
                steps[choice % len(steps)](run, made)

        if any(each.read for each in self.collections.records.values()):
            for name in self._steps:
                needs, aims = _MOVES[name]
                parameters = {"thing": Made("thing"), "choice": range(3)}
                yield script(name, partial(play, name), needs, aims, parameters=parameters)

    def _offer(self, move: str, records: InferredRecords, step: Step) -> None:
        self._steps.setdefault(move, {}).setdefault(records, []).append(step)

    def _keep_name(self, name: str) -> None:
        """Stored replays name a scenario with its spaces, which a pattern replaces."""
        scenarios = self._contract.scenarios
        if found := scenarios.pop(re.sub(r"\W+", "_", name), None):
            scenarios[name] = replace(found, name=name)

    # Lists.

    def _add_lists(self) -> None:
        for each, listing in self.collections.lists.items():
            if each.is_paged or (each.sizes and each.is_open):
                listing.pages_add_up("pages-neither-overlap-nor-skip", cites=PATHS)
                self._keep_name(f"page through {listing.operation}")
            if not each.is_open:
                continue
            filters, orders = each.filters(), each.orders()
            queries = Queries(listing, filters=filters, orders=orders)
            if filters and each.can_be_scanned:
                queries.filters_match("filter-keeps-what-matches", cites=PATHS)
            if orders:
                queries.sorts_in_order("sort-is-in-order", cites=PATHS)
            if each.has_total:
                queries.total_agrees("total-agrees-with-pages", cites=PATHS)

    def _add_contents(self, records: InferredRecords) -> None:
        for listing in records.lists:
            contents = Contents(records, listing)
            contents.shows_new_records("created-is-listed", cites=PATHS)
            if records.read:
                contents.items_match_reads("item-matches-its-read", cites=PATHS)
                self._offer("compare_with_list", records, partial(_compare, contents))

    # Writes.

    def _add_writes(self, records: InferredRecords) -> None:
        if not records.read:
            return
        spec, writes = self._spec, Writes(records)
        for name in records.updates:
            method, inputs = spec.operation(name).method, records.inputs(spec, name)
            optional = inputs.keys() - records.request_schema(spec, name).required.keys()
            shown = inputs.keys() & records.schema(spec).properties.keys()
            if method == "PATCH" and optional & shown and len(shown) > 1:
                writes.patch_is_partial("patch-changes-only-what-was-sent", name, cites=PATHS)
                self._offer("patch_fields", records, partial(writes.patch_each, operation=name, most=1))
            if method == "PUT" and shown:
                writes.put_is_idempotent("put-twice-is-once", name, cites=PATHS)
                self._offer("put_twice", records, partial(writes.put_twice, operation=name))
        for operation in records.own_routes(spec):
            is_of_a_field = plain(operation.path.rpartition("/")[2]) in map(
                plain, records.schema(spec).properties
            )
            if operation.method == "PUT" and is_of_a_field and operation.id not in records.updates:
                writes.put_is_idempotent("put-twice-is-once", operation.id, cites=PATHS)
        commands = [each for each in records.own_routes(spec) if each.method == "POST"]
        if any(records.inputs(spec, each) for each in (*records.updates, *(c.id for c in commands))):
            writes.refusals_change_nothing("refused-write-changes-nothing", cites=PATHS)
            self._offer("provoke_refusals", records, partial(writes.provoke_refusals, most=2))
        writable = (*records.creates, *records.updates)
        if any(records.inputs(spec, each) and server_fields(records, spec, each) for each in writable):
            writes.ignore_read_only("read-only-field-ignored", cites=PATHS)

    def _add_children(self, records: InferredRecords) -> None:
        if not (records.read or records.lists):
            return
        writes = Writes(records)
        if isinstance(records.parent, InferredRecords) and self._goes_with(records, records.parent):
            writes.go_with_parent("child-goes-with-parent", cites=PATHS)
            self._offer("orphan_a_child", records.parent, writes.orphan)
        for field, parent in records.references.items():
            assert isinstance(parent, InferredRecords)
            if parent.delete and field in cascades(parent.collection, records.collection):
                writes.go_with_parent("child-goes-with-parent", field=field, cites=PATHS)
                self._offer("orphan_a_child", parent, partial(writes.orphan, field=field))

    def _goes_with(self, records: InferredRecords, parent: InferredRecords) -> bool:
        """Whether records that are made under a parent's path must go when that does."""
        if not (parent.read and parent.delete):
            return False
        delete = self._spec.operation(parent.delete)
        if "202" in delete.responses or may_keep_children(delete, records.collection):
            return False
        is_nested = not records.read or len(variables(self._spec.operation(records.read).path)) > 1
        may_stay = records.moving or records.collection.noun in _KEPT_ON_RECORD
        return is_nested or not may_stay or names_children(delete, records.collection)

    def _add_duplicates(self, records: InferredRecords) -> None:
        spec, duplicates = self._spec, Duplicates(records)
        create = spec.operation(next(iter(records.creates)))
        names = [name for name, view in records.inputs(spec, create.id).items() if is_name(name, view)]
        required = records.request_schema(spec, create.id).required
        is_sent = any(name in required or name in records.schema(spec).properties for name in names)
        if is_sent and create.method == "POST" and not records.moving:
            duplicates.stay_unique("unique-stays-unique", cites=PATHS)
            duplicates.creates_race("race-has-one-winner", cites=PATHS)
            self._offer("repeat_names", records, duplicates.repeat_names)
        for name in records.updates:
            is_stated = is_conditional(spec, name)
            # An ETag that the document does not mention is tried too, but earns no promise by itself.
            if records.inputs(spec, name) and (is_stated or "race-has-one-winner" in self._contract.promises):
                duplicates.updates_race("race-has-one-winner", name, stated=is_stated, cites=PATHS)
                if takes_tag(spec.operation(name)):
                    self._offer("race_updates", records, partial(duplicates.race_updates, operation=name))

    # Conditional and repeated requests.

    def _add_etags(self) -> None:
        spec = self._spec

        def pattern(read: Operation) -> ETags:
            def path(run: Run) -> dict[str, Json]:
                return _supply.live_path(run, read, making=run.can("write delete"))

            # A tag that counts versions may well cover bodies that differ in what the server works out.
            return ETags(self._contract, read.id, state=lambda reply: None, outdated=outdated, path=path)

        for operation in spec.operations.values():
            if operation.method == "GET" and is_conditional(spec, operation.id):
                tags = pattern(operation)
                tags.not_modified("etag-gives-not-modified", cites=PATHS)
                tags.tracks_change("etag-gives-not-modified")
                self._keep_name(f"revalidate {operation.id}")
        for collection in structure_of(spec).collections:
            updates, reads = firm_actions(collection, "update"), firm_actions(collection, "read")
            can_be_made = bool(collection.all("create")) or collection.single
            if not (updates and reads and can_be_made):
                continue
            for write in (*updates, *firm_actions(collection, "delete")):
                if is_conditional(spec, write.operation.id):
                    tags = pattern(reads[0].operation)
                    tags.guards_writes("stale-write-refused", write.operation.id, traffic=False, cites=PATHS)

    def _add_replays(self) -> None:
        def call(run: Run, operation: str, path: Mapping[str, Json]) -> PlannedCall:
            draft = _supply.draft_for(run, run.spec.operation(operation), dict(path))
            if planned := write_draft(run, _supply.harmless(run, draft)):
                return planned
            raise Skip(f"troth could not write a request for {operation}")

        def path(run: Run, operation: str) -> dict[str, Json]:
            return _supply.live_path(run, run.spec.operation(operation), making=True)

        for operation in self._spec.operations.values():
            if found := replayed_key(self._spec, operation):
                header, place = found
                keys = Idempotency(
                    self._contract,
                    operation.id,
                    header=header,
                    result=partial(_new_key, place),
                    # Some servers refuse any key that they have seen, which makes nothing new either.
                    busy=lambda refusal: refusal.status == 409,
                    lingers=lambda write: True,
                    call=call,
                    path=path,
                )
                keys.replays("replay-makes-nothing-new", cites=PATHS)
                keys.races("replay-makes-nothing-new")
                self._keep_name(f"replay {operation.id}")
                self._add_shared_key(keys, operation, header)

    def _add_shared_key(self, keys: Idempotency, create: Operation, header: str) -> None:
        """If a key is not kept for each account, the second is given a record that it then cannot read."""
        records = next(
            (each for each in self.collections.records.values() if create.id in each.creates), None
        )
        if not (records and records.read and create.secured) or variables(create.path):
            return

        def play(run: Run) -> None:
            call = with_header(records.call(run, records.draft(run, create, {}, "key")), header, run.uuid())
            succeeded(run.send(call))
            records.find(run, succeeded(run.send(replace(call, key="other"))))

        keys.add_scenario(f"share a key of {create.id}", play, "created-reads-back", "write key:other")

    # Other accounts.

    def _add_access(self, records: InferredRecords) -> None:
        spec = self._spec
        if not records.read or not spec.operation(next(iter(records.creates))).secured:
            return
        read = spec.operation(records.read)
        fields = {word for name in records.schema(spec).properties for word in words(name)}
        paths = {
            word
            for each in records.lists
            for word in words(spec.operation(each.operation).path.split("{")[0])
        }
        prose = prose_of(read)
        may_be_unlisted = bool(fields & _SHARING or paths & _OWN_LISTS or _OPEN_TO_ALL.search(prose))
        access = Access(records, may_be_unlisted=may_be_unlisted, elsewhere=self._elsewhere(records))
        access.is_consistent("other-account-kept-out", cites=PATHS)
        self._offer("intrude", records, partial(_intrude, access))

    def _elsewhere(self, records: InferredRecords) -> list[str]:
        """The reads with no variable that are likeliest to show such a record, beside its own lists."""
        own, noun = {each.operation for each in records.lists}, records.collection.noun
        actions = structure_of(self._spec).actions

        def nearness(operation: Operation) -> tuple[bool, bool]:
            is_search = bool({"search", "export", "activity", "feed", "recent"} & set(route(operation.path)))
            return noun in route(operation.path), is_search

        reads = [
            each
            for each in self._spec.operations.values()
            if each.method == "GET" and each.secured and "{" not in each.path and each.id not in own
            if self._contract.effects_of(each) == {"read"} and each.id not in structure_of(self._spec).streams
            if any(nearness(each)) or each.id not in actions
        ]
        return [each.id for each in sorted(reads, key=nearness, reverse=True)[:MAX_ELSEWHERE]]

    # Jobs.

    def _add_jobs(self, records: InferredRecords) -> None:
        lifecycle = records.collection.lifecycle
        if not (
            records.read and lifecycle and is_job(records.collection) and is_plain_place(lifecycle.place)
        ):
            return
        stages, ends = _stages(records, self._spec, lifecycle)
        beneath = [each for each in records.own_routes(self._spec) if not records.is_item(each, self._spec)]

        def named(method: str, endings: tuple[str, ...]) -> list[str]:
            return [each.id for each in beneath if each.method == method and route(each.path)[-1] in endings]

        results, views = named("GET", _RESULTS), named("GET", _REPORTS)
        field, succeeded = dotted(lifecycle.place), lifecycle.states["succeeded"]
        jobs = Jobs(
            records,
            field,
            succeeded=succeeded,
            ends=ends,
            cancel=named("POST", _CANCELS) + named("PUT", _CANCELS),
            results=results,
            views=views,
        )
        jobs.moves_forward("job-moves-forward", field, stages, says=_MOVES_FORWARD, cites=PATHS)
        if results or any(each in structure_of(self._spec).streams for each in views):
            jobs.agree_with_output("job-agrees-with-output", cites=PATHS)
        self._offer("cancel_job", records, jobs.stop)
        self._offer("collect_job", records, jobs.collect)


_MOVES_FORWARD = "A job's status never goes backwards, and never leaves a final state."
# What each move needs, and the promises that it serves.
_MOVES = {
    "compare_with_list": ("", "created-is-listed item-matches-its-read"),
    "patch_fields": ("write", "patch-changes-only-what-was-sent"),
    "put_twice": ("write", "put-twice-is-once"),
    "provoke_refusals": ("write", "refused-write-changes-nothing"),
    "orphan_a_child": ("write delete", "child-goes-with-parent"),
    "repeat_names": ("write", "unique-stays-unique"),
    "race_updates": ("write", "race-has-one-winner"),
    "intrude": ("write key:other", "other-account-kept-out"),
    "cancel_job": ("write", "job-moves-forward"),
    "collect_job": ("", "job-agrees-with-output"),
}


def _compare(contents: Contents, run: Run, made: Exchange) -> None:
    contents.compare(run, [made])


def _intrude(access: Access, run: Run, made: Exchange) -> None:
    if access.pry(run, made):
        access.tamper(run, made)


def _new_key(place: Place, reply: Exchange) -> Json:
    """What a write made. A key that the client chose would come back the same in any case."""
    key = pluck(reply.json, place)
    return None if key == pluck(reply.sent, place[-1:]) else key


def _stages(records: InferredRecords, spec: Spec, lifecycle: Lifecycle) -> tuple[list[Json], list[str]]:
    """The stages through which a job only moves forward, and all the states in which it has ended."""
    schema, states = records.schema(spec), lifecycle.states
    values = schema.inside(lifecycle.place).values
    names = {word for each in (*schema.properties, *map(str, values)) for word in words(each)}
    retries = not names.isdisjoint({"retry", "retries", "retrying", "attempt", "attempts", "paused"})
    # What is `ready` or `active` may well fail later, and what has expired may have had any end before.
    endings = f"{_DONE} cancelled canceled aborted terminated"
    if not retries:
        endings += f" {STAGE_WORDS['failed']}"
    if "202" in spec.operation(next(iter(records.creates))).responses:
        endings += " ready"
    final = {value for value in values if pick([value], endings)}
    under_way = [states[stage] for stage in ("waiting", "running") if stage in states]
    early: list[Json] = [set(under_way)] if retries else under_way
    return [*early, final], [each for each in lifecycle.ends if not pick([each], "expired deleted")]
