"""The scenarios and the moves that a document's structure calls for."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from troth._inference import Action, Collection
from troth.checking import Made, Run, Unmet
from troth.checking._contract import Script
from troth.implied import _steps as journeys
from troth.implied._etags import is_conditional
from troth.implied._fields import fields_of
from troth.implied._idempotency import replayed_key
from troth.implied._identity import Thing, firm, firm_actions, structure_of
from troth.implied._resources import SETTLING
from troth.implied.pages import Pager, pagers
from troth.implied.supply import live_path, make, scope_for
from troth.spec import Operation, Spec

FILLED = 5  # items, for three pages
_CONDITIONS = {"read": "etag-gives-not-modified"} | dict.fromkeys(("update", "delete"), "stale-write-refused")


def scenarios(spec: Spec) -> Iterator[Script]:
    for collection in filter(_is_readable, structure_of(spec).collections):
        name, updates = collection.name, firm_actions(collection, "update")
        for each in firm_actions(collection, "create"):
            play = partial(journeys.create, collection=collection, action=each)
            yield _script(f"create with {each.operation.id}", play, "write", "created-reads-back")
        if any(collection.resource.free_form or any(fields_of(collection, each)) for each in updates):
            yield _script(f"update in {name}", partial(_update, collection), "write", "update-sticks")
        if firm_actions(collection, "delete") and not collection.single:
            yield _script(
                f"delete in {name}", partial(_delete, collection), "write delete", "deleted-is-gone"
            )
        conditional = {each.role for each in collection.actions if is_conditional(spec, each.operation.id)}
        if updates and (aims := " ".join(aim for role, aim in _CONDITIONS.items() if role in conditional)):
            yield _script(f"outdate in {name}", partial(_outdate, collection), "write", aims)
    for pager in (pager for each in structure_of(spec).collections for pager in pagers(each)):
        name = f"page through {pager.action.operation.id}"
        yield _script(name, partial(_page, pager), "", "pages-neither-overlap-nor-skip", alone=True)
    for operation in spec.operations.values():
        if operation.method == "GET" and is_conditional(spec, operation.id):
            yield _script(
                f"revalidate {operation.id}", partial(_revalidate, operation), "", "etag-gives-not-modified"
            )
        if replayed_key(spec, operation):
            yield _script(
                f"replay {operation.id}", partial(_replay, operation), "write", "replay-makes-nothing-new"
            )


def moves(spec: Spec) -> Iterator[Script]:
    """A move names a collection or an operation, so that a walk can be stored."""
    structure = structure_of(spec)
    usable = {c.name: c for c in structure.collections if _is_readable(c) and c.all("create")}
    if not usable:
        return

    def create(run: Run, collection: str) -> Thing:
        return journeys.create(run, usable[collection], _main_create(usable[collection]))

    def create_near(run: Run, thing: Thing, choice: int) -> Thing:
        near = [thing.collection, *(each for each in usable.values() if each.parent is thing.collection)]
        chosen = near[choice % len(near)]
        scope = thing.scope if chosen is thing.collection else (*thing.scope, thing.name)
        return journeys.create(run, chosen, _main_create(chosen), scope)

    def acting(step: Callable[[Run, Thing, Action], object], role: Any) -> Callable[[Run, Thing, int], None]:
        def play(run: Run, thing: Thing, choice: int) -> None:
            if actions := firm_actions(thing.collection, role):
                step(run, thing, actions[choice % len(actions)])

        return play

    def look_later(run: Run, thing: Thing) -> None:
        run.sleep(SETTLING + 0.1)
        journeys.look(run, thing)

    def page(run: Run, thing: Thing) -> None:
        for pager in pagers(thing.collection)[:1]:
            journeys.page_through(run, pager, thing.scope)

    on = {"thing": Made("thing"), "choice": range(3)}
    yield _script(
        "create", create, "write", "created-reads-back", makes="thing", parameters={"collection": [*usable]}
    )
    yield _script("create_near", create_near, "write", "created-reads-back", makes="thing", parameters=on)
    yield _script("update", acting(journeys.update, "update"), "write", "update-sticks", parameters=on)
    yield _script("update_wrongly", acting(journeys.update_wrongly, "update"), "write", "", parameters=on)
    yield _script("delete", acting(journeys.delete, "delete"), "delete", "deleted-is-gone", parameters=on)
    yield _script("look_later", look_later, "", "", parameters={"thing": Made("thing")})
    yield _script("page", page, "", "pages-neither-overlap-nor-skip", parameters={"thing": Made("thing")})


def _script(name: str, play: Callable[..., object], needs: str, proves: str, **more: Any) -> Script:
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
        thing = journeys.update(run, thing, action)


def _delete(collection: Collection, run: Run) -> None:
    for action in firm_actions(collection, "delete"):
        journeys.look(run, thing := _one(run, collection, action))
        journeys.delete(run, thing, action)


def _outdate(collection: Collection, run: Run) -> None:
    action = firm_actions(collection, "update")[0]
    journeys.outdate(run, _one(run, collection, action), action)


def _page(pager: Pager, run: Run) -> None:
    collection = pager.collection
    # Outside a world of its own, it fills a list only with what it can remove again.
    filling = run.has_own_world or (run.can("write delete") and firm(collection.first("delete")))
    scope = scope_for(run, pager.action, making=filling)
    with suppress(Unmet):
        for _ in range(FILLED if filling and collection.all("create") else 0):
            make(run, collection, _main_create(collection), scope, filled=False)
    journeys.page_through(run, pager, scope)


def _revalidate(operation: Operation, run: Run) -> None:
    journeys.revalidate(run, operation, live_path(run, operation, making=run.can("write delete")))


def _replay(operation: Operation, run: Run) -> None:
    journeys.replay(run, operation, at_once=False)
    journeys.replay(run, operation, at_once=True)
