"""Valid requests and live resources, in the terms of a document's collections."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from troth._gate.identifiers import key_text
from troth._gate.slots import Slot
from troth._generation.drafting import keep_key, parameter
from troth._generation.sending import send
from troth._generation.supply import PICKY, Supply
from troth._generation.unique import fresh
from troth._inference import Action, Collection
from troth._inference.routes import ANY
from troth._json import Json
from troth._samples import Unsatisfiable, sample
from troth.checking import Draft, Exchange, Run, Skip
from troth.implied._fields import fields_of, is_describing, sent_outline
from troth.implied._identity import Thing, firm
from troth.implied._ownership import created
from troth.spec import Operation
from troth.spec._places import Place, put
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media

__all__ = [
    "MAX_FIELDS",
    "PICKY",
    "draft_for",
    "harmless",
    "keep_key",
    "live_path",
    "make",
    "obtain",
    "parameter",
    "scope_for",
    "send",
    "variations",
]

MARK = "troth_mark"  # the field to set where a resource takes any
MAX_FIELDS = 12


def draft_for(run: Run, operation: Operation, path: dict[str, Json], key: str = "key") -> Draft:
    """The request that has worked so far, with new names. A write must go through `harmless` too."""
    return Supply(run, key, making=run.can("write")).draft(operation, path)


def harmless(run: Run, draft: Draft) -> Draft:
    """The draft of a write, with live references, and no address or id that could be somebody's."""
    return Supply(run, draft.key, making=run.can("write")).complete(draft)


def live_path(
    run: Run, operation: Operation, making: bool, depth: int | None = None, key: str = "key"
) -> dict[str, Json]:
    """Values for a path's first variables. `--set NAME=VALUE` gives one that cannot be made or found."""
    return Supply(run, key, making).path(operation, depth)


def scope_for(run: Run, action: Action, making: bool, key: str = "key") -> tuple[str, ...]:
    values = live_path(run, action.operation, making, len(action.scope), key)
    return tuple(key_text(values.get(name, "json")) for name in action.scope)  # the rest is `.{format}`


def obtain(
    run: Run, collection: Collection, scope: tuple[str, ...], making: bool, key: str = "key"
) -> Thing | None:
    """One of a collection's things: the task's own if it has or may make one, and else one from a list."""
    names = [each.key_parameter for each in collection.actions if each.key_parameter]
    name = next(iter(names), str((collection.key or ("id",))[-1]))
    live = Supply(run, key, making).find(Slot((*collection.route, ANY), (name,)), scope)
    return Thing(collection, scope, key_text(live.keys[-1]), live.keys[-1]) if live else None


def make(
    run: Run,
    collection: Collection,
    create: Action,
    scope: tuple[str, ...],
    filled: bool = True,
    *,
    key: str = "key",
    fields: Mapping[Place, Json] | None = None,
) -> tuple[Thing, Exchange]:
    """Create a thing, with the client's optional fields `filled` in if the server takes them.

    `fields` are values that it must be sent with, by their places in the resource.
    """
    supply, path = Supply(run, key), dict(zip(create.scope, scope, strict=False))
    extras = _new_values(run, collection, create) if filled else {}
    forced = {(*create.sent, *place): value for place, value in (fields or {}).items()}
    exchange = supply.send(create.operation, path, fields=forced, extras=extras)
    if not exchange.ok:
        raise Skip(f"{create.operation.id} answered {exchange.status or exchange.failure}")
    if not firm(create) and (confirmed := supply.key_made_by(exchange, collection)) is not None:
        return Thing(collection, scope, key_text(confirmed), confirmed), exchange
    if thing := created(run, collection, create, exchange):
        return thing, exchange
    raise Skip(f"{create.operation.id} did not say what it made")


def variations(
    run: Run, base: Draft, collection: Collection, action: Action, counts: tuple[int, ...]
) -> Iterator[Draft]:
    """The draft with new values in so many of the client's fields, for each count that makes a difference."""
    usable = list(_new_values(run, collection, action).items())
    for count in dict.fromkeys(min(count, len(usable)) for count in counts):
        body = base.body
        if isinstance(body, dict):
            for place, value in usable[:count]:
                body = _if_valid(run, base, put(body, place, value), body)
        yield replace(base, path=dict(base.path), headers=dict(base.headers), body=body)


def _new_values(run: Run, collection: Collection, action: Action) -> dict[Place, Json]:
    """For the client's fields, by their places in the body. Those that describe the thing come first."""
    fields = [
        each for each in fields_of(collection, action) if each.clients and "array" not in each.sent.types
    ]
    fields.sort(key=lambda each: not is_describing(each.place))
    outline = sent_outline(collection, action)
    values = {each.place: _value(run, each.sent, str(each.place[-1])) for each in fields[:MAX_FIELDS]}
    if outline.free_form and outline.types == {"object"} and collection.resource.free_form:
        values[(MARK,)] = fresh(run, outline.field(MARK))
    usable = {(*action.sent, *place): value for place, value in values.items() if value is not None}
    return {} if 0 in action.sent else usable


def _value(run: Run, outline: SchemaView, name: str) -> Json:
    with suppress(Unsatisfiable):
        value = sample(outline, str(run.random.random()), role="request", name=name, examples=False)
        return (fresh(run, outline) if is_describing((name,)) and isinstance(value, str) else None) or value
    return None


def _if_valid(run: Run, draft: Draft, body: Json, otherwise: Json) -> Json:
    part = media.select(draft.operation.body, draft.media_type or "")
    pointer = part.schema_pointer if part else None
    return otherwise if pointer and run.spec.schemas.problems(pointer, body, role="request") else body
