"""One page of a list: filtered, ordered, cut, and described in the document's own words."""

import math
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from troth._inference import Action, Outline, Paging, Place, Support, pluck, put
from troth._inference.drafts import BLANK, Draft
from troth._inference.names import find, plain
from troth._inference.paging import MORES, NEXTS, OFFSETS, PAGES, SIZES, TOTALS, describing, inputs_of
from troth._json import Json
from troth.inferred._records import Record
from troth.inferred.store import key_text
from troth.serving import Call

USUAL_SIZE = 100
_ORDERS = ("sort", "sortby", "orderby", "ordering", "order", "direction", "sortorder", "sortdirection")
_NOT_FILTERS = {"version", "apiversion", "format", "fields", "include", "expand", "key", "token", *_ORDERS}
_PREVIOUS = "previous prev prevcursor previouscursor prevpage previouspage prevpagetoken startcursor before"


@dataclass
class Page:
    records: list[Record]
    total: int
    start: int
    size: int | None
    following: dict[str, Json] | None  # the parameters that ask for the next page, if there is one


def cut_page(call: Call, action: Action, resource: Outline, records: list[Record]) -> Page:
    paging = action.paging or Paging(Support.GUESSED)
    inputs = inputs_of(resource.outlines, action.operation)
    given = (call.body if isinstance(call.body, dict) else {}) | call.query
    usual = {name: each.first("default") for name, each in inputs.items()} | given
    # Deleted ones keep their place until the cursor is found, so that deleting never skips a page.
    ordered = _ordered(records, usual, resource)
    paged = {paging.size, paging.offset, paging.page, paging.cursor, paging.after, paging.before}
    filters = {
        own: {key_text(each) for each in (value if isinstance(value, list) else [value])}
        for name, value in call.query.items()
        if name not in paged and plain(name) not in _NOT_FILTERS and (own := find(resource.properties, name))
    }
    live = [r for r in ordered if not r.deleted and (not filters or _matches(r.draft(), filters))]

    def number(name: str | None, least: int) -> int | None:
        value: Json = usual.get(name or "")
        return int(value) if type(value) in (int, float) and value >= least else None

    size = number(paging.size, 0 if paging.offset else 1)
    if size is None and (paging.offset or paging.page or paging.cursor or paging.after):
        size = USUAL_SIZE
    page = number(paging.page, paging.first_page) or paging.first_page
    start = (number(paging.offset, 0) or 0) + (page - paging.first_page) * (size or 0)
    if passed := _up_to(ordered, paging, given):
        start += sum(record in passed for record in live)
    end = len(live) if size is None else start + size
    if before := next(
        (r for r in ordered if key_text(r.key) == key_text(given.get(paging.before or ""))), None
    ):
        end = min(end if passed else len(live), len({*ordered[: ordered.index(before)]} & {*live}))
        start = start if passed else max(end - (size or end), 0)
    shown = live[start:end]
    following = _following(paging, shown[-1], end, page) if shown and end < len(live) else None
    return Page(shown, len(live), start, size, following)


def _ordered(records: list[Record], inputs: dict[str, Json], resource: Outline) -> list[Record]:
    asked = [inputs[name] for name in inputs if plain(name) in _ORDERS]
    texts = [str(each[0] if isinstance(each, list) and each else each) for each in asked]
    terms = [term for text in texts for term in text.replace(":", " ").replace(",", " ").split()]
    if name := find(resource.properties, *terms):
        with suppress(TypeError):  # some lack the field, or hold another type
            records = sorted(records, key=lambda record: record.draft().get(name, BLANK))
    falling = any(term.startswith("-") or term.lower() in ("desc", "descending") for term in terms)
    return records[::-1] if falling else records


def _matches(fields: dict[str, Json], filters: dict[str, set[str]]) -> bool:
    def texts(value: Json) -> set[str]:
        items = value if isinstance(value, list) else [value]
        inner = (each for item in items for each in (item.values() if isinstance(item, dict) else [item]))
        return {key_text(each) for each in inner if isinstance(each, str | int | float)}

    return all(wanted & texts(fields.get(name)) for name, wanted in filters.items())


def _up_to(ordered: list[Record], paging: Paging, given: dict[str, Json]) -> set[Record]:
    """The records that a cursor has passed. One that the mock never gave out passes none."""
    cursor, after = (key_text(given.get(name or "")) for name in (paging.cursor, paging.after))
    for index, record in enumerate(ordered if cursor or after else ()):
        if cursor == str(record.number) or after == key_text(record.key):
            return {*ordered[: index + 1]}
    return set()


def _following(paging: Paging, last: Record, end: int, page: int) -> dict[str, Json]:
    if paging.cursor:
        return {paging.cursor: str(last.number)}
    if paging.after:
        return {paging.after: key_text(last.key)}
    return {paging.page: page + 1} if paging.page else {paging.offset: end} if paging.offset else {}


def envelope(call: Call, action: Action, reply: Outline, page: Page) -> Draft:
    """The fields around the items."""
    paging, known = action.paging or Paging(Support.GUESSED), _facts(action, page)
    facts: dict[Place, Json] = {}
    for place, _ in describing(reply):
        if (name := plain(str(place[-1]))) in known:
            facts[place] = known[name]
    onward = next(iter((page.following or {}).values()), None)
    stated = {paging.next: next_url(call, page) if paging.next_is_url else onward}
    stated |= {paging.more: page.following is not None, paging.total: page.total}
    facts |= {place: value for place, value in stated.items() if place}
    whole = Draft()
    for place, value in facts.items():
        whole = put(whole, place, _nothing(reply, place) if value is None else value, Draft)
    return whole


def _facts(action: Action, page: Page) -> dict[str, Json]:
    size = page.size or max(page.total, 1)
    first_page = action.paging.first_page if action.paging else 1
    first, last = (page.records[index].key if page.records else None for index in (0, -1))
    table = {
        f"{NEXTS} {_PREVIOUS}": None,
        f"{PAGES} currentpage": page.start // size + first_page,
        OFFSETS: page.start,
        SIZES: size,
        f"{TOTALS} {plain(str((action.shown or ('',))[-1]))}count": page.total,
        MORES: page.following is not None,
        "hasprevious hasprev hasprevpage haspreviouspage": page.start > 0,
        "totalpages pagecount pages lastpage": math.ceil(page.total / size),
        "firstid": first,
        "lastid": last,
    }
    return {name: value for names, value in table.items() for name in names.split()}


def _nothing(reply: Outline, place: Place) -> Json:
    """How a document says that there is no such page."""
    required = place[-1] in reply.inside(place[:-1]).required
    return next(
        (each for each in (None, "", 0)[: 3 if required else 1] if reply.inside(place).accepts(each)), BLANK
    )


def next_url(call: Call, page: Page) -> str | None:
    if not page.following:
        return None
    kept = [pair for pair in parse_qsl(call.request.query) if pair[0] not in page.following]
    return f"{call.base_url}{call.request.path}?{urlencode([*kept, *page.following.items()])}"


def item(action: Action, record: Record) -> Json:
    if action.key_shown == ():
        return pluck(record.fields, record.collection.key) or record.key
    draft = record.draft()
    if action.key_shown and action.key_shown != record.collection.key:
        return record.drafted(put(draft, action.key_shown, record.key))
    return draft
