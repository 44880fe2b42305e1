"""Pages neither overlap nor skip.

A list may change while it is paged through. So pages are judged only between two wide looks at it that agree.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import parse_qsl

from troth._inference import Action, Collection, Paging, Support, pluck
from troth._inference.paging import inputs_of
from troth._json import Json, encode
from troth.checking import Exchange, Finding, History, holds
from troth.implied._identity import name_of, structure_of

SMALL = 2  # the most items in a page that is judged. A wide look asks for more, or for no size.


class Pager:
    """How to read one list operation's pages."""

    def __init__(self, collection: Collection, action: Action, paging: Paging) -> None:
        self.collection, self.action, self.paging = collection, action, paging
        self.inputs = inputs_of(collection.resource.outlines, action.operation)
        self.size = paging.size or ""
        # A cursor is the server's own word on where to go on, so it comes first.
        self.step = (
            (paging.cursor if paging.next or paging.link_header else None) or paging.offset or paging.page
        )
        self.step = self.step or (paging.after if paging.more or paging.support == Support.STATED else None)
        counter = self.inputs.get(self.step or "")
        told = [counter.first("default"), counter.first("minimum")] if counter else []
        self.origin: int | None = next((each for each in told if each in (0, 1)), None)

    @classmethod
    def of(cls, collection: Collection, action: Action) -> "Pager | None":
        paging = action.paging
        if not paging or paging.support < Support.FIRM or not paging.size or action.key_shown is None:
            return None
        pager = cls(collection, action, paging)
        # `start` and `startIndex` count from 1 as often as from 0.
        unclear = pager.origin is None and pager.step == paging.offset and "start" in str(pager.step).lower()
        return pager if pager.step and not unclear else None

    def given(self, exchange: Exchange) -> dict[str, Json]:
        return (exchange.sent if isinstance(exchange.sent, dict) else {}) | exchange.query

    def keys(self, page: Exchange) -> list[str]:
        items = pluck(page.json, self.action.shown)
        return (
            [name_of(pluck(each, self.action.key_shown)) for each in items] if isinstance(items, list) else []
        )

    def first(self) -> Json:
        """The value of the stepping parameter for the first page."""
        return self.paging.first_page if self.step == self.paging.page else None

    def following(self, page: Exchange) -> Json:
        """The value for the next page, or None if this one is the last."""
        paging, at, count = self.paging, self.given(page).get(self.step or ""), len(self.keys(page))
        if pluck(page.json, paging.more) is False:
            return None
        if self.step == paging.cursor:
            told = pluck(page.json, paging.next)
            link = re.search(r'<([^>]*)>[^,]*rel="?next', page.headers.get("link", ""))
            url = told if paging.next_is_url and told else link[1] if link and not told else None
            return dict(parse_qsl(str(url).partition("?")[2])).get(self.step or "") if url else told or None
        if not count:
            return None
        if self.step == paging.after:
            return pluck(pluck(page.json, self.action.shown)[-1], self.action.key_shown)
        return int(at or 0) + 1 if self.step == paging.page else int(at or self.origin or 0) + count


def pagers(collection: Collection) -> list[Pager]:
    return [pager for action in collection.all("list") if (pager := Pager.of(collection, action))]


def pages_neither_overlap_nor_skip(history: History) -> Iterator[Finding]:
    """Going through a list page by page gives each item once."""
    for collection in structure_of(history.spec).collections:
        for pager in pagers(collection):
            findings = list(_findings(history, pager))
            # Another client may have added and removed an item in between, but hardly twice.
            doubted = sum(not each.held for each in findings) < (1 if history.exclusive else 2)
            yield from (each for each in findings if each.held or (history.complete and not doubted))


def _findings(history: History, pager: Pager) -> Iterator[Finding]:
    def question(each: Exchange) -> tuple[object, ...] | None:
        rest = {
            name: value for name, value in pager.given(each).items() if name not in (pager.size, pager.step)
        }
        asked = (each.caller, each.request.path, repr(sorted(rest.items())), encode(each.inputs.header))
        return asked if each.valid and not each.faults else None

    def is_wide(each: Exchange) -> bool:
        given = pager.given(each)
        return given.get(pager.step or "") is None and (given.get(pager.size) or SMALL + 1) > SMALL

    operation = pager.action.operation.id
    for looks in history.group(question, history.ok(operation)).values():
        for start, end in pairwise(index for index, each in enumerate(looks) if is_wide(each)):
            before, after, whole = looks[start], looks[end], pager.keys(looks[start])
            pages = _chain(pager, [p for p in looks[start + 1 : end] if before.before(p) and p.before(after)])
            if not pages or whole != pager.keys(after) or len({*whole, ""}) != len(whole) + 1:
                continue
            writes = (each for each in history.during(before, after) if each.operation != operation)
            if all(each.request.method in ("GET", "HEAD") or each.refused for each in writes):
                yield from _judge(pager, whole, pages, before)


def _chain(pager: Pager, looks: list[Exchange]) -> list[Exchange]:
    """The first page, and each that follows from the one before it."""
    pages: list[Exchange] = []
    for look in looks:
        given = pager.given(look)
        due = pager.following(pages[-1]) if pages else pager.first()
        alike = not pages or (
            due is not None and given.get(pager.size) == pager.given(pages[0]).get(pager.size)
        )
        if alike and name_of(given.get(pager.step or "")) == name_of(due):
            pages.append(look)
    return pages


def _judge(pager: Pager, whole: list[str], pages: list[Exchange], wide: Exchange) -> Iterator[Finding]:
    operation, seen = pager.action.operation.id, dict[str, Exchange]()
    if pager.step == pager.paging.page and pager.origin is None and pager.keys(pages[0])[:1] != whole[:1]:
        return  # its pages may count from 0
    for page in pages:
        if seen.keys() >= {*whole}:
            break  # past the end, some servers give the last page again
        for key in pager.keys(page):
            if key in seen:
                actual = f"{key} is on two pages"
                yield holds(False, "each item once", actual, page, seen[key], cause=f"{operation} overlaps")
                return
            seen[key] = page
    # If the pages stop short of the end, only a gap in the same order shows a skip.
    ended, in_order = pager.following(pages[-1]) is None, [key for key in whole if key in seen] == list(seen)
    passed = whole if ended else whole[: whole.index(list(seen)[-1])] if seen and in_order else []
    if missing := [key for key in passed if key not in seen]:
        actual = f"{missing[0]} is on no page"
        yield holds(False, "each item once", actual, *reversed(pages), wide, cause=f"{operation} skips")
    elif len(set(seen.values())) > 1:
        yield holds(True, "", "", *pages)
