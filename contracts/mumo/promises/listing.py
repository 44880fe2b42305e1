from collections.abc import Iterator

from troth._json import Json
from troth.checking import Exchange, Finding, History, derived, expect, holds, moment

from ..api import IN_FLIGHT, LARGEST_PAGE, LIST, WRITES, route, schema
from ..contract import contract
from ..views.observations import Sight, whole
from ..views.order import Spans, breach_if, grouped, only_breach, repeats, series, spans
from ..views.writes import creations

USUAL_PAGE = 7
SITTING = 60  # seconds within which pages are taken to be of one list


@derived
def pages(history: History) -> list[Sight]:
    """Those with a valid query, which no write overlapped."""
    return [
        whole(each)
        for each in history.ok(LIST)
        if each.valid
        and contract.keeps_rules(history, each)
        and not _writing(history)[each.caller].touching(each)
    ]


@contract.promise("list-pages", cites=[route(LIST, "parameters"), schema("SessionListResponse.total")])
def list_pages(history: History) -> Iterator[Finding]:
    """Pages hold seven sessions unless told otherwise, and together show each of the total once."""
    plain = [page for page in pages(history) if not _filters(page)]
    for page in plain:
        if not _clamped(page.exchange):
            yield from _sized(page)
    for sitting in _sittings(history, [page for page in plain if not _clamped(page.exchange)]):
        yield from _in_place(history, sitting)
    made = series((w for w in creations(history).values() if w.fresh), lambda write: write.exchange.caller)
    for page in plain if history.exclusive else ():
        newest = made[page.exchange.caller].before(page.exchange)
        if newest and len(page["items"]) == page["total"]:
            found = any(item["id"] == newest.session for item in page["items"])
            yield page.holds("total", found, f"a list that holds {newest.session}", newest.exchange)


@contract.promise("list-clamps", cites=[route(LIST, "parameters/0"), route(LIST, "parameters/1")])
def list_clamps(history: History) -> Iterator[Finding]:
    """A limit or an offset out of range is moved to the nearest bound, and the list is served."""
    for exchange in history.decided(LIST):
        if exchange.valid and _clamped(exchange) and contract.keeps_rules(history, exchange):
            yield from [expect(exchange, 200)] if exchange.status != 403 else []
    for page in pages(history):
        if _clamped(page.exchange):
            yield from _sized(page)


@contract.promise("list-filters", cites=[route(LIST, "parameters/2"), route(LIST, "parameters/3")])
def list_filters(history: History) -> Iterator[Finding]:
    """A filter keeps and counts all the sessions of that mode or status, and no others."""
    entire = [page for page in pages(history) if not _filters(page) and len(page["items"]) == page["total"]]
    around = series(entire, lambda page: page.exchange.caller)
    for page in filter(_filters, pages(history)):
        for item in page.each("items"):
            for name, value in _filters(page).items():
                fitting = IN_FLIGHT if value == "streaming" else (value,)
                yield item.holds(name, item[name] in fitting, value)
        yield from _sized(page)
        own = around[page.exchange.caller]
        before, after = own.before(page.exchange), own.after(page.exchange)
        if before and after and page.exchange.caller:
            steady = _matching(before, _filters(page)) & _matching(after, _filters(page))
            enough = page["total"] >= len(steady)
            finding = page.holds("total", enough, f"at least {len(steady)}", before.exchange, after.exchange)
            yield from [finding] if steady else []


@derived
def _writing(history: History) -> dict[str | None, Spans]:
    return spans((each.caller, each) for each in history.sent(*WRITES))


def _filters(page: Sight) -> dict[str, Json]:
    return {name: value for name, value in page.exchange.query.items() if name in ("mode", "status")}


def _matching(page: Sight, filters: dict[str, Json]) -> set[tuple[str, int]]:
    """With its count of rounds, since a session that has gained one has changed its status meanwhile."""
    return {(item["id"], item["round_count"]) for item in page["items"] if filters.items() <= item.items()}


def _window(exchange: Exchange) -> tuple[int, int]:
    limit, offset = exchange.query.get("limit", USUAL_PAGE), exchange.query.get("offset", 0)
    return min(max(limit, 1), LARGEST_PAGE), max(offset, 0)


def _clamped(exchange: Exchange) -> bool:
    return _window(exchange) != (exchange.query.get("limit", USUAL_PAGE), exchange.query.get("offset", 0))


def _sized(page: Sight) -> Iterator[Finding]:
    limit, offset = _window(page.exchange)
    size, shown = min(limit, max(page["total"] - offset, 0)), len(page["items"])
    wanted = f"{size} of the {page['total']} sessions"
    finding = holds(shown == size, wanted, f"{shown} sessions", page.exchange, field="items")
    yield from [finding] if page["total"] else only_breach(finding)


def _sittings(history: History, plain: list[Sight]) -> Iterator[list[Sight]]:
    """Runs of pages with no write between them. A new one starts when all work is seen to have ended."""
    for caller, own in grouped(plain, lambda page: page.exchange.caller).items():
        sitting: list[Sight] = []
        for page in own if caller else ():
            first = sitting[0].exchange if sitting else page.exchange
            written = _writing(history)[caller].touching(first, page.exchange)
            ended = sitting and _busy(sitting[-1]) and not _busy(page) and len(page["items"]) == page["total"]
            if written or ended or page.exchange.ended - first.started > SITTING:
                yield sitting
                sitting = []
            sitting.append(page)
        yield sitting


def _busy(page: Sight) -> bool:
    return any(item["status"] in IN_FLIGHT for item in page["items"])


def _in_place(history: History, sitting: list[Sight]) -> Iterator[Finding]:
    """Every page agrees on which session stands at which place. The order itself is the server's choice."""
    places = [
        (place, page["total"], item)
        for page in sitting
        for place, item in enumerate(page.each("items"), _window(page.exchange)[1])
    ]
    # Work that is running, ours or not, may reorder a list that is sorted by activity.
    still = not any(map(_busy, sitting))
    times = [[moment(item["created_at"]) or 0 for item in page["items"]] for page in sitting]
    longest = max(times, key=len, default=[])
    by_creation = len(longest) > 2 and longest in (sorted(longest), sorted(longest, reverse=True))
    certain = still and (history.exclusive or by_creation)
    for (_, _, first), (_, _, item) in repeats(places, lambda each: each[:2]):
        yield from breach_if(certain, item.equal("id", first["id"], first.exchange))
    for (place, _, first), (again, _, item) in repeats(places, lambda each: (each[1], each[2]["id"])):
        yield from breach_if(certain, item.holds("id", again == place, "no session twice", first.exchange))
