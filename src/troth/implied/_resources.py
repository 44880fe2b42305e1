"""What is created can be read, an update sticks, and what is deleted is gone."""

from collections.abc import Iterator

from troth._inference import Action, pluck
from troth._inference.names import words
from troth._json import Json
from troth.checking import Exchange, Finding, History, derived, equal, holds
from troth.history import Span
from troth.implied._fields import differences, expected
from troth.implied._identity import Thing, firm, is_plain, name_of, scope_of, structure_of, subject
from troth.implied._writes import Write, writes_of

SETTLING = 1.0  # seconds for which a replica or a cache may lag behind a write
_ENDINGS = """delete deleted deleting removed archive archived trash trashed cancel cancelled canceled revoke
revoked deactivate deactivated inactive disable disabled terminate terminated expire expired close closed stop
stopped reset"""
_SOFT = frozenset(_ENDINGS.split())


def created_reads_back(history: History) -> Iterator[Finding]:
    """What was created can be read, and shows the values that were sent."""
    return _judged(history, "create")


def update_sticks(history: History) -> Iterator[Finding]:
    """After an update, a read shows the new values."""
    return _judged(history, "update")


def deleted_is_gone(history: History) -> Iterator[Finding]:
    """What was deleted can no longer be read, and is in no list."""
    yield from _judged(history, "delete")
    for listing in history.ok() if history.complete else ():
        collection, action = structure_of(history.spec).actions.get(listing.operation, (None, None))
        if not (collection and action and firm(action) and action.role == "list"):
            continue
        items = pluck(listing.json, action.shown)
        size = action.paging.size if action.paging else None
        for item in items if isinstance(items, list) and is_plain(history.spec, listing, size) else ():
            thing = Thing(collection, scope_of(action, listing), name_of(pluck(item, action.key_shown)))
            write = writes_of(history).last(thing, listing) if thing.name else None
            if (
                write
                and write.action.role == "delete"
                and _settled(write, listing)
                and _is_final(write, item)
            ):
                cause = f"{write.exchange.operation} leaves it there"
                yield holds(
                    False,
                    f"a list without {thing.name}",
                    "it is listed",
                    listing,
                    write.exchange,
                    cause=cause,
                )


def compare(write: Write, read: Exchange, reading: Action) -> Finding | None:
    """Whether a read shows what a write should have left, or None if it says nothing of that."""
    role, collection, evidence = write.action.role, write.thing.collection, (read, write.exchange)
    gone, shown = read.status in (404, 410), pluck(read.json, reading.shown)
    if not (gone or (read.ok and read.body is not None and not read.failure)):
        return None
    cause = f"{write.exchange.operation} " + ("leaves it there" if role == "delete" else "makes nothing")
    if role == "delete":
        judged = not collection.single and (gone or _is_final(write, shown))
        return holds(gone, "404 or 410", f"status {read.status}", *evidence, cause=cause) if judged else None
    finished = write.exchange.status != 202
    if gone:  # an update may have given it another key
        lost = role == "create" and finished
        return holds(False, "a 2xx", f"status {read.status}", *evidence, cause=cause) if lost else None
    wanted = expected(collection, write.action, write.exchange) if isinstance(shown, dict) else {}
    # A name may be the key again, which no body can change.
    wanted = {place: value for place, value in wanted.items() if pluck(shown, place) != write.thing.name}
    for place in differences(wanted, shown):
        field = ".".join(map(str, (*(reading.shown or ()), *place)))
        finding = equal(field, pluck(shown, place), wanted[place], *evidence)
        return finding._replace(cause=f"{write.exchange.operation} loses a value") if finished else None
    return holds(True, "", "", *evidence) if wanted or role == "create" else None


@derived
def reads_after(history: History) -> dict[Exchange, list[tuple[Write, Exchange, Action]]]:
    """For each write, the reads that should show what it did, in order."""
    found: dict[Exchange, list[tuple[Write, Exchange, Action]]] = {}
    for read in history.of():
        thing, action = subject(history.spec, read) or (None, None)
        if thing and action and action.role == "read" and firm(action) and is_plain(history.spec, read):
            write = writes_of(history).last(thing, read)
            if write and write.action.role in ("create", "update", "delete"):
                found.setdefault(write.exchange, []).append((write, read, action))
    return found


def _judged(history: History, role: str) -> Iterator[Finding]:
    """The last read decides. A recording may lack a write in between, so it shows no breach."""
    for reads in reads_after(history).values():
        write = reads[0][0]
        findings = (compare(*each) for each in reversed(reads)) if write.action.role == role else ()
        finding = next((each for each in findings if each is not None), None)
        if finding and (finding.held or (history.complete and _settled(write, finding.evidence[0]))):
            yield finding


def _settled(write: Write, read: Span) -> bool:
    return read.started - write.exchange.ended >= SETTLING


def _is_final(write: Write, shown: Json) -> bool:
    """Whether the delete was meant to remove the thing now, and not to mark it or to start on that."""
    operation, resource = write.action.operation, write.thing.collection.resource
    verbs = {*words(operation.id)[:1], *words(str(operation.raw.get("summary", "")))[:1]} - {"delete"}
    members = shown if isinstance(shown, dict) else {}
    marks = [name for name, value in members.items() if value and name in resource.properties]
    marks += [
        value
        for name, value in members.items()
        if {"status", "state"} & {*words(name)} and isinstance(value, str)
    ]
    marks += [
        "inactive"
        for name, value in members.items()
        if value is False and words(name)[-1:] in (("active",), ("enabled",))
    ]
    marks += ["deleted"] * (members.get("deleted") is True)
    return write.exchange.status != 202 and _SOFT.isdisjoint(
        {*verbs, *(w for mark in marks for w in words(mark))}
    )
