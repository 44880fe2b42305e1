"""What is created can be read, an update sticks, and what is deleted is gone."""

from collections.abc import Iterator

from troth._gate.identifiers import key_text, structure_of
from troth._inference import Action
from troth.checking import Exchange, Finding, History, derived, equal, holds, witness
from troth.history import Span
from troth.implied._fields import differences, expected
from troth.implied._identity import Thing, firm, is_plain, scope_of, subject
from troth.implied._soft_deletes import bears_mark, is_final
from troth.implied._writes import Write, writes_of
from troth.patterns._lag import LAG
from troth.spec._places import pluck


def created_reads_back(history: History) -> Iterator[Finding]:
    """What was created can be read, and shows the values that were sent."""
    return _judged(history, "create")


def update_sticks(history: History) -> Iterator[Finding]:
    """After an update, a read shows the new values."""
    return _judged(history, "update")


def deleted_is_gone(history: History) -> Iterator[Finding]:
    """What was deleted can no longer be read, and is in no list."""
    yield from _judged(history, "delete")
    if not history.complete:
        return
    for listing in history.ok():
        collection, action = structure_of(history.spec).actions.get(listing.operation, (None, None))
        if not (collection and action and firm(action) and action.role == "list"):
            continue
        items = pluck(listing.json, action.shown)
        size = action.paging.size if action.paging else None
        if not (isinstance(items, list) and is_plain(history.spec, listing, size)):
            continue
        for item in items:
            thing = Thing(collection, scope_of(action, listing), key_text(pluck(item, action.key_shown)))
            write = writes_of(history).last(thing, listing) if thing.name else None
            if (
                write
                and write.action.role == "delete"
                and _settled(write, listing)
                and is_final(write, item)
                and not bears_mark(history, write, item)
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
        judged = not collection.single and (gone or is_final(write, shown))
        return holds(gone, "404 or 410", f"status {read.status}", *evidence, cause=cause) if judged else None
    finished = write.exchange.status != 202
    if gone:  # an update may have given it another key
        lost = role == "create" and finished
        return holds(False, "a 2xx", f"status {read.status}", *evidence, cause=cause) if lost else None
    if role == "create" and _gave_an_existing_one(write):
        return witness(*evidence)  # it may have added the values to those that were there
    wanted = expected(collection, write.action, write.exchange) if isinstance(shown, dict) else {}
    # A name may be the key again, which no body can change.
    wanted = {place: value for place, value in wanted.items() if pluck(shown, place) != write.thing.name}
    for place in differences(wanted, shown):
        field = ".".join(map(str, (*(reading.shown or ()), *place)))
        finding = equal(field, pluck(shown, place), wanted[place], *evidence)
        return finding._replace(cause=f"{write.exchange.operation} loses a value") if finished else None
    return witness(*evidence) if wanted or role == "create" else None


def _gave_an_existing_one(create: Write) -> bool:
    return create.exchange.status == 200 and create.action.operation.responses.keys() >= {"200", "201"}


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
        if finding and (finding.held or _is_sure(history, reads, finding.evidence[0])):
            yield finding if finding.held else _with_true_cause(history, reads, finding)


def _with_true_cause(
    history: History, reads: list[tuple[Write, Exchange, Action]], breach: Finding
) -> Finding:
    """If a read was right until a write was refused, that write is the one to look at."""
    right = [each[1] for each in reads if (finding := compare(*each)) and finding.held]
    wrong = breach.evidence[0]
    for refusal in history if right else ():
        is_between = right[-1].before(refusal) and refusal.before(wrong)
        is_write = refusal.request.method != "GET" and refusal.request.path == right[-1].request.path
        if is_between and is_write and refusal.refused:
            cause = f"{refusal.operation} is refused, and changes it all the same"
            return breach._replace(evidence=(*breach.evidence, refusal), cause=cause)
    return breach


def _is_sure(history: History, reads: list[tuple[Write, Exchange, Action]], last: Span) -> bool:
    """Whether a read that does not show what a write should have left is the server's fault."""
    write, read, reading = next(each for each in reads if each[1] is last)
    if not (history.complete and _settled(write, last)):
        return False
    return write.action.role != "delete" or not bears_mark(history, write, pluck(read.json, reading.shown))


def _settled(write: Write, read: Span) -> bool:
    return read.started - write.exchange.ended >= LAG
