"""Going through a list page by page."""

import re
from urllib.parse import parse_qsl

from troth._gate.identifiers import key_text
from troth._inference import Action, Collection, Confidence, Paging
from troth._inference.paging import inputs_of
from troth._json import Json
from troth.history import Exchange
from troth.spec._places import pluck

NEXT_LINK = re.compile(r'<([^>]*)>[^,]*rel="?next')


class Pager:
    """How to read one list operation's pages."""

    def __init__(self, collection: Collection, action: Action, paging: Paging) -> None:
        self.collection = collection
        self.action = action
        self.paging = paging
        self.inputs = inputs_of(collection.resource.outlines, action.operation)
        self.size = paging.size or ""
        self.step = _stepping_parameter(paging)
        counter = self.inputs.get(self.step or "")
        told = [counter.first("default"), counter.first("minimum")] if counter else []
        self.origin: int | None = next((each for each in told if each in (0, 1)), None)

    @classmethod
    def of(cls, collection: Collection, action: Action) -> "Pager | None":
        """None unless the document firmly says how to get from one page to the next."""
        paging = action.paging
        if not paging or paging.support < Confidence.FIRM or not paging.size or action.key_shown is None:
            return None
        pager = cls(collection, action, paging)
        # `start` and `startIndex` count from 1 as often as from 0.
        unclear = pager.origin is None and pager.step == paging.offset and "start" in str(pager.step).lower()
        return pager if pager.step and not unclear else None

    def given(self, exchange: Exchange) -> dict[str, Json]:
        return (exchange.sent if isinstance(exchange.sent, dict) else {}) | exchange.query

    def keys(self, page: Exchange) -> list[str]:
        items = pluck(page.json, self.action.shown)
        if not isinstance(items, list):
            return []
        return [key_text(pluck(each, self.action.key_shown)) for each in items]

    def first(self) -> Json:
        """The value of the stepping parameter for the first page."""
        if self.step != self.paging.page:
            return None
        return self.paging.first_page

    def following(self, page: Exchange) -> Json:
        """The value for the next page, or None if this one is the last."""
        paging = self.paging
        if pluck(page.json, paging.more) is False:
            return None
        if self.step == paging.cursor:
            return self._next_cursor(page)
        count = len(self.keys(page))
        if not count:
            return None
        if self.step == paging.after:
            return pluck(pluck(page.json, self.action.shown)[-1], self.action.key_shown)
        at = self.given(page).get(self.step or "")
        if self.step == paging.page:
            return int(at or 0) + 1
        return int(at or self.origin or 0) + count

    def _next_cursor(self, page: Exchange) -> Json:
        told = pluck(page.json, self.paging.next)
        if told and not self.paging.next_is_url:
            return told
        link = NEXT_LINK.search(page.headers.get("link", ""))
        url = told or (link and link[1])
        if not url:
            return None
        return dict(parse_qsl(str(url).partition("?")[2])).get(self.step or "")


def _stepping_parameter(paging: Paging) -> str | None:
    # A cursor is the server's own word on where to go on, so it comes first.
    if paging.cursor and (paging.next or paging.link_header):
        return paging.cursor
    if paging.offset or paging.page:
        return paging.offset or paging.page
    if paging.more or paging.support == Confidence.STATED:
        return paging.after
    return None
