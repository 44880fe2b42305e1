"""A structure in words, for people who want to see what was guessed."""

from collections.abc import Iterator

from troth._inference.model import Action, Collection, Lifecycle, Paging, Structure, Support
from troth.spec import Operation
from troth.spec._places import spell

_ORDER = ("create", "read", "list", "update", "delete", "command", "view")


def describe(structure: Structure) -> str:
    """Plain text. It quotes the document's names as they are, so escape it for wherever it is shown."""
    operations = structure.outlines.spec.operations
    sections = [list(_collection(collection)) for collection in structure.collections]
    lists = {
        "Replays": {
            name: f"by {each.header}{_mark(each.support)}" for name, each in structure.replays.items()
        },
        "ETags": {
            name: ("304" if each.not_modified else "412" if each.precondition else "sent")
            + _mark(each.support)
            for name, each in structure.conditionals.items()
        },
        "Streams": {
            name: each.media_type + (f" when {each.switch} is true" if each.switch else "")
            for name, each in structure.streams.items()
        },
        "Without state": {name: "" for name in operations if name not in structure.actions},
    }
    for title, notes in lists.items():
        if notes:
            sections.append(
                [title, *(f"  {_call(operations[name])}  {notes[name]}".rstrip() for name in notes)]
            )
    return "\n\n".join("\n".join(lines) for lines in sections)


def _collection(collection: Collection) -> Iterator[str]:
    facts = [
        "one resource" if collection.single else f"key {spell(collection.key)}" if collection.key else ""
    ]
    facts += [f"inside {collection.parent.name}" if collection.parent else ""]
    facts += [f"shared with {collection.home.name}" if collection.home else ""]
    yield f"{collection.name}  {', '.join(filter(None, facts))}".rstrip()
    for action in sorted(collection.actions, key=lambda action: _ORDER.index(action.role)):
        notes = ", ".join(_notes(action))
        mark = "" if action.role in ("command", "view") else _mark(action.support)
        yield f"  {action.role:8}{_call(action.operation)}{'  ' * bool(notes)}{notes}{mark}"
    if collection.lifecycle:
        yield f"  {'job':8}{_lifecycle(collection.lifecycle)}"


def _notes(action: Action) -> Iterator[str]:
    if action.sent:
        yield f"sent in {spell(action.sent)}"
    if action.shown:
        yield f"shown in {spell(action.shown)}"
    if action.key_sent:
        yield f"key from {spell(action.key_sent)}"
    if action.paging:
        yield _paging(action.paging)
    if action.lifecycle:
        yield _lifecycle(action.lifecycle)


def _paging(paging: Paging) -> str:
    names = filter(None, (paging.size, paging.offset, paging.page, paging.cursor, paging.after))
    return f"paged by {' and '.join(names)}" + (f" (next in {spell(paging.next)})" if paging.next else "")


def _lifecycle(lifecycle: Lifecycle) -> str:
    states = lifecycle.states
    steps = " > ".join(states[stage] for stage in ("waiting", "running", "succeeded") if stage in states)
    failure = f", or {states['failed']}" if "failed" in states else ""
    return f"{spell(lifecycle.place)}: {steps}{failure}{_mark(lifecycle.support)}"


def _call(operation: Operation) -> str:
    return f"{operation.method} {operation.path}"


def _mark(support: Support) -> str:
    return "" if support is Support.FIRM else f"  [{support.name.lower()}]"
