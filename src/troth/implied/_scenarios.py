"""The scenarios and the moves that create, update and delete a document's resources."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from troth._gate.identifiers import structure_of
from troth._inference import Action, Collection
from troth.checking import Made, Run
from troth.checking._contract import Script
from troth.implied import _steps
from troth.implied._etags import is_conditional
from troth.implied._fields import fields_of
from troth.implied._identity import Thing, firm, firm_actions
from troth.implied._lists import InferredList
from troth.implied._supply import make, scope_for
from troth.patterns import Listing
from troth.patterns._lag import LAG, wait_out_lag
from troth.spec import Spec

_CONDITIONS = {"read": "etag-gives-not-modified"} | dict.fromkeys(("update", "delete"), "stale-write-refused")


def scenarios(spec: Spec) -> Iterator[Script]:
    for collection in filter(_is_readable, structure_of(spec).collections):
        name, updates = collection.name, firm_actions(collection, "update")
        for each in firm_actions(collection, "create"):
            play = partial(_steps.create, collection=collection, action=each)
            yield script(f"create with {each.operation.id}", play, "write", "created-reads-back")
        if any(collection.resource.free_form or any(fields_of(collection, each)) for each in updates):
            yield script(f"update in {name}", partial(_update, collection), "write", "update-sticks")
        if firm_actions(collection, "delete") and not collection.single:
            yield script(f"delete in {name}", partial(_delete, collection), "write delete", "deleted-is-gone")
        conditional = {each.role for each in collection.actions if is_conditional(spec, each.operation.id)}
        if updates and (aims := " ".join(aim for role, aim in _CONDITIONS.items() if role in conditional)):
            yield script(f"outdate in {name}", partial(_outdate, collection), "write", aims)


def moves(spec: Spec, lists: Mapping[InferredList, Listing]) -> Iterator[Script]:
    """A move names a collection or an operation, so that a walk can be stored."""
    structure = structure_of(spec)
    usable = {c.name: c for c in structure.collections if _is_readable(c) and c.all("create")}
    if not usable:
        return

    def create(run: Run, collection: str) -> Thing:
        return _steps.create(run, usable[collection], _main_create(usable[collection]))

    def create_near(run: Run, thing: Thing, choice: int) -> Thing:
        near = [thing.collection, *(each for each in usable.values() if each.parent is thing.collection)]
        chosen = near[choice % len(near)]
        scope = thing.scope if chosen is thing.collection else (*thing.scope, thing.name)
        return _steps.create(run, chosen, _main_create(chosen), scope)

    def acting(step: Callable[[Run, Thing, Action], object], role: Any) -> Callable[[Run, Thing, int], None]:
        def play(run: Run, thing: Thing, choice: int) -> None:
            if actions := firm_actions(thing.collection, role):
                step(run, thing, actions[choice % len(actions)])

        return play

    def look_later(run: Run, thing: Thing) -> None:
        wait_out_lag(run, LAG)
        _steps.look(run, thing)

    def page(run: Run, thing: Thing) -> None:
        for each in [each for each in lists if each.collection is thing.collection and each.is_paged][:1]:
            lists[each].page_through(run, path=dict(zip(each.action.scope, thing.scope, strict=False)))

    on = {"thing": Made("thing"), "choice": range(3)}
    yield script(
        "create", create, "write", "created-reads-back", makes="thing", parameters={"collection": [*usable]}
    )
    yield script("create_near", create_near, "write", "created-reads-back", makes="thing", parameters=on)
    yield script("update", acting(_steps.update, "update"), "write", "update-sticks", parameters=on)
    yield script("update_wrongly", acting(_steps.update_wrongly, "update"), "write", "", parameters=on)
    yield script("delete", acting(_steps.delete, "delete"), "delete", "deleted-is-gone", parameters=on)
    yield script("look_later", look_later, "", "", parameters={"thing": Made("thing")})
    yield script("page", page, "", "pages-neither-overlap-nor-skip", parameters={"thing": Made("thing")})


def script(name: str, play: Callable[..., object], needs: str, proves: str, **more: Any) -> Script:
    return Script(name, play, frozenset(needs.split()), tuple(proves.split()), **more)


def _is_readable(collection: Collection) -> bool:
    return firm(collection.first("read")) and (bool(collection.all("create")) or collection.single)


def _main_create(collection: Collection) -> Action:
    return max(collection.all("create"), key=lambda action: action.support)


def _one(run: Run, collection: Collection, action: Action) -> Thing:
    if not collection.all("create"):
        return Thing(collection, scope_for(run, action, making=True), "")
    create = _main_create(collection)
    return make(run, collection, create, scope_for(run, create, making=True))[0]


def _update(collection: Collection, run: Run) -> None:
    updates = firm_actions(collection, "update")
    thing = _one(run, collection, updates[0])
    for action in updates * 2:  # the second comes after a read, which a cache may have kept
        thing = _steps.update(run, thing, action)


def _delete(collection: Collection, run: Run) -> None:
    for action in firm_actions(collection, "delete"):
        _steps.look(run, thing := _one(run, collection, action))
        _steps.delete(run, thing, action)


def _outdate(collection: Collection, run: Run) -> None:
    action = firm_actions(collection, "update")[0]
    _steps.outdate(run, _one(run, collection, action), action)
