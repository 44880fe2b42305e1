"""What a task has made, for its later steps to act on. The run proves it new, and removes it."""

from contextlib import suppress
from weakref import WeakKeyDictionary

from troth._gate.identifiers import key_text, structure_of
from troth._generation.cases import plain_draft
from troth._generation.inventory import note_write
from troth._generation.sending import write_draft
from troth._generation.unique import is_long
from troth._inference import Action, Collection
from troth._samples import Unsatisfiable
from troth.checking import Exchange, PlannedCall, Run
from troth.implied._identity import Thing, creating, firm, scope_of, subject
from troth.spec._places import pluck

_made: WeakKeyDictionary[Run, list[Thing]] = WeakKeyDictionary()


def made_by(run: Run) -> list[Thing]:
    return _made.setdefault(run, [])


def note_made(run: Run, exchange: Exchange) -> None:
    note_write(run, exchange)
    operation, things = run.spec.operation(exchange.operation), made_by(run)
    collection, action = structure_of(run.spec).actions.get(operation.id, (None, None))
    if not (collection and action):
        return
    named = (subject(run.spec, exchange) or (None, None))[0]
    create = creating(collection, operation)
    made = None
    if action.role == "delete" and named:
        things[:] = [each for each in things if not (each.is_named_by(named) or _is_inside(each, named))]
    elif create and run.created(exchange):
        made = created(run, collection, create, exchange)
    elif action.role == "update" and named and named in things:
        made = renamed(named, action, exchange)
    if made and made not in things:
        things.append(made)


def created(run: Run, collection: Collection, create: Action, exchange: Exchange) -> Thing | None:
    """What a create gave, if its reply says. Whether that is new is for `Run.created` to say."""
    key = exchange.path.get(create.key_parameter or "")
    if key is None:
        key = pluck(exchange.json, create.key_shown)
    if key is None:
        key = pluck(exchange.sent, create.key_sent)
    if key is None and create.shown is not None:
        key = pluck(exchange.json, (*create.shown, "id"))
    # A short key in the wrong field would name something else.
    is_sure = firm(create) or is_long(key) or run.created(exchange)
    if not is_sure or isinstance(key, dict) or not (key_text(key) or collection.single):
        return None
    return Thing(collection, scope_of(create, exchange), key_text(key), key)


def renamed(thing: Thing, update: Action, exchange: Exchange) -> Thing:
    """A key such as a slug may change with the name."""
    key = pluck(exchange.json, update.key_shown)
    named = thing.collection.key and thing.collection.key[-1] in ("slug", "name", "path")
    moved = named and isinstance(key, str) and is_long(key)
    return Thing(thing.collection, thing.scope, key, key) if moved else thing


def call_on(
    run: Run, thing: Thing, action: Action, headers: dict[str, str] | None = None
) -> PlannedCall | None:
    """A plain request for an action, which is the same each time."""
    with suppress(Unsatisfiable):
        draft = plain_draft(run.spec, action.operation, action.operation.id)
        draft.path |= thing.path(action)
        draft.headers |= headers or {}
        return write_draft(run, draft)
    return None


def _is_inside(thing: Thing, parent: Thing) -> bool:
    route, above = thing.collection.route, parent.collection.route
    keys = (*parent.scope, parent.name)
    return route[: len(above)] == above and thing.scope[: len(keys)] == keys
