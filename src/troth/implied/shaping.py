"""Bending generated requests to live resources, and away from those that the run did not make."""

from collections.abc import Mapping

from troth._generation.unique import fresh
from troth._inference.routes import variables
from troth._json import Json
from troth.checking import Draft, Run, Unmet
from troth.implied._identity import firm, name_of, structure_of
from troth.implied._ownership import made_by
from troth.implied.supply import (
    NOT_OURS,
    keep_key,
    live_path,
    may_change,
    name_anew,
    obtain,
    parameter,
    renew_replay_key,
)
from troth.spec import Operation

KEY = "the key"  # in the stock, for an update that has it in its body


def stock(run: Run, operation: Operation) -> dict[str, Json]:
    making = run.can("write disposable")
    collection, action = structure_of(run.spec).actions.get(operation.id, (None, None))
    if action and action.role == "create" and action.key_parameter:
        return live_path(run, operation, making, len(action.scope))
    values = live_path(run, operation, making)
    if collection and action and action.role == "update" and action.key_sent:
        thing = obtain(run, collection, tuple(map(name_of, values.values())), making)
        values |= {KEY: thing.key} if thing in made_by(run) and thing else {}
    return values


def shape(run: Run, draft: Draft, stock: Mapping[str, Json], harmless: bool) -> None:
    operation, names = draft.operation, variables(draft.operation.path)
    collection, action = structure_of(run.spec).actions.get(operation.id, (None, None))
    astray = draft.random and run.random.random() < 0.3  # how a server says that there is no such thing
    if harmless and astray:
        return
    draft.path |= {name: value for name, value in stock.items() if name in draft.path}
    if harmless:
        return
    renew_replay_key(run, draft)
    ours = may_change(run, tuple(name_of(draft.path.get(name)) for name in names))
    creates = action is not None and action.role == "create" and not (collection and collection.single)
    if names and (astray or not (ours or (creates and firm(action)))):
        # Nothing has this key, so the request can change nothing that was there.
        key = fresh(run, parameter(run, operation, names[-1]))
        if key is None and not ours:
            raise Unmet(NOT_OURS)
        draft.path[names[-1]] = draft.path[names[-1]] if key is None else key
        run.own(name_of(key))
    elif not (
        ours or creates or KEY in stock or (action.role == "list" if action else operation.method == "POST")
    ):
        raise Unmet(NOT_OURS)
    if collection and action and action.role == "create":
        name_anew(run, draft, collection, action)
    elif collection and action and action.role == "update":
        key = draft.path.get(action.key_parameter or "", stock.get(KEY))
        if key is not None:
            keep_key(draft, collection, action, key)
        elif action.key_sent and not ours:
            raise Unmet(NOT_OURS)
