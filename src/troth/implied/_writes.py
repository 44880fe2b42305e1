"""The write that decides what a resource should look like at a given moment, where there is only one."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from troth._gate.identifiers import key_text, structure_of
from troth._inference import Action
from troth._inference.routes import ANY, noun_of, route
from troth.checking import Exchange, History, derived
from troth.implied._identity import (
    Thing,
    creating,
    firm,
    is_plain,
    same_caller,
    subject,
)
from troth.spec._places import pluck

ANYTHING = ""  # what a write is filed under if there is no telling what it changed

_Name: TypeAlias = tuple[str, str]  # a collection's noun, and a key in it


class Write(NamedTuple):
    exchange: Exchange
    action: Action
    thing: Thing


class Writes:
    """Filed by the keys that they mention, in whichever collection: to err that way only costs a witness."""

    def __init__(self, history: History) -> None:
        self._spec = history.spec
        self._known: dict[Exchange, Write] = {}
        # What each thing was made under or refers to. It may go when one of those does.
        self._parents: dict[_Name, set[_Name]] = defaultdict(set)
        filed: dict[tuple[str, str], list[Exchange]] = defaultdict(list)
        for each in history:
            if each.operation and each.request.method not in ("GET", "HEAD", "OPTIONS") and not each.refused:
                for label in self._labels(each, filed):
                    filed[label].append(each)
        # For each moment, the three writes begun by then that ended last.
        self._starts = {label: [each.started for each in writes] for label, writes in filed.items()}
        self._latest = {
            label: list(accumulate(writes, _last_three, initial=list[Exchange]()))
            for label, writes in filed.items()
        }

    def last(self, thing: Thing, exchange: Exchange) -> Write | None:
        """The same caller's write to the thing, if nothing else can have touched it from then until now."""
        labels = [("at", name) for name in (ANYTHING, *self._ancestors(thing))] + [("in", thing.name)]
        rivals = {
            each
            for label in labels
            if label in self._starts
            for each in self._latest[label][bisect_right(self._starts[label], exchange.ended)]
        }
        latest = nlargest(2, rivals - {exchange}, key=_end)
        write = self._known.get(latest[0]) if latest else None
        if not (write and write.thing.is_named_by(thing) and write.exchange.before(exchange)):
            return None
        undisturbed = all(_end(each) < write.exchange.started for each in latest[1:])
        return write if undisturbed and same_caller(write.exchange, exchange) else None

    def _ancestors(self, thing: Thing) -> set[str]:
        found, waiting = set(thing.scope), [(thing.collection.noun, thing.name)]
        for known in waiting:
            for parent in self._parents.get(known, set()) - {*waiting}:
                found.add(parent[1])
                waiting.append(parent)
        return found

    def _labels(
        self, exchange: Exchange, filed: dict[tuple[str, str], list[Exchange]]
    ) -> set[tuple[str, str]]:
        """It is `at` the thing that it names last, and may change all inside that. It is `in` the rest."""
        names = [key_text(value) for value in exchange.path.values()]
        action = structure_of(self._spec).actions.get(exchange.operation, (None, None))[1]
        if found := subject(self._spec, exchange):
            thing, action = found
            names += [thing.name] if thing.name else []
            self._parents[thing.collection.noun, thing.name].update(_named_parents(thing, action, exchange))
            create = creating(thing.collection, action.operation)
            unseen = "201" not in action.operation.responses and ("in", thing.name) not in filed
            action = create if create and (exchange.status == 201 or unseen) else action
            if exchange.ok and firm(action) and is_plain(self._spec, exchange):
                self._known[exchange] = Write(exchange, action, thing)
        elif action and action.role == "create":
            return {("in", name) for name in names}
        return {("at", names[-1] if names else ANYTHING), *(("in", name) for name in names)}


@derived
def writes_of(history: History) -> Writes:
    return Writes(history)


def _named_parents(thing: Thing, action: Action, write: Exchange) -> Iterator[_Name]:
    own = route(action.operation.path)
    nouns = [noun_of(own[:index]) for index, segment in enumerate(own) if segment == ANY]
    yield from zip(nouns, thing.scope, strict=False)
    for name, other in thing.collection.references.items():
        if key := key_text(pluck(write.sent, (*action.sent, name))):
            yield other.noun, key


def _end(write: Exchange) -> float:
    """One that failed may take effect at any time. But a POST that names nothing spares later things."""
    aimless = write.request.method == "POST" and not write.path
    return write.ended if write.ok or aimless else math.inf


def _last_three(latest: list[Exchange], write: Exchange) -> list[Exchange]:
    return nlargest(3, [*latest, write], key=_end)
