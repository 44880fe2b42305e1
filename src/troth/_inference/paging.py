"""How a list is cut into pages."""

import re
from collections.abc import Iterator
from typing import Literal, TypeAlias

from troth._inference import corrections
from troth._inference.bodies import query_of, reply_of, request_of, success
from troth._inference.model import Confidence, Paging
from troth._inference.names import find, plain, words
from troth.spec import Operation
from troth.spec._places import Place
from troth.spec._schema.view import SchemaView, SchemaViews

# The likelier name comes first.
TOTAL_HEADERS = ("x-total-count", "total-count", "x-total", "total-records", "total-objects")
_SIZES = "limit perpage pagesize pagelimit maxresults maxitems maxpagesize size count top take first max"
_OFFSETS = "offset pageoffset skip startindex startat start"
_PAGES = "page pagenumber pagenum pageno pageindex"
_CURSORS = "cursor pagecursor pagetoken nextpagetoken nexttoken continuationtoken continuation continue"
_CURSORS += " nextcursor startcursor paginationtoken marker skiptoken token next"
_AFTERS = "after startingafter afterid pageafter sinceid"
_BEFORES = "before endingbefore beforeid"
_NEXTS = "nextcursor nextpagetoken nexttoken continuationtoken endcursor nextmarker continue nextlink nexturl"
_NEXTS += " odatanextlink nextpageurl nextpage nextoffset next cursor after continuation"
_MORES = "hasmore hasnext hasnextpage more moreresults istruncated"
_TOTALS = "total totalcount totalitems totalentries totalresults totalelements totalsize totalrecords count"

# What a field around a list's items says. The first five are other pages, as links or as cursors.
Fact: TypeAlias = Literal[
    "next", "previous", "first", "last", "self",
    "page", "offset", "size", "shown", "total", "pages", "first_id", "last_id",
    "has_next", "has_previous", "is_first", "is_last",
]  # fmt: skip
_FLAGS: dict[Fact, str] = {
    "has_next": f"{_MORES} hasmoreitems hasmorepages hasmoreresults truncated",
    "has_previous": "hasprevious hasprev hasprevpage haspreviouspage",
    "is_first": "first isfirst isfirstpage",
    "is_last": "last islast islastpage lastpage",
}
_FIGURES: dict[Fact, str] = {
    "page": f"{_PAGES} currentpage number",
    "offset": _OFFSETS,
    "total": _TOTALS,
    "size": f"{_SIZES} itemsperpage",
    "shown": "numberofelements returned",
    "pages": "totalpages pagecount pages lastpage numpages",
    "first_id": "firstid",
    "last_id": "lastid",
}
_NEIGHBOURS: dict[Fact, str] = {
    "next": f"{_NEXTS} odatanext pagetoken marker paginationtoken",
    "previous": "startcursor before",
    "first": "first firstpage",
    "last": "last lastpage",
    "self": "self url uri href current path",
}
_LINK_ENDING = re.compile("(?<=.)(url|uri|link|href)$")
_LINK_WORDS = {"url", "uri", "href", "link", "links"}


def inputs_of(outlines: SchemaViews, operation: Operation) -> dict[str, SchemaView]:
    """What selects among a list's items: its query, and the body of a search by POST."""
    body = request_of(outlines, operation)
    return (body.properties if body else {}) | query_of(outlines, operation)


def members_of(outlines: SchemaViews, operation: Operation) -> dict[str, SchemaView]:
    """The members of the query's objects, by the names under which they travel."""
    members = {}
    for parameter in operation.parameters:
        if parameter.where == "query":
            is_deep = parameter.raw.get("style") == "deepObject"
            for name, view in outlines.at(parameter.schema_pointer).properties.items():
                members[f"{parameter.name}[{name}]" if is_deep else name] = view
    return members


def describing(body: SchemaView, depth: int = 2) -> Iterator[tuple[Place, SchemaView]]:
    """The scalars around a list's items, outermost first."""
    for name, inner in body.properties.items():
        if not inner.types & {"object", "array"}:
            yield (name,), inner
    if depth:
        for name, inner in body.properties.items():
            yield from (((name, *place), each) for place, each in describing(inner, depth - 1))


def fact_at(place: Place, view: SchemaView) -> Fact | None:
    """What one of those scalars says, going by its name and its type."""
    name = plain(str(place[-1]))
    if "boolean" in view.types:
        return _look_up(_FLAGS, name)
    is_link = name in _LINK_WORDS or name in ("after", "before", "cursor", "token")
    if is_link and len(place) > 1 and (outer := _neighbour(str(place[-2]))):
        return outer  # `links.next.href`
    if name in ("firstid", "lastid") or (view.types & {"integer", "number"} and _look_up(_FIGURES, name)):
        return _look_up(_FIGURES, name)
    return _neighbour(str(place[-1]))


def is_url(place: Place, view: SchemaView, has_cursor: bool) -> bool:
    """Whether a field that leads to another page holds a link, rather than a cursor or a number."""
    if str(view.first("format")).startswith("ur"):
        return True
    if words(str(place[-1]))[-1:] in (("cursor",), ("token",), ("after",)) and has_cursor:
        return False
    if _LINK_WORDS & {word for key in place for word in words(str(key))}:
        return True
    if any(str(example).startswith(("http", "/")) for example in view.examples):
        return True
    return not has_cursor and "string" in view.types


def find_paging(outlines: SchemaViews, operation: Operation, items: Place) -> Paging | None:
    members = members_of(outlines, operation)
    inputs = members | inputs_of(outlines, operation)
    facts = dict(describing(reply_of(outlines, operation) or outlines.of()))
    stated = corrections.correction(operation, corrections.PAGING, corrections.Paging)
    if stated is not None:
        if not stated:
            return None
        return _as_stated(operation, stated, inputs, facts)

    def parameter(names: str, *types: str) -> str | None:
        fitting = [
            name
            for name, view in inputs.items()
            if view.types & {*types} and not view.values and "date" not in str(view.first("format"))
        ]
        return find(fitting, *names.split())

    def fact(names: str, *types: str) -> Place | None:
        fitting = {plain(str(at[-1])): at for at, view in reversed(facts.items()) if view.types & {*types}}
        return fitting.get(find(fitting, *names.split()) or "")

    size, offset, page = (parameter(names, "integer", "number") for names in (_SIZES, _OFFSETS, _PAGES))
    cursor, after = (parameter(names, "string", "integer") for names in (_CURSORS, _AFTERS))
    named_next = fact(_NEXTS, "string", "integer")
    following = named_next or next((at for at, view in facts.items() if fact_at(at, view) == "next"), None)
    if following and not cursor:
        if offset and "string" in inputs[offset].types:  # what can be text is no count of items
            cursor, offset = offset, None
        elif not (offset or page):
            cursor = after or parameter(f"{_PAGES} {_OFFSETS}", "string")
            after = None
    next_is_url = following is not None and is_url(following, facts[following], bool(cursor))
    if not (size or offset or page or cursor or after or next_is_url):
        return None
    response = success(operation)
    link_header = bool(response and find(response.headers, "link"))
    can_go_on = offset or page or after or (cursor and (named_next or link_header))
    is_plain = not members.keys() & {size, offset, page, cursor, after}
    counts_from_zero = page and 0 in (inputs[page].first("minimum"), inputs[page].first("default"))
    before = None
    if after or plain(cursor or "") == "after":
        before = parameter(_BEFORES, "string", "integer")
    list_name = plain(str(items[-1])) if items else ""
    return Paging(
        Confidence.of(bool(size and can_go_on and is_plain)),
        size=size,
        offset=offset,
        page=page,
        first_page=0 if counts_from_zero else 1,
        cursor=cursor,
        after=after,
        before=before,
        next=following,
        next_is_url=next_is_url,
        more=fact(_MORES, "boolean"),
        total=fact(f"{_TOTALS} {list_name}count", "integer", "number"),
        link_header=link_header,
    )


def _look_up(table: dict[Fact, str], name: str) -> Fact | None:
    return next((fact for fact, names in table.items() if name in names.split()), None)


def _neighbour(name: str) -> Fact | None:
    if fact := _look_up(_NEIGHBOURS, _LINK_ENDING.sub("", plain(name))):
        return fact
    head, *rest = words(name) or ("",)
    if not {*rest} <= {"page", "cursor", "token", "offset", "marker", "key", "id", "start", *_LINK_WORDS}:
        return None  # such as `next_billing_date`
    if head == "next":
        return "next"
    return "previous" if head in ("prev", "previous") else None


def _as_stated(
    operation: Operation,
    stated: corrections.Paging,
    inputs: dict[str, SchemaView],
    facts: dict[Place, SchemaView],
) -> Paging:
    for name in (stated.size, stated.offset, stated.page, stated.cursor, stated.after):
        if name and name not in inputs:
            raise corrections.wrong(operation, corrections.PAGING, f"it has no parameter {name!r}")

    def place(text: str | None) -> Place | None:
        if text and corrections.place_of(text) not in facts:
            raise corrections.wrong(operation, corrections.PAGING, f"its reply has no field {text!r}")
        return corrections.place_of(text) if text else None

    following = place(stated.next)
    return Paging(
        Confidence.STATED,
        size=stated.size,
        offset=stated.offset,
        page=stated.page,
        first_page=stated.first_page,
        cursor=stated.cursor,
        after=stated.after,
        next=following,
        next_is_url=following is not None and is_url(following, facts[following], bool(stated.cursor)),
        more=place(stated.more),
        total=place(stated.total),
    )
