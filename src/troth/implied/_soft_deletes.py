"""Telling a delete that only marks a resource from one that should have removed it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from troth._gate.identifiers import key_text, structure_of
from troth._inference.names import singular, words
from troth._json import Json
from troth._samples.moments import is_moment
from troth.checking import Exchange, History, derived
from troth.implied._identity import Thing, scope_of, subject
from troth.implied._writes import Write, writes_of
from troth.patterns._values import is_bookkeeping, is_state
from troth.spec._places import Place, pluck
from troth.spec._schema.view import SchemaView

_ENDINGS = """delete deleted deleting removed archive archived trash trashed cancel cancelled canceled revoke
revoked deactivate deactivated inactive disable disabled terminate terminated expire expired close closed stop
stopped reset"""
_SOFT = frozenset({*_ENDINGS.split(), "deletion", "terminating", "tombstone", "tombstoned"})
_STATE_WORDS = frozenset({"status", "state", "phase", "lifecycle"})
_DEEPEST_MARK = 3

_State: TypeAlias = tuple[Place, str | int]


def is_final(write: Write, shown: Json) -> bool:
    """Whether the delete was meant to remove the thing now, and not to mark it or to start on that."""
    operation, resource = write.action.operation, write.thing.collection.resource
    verbs = {*words(operation.id)[:1], *words(str(operation.raw.get("summary", "")))[:1]} - {"delete"}
    marks = {word for mark in _marks(shown, resource, depth=0) for word in words(mark)}
    is_done_to_it = any(f"{verb.removesuffix('e')}ed" in marks for verb in verbs)  # retire, and retired
    return write.exchange.status != 202 and _SOFT.isdisjoint(verbs | marks) and not is_done_to_it


def bears_mark(history: History, write: Write, shown: Json) -> bool:
    """Whether a resource is in a state that this operation has been seen to put one in, whatever its name."""
    return not _marks_seen(history)[write.exchange.operation].isdisjoint(_states(shown))


@derived
def _marks_seen(history: History) -> dict[str, set[_State]]:
    """By operation, the states that a resource had after its delete, and not just before."""
    showings = _showings(history)
    found: dict[str, set[_State]] = defaultdict(set)
    for thing, seen in showings.items():
        for reply, shown in seen:
            write = writes_of(history).last(thing, reply)
            if not (write and write.action.role == "delete"):
                continue
            earlier = [each for each in seen if each[0].before(write.exchange)]
            previous = writes_of(history).last(thing, write.exchange)
            if not earlier or (previous and earlier[-1][0].before(previous.exchange)):
                continue  # the write before it may have made the difference
            # A list may leave out fields that a read has.
            before = earlier[-1][1]
            changed = set(_states(shown)) - set(_states(before))
            found[write.exchange.operation] |= {each for each in changed if each[0][0] in before}
    return found


def _showings(history: History) -> dict[Thing, list[tuple[Exchange, Json]]]:
    """The replies that show each resource, in order."""
    found: dict[Thing, list[tuple[Exchange, Json]]] = defaultdict(list)
    for reply in history.ok():
        collection, action = structure_of(history.spec).actions.get(reply.operation, (None, None))
        if not (collection and action):
            continue
        shown = pluck(reply.json, action.shown)
        if action.role == "list" and isinstance(shown, list):
            for item in (each for each in shown if isinstance(each, dict)):
                key = key_text(pluck(item, action.key_shown))
                found[Thing(collection, scope_of(action, reply), key)].append((reply, item))
        elif isinstance(shown, dict) and (named := subject(history.spec, reply)):
            found[named[0]].append((reply, shown))
    return found


def _states(shown: Json, place: Place = ()) -> Iterator[_State]:
    """A resource's statuses and flags, and which of its times are set."""
    if not isinstance(shown, dict) or len(place) > _DEEPEST_MARK:
        return
    for name, value in shown.items():
        here = (*place, name)
        if isinstance(value, dict):
            yield from _states(value, here)
        elif isinstance(value, bool) or (is_state(name) and isinstance(value, str | int)):
            yield here, value
        elif value and is_moment(name) and not is_bookkeeping(name):
            yield here, True


def _marks(shown: Json, schema: SchemaView, depth: int, is_state: bool = False) -> Iterator[str]:
    """The names and the values by which a resource could say that it has been deleted."""
    if not isinstance(shown, dict) or depth > _DEEPEST_MARK:
        return
    for name, value in shown.items():
        names_state = is_state or bool(_STATE_WORDS.intersection(words(name)))
        if isinstance(value, dict):
            yield from _marks(value, schema.inside((name,)), depth + 1, names_state)
            value = any(value.values())
        if value and (name in schema.properties or singular(name).startswith(("deleted", "isdeleted"))):
            yield name
        if names_state and isinstance(value, str):
            yield value
        if value is False and words(name)[-1:] in (("active",), ("enabled",)):
            yield "inactive"
