"""The steps that scenarios and walks are made of. They only make traffic."""

from contextlib import suppress

from troth._generation.cases import edges_of
from troth._inference import Action, Collection
from troth._samples import Unsatisfiable
from troth.checking import Exchange, Run
from troth.implied._etags import is_conditional
from troth.implied._identity import Thing, firm_actions
from troth.implied._ownership import call_on, renamed
from troth.implied._resources import compare
from troth.implied._supply import (
    MAX_FIELDS,
    PICKY,
    draft_for,
    harmless,
    keep_key,
    make,
    scope_for,
    send,
    variations,
)
from troth.implied._writes import Write
from troth.patterns._lag import LAG, wait_out_lag
from troth.spec._places import pluck


def create(run: Run, collection: Collection, action: Action, scope: tuple[str, ...] | None = None) -> Thing:
    scope = scope_for(run, action, making=True) if scope is None else scope
    thing, exchange = make(run, collection, action, scope)
    look(run, thing, Write(exchange, action, thing))
    return thing


def look(run: Run, thing: Thing, write: Write | None = None, **headers: str) -> Exchange | None:
    """Read a thing. If it does not show a write yet, give that time and read again."""
    for action in firm_actions(thing.collection, "read")[:1]:
        if call := call_on(run, thing, action, {n.replace("_", "-"): v for n, v in headers.items()}):
            read = run.send(call)
            if write and (finding := compare(write, read, action)) and not finding.held:
                wait_out_lag(run, LAG)
                return run.send(call)
            return read
    return None


def update(run: Run, thing: Thing, action: Action, tag: str = "") -> Thing:
    """Change all of the client's fields, or just one if the server refuses that."""
    collection, base = thing.collection, draft_for(run, action.operation, thing.path(action))
    base.headers |= {"If-Match": tag} if tag else {}
    for draft in variations(run, base, collection, action, (MAX_FIELDS, 1)):
        if thing.name:
            keep_key(draft, collection, action, thing.key)
        exchange = send(run, harmless(run, draft))
        if exchange.status not in PICKY:
            break
    thing = renamed(thing, action, exchange) if exchange.ok else thing
    look(run, thing, Write(exchange, action, thing) if exchange.ok else None)
    return thing


def update_wrongly(run: Run, thing: Thing, action: Action) -> None:
    """A write that is refused must leave the thing as it was."""
    edges = [e for e in edges_of(run.spec, action.operation) if e.spot.where == "body" and e.spot.place]
    base = draft_for(run, action.operation, thing.path(action))
    draft = next(variations(run, base, thing.collection, action, (MAX_FIELDS,)))
    if (wrong := [each for each in edges if not each.change.valid]) and action.key_parameter:
        keep_key(draft, thing.collection, action, thing.key)
        harmless(run, draft)
        with suppress(Unsatisfiable):
            run.random.choice(wrong[:20]).apply(draft, str(run.random.random()))
        before = look(run, thing)
        send(run, draft)
        if (after := look(run, thing)) and before and after.body != before.body:
            wait_out_lag(run, LAG)
            look(run, thing)


def delete(run: Run, thing: Thing, action: Action, tag: str = "") -> None:
    if not (call := call_on(run, thing, action, {"If-Match": tag} if tag else None)):
        return
    if (exchange := run.send(call)).ok:
        look(run, thing, Write(exchange, action, thing))
        for listing in [
            each for each in firm_actions(thing.collection, "list") if each.operation.method == "GET"
        ]:
            call = call_on(run, thing, listing)
            items = pluck(run.send(call).json, listing.shown) if call else None
            if call and isinstance(items, list) and thing.key in [pluck(i, listing.key_shown) for i in items]:
                wait_out_lag(run, LAG)
                run.send(call)


def outdate(run: Run, thing: Thing, action: Action) -> Thing:
    """Update with the current ETag, then offer that same one wherever it should no longer do."""
    read = look(run, thing)
    if not (tag := read.headers.get("etag") if read else None):
        return thing
    look(run, thing, if_none_match=tag)
    thing = update(run, thing, action, tag if is_conditional(run.spec, action.operation.id) else "")
    if (again := look(run, thing, if_none_match=tag)) and again.status == 304:
        wait_out_lag(
            run, LAG
        )  # the update may have been refused, which only a later read can show to be wrong
        look(run, thing)
    for each in firm_actions(thing.collection, "update"):
        thing = update(run, thing, each, tag) if is_conditional(run.spec, each.operation.id) else thing
    if run.can("delete"):
        for each in firm_actions(thing.collection, "delete"):
            if is_conditional(run.spec, each.operation.id):
                delete(run, thing, each, tag)
    return thing
