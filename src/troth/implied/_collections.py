"""A document's collections, in the terms of the patterns."""

from collections.abc import Collection as Fields
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from troth._gate.identifiers import key_text, structure_of
from troth._gate.vocabulary import word_set
from troth._inference import Action, Collection, Confidence
from troth._inference.model import Role
from troth._inference.routes import route
from troth._json import Json
from troth.checking import Contract, Draft, Exchange, Run, Skip
from troth.implied import _supply
from troth.implied._identity import Thing, firm, firm_actions
from troth.implied._lists import InferredList, dotted, is_plain_place, lists_of
from troth.patterns import Endpoint, Listing, Records
from troth.spec import Operation, Spec
from troth.spec._places import Place

FILLED = 6  # new items for a list
_HIDING = word_set("cancel archive close trash deactivate disable hide void unsubscribe retire")
# A change of state may set these, in a job.
_PROGRESS = ("progress", "percent", "percentage", "result", "error", "output")


class InferredRecords(Records):
    """A collection whose requests are made as all others of a bare document are."""

    def __init__(self, contract: Contract, collection: Collection, lists: Sequence[Listing]) -> None:
        read = next(iter(_on_item(collection, "read")), None)
        item = route(read.operation.path) if read else None
        updates, deletes = (
            [each for each in _on_item(collection, role) if route(each.operation.path) == item]
            for role in ("update", "delete")
        )
        lifecycle = collection.lifecycle
        moving = [str(lifecycle.place[0]), *_PROGRESS] if lifecycle and is_job(collection) else []
        super().__init__(
            contract,
            collection.name,
            create=[_endpoint(each) for each in creates_of(collection)],
            read=_endpoint(read) if read else "",
            update=[_endpoint(each) for each in updates],
            delete=deletes[0].operation.id if deletes else "",
            lists=lists,
            moving=moving,
        )
        self.collection = collection

    def make(
        self, run: Run, key: str = "key", *, scope: Sequence[Json] | None = None, fields: Json = None
    ) -> Exchange:
        if not (self.moving or self.may_make_many(run)):
            run.need("delete" if self._is_removable else "disposable")
        create = creates_of(self.collection)[0]
        parents = _supply.scope_for(run, create, True, key) if scope is None else tuple(map(key_text, scope))
        forced: dict[Place, Json] = {(name,): value for name, value in (fields or {}).items()}
        made = _supply.make(run, self.collection, create, parents, key=key, fields=forced)[1]
        if not self.address(run.spec, made):
            raise Skip(f"{made.operation} did not say what it made")
        return made

    def hiding_commands(self, spec: Spec) -> list[Operation]:
        """Those that cancel or archive a record, which a list may then hide and its total still count."""
        writes = (each for each in self.own_routes(spec) if each.method in ("POST", "PUT"))
        return [each for each in writes if route(each.path)[-1] in _HIDING]

    def may_make_many(self, run: Run) -> bool:
        """Whether what a run makes here can be removed again, or does not matter."""
        return run.has_own_world or run.can("disposable") or (self._is_removable and run.can("delete"))

    @property
    def _is_removable(self) -> bool:
        return firm(self.collection.first("delete")) or bool(self.parent and self.parent.delete)

    def draft(self, run: Run, operation: Operation, path: Mapping[str, Json], key: str) -> Draft:
        draft = _supply.draft_for(run, operation, dict(path), key)
        return draft if operation.method == "GET" else _supply.harmless(run, draft)

    def create_of(self, run: Run, thing: Thing) -> Exchange | None:
        """The request by which a task made a thing."""
        made = (each for each in reversed(run.exchanges) if each.ok and each.operation in self.creates)
        return next(
            (each for each in made if [*map(key_text, self.address(run.spec, each))][-1:] == [thing.name]),
            None,
        )


class Collections:
    """The records and the lists of one document.

    Attributes:
        records: By collection, those that a run can make.
        lists: Every list whose items have keys, with its pattern.
    """

    def __init__(self, contract: Contract, spec: Spec) -> None:
        structure = structure_of(spec)
        self.records: dict[Collection, InferredRecords] = {}
        self.lists: dict[InferredList, Listing] = {}
        for collection in (*structure.collections, *structure.read_only_lists.values()):
            for each in lists_of(collection):
                if contract.effects_of(each.operation) == {"read"} or each.is_paged:
                    self.lists[each] = each.listing(contract, partial(self._fill, each))
        for collection in filter(creates_of, structure.collections):
            lists = [listing for each, listing in self.lists.items() if is_own_list(each, collection)]
            self.records[collection] = InferredRecords(contract, collection, lists)
        readable = (each for each in self.records.values() if each.read)
        by_path = {route(spec.operation(each.read).path): each for each in readable}
        for records in self.records.values():
            own = route(creates_of(records.collection)[0].operation.path)[:-1]
            parent = by_path.get(own) or by_path.get(own[:-1])
            if parent and parent is not records:
                parent.adopt(records)
            inputs = [
                n for n, view in records.inputs(spec, next(iter(records.creates))).items() if view.scalar
            ]
            for field, other in records.collection.references.items():
                target = self.records.get(other)
                if target and target.read and target not in (records, parent) and field in inputs:
                    records.refer_to(target, field)

    def _fill(self, listed: InferredList, run: Run, fields: Fields[str]) -> dict[str, Json]:
        """The path of a list, which is filled first if the new items can be removed or do not matter."""
        collection, action = listed.collection, listed.action
        fillers = (each for own, each in self.records.items() if collection in (own, own.home))
        records = self.records.get(collection) or next(fillers, None)
        may_make = run.can("write") and (records.may_make_many(run) if records else run.has_own_world)
        if records and may_make:
            with suppress(Skip):
                commands = records.hiding_commands(run.spec)
                made = records.fill(run, FILLED + len(commands) + 1, fields)
                for command, record in zip(commands, made[FILLED:-1], strict=False):
                    with suppress(Skip):
                        records.send(run, records.request(run, command.id, record))
                if records.delete and len(made) > 2:  # a list or its total may still have it
                    with suppress(Skip):
                        records.send(run, records.request(run, records.delete, made[-1]))
                return records.path_for(run.spec, action.operation.id, made[0])
        return dict(zip(action.scope, _supply.scope_for(run, action, making=may_make), strict=False))


def creates_of(collection: Collection) -> list[Action]:
    """Those that firmly make one resource, whose key then leads to it."""
    read = next(iter(_on_item(collection, "read")), None)
    found = [
        action
        for action in firm_actions(collection, "create")
        if not collection.single and is_plain_place(action.sent)
        if action.key_parameter or is_plain_place(action.key_shown)
        if read is None or len(read.scope) <= len(action.scope)
    ]
    # A job may be started anywhere, and be read at a path of its own.
    if not found and read and not read.scope and is_job(collection):
        found = [
            each
            for each in collection.all("create")
            if is_plain_place(each.key_shown) and is_plain_place(each.sent)
        ]
    return sorted(found, key=lambda action: -action.support)


def is_job(collection: Collection) -> bool:
    """Whether the document leaves no doubt that a status moves by itself."""
    lifecycle = collection.lifecycle
    is_accepted = any("202" in each.operation.responses for each in collection.all("create"))
    return lifecycle is not None and (lifecycle.support >= Confidence.FIRM or is_accepted)


def is_own_list(listed: InferredList, collection: Collection) -> bool:
    """Whether a list is plainly that of all the resources which are created beside it."""
    return (
        listed.collection is collection and firm(listed.action) and listed.is_open and listed.can_be_scanned
    )


def _on_item(collection: Collection, role: Role) -> list[Action]:
    actions = firm_actions(collection, role)
    return [e for e in actions if e.key_parameter and is_plain_place(e.sent) and 0 not in (e.shown or ())]


def _endpoint(action: Action) -> Endpoint:
    shown = dotted(action.shown) if is_plain_place(action.shown) else None
    return Endpoint(action.operation.id, dotted(action.sent), shown, dotted(action.key_shown) or "id")
