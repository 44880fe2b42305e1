"""Bending generated requests to live resources, and away from those that the run did not make."""

from collections.abc import Mapping

from troth._gate.identifiers import key_text, structure_of
from troth._gate.slots import slots_of
from troth._generation.drafting import (
    is_write,
    keep_key,
    make_names_unique,
    parameter,
    renew_replay_key,
    settle_key,
    use_given_values,
)
from troth._generation.sending import write_draft
from troth._generation.supply import Supply, may_make_for
from troth._generation.unique import fresh
from troth._inference.routes import variables
from troth._json import Json
from troth.checking import Draft, Run
from troth.implied._ownership import made_by
from troth.implied._supply import live_path, obtain
from troth.spec import Operation

KEY = "the key"  # in the stock, for an update that has it in its body
ASTRAY = 0.2  # the share of random requests that name nothing, to see how a server says so


def fixtures_for(run: Run, operation: Operation, is_read: bool) -> dict[str, Json]:
    making = may_make_for(run, is_read)
    if _takes_new_key(run, operation):
        return live_path(run, operation, making, len(variables(operation.path)) - 1)
    values = live_path(run, operation, making)
    collection, action = structure_of(run.spec).actions.get(operation.id, (None, None))
    if collection and action and action.role in ("update", "delete") and action.key_sent:
        scope = tuple(map(key_text, values.values()))
        thing = None if action.key_parameter else obtain(run, collection, scope, making)
        if thing and thing in made_by(run):
            values[KEY] = thing.key
    return values


def adapt_request(run: Run, draft: Draft, stock: Mapping[str, Json], is_read: bool) -> None:
    operation, names = draft.operation, variables(draft.operation.path)
    astray = bool(names) and draft.random and run.random.random() < ASTRAY
    draft.path |= {name: value for name, value in stock.items() if name in draft.path}
    if not draft.has_new_names:
        if is_write(run, operation):
            make_names_unique(run, draft)
        use_given_values(run, draft)
        renew_replay_key(run, draft)
    if astray or _takes_new_key(run, operation):
        _name_nothing(run, draft)
    supply = Supply(run, draft.key, may_make_for(run, is_read))
    if is_read:
        supply.complete(draft)
        return
    _settle_key(run, draft, stock)
    supply.complete(draft)
    if names and _is_withheld(run, draft):
        aimed = dict(draft.path), draft.body
        _name_nothing(run, draft)
        _settle_key(run, draft, stock)
        if _is_withheld(run, draft):  # so the path was not the trouble
            draft.path, draft.body = aimed


def _takes_new_key(run: Run, operation: Operation) -> bool:
    """Whether it only creates, and has the key in its path."""
    _, action = structure_of(run.spec).actions.get(operation.id, (None, None))
    if action and action.role == "create":
        return action.key_parameter is not None
    slots = slots_of(run.spec)
    sources = (each for slot in slots.of(operation)[-1:] for each in slots.sources(slot))
    return operation.method == "POST" and any(each.operation is operation for each in sources)


def _name_nothing(run: Run, draft: Draft) -> None:
    """Nothing has the new key, so the request can change nothing that was there."""
    name = variables(draft.operation.path)[-1]
    if (key := fresh(run, parameter(run, draft.operation, name))) is not None:
        draft.path[name] = key


def _settle_key(run: Run, draft: Draft, stock: Mapping[str, Json]) -> None:
    settle_key(run, draft)
    collection, action = structure_of(run.spec).actions.get(draft.operation.id, (None, None))
    if collection and action and KEY in stock:
        keep_key(draft, collection, action, stock[KEY])


def _is_withheld(run: Run, draft: Draft) -> bool:
    if run.has_own_world:
        return False
    call = write_draft(run, draft)
    return call is None or run.objection(call) is not None
