"""Removing what a run has made, and naming what it cannot remove."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from dataclasses import replace as replace_field
from urllib.parse import quote
from uuid import uuid4

from msgspec.structs import replace

from troth._gate.calls import Key, PlannedCall
from troth._gate.destinations import Destination
from troth._gate.gate import Gate
from troth._gate.identifiers import Resource, resource_at, structure_of
from troth._gate.leftovers import Leftover, LostCreate, StoredCall, gone, listed
from troth._gate.needs import Skip
from troth._gate.provenance import Provenance, is_unguessable
from troth._inference import Collection
from troth._json import encode_json
from troth.checking._lookups import Lookups, Snapshot, holds_mark, removal_of, shows_mark
from troth.history import Exchange
from troth.history._redaction import PREFIX
from troth.spec import Request

SEARCHED_PAGES = 50  # of a list, for what a lost create made
MAX_CANDIDATES = 20  # that are read one by one, where the list does not tell
GONE = (404, 410)


@dataclass
class Item:
    """An entry of the log, with what only the living task knows of it."""

    leftover: Leftover
    removal: PlannedCall | None = None
    visible: bool = True  # to the removal's credential, so that a 404 means that it is gone
    inherited: bool = False  # from a task that died, or from an earlier run


class CreatedResources:
    """What one task has made, or may have made. Each change goes to the log of leftovers at once."""

    def __init__(
        self,
        gate: Gate,
        destination: Destination,
        provenance: Provenance,
        lookups: Lookups,
        send: Callable[[PlannedCall], Exchange],
    ) -> None:
        self._gate = gate
        self._destination = destination
        self._provenance = provenance
        self._lookups = lookups
        self._send = send
        self._items: dict[str, Item] = {}  # by id, the oldest first

    def intend(self, intent: Leftover) -> Leftover:
        """Note a create that is about to leave. Raises Skip if that does not reach the disk."""
        intent = replace(intent, id=uuid4().hex)
        if not self._store(Item(intent)):
            self.drop(intent)
            raise Skip("nothing more is created, since the list of leftovers cannot be written")
        return intent

    def add(self, made: Leftover, removal: PlannedCall | None = None, visible: bool = True) -> None:
        """Note something that exists, in place of any earlier note of the same thing."""
        same = [each.leftover for each in self._all() if each.leftover.description == made.description]
        if same and not made.resource:
            made = replace(made, resource=same[0].resource, parents=same[0].parents, marks=same[0].marks)
            removal = removal or self._items[same[0].id].removal
        stored = self._stored(removal, made) if removal else None
        self._store(Item(replace(made, id=uuid4().hex, removal=stored), removal, visible))
        for each in same:
            if each.resource in (None, made.resource):
                self.drop(each)

    def inherit(self, leftovers: Iterable[Leftover]) -> None:
        """Take over what a dead worker or an earlier run left."""
        for each in leftovers:
            self._items[each.id] = Item(each, self._restored(each.removal), inherited=True)

    def drop(self, leftover: Leftover) -> None:
        if self._items.pop(leftover.id, None):
            self._gate.leftovers.put(gone(leftover))

    def forget(self, description: str) -> None:
        for item in self._all():
            if item.leftover.description == description:
                self.drop(item.leftover)

    def note_gone(self, resource: Resource) -> None:
        for item in self._all():
            if resource == item.leftover.resource or resource in item.leftover.parents:
                self.drop(item.leftover)

    def note_success(self, call: PlannedCall) -> None:
        """A scenario may itself send the call that was to remove something."""
        for item in self._all():
            is_same = item.removal is not None and item.removal.request == call.request
            if item.removal and is_same and (item.removal.key == call.key or not item.visible):
                self.drop(item.leftover)

    def note_marks(self, resource: Resource, marks: tuple[str, ...]) -> None:
        """An update may have replaced the values by which a resource would be recognised."""
        if not marks:
            return
        for item in self._all():
            if item.leftover.resource == resource:
                kept = (*marks, *item.leftover.marks)[: 2 * len(marks)]
                self._store(replace_field(item, leftover=replace(item.leftover, marks=kept)))

    def role_of(self, key: Key) -> str:
        """A credential's role, or nothing for one that a later run will not have."""
        if isinstance(key, str) and key in self._gate.capabilities.key_variables:
            return key
        return ""

    def clear(self) -> list[str]:
        """Remove all that can be removed, the newest first. Returns what is left, in words."""
        looks: dict[tuple[str, tuple[str, ...], str], Snapshot] = {}
        unseen = set()
        for item in self._all():
            if (lost := item.leftover.lost) and self._is_nowhere(item, lost, looks):
                unseen.add(item.leftover.id)
        for item in reversed(self._all()):
            if item.leftover.id in self._items and self._remove(item):
                self.drop(item.leftover)
        left = list(reversed(self._all()))
        for item in left:
            # A server may still be at work on a lost create, so the next run looks once more.
            is_given_up = item.inherited and item.leftover.listed and item.leftover.lost
            self._gate.leftovers.put(gone(item.leftover) if is_given_up else listed(item.leftover))
        return [item.leftover.description for item in left if item.leftover.id not in unseen]

    def _all(self) -> list[Item]:
        return list(self._items.values())

    def _store(self, item: Item) -> bool:
        self._items[item.leftover.id] = item
        return self._gate.leftovers.put(item.leftover)

    # Removing.

    def _remove(self, item: Item) -> bool:
        """Returns whether it is gone."""
        if item.removal is None or self._gate.gaps(self._destination, item.removal):
            return False
        try:
            if item.inherited and not self._reclaim(item, item.removal):
                return item.leftover.id not in self._items
            reply = self._send(replace_field(item.removal, retry=False))
        except Skip:
            return False
        return reply.ok or (reply.status in GONE and item.visible)

    def _reclaim(self, item: Item, removal: PlannedCall) -> bool:
        """Make sure that a key still names what was made, since a server may have given it out again."""
        resource = item.leftover.resource
        marks = item.leftover.marks
        if resource is None:
            return False
        if not is_unguessable(resource.key):
            collection = structure_of(self._gate.spec).by_route.get(resource.route)
            read = (
                self._lookups.read(collection, resource.scope, resource.key, removal.key)
                if collection
                else None
            )
            if read and read.status in GONE:
                self.drop(item.leftover)
                return False
            if not shows_mark(read, marks):
                doubted = f"{resource.noun} {resource.key} (which may be something else by now)"
                item.leftover = replace(item.leftover, description=doubted, removal=None)
                return False
        self._provenance.claim(resource)
        return True

    def _stored(self, call: PlannedCall, made: Leftover) -> StoredCall | None:
        """The call as a later run can send it, if it holds no secret but the id."""
        redactor = self._destination.recorder.redactor
        request = call.request
        role = self.role_of(call.key)
        if not (call.operation and made.resource and role):
            return None
        real = redactor.reveal_text(request.path).split("/")
        is_id = {made.resource.key, quote(made.resource.key, safe=""), *made.resource.scope}
        path = "/".join(each if each in is_id else redactor.hide_text(each) for each in real)
        query, body = (
            redactor.hide_text(text) for text in (request.query, request.body.decode(errors="replace"))
        )
        headers = {name: redactor.hide_text(value) for name, value in request.headers.items()}
        stored = StoredCall(call.operation.id, path, query, headers, body, role)
        return None if PREFIX.encode() in encode_json(stored) else stored

    def _restored(self, stored: StoredCall | None) -> PlannedCall | None:
        operation = self._gate.spec.operations.get(stored.operation) if stored else None
        if not (stored and operation) or "delete" not in self._gate.labels.effects_of(operation):
            return None
        request = Request(operation.method, stored.path, stored.query, stored.headers, stored.body.encode())
        return PlannedCall(request, operation, stored.role)

    # Finding what a create made whose reply was lost.

    def _is_nowhere(
        self, item: Item, lost: LostCreate, looks: dict[tuple[str, tuple[str, ...], str], Snapshot]
    ) -> bool:
        """Put what it made in the intent's place, if that can be found. Returns whether it made nothing."""
        intent, role = item.leftover, lost.role or "key"
        collection, _ = structure_of(self._gate.spec).actions.get(lost.operation, (None, None))
        if collection is None or collection.single:
            return False
        if intent.resource:  # the run chose its key
            read = self._lookups.read(collection, lost.scope, intent.resource.key, role)
            if read and read.ok:
                self._replace(intent, lost, collection, [intent.resource.key], is_ours=True)
                return False
            if read and read.status in GONE and not intent.marks:
                return True
        place = (collection.name, lost.scope, role)
        if place not in looks:
            looks[place] = self._lookups.look(collection, lost.scope, role, SEARCHED_PAGES)
        look = looks[place]
        keys = [key for key, shown in look.items.items() if holds_mark(encode_json(shown), intent.marks)]
        if keys:
            self._replace(intent, lost, collection, keys, is_ours=True)
            return False
        shows_marks = all(isinstance(shown, dict) and lost.field in shown for shown in look.items.values())
        if shows_marks and intent.marks:
            return look.is_complete
        return self._is_not_among_new(intent, lost, collection, look)

    def _is_not_among_new(
        self, intent: Leftover, lost: LostCreate, collection: Collection, look: Snapshot
    ) -> bool:
        """Where a list does not show the marks, go by what has been added to it."""
        before = set(lost.keys_before or ())
        ours = {
            each.key for each in list(self._destination.seen_ids.ever_ours) if each.noun == collection.noun
        }
        added = [key for key in look.items if key not in before and key not in ours]
        if not added:
            return look.is_complete
        half = MAX_CANDIDATES // 2
        candidates = added[-half:] + added[:half] if intent.marks else []
        for key in dict.fromkeys(candidates):
            if shows_mark(self._lookups.read(collection, lost.scope, key, lost.role or "key"), intent.marks):
                self._replace(intent, lost, collection, [key], is_ours=True)
                return False
        if lost.keys_before is not None:
            self._replace(intent, lost, collection, added, is_ours=False)
        return False

    def _replace(
        self, intent: Leftover, lost: LostCreate, collection: Collection, keys: list[str], is_ours: bool
    ) -> None:
        for key in keys:
            resource = resource_at(structure_of(self._gate.spec), collection.route, lost.scope, key)
            made = Leftover("", f"{collection.noun} {key}", resource, intent.parents, intent.marks)
            # A create may have written its marks over something that was there.
            is_older = key in (lost.keys_before or ())
            if is_ours and not is_older:
                self._provenance.claim(resource)
                self.add(made, removal_of(collection, lost.scope, key, lost.role or "key"))
            else:
                self.add(replace(made, description=f"{made.description} (which may be somebody else's)"))
        self.drop(intent)
