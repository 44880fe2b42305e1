"""One page of a list: filtered, ordered, cut, and described in the document's own words."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

from troth._inference import Action, Collection, Confidence, Paging
from troth._inference.bodies import success
from troth._inference.names import find, plain, words
from troth._inference.orders import direction_of, field_of, is_ordering
from troth._inference.paging import TOTAL_HEADERS, Fact, describing, fact_at, inputs_of, is_url, members_of
from troth._json import Json
from troth._samples import ANY, BLANK, Draft
from troth.inferred._examples import named_examples, usual_part
from troth.inferred._filters import Filter, filters_in, has_terms, magnitude, search_terms
from troth.inferred._lookup import Lookup
from troth.inferred._records import Record, key_text
from troth.inferred._store import number_of
from troth.serving import Page, paginate
from troth.spec._places import Place, pluck, put
from troth.spec._schema.view import SchemaView

USUAL_SIZE = 100
OWN_CURSOR = "_cursor"  # for a list that has links to its next page, and no parameter to put in them
_NEXT_HEADERS = ("x-next", "next-page", "x-next-page", "x-next-cursor")
_CREATION = ("created", "createdat", "createtime", "creationdate", "datecreated")
_LINKS: tuple[Fact, ...] = ("next", "previous", "first", "last", "self")


class Listing:
    """What one request asks of a list. With no filter and no sort, it costs the same at any length."""

    def __init__(self, lookup: Lookup, collection: Collection, action: Action) -> None:
        self._lookup = lookup
        self._call = lookup.call
        self._collection = collection
        self._action = action
        self._paging = action.paging or Paging(Confidence.GUESSED)
        outlines = collection.resource.outlines
        self._inputs = members_of(outlines, action.operation) | inputs_of(outlines, action.operation)
        self._given = _flattened(
            (self._call.body if isinstance(self._call.body, dict) else {}) | self._call.query
        )
        self._cursor_name = self._paging.cursor
        if not (self._paging.cursor or self._paging.after or self._paging.page or self._paging.offset):
            self._cursor_name = OWN_CURSOR if self._paging.next_is_url or self._paging.link_header else None
            self._given |= {
                name: text for name, text in parse_qsl(self._call.request.query) if name == OWN_CURSOR
            }

    # Selecting.

    @cached_property
    def filters(self) -> list[Filter]:
        paging = self._paging
        paged = {paging.size, paging.offset, paging.page, paging.cursor, paging.after, paging.before}
        given = (self._call.body if isinstance(self._call.body, dict) else {}) | self._call.query
        others = {name: value for name, value in given.items() if name not in paged}
        return filters_in(others, self._collection.resource, self._collection.noun)

    @cached_property
    def matches(self) -> Sequence[Record]:
        """All that pass the filters, rising by the sort key."""
        records = self._lookup.listed(self._collection)
        if self.filters:
            drafts = ((record, record.draft()) for record in records)
            records = [record for record, draft in drafts if all(each.passes(draft) for each in self.filters)]
        if terms := search_terms(self._call.query, self._collection.resource):
            # Made-up items stand for whatever was looked for.
            records = [record for record in records if record.made_up or has_terms(record.draft(), terms)]
        if not self._sort_field:
            return records
        return sorted(records, key=self._sort_key)

    @cached_property
    def page(self) -> Page[Record]:
        start, size = self._start, self._size
        if before := self._by_key(self._paging.before):
            end = self._position(before, past=False)
            if start == 0 and size is not None:
                start = max(end - size, 0)
            size = max(end - start, 0) if size is None else min(size, max(end - start, 0))
        return paginate(self.matches, offset=start, limit=size, reverse=self._is_falling)

    @cached_property
    def _size(self) -> int | None:
        paging = self._paging
        size = self._number(paging.size, least=0 if paging.offset else 1)
        can_go_on = paging.offset or paging.page or paging.after or self._cursor_name
        return USUAL_SIZE if size is None and can_go_on else size

    @cached_property
    def _start(self) -> int:
        paging = self._paging
        # A cursor that the mock never gave out is passed over.
        if last_seen := self._by_key(paging.after):
            return self._position(last_seen, past=True)
        if (position := self._cursor_position()) is not None:
            return position
        page = self._number(paging.page, least=paging.first_page) or paging.first_page
        return (self._number(paging.offset, least=0) or 0) + (page - paging.first_page) * (self._size or 0)

    def _cursor_position(self) -> int | None:
        """A cursor is the number of the last item seen, so it outlives that item."""
        cursor = key_text(self._given.get(self._cursor_name or ""))
        if not (cursor.isdecimal() and len(cursor) < 19):
            last_seen = self._by_key(self._cursor_name)
            return self._position(last_seen, past=True) if last_seen else None
        if not self._sort_field:
            return self._bisect(int(cursor), number_of, past=True)
        partition = self._lookup.inventory.store.partition(
            self._collection, self._lookup.scope(self._collection)
        )
        last_seen = next(
            (r for r in (*self.matches, *partition.by_key.values()) if r.number == int(cursor)), None
        )
        return self._position(last_seen, past=True) if last_seen else None

    def _by_key(self, parameter: str | None) -> Record | None:
        """The item, deleted or not, that a parameter names."""
        key = key_text(self._given.get(parameter or ""))
        if not key:
            return None
        inventory = self._lookup.inventory
        scope = self._lookup.scope(self._collection)
        record = inventory.store.find(self._collection, scope, key) or inventory.get(
            self._collection, scope, key
        )
        return record if record and record.number else None

    def _position(self, record: Record, past: bool) -> int:
        key = self._sort_key if self._sort_field else number_of
        return self._bisect(key(record), key, past)

    def _bisect(self, value: Json, key: Callable[[Record], Json], past: bool) -> int:
        """How many items are shown before a value, with the item that has it if we are `past` it."""
        bisect = bisect_right if past != self._is_falling else bisect_left
        rising = bisect(self.matches, value, key=key)
        return len(self.matches) - rising if self._is_falling else rising

    def _value(self, name: str) -> Json:
        """A parameter's value, or its default."""
        if name in self._given or name not in self._inputs:
            return self._given.get(name)
        return self._inputs[name].first("default")

    def _number(self, name: str | None, least: int) -> int | None:
        value: Json = self._value(name) if name else None
        if type(value) in (int, float) and value >= least:
            return int(value)
        return None

    # Ordering.

    @cached_property
    def _sort_terms(self) -> list[str]:
        """Those that the request gives, and then the defaults."""
        names = sorted(filter(is_ordering, self._inputs), key=lambda name: name not in self._given)
        texts = [each[0] if isinstance(each, list) and each else each for each in map(self._value, names)]
        return [text for text in texts if isinstance(text, str)]

    @cached_property
    def _sort_field(self) -> str | None:
        """None for the order of creation, in which the items are already."""
        fields = self._collection.resource.properties
        field = next(filter(None, (field_of(term, fields) for term in self._sort_terms)), None)
        was_asked = any(map(is_ordering, self._given))
        if field and not was_asked and plain(field) in (*_CREATION, "id"):
            return None
        return field

    @cached_property
    def _is_falling(self) -> bool:
        return next((each for each in map(direction_of, self._sort_terms) if each is not None), False)

    def _sort_key(self, record: Record) -> tuple[int, float, str, int]:
        """Numbers and times come first, then texts, then items that lack the field."""
        value = record.draft().get(self._sort_field or "")
        if (size := magnitude(value)) is not None:
            return 0, size, "", record.number
        if not isinstance(value, str | bool):
            return (2, 0, "", record.number)
        return (1, 0, key_text(value), record.number)

    # Describing.

    def envelope(self, reply: SchemaView) -> Draft:
        """The fields around the items."""
        paging, views = self._paging, dict(describing(reply))
        facts: dict[Place, Fact] = {at: fact for at, view in views.items() if (fact := fact_at(at, view))}
        stated: dict[Place | None, Fact] = {
            paging.next: "next",
            paging.more: "has_next",
            paging.total: "total",
        }
        facts |= {place: fact for place, fact in stated.items() if place}
        whole = Draft()
        for place, fact in facts.items():
            if fact == "total" and paging.total not in (None, place) and plain(str(place[-1])) == "count":
                fact = "shown"
            value = self._neighbour(fact, place, views[place]) if fact in _LINKS else self._figure(fact)
            if value is None:
                place, value = self._nothing(reply, place, fact)
            if value is not ANY:
                whole = put(whole, place, value, Draft)
        return whole

    def headers(self) -> dict[str, Json]:
        response = success(self._action.operation)
        declared = response.headers if response else {}
        headers: dict[str, Json] = {}
        if name := find(declared, *TOTAL_HEADERS):
            headers[name] = self.page.total
        if following := self._query_for("next"):
            url = self._call.url_with(following)
            headers["Link"] = f'<{url}>; rel="next"'
            if name := find(declared, *_NEXT_HEADERS):
                is_value = "integer" in declared[name].view.types or "cursor" in words(name)
                headers[name] = next(iter(following.values())) if is_value else url
        return headers

    def _figure(self, fact: Fact) -> Json:
        page = self.page
        size = self._size or max(self.page.total, 1)
        figures: dict[Fact, Json] = {
            "page": page.offset // size + self._paging.first_page,
            "offset": page.offset,
            "size": size,
            "shown": len(page.items),
            "total": page.total,
            "pages": math.ceil(page.total / size),
            "first_id": page.items[0].key if page.items else None,
            "last_id": page.items[-1].key if page.items else None,
            "has_next": self._has_next,
            "has_previous": page.offset > 0,
            "is_first": page.offset == 0,
            "is_last": not self._has_next,
        }
        return figures[fact]

    @property
    def _has_next(self) -> bool:
        """Whether there is more in the direction of travel. A list that cannot go on never says so."""
        if self._given.get(self._paging.before or "") and not self._given.get(self._paging.after or ""):
            return self.page.offset > 0 and bool(self.page.items)
        return self._query_for("next") is not None

    def _neighbour(self, fact: Fact, place: Place, view: SchemaView) -> Json:
        """The link to another page or the value that asks for it, or None if there is no such page."""
        paging = self._paging
        is_link = paging.next_is_url if place == paging.next else is_url(place, view, bool(paging.cursor))
        if fact == "self" and not (len(place) == 1 or is_link):
            return ANY
        query = self._query_for(fact)
        if query is None:
            return None
        if is_link or fact == "self":
            return self._link(query, place, view, bare=plain(str(place[-1])) in ("url", "path"))
        parts = words(str(place[-1]))
        if "integer" in view.types and paging.page and parts[-1:] == ("page",):
            return self._figure("page") + {"next": 1, "previous": -1}.get(fact, 0)
        return next((value for value in query.values() if value is not None), None)

    def _query_for(self, fact: Fact) -> dict[str, Json] | None:
        """What to change in this request's query to get another page. None drops a parameter."""
        paging = self._paging
        page = self.page
        size = self._size or 0
        if fact == "self":
            return {}
        positional = (self._cursor_name, paging.after, paging.before, paging.page, paging.offset)
        offsets = {
            "first": 0,
            "next": page.next_offset,
            "previous": max(page.offset - size, 0) if page.offset else None,
            "last": max(page.total - 1, 0) // size * size if size else 0,
        }
        offset = offsets[fact]
        if offset is None:
            return None
        asked = self._query_at(offset, fact)
        if asked is None:
            return None
        return asked | {name: None for name in positional if name and name not in asked}

    def _query_at(self, offset: int, fact: Fact) -> dict[str, Json] | None:
        paging = self._paging
        by_cursor = self._cursor_name or paging.after
        if fact == "previous" and paging.before and self.page.items:
            return {paging.before: key_text(self.page.items[0].key)}
        if by_cursor and (fact == "next" or not (paging.page or paging.offset)):
            passed = paginate(self.matches, offset=offset - 1, limit=1, reverse=self._is_falling).items
            if not (offset and passed):
                return {}
            return {by_cursor: str(passed[0].number) if self._cursor_name else key_text(passed[0].key)}
        if paging.page:
            return {paging.page: offset // (self._size or 1) + paging.first_page}
        if paging.offset:
            return {paging.offset: offset}
        return {} if fact == "first" else None

    def _link(self, query: dict[str, Json], place: Place, view: SchemaView, bare: bool = False) -> str:
        """A link in the form that the document shows: absolute, or a path with or without the base path."""
        url = self._call.url_with(query)
        search = f"?{urlsplit(url).query}".rstrip("?")
        model = self._model_link(place, view)
        # A client adds its own query to the path of a list.
        bare = bare and not query and not view.first("format") and "?" not in (model or "")
        path = self._call.request.path + ("" if bare else search)
        base = self._call.base_path
        if model is None:
            forms = [base + path, path, url] if bare else [url, base + path, path]
        elif model.startswith("?"):
            forms = [search, url]
        elif model.startswith("/"):
            forms = [base + path if model.startswith(base) else path, url]
        else:
            forms = [url, base + path]
        return next((each for each in forms if view.accepts(each)), url)

    def _model_link(self, place: Place, view: SchemaView) -> str | None:
        """An example of this link, or of one beside it."""
        part = usual_part(self._action.operation)
        replies = [*named_examples(part).values(), *part.view.examples] if part else []
        owners = [owner for reply in replies if isinstance(owner := pluck(reply, place[:-1]), dict)]
        own = [*view.examples, *(owner.get(place[-1]) for owner in owners)]
        beside = [each for owner in owners for each in owner.values()]
        return next((each for each in own + beside if str(each).startswith(("http", "/", "?"))), None)

    def _nothing(self, reply: SchemaView, place: Place, fact: Fact) -> tuple[Place, Json]:
        """How a document says that there is no such page, and where."""
        is_wrapped = len(place) > 1 and fact_at(place[-1:], reply.inside(place)) in ("self", None, fact)
        if is_wrapped and fact_at(place[:-1], reply.inside(place)) == fact:
            place = place[:-1]  # `next: {href: ...}` goes as a whole
        view = reply.inside(place)
        if view.accepts(None):
            return place, None
        if place[-1] not in reply.inside(place[:-1]).required:
            return place, BLANK
        for empty in ("", 0):
            if view.accepts(empty):
                return place, empty
        # The schema insists on a link, so it leads to an empty page.
        beyond = self._query_at(self.page.total, "next") if fact in _LINKS else None
        return place, BLANK if beyond is None else self._call.url_with(beyond)


def _flattened(inputs: dict[str, Json]) -> dict[str, Json]:
    """With the members of objects too, by the names that `members_of` gives them."""
    members = {}
    for name, value in inputs.items():
        if isinstance(value, dict):
            for member, each in value.items():
                members[member] = members[f"{name}[{member}]"] = each
    return members | inputs
