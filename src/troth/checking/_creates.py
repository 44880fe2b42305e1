"""Following a run's writes on a deployment: what each made, and whether that is provably new."""

from dataclasses import dataclass
from enum import Enum
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from troth._gate.calls import Key, PlannedCall
from troth._gate.destinations import Destination
from troth._gate.effects import Kind, kind_of
from troth._gate.gate import Gate
from troth._gate.identifiers import NAMING, Inspection, Resource, Use, key_text, resource_at, structure_of
from troth._gate.leftovers import Leftover, LostCreate
from troth._gate.provenance import Origin, Provenance, is_unguessable
from troth._gate.slots import slots_of, texts
from troth._gate.upserts import may_give_existing
from troth._inference import Action, Collection, Confidence
from troth._inference.names import find, words
from troth._inference.routes import ANY, variables
from troth._json import Json
from troth.checking._cleanup import CreatedResources
from troth.checking._lookups import Lookups, Snapshot, call_at, holds_mark, removal_of, shows_mark
from troth.history import Exchange, parse_timestamp
from troth.spec._places import pluck

LOOK_PAGES = 3
MAX_KEYS_KEPT = 500  # of a collection, to tell afterwards what a lost create added
MAX_MARKS = 12
LONG_AGO = 86400  # seconds: more than a time without a zone can be off


class Proof(Enum):
    NEW = "new"
    EXISTED = "existed"
    NONE = "none"


@dataclass
class Write:
    """A request that is not a read, from just before it leaves."""

    request: Inspection
    key: Key  # to look for what it made with, and to remove that
    marks: dict[str, str]  # its made-up values, each with its field
    is_followed: bool  # or else the contract itself says what it made
    may_create: bool
    collection: Collection | None = None  # that it creates in
    create: Action | None = None
    chosen: Resource | None = None  # what it makes or replaces, if the run made up its key
    look: Snapshot | None = None
    intent: Leftover | None = None
    gave_ours: bool = False  # its reply named a resource of the run's own

    @property
    def scope(self) -> tuple[str, ...]:
        """The keys of the parents of what it makes."""
        names = variables(self.request.operation.path)
        depth = self.collection.route.count(ANY) if self.collection else len(names)
        return tuple(key_text(self.request.inputs.path.get(name)) for name in names[:depth])

    @property
    def parents(self) -> tuple[Resource, ...]:
        return tuple(each.resource for each in self.request.path if each.resource)


@dataclass(frozen=True)
class Address:
    """A name of a resource, and the call that removes it under that name."""

    resource: Resource
    removal: PlannedCall | None


class WriteTracker:
    """Proves resources new for the gate, and notes them for the task to remove."""

    def __init__(
        self,
        gate: Gate,
        destination: Destination,
        provenance: Provenance,
        lookups: Lookups,
        created_resources: CreatedResources,
    ) -> None:
        self._gate = gate
        self._destination = destination
        self._provenance = provenance
        self._lookups = lookups
        self._created_resources = created_resources
        self._seen_ids = destination.seen_ids
        self._structure = structure_of(gate.spec)
        self._makers: dict[Resource, Write] = {}

    # Before a request leaves.

    def plan(self, call: PlannedCall) -> Write | None:
        """Look at the collection, if that is how a create's resource will be shown to be new."""
        gate = self._gate
        if gate.is_read(call) or gate.gaps(self._destination, call):
            return None
        if not (request := gate.inspect(self._destination, call)):
            return None
        operation = request.operation
        write = Write(
            request,
            key=call.key if isinstance(call.key, str) else "key",
            marks=self._provenance.fresh_marks(request),
            is_followed=gate.labels.follows_structure or not gate.labels.vouches_for(operation),
            may_create=kind_of(gate.spec, operation) is Kind.CREATE,
        )
        if "delete" in gate.effects(call):
            # Noted before it leaves: another task may be given the key before this one has its reply.
            self._seen_ids.freed.update(self._deleted_by(request))
            return write
        self._place(write)
        if not write.is_followed:
            write.may_create |= operation.method == "POST" and not request.path
        elif write.may_create and self._needs_look(write):
            write.look = self._look(write)
            rows = {self._resource(write, key): row for key, row in write.look.items.items()}
            scope = tuple(each.value.text for each in request.path)
            self._seen_ids.note_look(operation.id, scope, rows, write.look.is_complete)
            for resource, row in rows.items():
                self._seen_ids.note(resource, row, write.look.ended)
        return write

    def announce(self, write: Write) -> None:
        """Put the intent to create on disk. Raises Skip if it cannot be."""
        if not write.may_create:
            return
        operation, look = write.request.operation, write.look
        is_known = look is not None and look.is_complete and len(look.items) <= MAX_KEYS_KEPT
        lost = LostCreate(
            operation.id,
            write.scope,
            role=self._created_resources.role_of(write.key),
            field=next(iter(write.marks.values()), ""),
            keys_before=list(look.items) if look and is_known else None,
        )
        marks = tuple(write.marks)[:MAX_MARKS]
        description = f"whatever {operation.method} {operation.path} may have made"
        if clue := write.chosen.key if write.chosen else next(iter(marks), ""):
            description += f" (look for {clue})"
        intent = Leftover("", description, write.chosen, write.parents, marks, lost=lost)
        write.intent = self._created_resources.intend(intent)

    def _place(self, write: Write) -> None:
        """Work out in which collection a request may make something, and under which key."""
        request = write.request
        collection = request.collection
        if collection and not collection.single:
            creates = (each for each in collection.all("create") if each.operation is request.operation)
            write.create = next(creates, None)
        if request.ends_in_variable and request.path:
            named = [request.path[-1]]
        else:
            named = [each for each in request.identifiers if each.use is Use.KEY]
            named = [each for each in named if request.is_own_key(each.value) and not each.value.place[2:]]
        made_up = [each for each in named if self._provenance.origin(each, request) is Origin.MADE_UP]
        # An update of a key that nothing has may well create it.
        is_update = request.action is not None and request.action.role == "update"
        if write.create or (made_up and is_update):
            write.collection = collection
        if made_up and write.collection:
            write.chosen = self._resource(write, made_up[0].value.text)
        is_keyed_write = write.create is not None and write.create.key_parameter is not None
        write.may_create |= bool(write.chosen) or (write.create is not None and not is_keyed_write)

    def _needs_look(self, write: Write) -> bool:
        if write.collection is None or write.request.ends_in_variable:
            return False
        if may_give_existing(write.request.operation):
            return True  # an echo proves nothing, if it may have been written over something
        operation = write.request.operation.id
        return not any((operation, field) in self._seen_ids.echoes for field in write.marks.values())

    def _look(self, write: Write) -> Snapshot:
        # Only the list of them all shows that a resource with an address at the top is new.
        assert write.collection
        home = write.collection.home
        if home and home.all("list"):
            return self._lookups.look(home, (), write.key, LOOK_PAGES)
        return self._lookups.look(write.collection, write.scope, write.key, LOOK_PAGES)

    # Once its reply has come.

    def note_read(self, reply: Exchange) -> None:
        """Remember what exists, since a create that gives one of these has made nothing."""
        collection, action = self._structure.actions.get(reply.operation, (None, None))
        if not (reply.ok and collection and action and action.role in ("read", "list")) or collection.single:
            return
        scope = tuple(key_text(reply.path.get(name)) for name in action.scope)
        if action.role == "list":
            items = self._lookups.items(action, reply) or {}
        else:
            key = key_text(reply.path.get(action.key_parameter or ""))
            items = {key: pluck(reply.json, action.shown)}
        for key, item in items.items():
            self._seen_ids.note(resource_at(self._structure, collection.route, scope, key), item, reply.ended)

    def settle(self, write: Write, call: PlannedCall, reply: Exchange) -> bool:
        """Note what a write did. Returns whether it gave a resource of the run's own."""
        # While it is not known what came of it, the intent stands, and the end of the task looks for that.
        is_known = True
        if "delete" in self._gate.effects(call):
            if reply.ok:
                self._note_delete(write)
        elif _may_have_happened_unseen(reply):
            is_known = False
        elif reply.ok and write.is_followed and (write.may_create or write.create or reply.status == 201):
            is_known = self._note_create(write, reply)
        elif reply.ok and write.is_followed:
            self._note_update(write, reply)
            self._follow_rename(write)
        if write.intent and is_known:
            self._created_resources.drop(write.intent)
        return write.gave_ours

    def _deleted_by(self, request: Inspection) -> list[Resource]:
        is_of_one = request.action is not None and request.action.role == "delete"
        deleted: list[Resource | None] = []
        if request.ends_in_variable and request.path:
            deleted = [request.path[-1].resource]
        elif is_of_one and request.subject:
            scope = tuple(each.value.text for each in request.path)
            keys = (each.value.text for each in request.identifiers if each.use is Use.KEY)
            deleted = [resource_at(self._structure, request.subject.route, scope, key) for key in keys]
        return list(filter(None, deleted))

    def _note_delete(self, write: Write) -> None:
        for resource in self._deleted_by(write.request):
            # A server may answer another account's delete with 204, and do nothing.
            made = self._makers.get(resource)
            if made and made.key != write.key and self._reads_back(made, resource):
                continue
            self._provenance.release(resource)
            self._created_resources.note_gone(resource)

    def _note_create(self, write: Write, reply: Exchange) -> bool:
        """Returns whether it is now known what came of it."""
        request = write.request
        key = self._key_of(write, reply)
        if not key:
            self._provenance.adopt(write.marks)
            addresses = self._other_addresses(write, reply, only_marked=True)
            for address in addresses:
                self._own(write, address.resource, address.removal)
            write.gave_ours = bool(addresses)
            return write.gave_ours or not write.intent
        resource = self._resource(write, key)
        says_created = write.may_create and reply.status == 201  # keys may count from 1 in each collection
        if key in (each.value.text for each in request.path):
            if not (write.collection or says_created):
                return True  # a command that answers with what it acted on
            if not request.ends_in_variable and _shows_inside_another(reply.json, key, write):
                return not write.intent  # it answers with the parent, whose key is not the new one's
        proof = self._prove(write, resource, reply)
        self._provenance.adopt(write.marks if proof is Proof.NEW else ())
        if proof is Proof.NONE:
            description = f"{resource.noun} {key} (which may have been there before)"
            self._created_resources.add(Leftover("", description, resource, write.parents))
        elif proof is Proof.NEW:
            write.gave_ours = True
            self._own_everywhere(write, resource, reply)
        elif request.ends_in_variable:
            self._note_update(write, reply)
        return True

    def _note_update(self, write: Write, reply: Exchange) -> None:
        request, action = write.request, write.request.action
        target = request.path[-1].resource if request.path else None
        if not (target and action and action.role == "update" and self._provenance.owns(target)):
            return
        self._created_resources.note_marks(target, tuple(write.marks)[:MAX_MARKS])
        # A key such as a slug changes with the name.
        key = key_text(pluck(reply.json, action.key_shown))
        mark = self._provenance.mark_in(key)
        if key != target.key and mark and request.collection and not request.collection.single:
            write.collection = request.collection
            renamed = replace(target, key=key)
            self._own(write, renamed, self._removal(write, renamed))

    def _follow_rename(self, write: Write) -> None:
        """A resource of ours that goes by its name may now be at the new name that it was sent."""
        request, spec, slots = write.request, self._gate.spec, slots_of(self._gate.spec)
        target = request.path[-1].resource if request.path else None
        if not (target and self._provenance.owns(target) and self._provenance.mark_in(target.key)):
            return
        slot = slots.of(request.operation)[-1]
        read, delete = (slots.operation_at(slot, method) for method in ("GET", "DELETE"))
        names = [
            each.text
            for each in request.values
            if self._provenance.mark_in(each.text) in write.marks and len(each.fields) == 1
            if NAMING.intersection(words(each.name)[-1:]) and words(each.name)[:-1] in ((), ("new",))
        ]
        old = tuple(request.inputs.path.get(name) for name in variables(request.operation.path))
        if not (read and names) or _is_ok(self._lookups.read_at(spec, read, old, write.key)):
            return
        new = (*old[:-1], names[0])
        if _is_ok(self._lookups.read_at(spec, read, new, write.key)):
            self._created_resources.note_gone(target)
            removal = call_at(spec, delete, new, write.key) if delete else None
            self._own(write, replace(target, key=names[0]), removal)

    def _own_everywhere(self, write: Write, resource: Resource, reply: Exchange) -> None:
        """A new resource is removed at the address that a read has confirmed, or else at its own."""
        addresses = [each for each in self._other_addresses(write, reply) if each.resource != resource]
        for each in (resource, *(address.resource for address in addresses)):
            self._provenance.claim(each)
        removal = self._removal(write, resource)
        is_firm = write.create is not None and write.create.support >= Confidence.FIRM
        others = (each for each in addresses if each.removal and not (removal and is_firm))
        address = next(others, Address(resource, removal))
        self._own(write, address.resource, address.removal)

    def _other_addresses(self, write: Write, reply: Exchange, only_marked: bool = False) -> list[Address]:
        """Where reads show what a create made, as `/repos/{owner}/{repo}` for `/user/repos`."""
        if not write.marks:
            return []
        spec, slots, found = self._gate.spec, slots_of(self._gate.spec), []
        path = [write.request.inputs.path.get(name) for name in variables(write.request.operation.path)]
        for slot, source in slots.other_addresses(write.request.operation):
            made, read = pluck(reply.json, source.shown), slots.operation_at(slot, "GET")
            if not (read and len(path) >= slot.depth):
                continue
            for places in slots.key_places(slot, made):
                values = (*path[: slot.depth], *(pluck(made, place) for place in places))
                *scope, key = texts(values)
                if only_marked and self._provenance.mark_in(key) not in write.marks:
                    continue
                if _shows_same(self._lookups.read_at(spec, read, values, write.key), made, write):
                    delete = slots.operation_at(slot, "DELETE")
                    resource = resource_at(self._structure, slot.route[:-1], tuple(scope), key)
                    removal = call_at(spec, delete, values, write.key) if delete else None
                    found.append(Address(resource, removal))
                    break
        return found

    def _removal(self, write: Write, resource: Resource) -> PlannedCall | None:
        collection = write.collection
        return removal_of(collection, write.scope, resource.key, write.key) if collection else None

    def _own(self, write: Write, resource: Resource, removal: PlannedCall | None) -> None:
        self._makers[resource] = write
        self._provenance.claim(resource)
        self._provenance.adopt(filter(None, [self._provenance.mark_in(resource.key)]))
        # What a command makes, such as a copy, need not go with what it was made from.
        parents = write.parents if write.may_create else ()
        marks = tuple(write.marks)[:MAX_MARKS]
        made = Leftover("", f"{resource.noun} {resource.key}", resource, parents, marks)
        self._created_resources.add(made, removal)

    def _resource(self, write: Write, key: str) -> Resource:
        own_route = write.collection.route if write.collection else write.request.route
        return resource_at(self._structure, own_route, write.scope, key)

    def _key_of(self, write: Write, reply: Exchange) -> str:
        """The key of what a create made, or nothing if its reply does not say."""
        request, shown = write.request, reply.json
        if request.ends_in_variable and request.path:
            return request.path[-1].value.text
        action = write.create or (request.action if write.collection else None)
        candidates: list[Json] = []
        if action:
            candidates += [pluck(shown, action.key_shown), pluck(request.inputs.body, action.key_sent)]
            candidates.append(pluck(shown, (*(action.shown or ()), "id")))
        else:
            candidates += [pluck(shown, ("id",)), pluck(shown, ("data", "id"))]
        location = reply.headers.get("location", "")
        if write.collection and (found := self._located(location, write.collection)):
            candidates.append(found)
        return next(
            (key_text(each) for each in candidates if each is not None and not isinstance(each, dict)), ""
        )

    def _located(self, location: str, collection: Collection) -> str | None:
        """The key in a `Location` header, if that leads to a resource of the collection."""
        read = collection.first("read")
        try:
            *_, above, key = ["", "", *urlsplit(location).path.rstrip("/").split("/")]
        except ValueError:
            return None
        is_there = read is not None and read.operation.path.rstrip("/").split("/")[-2:-1] == [above]
        return unquote(key) if is_there else None

    def _prove(self, write: Write, resource: Resource, reply: Exchange) -> Proof:
        """Whether the resource that a create gave is new. It may be one that was there all along."""
        request, marks = write.request, tuple(write.marks)
        if resource == write.chosen or self._provenance.mark_in(resource.key) in write.marks:
            return Proof.NEW
        # Nothing can have been tied to a made-up key before.
        is_link = request.ends_in_variable and self._provenance.mark_in(resource.key) == resource.key
        if is_link and not self._provenance.owns(resource):
            return Proof.NEW
        if self._provenance.owns(resource) and reply.status != 201:
            write.gave_ours = True
            return Proof.EXISTED
        echoed = self._note_echoes(write, reply) or shows_mark(reply, self._repeated_marks(write))
        # The key of something that the run has deleted may be given out again.
        was_absent = (
            write.look is not None and write.look.is_complete and resource.key not in write.look.items
        )
        is_reused = resource in self._seen_ids.ever_ours and (echoed or reply.status == 201 or was_absent)
        if self._seen_ids.seen_before(resource, reply.started) and not is_reused:
            return Proof.NONE if echoed or resource in self._seen_ids.freed else Proof.EXISTED
        if reply.status == 200 and "201" in request.operation.responses:
            return Proof.NONE if echoed else Proof.EXISTED
        if reply.status != 201 and may_give_existing(request.operation) and not was_absent:
            return Proof.NONE
        if reply.status != 201 and not was_absent and _is_old(reply):
            return Proof.NONE
        is_guess = write.create is not None and write.create.support < Confidence.FIRM
        if is_guess and write.collection and not is_unguessable(resource.key):
            read = self._lookups.read(write.collection, write.scope, resource.key, write.key)
            if shows_mark(read, marks):
                return Proof.NEW
            if not (read and read.ok and reply.json and read.json == reply.json):
                return Proof.NONE  # it may be another's key
        if echoed:
            return Proof.NEW
        # It may only have tied what the request named to a parent.
        if any(each.value.text == resource.key for each in [*request.path, *request.identifiers]):
            return Proof.NONE
        if write.look and write.look.is_complete:
            return Proof.NEW
        if marks and self._reads_back(write, resource):
            return Proof.NEW
        is_contradicted = any(_has_field(reply.json, field) for field in write.marks.values())
        return Proof.NEW if reply.status in (201, 202) and not is_contradicted else Proof.NONE

    def _repeated_marks(self, write: Write) -> tuple[str, ...]:
        """The made-up values that it shares with the task's earlier creates by the same operation."""
        operation = write.request.operation
        earlier = (each.marks for each in list(self._makers.values()) if each.request.operation is operation)
        sent = {self._provenance.mark_in(each.text) for each in write.request.values if each.where == "body"}
        return tuple(mark for marks in earlier for mark in marks if mark in sent)

    def _note_echoes(self, write: Write, reply: Exchange) -> bool:
        echoed = [field for mark, field in write.marks.items() if shows_mark(reply, (mark,))]
        self._seen_ids.echoes.update((write.request.operation.id, field) for field in echoed)
        return bool(echoed)

    def _reads_back(self, write: Write, resource: Resource) -> bool:
        if not (write.collection and write.marks):
            return False
        read = self._lookups.read(write.collection, write.scope, resource.key, write.key)
        return shows_mark(read, tuple(write.marks))


def _may_have_happened_unseen(reply: Exchange) -> bool:
    if reply.status is None or (reply.ok and reply.failure and not reply.streamed):
        return True
    # A server may fail after it has stored something, and a gateway may give up on one that goes on.
    return reply.status >= 500 and reply.status not in (501, 503)


def _shows_same(read: Exchange | None, made: Json, write: Write) -> bool:
    """Whether a read has the id of what was made, and a made-up value in the same field.

    A parent or a sibling could show such a value too, further down.
    """
    if not (read and read.ok and isinstance(read.json, dict) and isinstance(made, dict)):
        return False
    marks = tuple(write.marks)
    marked = [
        name for name, value in made.items() if isinstance(value, str) and holds_mark(value.encode(), marks)
    ]
    wrapped = [] if "id" in read.json else [each for each in read.json.values() if isinstance(each, dict)]
    return bool(marked) and any(
        all(shown.get(name) == made.get(name) for name in (marked[0], "id"))
        for shown in (read.json, *wrapped)
    )


def _shows_inside_another(shown: Json, key: str, write: Write) -> bool:
    """Whether the object with this id holds the write's made-up values only in a list of its own."""
    outer = shown if isinstance(shown, dict) else {}
    for part in (each for each in (outer, *outer.values()) if isinstance(each, dict)):
        if key_text(part.get("id")) == key:
            marked = (each for each in part.values() if holds_mark(str(each).encode(), tuple(write.marks)))
            kinds = [isinstance(each, list) and isinstance(each[0], dict) for each in marked]
            return bool(kinds) and all(kinds) and not any(each.place[1:] for each in write.request.values)
    return False


def _is_old(reply: Exchange) -> bool:
    """Whether a resource says that it was made long before the request that gave it."""
    outer = reply.json if isinstance(reply.json, dict) else {}
    parts = (each for each in (outer, outer.get("data")) if isinstance(each, dict))
    made = (parse_timestamp(part.get(find(part, "createdat", "created") or "")) for part in parts)
    return any(each is not None and each < (reply.date or reply.started) - LONG_AGO for each in made)


def _is_ok(reply: Exchange | None) -> bool:
    return reply is not None and reply.ok


def _has_field(shown: Json, field: str) -> bool:
    """Whether a resource, perhaps in an envelope, has a value in this field."""
    outer = shown if isinstance(shown, dict) else {}
    return any(part.get(field) for part in [outer, *outer.values()] if isinstance(part, dict))
