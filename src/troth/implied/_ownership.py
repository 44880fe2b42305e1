"""What a run has made. On a deployment it updates and deletes nothing else, and removes it all at the end."""

from contextlib import suppress
from weakref import WeakKeyDictionary

from troth._generation.cases import plain_draft
from troth._generation.unique import is_long
from troth._inference import Action, Collection, Unsatisfiable, pluck
from troth.checking import Call, Exchange, Run
from troth.checking.fuzzing import write_draft
from troth.implied._identity import Thing, creating, firm, name_of, scope_of, structure_of, subject

_made: WeakKeyDictionary[Run, list[Thing]] = WeakKeyDictionary()


def made_by(run: Run) -> list[Thing]:
    return _made.setdefault(run, [])


def note_made(run: Run, exchange: Exchange) -> None:
    operation = run.spec.operation(exchange.operation)
    collection, action = structure_of(run.spec).actions.get(operation.id, (None, None))
    named = (subject(run.spec, exchange) or (None, None))[0]
    create = creating(collection, operation) if collection else None
    if action and action.role == "delete" and named:
        for thing in [each for each in made_by(run) if each.is_named_by(named) or _is_inside(each, named)]:
            made_by(run).remove(thing)
            run.gone(thing.collection.noun, thing)
    elif collection and create and (made := created(run, collection, create, exchange)):
        _keep(run, made)
    elif action and action.role == "update" and named in made_by(run):
        _keep(run, renamed(named, action, exchange))
    elif exchange.status == 201 or create or (action and action.role == "update"):
        names = {name_of(value) for value in exchange.path.values()}
        if not any(each.name in names for each in made_by(run)):  # or it goes with its parent
            run.made("what was made by", f"{operation.method} {exchange.request.path}")


def created(run: Run, collection: Collection, create: Action, exchange: Exchange) -> Thing | None:
    """What a create made, if it is sure that the key is that of a new thing."""
    key = exchange.path.get(create.key_parameter or "")
    for place, value in ((create.key_shown, exchange.json), (create.key_sent, exchange.sent)):
        key = pluck(value, place) if key is None else key
    if key is None and create.shown is not None:
        key = pluck(exchange.json, (*create.shown, "id"))
    existed = exchange.status == 200 and "201" in create.operation.responses
    # A short key in the wrong field would name something else.
    sure = not existed and (firm(create) or is_long(key))
    if create.key_parameter:  # it may have replaced what was there
        sure = exchange.status == 201 or run.owns(name_of(key))
    if not (sure or run.has_own_world) or isinstance(key, dict) or not (name_of(key) or collection.single):
        return None
    return Thing(collection, scope_of(create, exchange), name_of(key), key)


def renamed(thing: Thing, update: Action, exchange: Exchange) -> Thing:
    """A key such as a slug may change with the name."""
    key = pluck(exchange.json, update.key_shown)
    named = thing.collection.key and thing.collection.key[-1] in ("slug", "name", "path")
    moved = named and isinstance(key, str) and is_long(key)
    return Thing(thing.collection, thing.scope, key, key) if moved else thing


def call_on(run: Run, thing: Thing, action: Action, headers: dict[str, str] | None = None) -> Call | None:
    """A plain request for an action, which is the same each time."""
    with suppress(Unsatisfiable):
        draft = plain_draft(run.spec, action.operation, action.operation.id)
        draft.path |= thing.path(action)
        draft.headers |= headers or {}
        return write_draft(run, draft)
    return None


def _keep(run: Run, thing: Thing) -> None:
    if thing not in made_by(run):
        made_by(run).append(thing)
        # What cannot be deleted goes with the nearest parent that can.
        owners = [thing, *(each for each in reversed(made_by(run)) if _is_inside(thing, each))]
        calls = (
            call_on(run, each, delete)
            for each in owners
            if firm(delete := each.collection.first("delete")) and delete
        )
        run.made(thing.collection.noun, thing, next(calls, None))
        run.own(thing.name)


def _is_inside(thing: Thing, parent: Thing) -> bool:
    route, above = thing.collection.route, parent.collection.route
    keys = (*parent.scope, parent.name)
    return route[: len(above)] == above and thing.scope[: len(keys)] == keys
