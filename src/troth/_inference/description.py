"""A structure in words, for people who want to see what was guessed."""

from collections.abc import Iterator

from troth._inference.model import Action, Collection, Conditional, Confidence, Lifecycle, Paging, Structure
from troth.spec import Operation
from troth.spec._places import format_place

_ORDER = ("create", "read", "list", "update", "delete", "exists", "count", "command", "view")


def describe(structure: Structure) -> str:
    """Plain text. It quotes the document's names as they are, so escape it for wherever it is shown."""
    operations = structure.outlines.spec.operations
    sections = [list(_collection(collection)) for collection in structure.collections]
    with_state = {*structure.actions, *structure.read_only_lists}
    lists = {
        "Replays": {
            name: f"by {each.header}{_mark(each.support)}" for name, each in structure.replays.items()
        },
        "ETags": {name: _conditional(each) for name, each in structure.conditionals.items()},
        "Streams": {
            name: each.media_type + (f" when {each.switch} is true" if each.switch else "")
            for name, each in structure.streams.items()
        },
        "Lists that nothing writes to": dict.fromkeys(structure.read_only_lists, ""),
        "Without state": {name: "" for name in operations if name not in with_state},
    }
    for title, notes in lists.items():
        if notes:
            sections.append(
                [title, *(f"  {_call(operations[name])}  {notes[name]}".rstrip() for name in notes)]
            )
    return "\n\n".join("\n".join(lines) for lines in sections)


def _collection(collection: Collection) -> Iterator[str]:
    yield f"{collection.name}  {', '.join(_facts(collection))}".rstrip()
    for action in sorted(collection.actions, key=lambda action: _ORDER.index(action.role)):
        notes = ", ".join(_notes(action))
        mark = "" if action.role in ("command", "view") else _mark(action.support)
        line = f"  {action.role:8}{_call(action.operation)}  {notes}"
        yield line.rstrip() + mark
    if collection.lifecycle:
        yield f"  {'job':8}{_lifecycle(collection.lifecycle)}"
    for name, target in collection.references.items():
        yield f"  {'refers':8}{name} to {target.name}"


def _facts(collection: Collection) -> Iterator[str]:
    if collection.single:
        yield "one resource"
    elif collection.key:
        yield f"key {format_place(collection.key)}"
    if collection.parent:
        yield f"inside {collection.parent.name}"
    if collection.home:
        yield f"shared with {collection.home.name}"


def _conditional(conditional: Conditional) -> str:
    if conditional.not_modified:
        return "304" + _mark(conditional.support)
    return ("412" if conditional.precondition else "sent") + _mark(conditional.support)


def _notes(action: Action) -> Iterator[str]:
    if action.sent:
        yield f"sent in {format_place(action.sent)}"
    if action.shown:
        yield f"shown in {format_place(action.shown)}"
    if action.key_sent:
        yield f"key from {format_place(action.key_sent)}"
    if action.key_query:
        yield f"key from ?{action.key_query}"
    if action.keys_sent:
        yield f"keys from {format_place(action.keys_sent)}"
    if action.paging:
        yield _paging(action.paging)
    if action.lifecycle:
        yield _lifecycle(action.lifecycle)


def _paging(paging: Paging) -> str:
    names = filter(None, (paging.size, paging.offset, paging.page, paging.cursor, paging.after))
    return f"paged by {' and '.join(names) or 'links'}" + (
        f" (next in {format_place(paging.next)})" if paging.next else ""
    )


def _lifecycle(lifecycle: Lifecycle) -> str:
    states = lifecycle.states
    steps = " > ".join(states[stage] for stage in ("waiting", "running", "succeeded") if stage in states)
    failure = f", or {states['failed']}" if "failed" in states else ""
    return f"{format_place(lifecycle.place)}: {steps}{failure}{_mark(lifecycle.support)}"


def _call(operation: Operation) -> str:
    return f"{operation.method} {operation.path}"


def _mark(support: Confidence) -> str:
    if support is Confidence.FIRM:
        return ""
    return f"  [{support.name.lower()}]"
