"""The steps that scenarios and walks are made of. They only make traffic."""

from contextlib import suppress
from dataclasses import replace

from troth._generation.cases import edges_of
from troth._generation.unique import fresh
from troth._inference import Action, Collection, Unsatisfiable, pluck
from troth._json import Json
from troth.checking import Exchange, Run, Unmet
from troth.checking.fuzzing import write_draft
from troth.implied import shaping
from troth.implied._etags import is_conditional
from troth.implied._idempotency import replayed_key
from troth.implied._identity import Thing, firm_actions
from troth.implied._ownership import call_on, made_by, renamed
from troth.implied._resources import SETTLING, compare
from troth.implied._writes import Write
from troth.implied.pages import SMALL, Pager
from troth.implied.supply import (
    MOST_FIELDS,
    NOT_OURS,
    PICKY,
    draft_for,
    keep_key,
    live_path,
    make,
    may_change,
    parameter,
    scope_for,
    send,
    variations,
)
from troth.spec import Operation

MOST_PAGES = 4
WIDE = 20  # items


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
                run.sleep(SETTLING + 0.1)
                return run.send(call)
            return read
    return None


def update(run: Run, thing: Thing, action: Action, tag: str = "") -> Thing:
    """Change all of the client's fields, or just one if the server refuses that."""
    _require_ours(run, thing)
    collection, base = thing.collection, draft_for(run, action.operation, thing.path(action))
    base.headers |= {"If-Match": tag} if tag else {}
    for draft in variations(run, base, collection, action, (MOST_FIELDS, 1)):
        if thing.name:
            keep_key(draft, collection, action, thing.key)
        exchange = send(run, draft)
        if exchange.status not in PICKY:
            break
    thing = renamed(thing, action, exchange) if exchange.ok else thing
    look(run, thing, Write(exchange, action, thing) if exchange.ok else None)
    return thing


def update_wrongly(run: Run, thing: Thing, action: Action) -> None:
    """A write that is refused must leave the thing as it was."""
    _require_ours(run, thing)
    edges = [e for e in edges_of(run.spec, action.operation) if e.spot.where == "body" and e.spot.place]
    base = draft_for(run, action.operation, thing.path(action))
    draft = next(variations(run, base, thing.collection, action, (MOST_FIELDS,)))
    if (wrong := [each for each in edges if not each.change.valid]) and action.key_parameter:
        keep_key(draft, thing.collection, action, thing.key)
        with suppress(Unsatisfiable):
            run.random.choice(wrong[:20]).apply(draft, str(run.random.random()))
        before = look(run, thing)
        send(run, draft)
        if (after := look(run, thing)) and before and after.body != before.body:
            run.sleep(SETTLING + 0.1)
            look(run, thing)


def delete(run: Run, thing: Thing, action: Action, tag: str = "") -> None:
    _require_ours(run, thing)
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
                run.sleep(SETTLING + 0.1)
                run.send(call)


def outdate(run: Run, thing: Thing, action: Action) -> Thing:
    """Update with the current ETag, then offer that same one wherever it should no longer do."""
    read = look(run, thing)
    if not (tag := read.headers.get("etag") if read else None):
        return thing
    look(run, thing, if_none_match=tag)
    thing = update(run, thing, action, tag if is_conditional(run.spec, action.operation.id) else "")
    look(run, thing, if_none_match=tag)
    for each in firm_actions(thing.collection, "update"):
        thing = update(run, thing, each, tag) if is_conditional(run.spec, each.operation.id) else thing
    for each in firm_actions(thing.collection, "delete") if run.can("delete") else ():
        if is_conditional(run.spec, each.operation.id):
            delete(run, thing, each, tag)
    return thing


def revalidate(run: Run, operation: Operation, path: dict[str, Json]) -> None:
    draft = draft_for(run, operation, path)
    if tag := send(run, draft).headers.get("etag"):
        draft.headers["If-None-Match"] = tag
        send(run, draft)


def replay(run: Run, operation: Operation, at_once: bool) -> None:
    """Send a request with an idempotency key twice."""
    header = (replayed_key(run.spec, operation) or ("",))[0]
    draft = draft_for(run, operation, {})
    shaping.shape(run, draft, live_path(run, operation, making=True), harmless=False)
    draft.headers[header] = fresh(run, parameter(run, operation, header))
    if call := write_draft(run, draft):
        if at_once:
            run.together(call, call)
        else:
            run.repeat(run.send(call))


def page_through(run: Run, pager: Pager, scope: tuple[str, ...]) -> None:
    """Small pages, with a wide look before and after each pass."""
    action, sizes = pager.action, pager.inputs[pager.size]
    base = draft_for(run, action.operation, dict(zip(action.scope, scope, strict=False)))

    def ask(size: int | None, step: Json = None) -> Exchange:
        asked = {pager.size: size, pager.step or "": step}
        query = {n: v for n, v in asked.items() if n in action.operation.query_names}
        body = (
            {n: v for n, v in (base.body or {}).items() if n not in asked}
            if isinstance(base.body, dict)
            else base.body
        )
        if rest := {n: v for n, v in asked.items() if n not in query and v is not None}:
            body = (body or {}) | rest
        return send(run, replace(base, query=base.query | query, body=body))

    wide = next((size for size in (WIDE, 10, 5) if sizes.accepts(size)), None)
    whole = pager.keys(first := ask(wide))
    if len(whole) < 2:
        raise Unmet(
            f"{action.operation.id} "
            + ("lists too few items to page" if first.ok else f"answered {first.status}")
        )
    for size in [size for size in (SMALL, 1) if sizes.accepts(size)] * (1 if run.can("exclusive") else 2):
        step, seen = pager.first(), set[str]()
        for _ in range(MOST_PAGES):
            seen.update(pager.keys(page := ask(size, step)))
            if not page.ok or seen >= {*whole} or (step := pager.following(page)) is None:
                break
        ask(wide)


def _require_ours(run: Run, thing: Thing) -> None:
    if thing not in made_by(run) and not may_change(run, (*thing.scope, thing.name)):
        raise Unmet(NOT_OURS)
