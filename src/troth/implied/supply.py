"""Live resources for a request to name: made by the run where it may, and else found in a list."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from troth._generation.cases import plain_draft
from troth._generation.unique import fresh, made_unique
from troth._inference import Action, Collection, Outline, Unsatisfiable, pluck, put, sample
from troth._inference.names import plain
from troth._inference.routes import ANY, route, variables
from troth._json import Json
from troth.checking import Draft, Exchange, Run, Unmet
from troth.checking.fuzzing import write_draft
from troth.implied._fields import fields_of, is_describing, sent_outline
from troth.implied._identity import Thing, firm, name_of, structure_of
from troth.implied._ownership import created, made_by
from troth.spec import Operation
from troth.spec._wire import media

MARK = "troth_mark"  # the field to set where a resource takes any
MOST_FIELDS = 12
_COUNTS = (MOST_FIELDS, 1, 0)
PICKY = (400, 404, 409, 422)  # refusals after which fewer or more fields may do
NOT_OURS = "a run changes only what it made"


def draft_for(run: Run, operation: Operation, path: dict[str, Json]) -> Draft:
    try:
        draft = plain_draft(run.spec, operation, str(run.random.random()))
    except Unsatisfiable:
        raise Unmet(f"troth found no valid request for {operation.id}") from None
    draft.path |= path
    renew_replay_key(run, draft)
    return draft


def send(run: Run, draft: Draft) -> Exchange:
    if call := write_draft(run, draft):
        return run.send(call)
    raise Unmet(f"troth could not write a request for {draft.operation.id}")


def renew_replay_key(run: Run, draft: Draft) -> None:
    if (replay := structure_of(run.spec).replays.get(draft.operation.id)) and replay.header in draft.headers:
        outline = parameter(run, draft.operation, replay.header)
        draft.headers[replay.header] = fresh(run, outline) or draft.headers[replay.header]


def parameter(run: Run, operation: Operation, name: str) -> Outline:
    pointers = (each.schema_pointer for each in operation.parameters if each.name == name)
    return structure_of(run.spec).outlines.at(next(pointers, None))


def live_path(run: Run, operation: Operation, making: bool, depth: int | None = None) -> dict[str, Json]:
    """Values for a path's first variables. `--set NAME=VALUE` gives one that cannot be made or found."""
    own, values = route(operation.path), dict[str, Json]()
    places = [index for index, segment in enumerate(own) if segment == ANY]
    names = variables(operation.path)[:depth]
    for index, name in zip(places, names, strict=False):
        collection = structure_of(run.spec).by_route.get(own[:index])
        scope = tuple(map(name_of, values.values()))
        if name in run.values:
            values[name] = run.values[name]
        elif collection and (thing := obtain(run, collection, scope, making)):
            values[name] = thing.key
        else:
            values[name] = draft_for(run, operation, {}).path.get(name)
    return values


def scope_for(run: Run, action: Action, making: bool) -> tuple[str, ...]:
    values = live_path(run, action.operation, making, len(action.scope))
    return tuple(name_of(values.get(name, "json")) for name in action.scope)  # the rest is `.{format}`


def obtain(run: Run, collection: Collection, scope: tuple[str, ...], making: bool) -> Thing | None:
    own = (each for each in made_by(run) if (each.collection, each.scope) == (collection, scope))
    if thing := next(own, None):
        return thing
    for create in sorted(collection.all("create"), key=lambda each: -each.support) if making else ():
        with suppress(Unmet):
            return make(run, collection, create, scope, filled=False)[0]
    for action in collection.all("list")[:1]:
        with suppress(Unmet):
            listing = send(
                run, draft_for(run, action.operation, dict(zip(action.scope, scope, strict=False)))
            )
            items = pluck(listing.json, action.shown) if listing.ok else None
            key = pluck(items, (0, *(action.key_shown or ("id",) * (action.key_shown is None))))
            return (
                Thing(collection, scope, name_of(key), key)
                if isinstance(key, str | int) and key != ""
                else None
            )
    return None


def make(
    run: Run, collection: Collection, create: Action, scope: tuple[str, ...], filled: bool = True
) -> tuple[Thing, Exchange]:
    """Create a thing, with the client's optional fields `filled` in if the server takes them."""
    if not (firm(create) or run.has_own_world or not scope or any(t.name in scope for t in made_by(run))):
        raise Unmet(NOT_OURS)  # what is only guessed to be a create may be a command to its parent
    if collection.single and not may_change(run, scope):
        raise Unmet(NOT_OURS)
    base = draft_for(run, create.operation, dict(zip(create.scope, scope, strict=False)))
    _refer(run, base, collection, create)
    for draft in variations(run, base, collection, create, _COUNTS if filled else _COUNTS[::-1]):
        name_anew(run, draft, collection, create)
        exchange = send(run, draft)
        if exchange.ok and (thing := created(run, collection, create, exchange)):
            return thing, exchange
        if exchange.status not in PICKY:
            break
    outcome = "did not say what it made" if exchange.ok else f"answered {exchange.status or exchange.failure}"
    raise Unmet(f"{create.operation.id} {outcome}")


def may_change(run: Run, names: tuple[str, ...]) -> bool:
    """Whether the keys in a path lead to something that the run made, or into it."""
    return run.has_own_world or any(
        each.name and (*each.scope, each.name) == names[: len(each.scope) + 1] for each in made_by(run)
    )


def variations(
    run: Run, base: Draft, collection: Collection, action: Action, counts: tuple[int, ...]
) -> Iterator[Draft]:
    """The draft with new values in so many of the client's fields, for each count that makes a difference."""
    fields = [
        each for each in fields_of(collection, action) if each.clients and "array" not in each.sent.types
    ]
    fields.sort(key=lambda each: not is_describing(each.place))
    outline = sent_outline(collection, action)
    values = {each.place: _value(run, each.sent, str(each.place[-1])) for each in fields[:MOST_FIELDS]}
    if outline.free_form and outline.types == {"object"} and collection.resource.free_form:
        values[(MARK,)] = fresh(run, outline.field(MARK))
    usable = [(place, value) for place, value in values.items() if value is not None]
    for count in dict.fromkeys(min(count, len(usable)) for count in counts):
        body = base.body
        for place, value in usable[:count] if isinstance(body, dict) and 0 not in action.sent else ():
            body = _if_valid(run, base, put(body, (*action.sent, *place), value), body)
        yield replace(base, path=dict(base.path), headers=dict(base.headers), body=body)


def name_anew(run: Run, draft: Draft, collection: Collection, create: Action) -> None:
    """Give a create a key and names that nothing has yet."""
    outline, sent = sent_outline(collection, create), pluck(draft.body, create.sent)
    if isinstance(sent, dict):
        unique = {name: made_unique(run, outline.inside((name,)), name, each) for name, each in sent.items()}
        draft.body = put(draft.body, create.sent, unique) if 0 not in create.sent else draft.body
    renew_replay_key(run, draft)
    if create.key_parameter:
        key = fresh(run, parameter(run, create.operation, create.key_parameter))
        if key is None and not may_change(run, tuple(name_of(draft.path.get(name)) for name in create.scope)):
            raise Unmet(f"{NOT_OURS}, and {create.operation.id} has too few keys to be sure of a new one")
        draft.path[create.key_parameter] = draft.path[create.key_parameter] if key is None else key
        run.own(name_of(draft.path[create.key_parameter]))
        keep_key(draft, collection, create, draft.path[create.key_parameter])
    elif create.key_sent and pluck(draft.body, create.key_sent) is not None:
        key = fresh(run, outline.inside(create.key_sent[len(create.sent) :]))
        if key is not None and 0 not in create.key_sent:
            draft.body = put(draft.body, create.key_sent, key)
        elif not (run.has_own_world or "409" in create.operation.responses):
            raise Unmet(f"{NOT_OURS}, and {create.operation.id} has too few keys to be sure of a new one")


def keep_key(draft: Draft, collection: Collection, action: Action, key: Json) -> None:
    """A body that holds a key must hold this one, or it could move the thing or reach another."""
    place = action.key_sent or (collection.key and (*action.sent, *collection.key))
    if place and 0 not in place and (action.key_sent or pluck(draft.body, place) is not None):
        draft.body = put(draft.body, place, key)


def _value(run: Run, outline: Outline, name: str) -> Json:
    with suppress(Unsatisfiable):
        value = sample(outline, str(run.random.random()), role="request", name=name, examples=False)
        return (fresh(run, outline) if is_describing((name,)) and isinstance(value, str) else None) or value
    return None


def _if_valid(run: Run, draft: Draft, body: Json, otherwise: Json) -> Json:
    part = media.select(draft.operation.body, draft.media_type or "")
    pointer = part.schema_pointer if part else None
    return otherwise if pointer and run.spec.schemas.problems(pointer, body, role="request") else body


def _refer(run: Run, draft: Draft, collection: Collection, create: Action) -> None:
    """A required `project_id` must name a project that exists."""
    others = {f"{c.noun}id": c for c in structure_of(run.spec).by_route.values() if ANY not in c.route}
    sent = pluck(draft.body, create.sent)
    for name in sent if isinstance(sent, dict) and 0 not in create.sent else ():
        other = others.get(plain(name))
        # One that needs a reference of its own is only looked for, so that this ends.
        required = [n for a in other.all("create") for n in sent_outline(other, a).required] if other else []
        making = not any(plain(each) in others for each in required)
        if other and other is not collection and (thing := obtain(run, other, (), making)):
            draft.body = _if_valid(run, draft, put(draft.body, (*create.sent, name), thing.key), draft.body)
