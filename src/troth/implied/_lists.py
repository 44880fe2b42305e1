"""A document's lists, in the terms of the patterns: their pages, their filters and their orders."""

import re
from collections.abc import Callable, Iterator, Mapping
from collections.abc import Collection as Fields
from itertools import product

from troth._inference import Action, Collection, Confidence, Paging
from troth._inference.bodies import query_of, reply_of, success
from troth._inference.names import find, plain, singular, words
from troth._inference.orders import direction_of, field_of, is_ordering
from troth._inference.paging import TOTAL_HEADERS
from troth._json import Json, decode_json_or_none
from troth._samples.moments import is_moment
from troth.checking import Contract, Run
from troth.checking._listing import Pager
from troth.implied._fields import sent_outline
from troth.patterns import Filter, Listing, Order, Page
from troth.patterns._queries import Test
from troth.patterns._values import is_amount
from troth.spec import Operation
from troth.spec._places import Place, pluck
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media

MAX_ORDERS = 16
# With no way to a next page, `size`, `count` or `max` may as well be about the items.
_SURE_SIZES = ("limit", "perpage", "pagesize", "pagelimit", "maxresults", "maxitems")
_NO_FILTERS = {"version", "apiversion", "format", "fields", "include", "expand", "key", "token"}
_NO_FILTERS |= {"path", "ref", "sha", "scope"}
_PRESENTATIONS = {"language", "locale", "lang", "currency", "timezone", "unit", "units"}
_PRESENTING = re.compile(r"\b(conver|translat|display|locali[sz]|render|fall|prefer|express)", re.IGNORECASE)
_TESTS: dict[str, Test] = {
    **dict.fromkeys(("min", "minimum", "gte", "ge"), "at_least"),
    **dict.fromkeys(("max", "maximum", "lte", "le"), "at_most"),
    **dict.fromkeys(("after", "since", "from"), "after"),
    **dict.fromkeys(("before", "until", "to"), "before"),
    "gt": "above",
    "lt": "below",
}
# With one of these set, a list as often adds such items as it keeps only them.
_USUALLY_HIDDEN = {"archived", "deleted", "hidden", "disabled", "inactive", "draft", "expired", "trashed"}
_USUALLY_HIDDEN |= {"private", "suspended", "all", "removed", "deactivated", "discontinued"}
_WIDENING = re.compile(r"\b(includ|also|as well|too\b|exclud|omit|hide|except|not\b)", re.IGNORECASE)
_INEXACT = re.compile(
    r"\b(fuzzy|similar|descendant|child|nested|higher|lower|least|most"
    r"|sub(?!scri|mi[st]|ject|sid|stitut|title|total)-?\w+)",  # as in "subfolders"
    re.IGNORECASE,
)


def dotted(place: Place | None) -> str:
    return ".".join(map(str, place or ()))


def is_plain_place(place: Place | None) -> bool:
    """Whether a dotted path can say it."""
    return place is not None and all(isinstance(key, str) and "." not in key for key in place)


class InferredList:
    """One list operation, as far as its document says how it works."""

    def __init__(self, collection: Collection, action: Action) -> None:
        self.collection = collection
        self.action = action
        self.operation = action.operation
        views = collection.resource.outlines
        self._reply = reply_of(views, action.operation) or views.of()
        self._item = self._reply.inside((*(action.shown or ()), 0))
        self._paging = paging = action.paging or Paging(Confidence.GUESSED)
        self._pager = pager = Pager(collection, action, paging)
        self._is_firm = Pager.of(collection, action) is not None
        # Django's lists have pages whose size is the server's to choose.
        has_pages = self._is_firm or (not paging.size and pager.step in (paging.page, paging.cursor))
        self._step = (pager.step or "") if has_pages else ""
        self._size = pager.size if self._is_firm or plain(pager.size) in _SURE_SIZES else ""
        self._query = query_of(views, action.operation)
        # One that has pages which troth cannot turn may be cut short anywhere.
        steps = (paging.offset, paging.page, paging.cursor, paging.after, paging.next)
        self.can_be_scanned = bool(self._step) or not any(steps)

    def listing(self, contract: Contract, path: Callable[[Run, Fields[str]], Mapping[str, Json]]) -> Listing:
        """`path` gives the values for the list's path, and may fill it."""
        is_numbered = bool(self._step) and self._step == self._paging.page
        return Listing(
            contract,
            self.operation.id,
            items=dotted(self.action.shown),
            key=dotted(self.action.key_shown),
            total=self._total if self.has_total else "",
            size=self._size,
            sizes=self.sizes,
            wide=next(iter(self._accepted(100, 50, 20, 10, 5)), None),
            cursor=self._step,
            following=self._following,
            first=self._pager.first() if is_numbered else None,
            first_is_sure=not is_numbered or self._pager.origin is not None,
            path=path,
        )

    @property
    def sizes(self) -> list[int]:
        """Page sizes that a few new items are enough for."""
        return self._accepted(2, 1) or self._accepted(5)

    @property
    def is_paged(self) -> bool:
        return self._is_firm and bool(self.sizes)

    @property
    def has_total(self) -> bool:
        return self.can_be_scanned and bool(self._paging.total or self._total_header)

    @property
    def is_open(self) -> bool:
        """Whether it is a GET that needs no filter, and so shows all that there is."""
        required = {
            each.name for each in self.operation.parameters if each.required and each.where == "query"
        }
        return self.operation.method == "GET" and required <= {self._size, self._step}

    def filters(self) -> list[Filter]:
        """The parameters that are named after a field of the items, and have its type."""
        paging = self._paging
        paged = {paging.size, paging.offset, paging.page, paging.cursor, paging.after, paging.before}
        names = [n for n in self._query if n not in paged and self._may_select(n) and not is_ordering(n)]
        return [found for name in names if (found := self._filter(name))]

    def orders(self) -> list[Order]:
        """The orders that a parameter's enum, pattern or description names, or else the usual spellings."""
        inputs = {name: view for name, view in self._query.items() if is_ordering(name)}
        turns = [name for name, view in inputs.items() if _directions(view)]
        found: list[Order] = []
        for name in (each for each in inputs if each not in turns):
            terms, stated = self._terms(name)
            signed = {field_of(each, self._sortable) for each in terms if each.startswith("-")}
            for term, turn in product(terms, _directions(inputs[turns[0]]) if turns else [None]):
                field, descending = field_of(term, self._sortable), direction_of(term)
                if field is None or (turn and descending is not None):
                    continue
                asked: dict[str, Json] = {name: [term] if inputs[name].array else term}
                if turn:
                    asked[turns[0]], descending = turn, direction_of(turn)
                elif descending is None and field in signed:
                    descending = False
                if inputs[name].accepts(asked[name], "request"):
                    view = self._item.properties[field]
                    is_ranked = bool(view.values) and "string" in view.types
                    is_ranked |= "string" in view.types and plain(field) in (
                        "status",
                        "state",
                        "priority",
                        "severity",
                    )
                    found.append(Order(asked, field, descending, is_ranked, stated, is_amount(field, view)))
        return found[:MAX_ORDERS]

    def _accepted(self, *sizes: int) -> list[int]:
        return [each for each in sizes if self._size and self._pager.inputs[self._size].accepts(each)]

    @property
    def _total_header(self) -> str | None:
        response = success(self.operation)
        return find(response.headers if response else (), *TOTAL_HEADERS)

    def _total(self, page: Page) -> Json:
        if not self._paging.total:
            return decode_json_or_none(page.exchange.headers.get(str(self._total_header).lower(), ""))
        total = pluck(page.data, self._paging.total)
        may_count_the_page = plain(str(self._paging.total[-1])) == "count"
        return None if may_count_the_page and total == len(page.items) and self._following(page) else total

    def _following(self, page: Page) -> Json:
        paging, step = self._paging, self._step
        if not step:
            return None
        holder = pluck(page.data, paging.next[:-1]) if paging.next else None
        if paging.next and isinstance(holder, dict) and holder.get(paging.next[-1], True) is None:
            return None
        following = self._pager.following(page.exchange)
        if following is not None and step == paging.page and step not in page.asked:
            return paging.first_page + 1
        return following

    def _may_select(self, name: str) -> bool:
        """A parameter such as `format` or `language` usually says how to show the items, and not which."""
        if plain(name) in _PRESENTATIONS:
            is_setting = self._query[name].first("default") is not None
            is_setting |= bool(_PRESENTING.search(_prose_of(self.operation, name)))
            return self._is_chosen_at_creation(name) and not is_setting
        if plain(name) != "format":
            return plain(name) not in _NO_FILTERS
        # A list that is only ever JSON has no formats of its own to choose from.
        response, field = success(self.operation), self._item.properties.get(name)
        if not (response and field and field.values):
            return False
        return field.values == self._query[name].values and all(map(media.is_json, response.content))

    def _is_chosen_at_creation(self, name: str) -> bool:
        home = self.collection.home or self.collection
        return any(find(sent_outline(home, create).properties, name) for create in home.all("create"))

    def _filter(self, name: str) -> Filter | None:
        parameter = self._query[name]
        schema = parameter.items if parameter.array else parameter
        field, test = self._field_and_test(words(name))
        if field is None or "." in field or not schema.scalar:
            return None
        shown = self._item.properties[field]
        shown = shown.items if shown.array and test == "equal" else shown
        kinds = [{"number" if each == "integer" else each for each in view.types} for view in (schema, shown)]
        prose = _prose_of(self.operation, name)
        if test != "equal" and is_amount(field, shown) and (is_amount(name, schema) or "number" in kinds[0]):
            return Filter(name, field, test)
        if kinds[0] != kinds[1] or not shown.types or not shown.scalar or shown.write_only:
            return None
        if test != "equal":
            return Filter(name, field, test) if "number" in kinds[0] or _is_time(field, shown) else None
        if "boolean" in schema.types:
            return Filter(name, field, choices=[True, False], loose=_loose_values(name, parameter, prose))
        if _is_time(field, shown) or _INEXACT.search(prose) or _WIDENING.search(prose):
            return None
        # The parameter may also have values that stand for several states, such as `all`.
        choices = [each for each in shown.values if each is not None and schema.accepts(each, "request")]
        return Filter(name, field, choices=choices) if choices or not shown.values else None

    def _field_and_test(self, parts: tuple[str, ...]) -> tuple[str | None, Test]:
        """For `status`, `filter[status]`, `tag`, `min_price`, `price__gte` or `created_after`."""
        parts = parts[1:] if len(parts) > 1 and parts[0] == "filter" else parts
        name, fields = "".join(parts), self._item.properties
        if field := find(fields, name, singular(name), f"{name}s"):
            return field, "equal"
        if len(parts) < 2:
            return None, "equal"
        for word, rest in ((parts[-1], parts[:-1]), (parts[0], parts[1:])):
            if word in _TESTS and (field := find(fields, "".join(rest), "".join(rest) + "at")):
                return field, _TESTS[word]
        return None, "equal"

    @property
    def _sortable(self) -> list[str]:
        fields = self._item.properties.items()
        return [name for name, view in fields if view.types and view.scalar and "." not in name]

    def _terms(self, name: str) -> tuple[list[str], bool]:
        """The values to try for an ordering parameter, and whether the document states them."""
        view = self._query[name].items if self._query[name].array else self._query[name]
        if view.values:
            return [each for each in view.values if isinstance(each, str)], True
        prose, pattern = _prose_of(self.operation, name), str(view.first("pattern") or "")
        form = re.search(r"([,: ])\(?(?:asc|desc)\b", f"{pattern} {prose}".replace("(,", ",("))
        is_signed = bool(
            re.search(r"(?<!\w)-(?!-)|minus|hyphen|dash", f"{pattern} {prose} {view.first('default')}")
        )
        named = [each for each in self._sortable if re.search(rf"(?<![\w]){re.escape(each)}\b", pattern)]
        terms = []
        for field in named or self._sortable[:8]:
            if form and form[1] != " " and not is_signed:
                terms += [f"{field}{form[1]}asc", f"{field}{form[1]}desc"]
            else:
                terms += [field, f"-{field}"] if is_signed or plain(name) == "ordering" else [field]
        # Prose may name a field for any reason, so only a pattern is a statement.
        listed = [
            each
            for each in terms
            if re.search(rf"(?<!\w){re.escape(field_of(each, self._sortable) or each)}\b", prose)
        ]
        return (terms if named else listed or terms), bool(named)


def _loose_values(name: str, switch: SchemaView, prose: str) -> list[bool]:
    """The values under which a switch may select nothing, and so let everything through."""
    loose = []
    if _USUALLY_HIDDEN.intersection(words(name)) or _WIDENING.search(prose):
        loose.append(True)
    if isinstance(default := switch.first("default"), bool):
        loose.append(default)
    if "only" in prose.lower().split()[:3]:
        loose.append(False)
    return loose


def _directions(view: SchemaView) -> list[str]:
    values = [each for each in view.values if each is not None]
    if not values and str(view.first("default")).lower() in ("asc", "desc"):
        is_upper = view.first("default").isupper()
        values = ["ASC", "DESC"] if is_upper else ["asc", "desc"]
    are_directions = all(
        len(words(str(each))) == 1 and direction_of(str(each)) is not None for each in values
    )
    return [each for each in values if are_directions and each[0] not in "-+"]


def _is_time(name: str, view: SchemaView) -> bool:
    return is_moment(name) or str(view.first("format")).startswith("date")


def _prose_of(operation: Operation, name: str) -> str:
    parameter = next(each for each in operation.parameters if each.key == ("query", name))
    return str(parameter.raw.get("description") or parameter.view.first("description") or "")


def lists_of(collection: Collection) -> Iterator[InferredList]:
    """Those whose items have keys."""
    for action in collection.all("list"):
        if is_plain_place(action.shown) and is_plain_place(action.key_shown):
            yield InferredList(collection, action)
