"""How a list is cut into pages."""

from collections.abc import Iterator

from troth._inference import corrections
from troth._inference.bodies import reply_of, request_of, success
from troth._inference.model import Paging, Support
from troth._inference.names import find, plain, words
from troth.spec import Operation
from troth.spec._places import Place
from troth.spec._schema.view import Outline, Outlines

SIZES = "limit perpage pagesize pagelimit maxresults maxitems maxpagesize size count top take first max"
OFFSETS = "offset pageoffset skip startindex startat start"
PAGES = "page pagenumber pagenum pageno pageindex"
_CURSORS = "cursor pagecursor pagetoken nextpagetoken nexttoken continuationtoken continuation continue"
_CURSORS += " nextcursor startcursor paginationtoken marker skiptoken token next"
_AFTERS = "after startingafter afterid pageafter sinceid"
NEXTS = "nextcursor nextpagetoken nexttoken continuationtoken endcursor nextmarker continue nextlink nexturl"
NEXTS += " odatanextlink nextpageurl nextpage nextoffset next cursor after continuation"
MORES = "hasmore hasnext hasnextpage more moreresults istruncated"
TOTALS = "total totalcount totalitems totalentries totalresults totalelements totalsize totalrecords count"


def inputs_of(outlines: Outlines, operation: Operation) -> dict[str, Outline]:
    """What selects among a list's items: its query, and the body of a search by POST."""
    body = request_of(outlines, operation)
    query = {p.name: outlines.at(p.schema_pointer) for p in operation.parameters if p.where == "query"}
    return (body.properties if body else {}) | query


def describing(body: Outline, depth: int = 2) -> Iterator[tuple[Place, Outline]]:
    """The scalars around a list's items, outermost first."""
    yield from (
        ((name,), each) for name, each in body.properties.items() if not each.types & {"object", "array"}
    )
    for name, inner in body.properties.items() if depth else ():
        yield from (((name, *place), each) for place, each in describing(inner, depth - 1))


def find_paging(outlines: Outlines, operation: Operation, items: Place) -> Paging | None:
    inputs = inputs_of(outlines, operation)
    facts = list(describing(reply_of(outlines, operation) or outlines.of()))
    stated = corrections.correction(operation, corrections.PAGING, corrections.Paging)
    if stated is not None:
        return _as_stated(operation, stated, inputs, dict(facts)) if stated else None

    def parameter(names: str, *types: str) -> str | None:
        fitting = [name for name, each in inputs.items() if each.types & {*types} and not each.values]
        return find((n for n in fitting if "date" not in str(inputs[n].first("format"))), *names.split())

    def fact(names: str, *types: str) -> Place | None:
        fitting = {plain(str(at[-1])): at for at, each in reversed(facts) if each.types & {*types}}
        return fitting.get(find(fitting, *names.split()) or "")

    size, offset, page = (parameter(names, "integer", "number") for names in (SIZES, OFFSETS, PAGES))
    cursor, after = (parameter(names, "string", "integer") for names in (_CURSORS, _AFTERS))
    following = fact(NEXTS, "string", "integer")
    if following and not cursor and not (offset or page):
        cursor, after = after or parameter(f"{PAGES} {OFFSETS}", "string"), None
    if not (size or offset or page or cursor or after):
        return None
    is_url = following is not None and _is_url(following, dict(facts)[following], bool(cursor))
    response = success(operation)
    link = bool(response and find(response.headers, "link"))
    can_go_on = offset or page or after or (cursor and (following or link))
    return Paging(
        Support.FIRM if size and can_go_on else Support.GUESSED,
        size=size,
        offset=offset,
        page=page,
        first_page=0 if page and 0 in (inputs[page].first("minimum"), inputs[page].first("default")) else 1,
        cursor=cursor,
        after=after,
        before=parameter("before endingbefore beforeid", "string", "integer") if after else None,
        next=following,
        next_is_url=is_url,
        more=fact(MORES, "boolean"),
        total=fact(f"{TOTALS} {plain(str(items[-1])) if items else ''}count", "integer", "number"),
        link_header=link,
    )


def _is_url(place: Place, outline: Outline, has_cursor: bool) -> bool:
    spelled = {word for key in place for word in words(str(key))}
    if str(outline.first("format")).startswith("ur") or spelled & {"url", "link", "links"}:
        return True
    return not has_cursor and "string" in outline.types


def _as_stated(
    operation: Operation, stated: corrections.Paging, inputs: dict[str, Outline], facts: dict[Place, Outline]
) -> Paging:
    for name in filter(None, (stated.size, stated.offset, stated.page, stated.cursor, stated.after)):
        if name not in inputs:
            raise corrections.wrong(operation, corrections.PAGING, f"it has no parameter {name!r}")
    for text in filter(None, (stated.next, stated.more, stated.total)):
        if corrections.place_of(text) not in facts:
            raise corrections.wrong(operation, corrections.PAGING, f"its reply has no field {text!r}")
    following, more, total = (
        corrections.place_of(text) if text else None for text in (stated.next, stated.more, stated.total)
    )
    return Paging(
        Support.STATED,
        size=stated.size,
        offset=stated.offset,
        page=stated.page,
        first_page=stated.first_page,
        cursor=stated.cursor,
        after=stated.after,
        next=following,
        next_is_url=following is not None and _is_url(following, facts[following], bool(stated.cursor)),
        more=more,
        total=total,
    )
