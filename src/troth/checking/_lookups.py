"""The requests that a run makes for its own sake: to see what a collection holds, and to remove a thing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from troth._gate.calls import Key, PlannedCall
from troth._gate.identifiers import key_text
from troth._gate.needs import Skip
from troth._gate.slots import values_by_name
from troth._inference import Action, Collection, Confidence
from troth._inference.names import plain, words
from troth._json import Json, decode_json_or_none
from troth._samples import Unsatisfiable, body_type, sample_inputs
from troth.checking._listing import NEXT_LINK, Pager
from troth.history import Exchange
from troth.spec import Inputs, Operation, Spec
from troth.spec._places import pluck, put
from troth.spec._wire.serialize import write_request

_PAGE_SIZES = (100, 50, 20)
_MORE = ("next", "nextpage", "nextcursor", "nexttoken", "nextpagetoken", "nextlink", "hasmore", "hasnext")
_WIDENING = (("include",), ("show",), ("with",))
_HIDDEN = {"archived", "deleted", "hidden", "disabled", "inactive", "trashed", "expired", "closed"}
_TOTALS = ("total", "count", "totalcount", "totalitems", "totalelements")


@dataclass
class Snapshot:
    """What a collection was seen to hold."""

    items: dict[str, Json] = field(default_factory=dict)  # by key
    is_complete: bool = False
    ended: float = 0  # when its last page had come


class Lookups:
    """`send` gives replies with no aliases, since an id may be named like a secret."""

    def __init__(self, spec: Spec, send: Callable[[PlannedCall], Exchange]) -> None:
        self._spec = spec
        self._send = send

    def items(self, listing: Action, page: Exchange) -> dict[str, Json] | None:
        """The items of a page by their keys, or None if it does not show them."""
        shown = _only_array(page.json) if listing.shown is None else pluck(page.json, listing.shown)
        if not (page.ok and isinstance(shown, list)):
            return None
        place = ("id",) if listing.key_shown is None else listing.key_shown
        keys = [key_text(pluck(item, place)) for item in shown]
        return dict(zip(keys, shown, strict=True)) if all(keys) else None

    def look(self, collection: Collection, scope: tuple[str, ...], key: Key, max_pages: int) -> Snapshot:
        """List a collection. It is empty and incomplete if that cannot be done."""
        look, listing = Snapshot(), _unfiltered_list(collection) or _undescribed_list(self._spec, collection)
        if listing is None:
            return look
        pager = Pager.of(collection, listing)
        query, hides_some = _widest_query(listing.operation)
        if pager:
            size = next((each for each in _PAGE_SIZES if pager.inputs[pager.size].accepts(each)), None)
            query |= {pager.size: size, pager.step or "": pager.first()}
        for _ in range(max_pages):
            page = self._try(call_for(collection, listing, scope, None, key, query))
            items = self.items(listing, page) if page else None
            if page is None or items is None:
                break
            is_repeated = bool(items) and items.keys() <= look.items.keys()
            look.items |= items
            look.ended = page.ended
            if pager is None:
                may_be_paged = listing.paging or (listing.shown is None and listing.operation.query_names)
                look.is_complete = not items or not (may_be_paged or _hints_at_more(page, len(items)))
                break
            query[pager.step or ""] = pager.following(page)
            if query[pager.step or ""] is None or is_repeated:
                look.is_complete = not is_repeated
                break
        look.is_complete &= not hides_some
        return look

    def read(self, collection: Collection, scope: tuple[str, ...], name: str, key: Key) -> Exchange | None:
        action = collection.first("read")
        return self._try(call_for(collection, action, scope, name, key)) if action else None

    def read_at(self, spec: Spec, read: Operation, values: tuple[Json, ...], key: Key) -> Exchange | None:
        return self._try(call_at(spec, read, values, key))

    def _try(self, call: PlannedCall | None) -> Exchange | None:
        try:
            return self._send(call) if call else None
        except Skip:
            return None


def shows_mark(reply: Exchange | None, marks: tuple[str, ...]) -> bool:
    """Whether a successful reply holds one of these made-up values."""
    return reply is not None and reply.ok and holds_mark(reply.body or b"", marks)


def holds_mark(text: bytes, marks: tuple[str, ...]) -> bool:
    lowered = text.lower()
    return any(mark.lower().encode() in lowered for mark in marks)


def removal_of(collection: Collection, scope: tuple[str, ...], name: str, key: Key) -> PlannedCall | None:
    delete = collection.first("delete")
    if delete is None or not (delete.support >= Confidence.FIRM or delete.key_sent or delete.key_query):
        return None
    return call_for(collection, delete, scope, name, key)


def call_for(
    collection: Collection,
    action: Action,
    scope: tuple[str, ...],
    name: str | None,
    key: Key,
    query: Mapping[str, Json] | None = None,
) -> PlannedCall | None:
    """A plain request for an action on one resource or on its collection, which is the same each time."""
    operation, outlines = action.operation, collection.resource.outlines
    try:
        inputs = sample_inputs(outlines, operation, operation.id, lean=True)
    except Unsatisfiable:
        return None
    inputs.path |= collection.path_values(action, list(scope), name)
    inputs.query |= {each: value for each, value in (query or {}).items() if each in operation.query_names}
    if name and not action.key_parameter:
        if action.key_query:
            inputs.query[action.key_query] = name
        elif action.key_sent:
            is_number = isinstance(pluck(inputs.body, action.key_sent), int) and name.isdecimal()
            inputs.body = put(inputs.body, action.key_sent, int(name) if is_number else name)
        else:
            return None
    return _planned(operation, inputs, key)


def call_at(spec: Spec, operation: Operation, values: tuple[Json, ...], key: Key) -> PlannedCall | None:
    """A plain request with these values in its path, which is the same each time."""
    try:
        inputs = sample_inputs(spec.views, operation, operation.id, lean=True)
    except Unsatisfiable:
        return None
    inputs.path |= values_by_name(operation, values)
    return _planned(operation, inputs, key)


def _planned(operation: Operation, inputs: Inputs, key: Key) -> PlannedCall:
    request = write_request(
        operation, inputs.path, inputs.query, inputs.header, inputs.body, body_type(operation), inputs.cookie
    )
    return PlannedCall(request, operation, key, generated=True)


def _unfiltered_list(collection: Collection) -> Action | None:
    for action in collection.all("list"):
        operation, paging = action.operation, action.paging
        steps = {paging.size, paging.page, paging.offset} if paging else set()
        required = {each.name for each in operation.parameters if each.required and each.where == "query"}
        is_own = operation.path.rstrip("/").removesuffix(".json") == collection.name
        if operation.method == "GET" and required <= steps and (is_own or action.support >= Confidence.FIRM):
            return action
    return None


def _widest_query(listing: Operation) -> tuple[dict[str, Json], bool]:
    """The options that make a list show what it usually hides, and whether it hides some even so."""
    query: dict[str, Json] = {}
    hides_some = False
    for parameter in (each for each in listing.parameters if each.where == "query"):
        name, view = words(parameter.name), parameter.view
        if "boolean" in view.types and name[:1] in _WIDENING and _HIDDEN.intersection(name):
            query[parameter.name] = True
        elif name[-1:] in (("status",), ("state",)) and view.first("default") is not None:
            widest = next((each for each in view.values if str(each).lower() in ("all", "any")), None)
            query |= {parameter.name: widest} if widest else {}
            hides_some |= not widest
    return query, hides_some


def _undescribed_list(spec: Spec, collection: Collection) -> Action | None:
    """The GET at a collection's own path, for a document that does not say what it gives."""
    for operation in spec.operations.values():
        is_own = operation.method == "GET" and operation.path.rstrip("/") == collection.name
        if is_own and not any(each.required and each.where == "query" for each in operation.parameters):
            return Action("list", operation, Confidence.GUESSED)
    return None


def _only_array(reply: Json) -> Json:
    arrays = (
        [each for each in reply.values() if isinstance(each, list)] if isinstance(reply, dict) else [reply]
    )
    return arrays[0] if len(arrays) == 1 else None


def _hints_at_more(page: Exchange, count: int) -> bool:
    """Whether a list whose document describes no paging is cut short all the same."""
    if NEXT_LINK.search(page.headers.get("link", "")):
        return True
    outer = page.json if isinstance(page.json, dict) else {}
    parts = [outer, *(each for each in outer.values() if isinstance(each, dict))]
    fields = [(plain(name), value) for part in parts for name, value in part.items()]
    fields.append(("total", decode_json_or_none(page.headers.get("x-total-count", ""))))
    has_more = any(name in _MORE and value for name, value in fields)
    return has_more or any(name in _TOTALS and isinstance(n, int) and n > count for name, n in fields)
