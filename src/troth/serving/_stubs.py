"""Replies that a test dictates. Each is checked against the document when it is added."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Any
from urllib.parse import parse_qsl

from msgspec import UNSET

from troth._errors import TrothError, unknown_name
from troth._json import Json, decode_json, encode_json, shorten
from troth.serving._fitting import with_required
from troth.serving._names import credential_names, find_operation
from troth.serving._replies import FRAMING_HEADERS, usual_success
from troth.spec import Inputs, Operation, Problem, Request, Spec, media
from troth.spec._schema.view import SchemaView
from troth.spec._security import cookies
from troth.spec._wire.replies import BODILESS, frame_problems, reply_problems
from troth.spec._wire.styles import text_of

MAX_STUBS = 1000
MAX_NEAR_MISSES = 10  # noted for one request

_PLACES = ("path", "query", "header", "cookie", "body")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_UNKNOWN_FIELD = ("additionalProperties", "unevaluatedProperties")


@dataclass(eq=False, kw_only=True)
class Stub:
    """A dictated reply, as `TestWorld.stub` describes it. `answered` counts the requests that got it."""

    operation: str
    status: int | None = None
    json: Json = UNSET
    body: str | bytes | None = None
    merge: Mapping[str, Json] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    when: Mapping[str, Json] = field(default_factory=dict)
    skip: int = 0
    times: int | None = None
    valid: bool = True
    id: int = field(default=0, init=False)
    matched: int = field(default=0, init=False)
    answered: int = field(default=0, init=False)


@dataclass(frozen=True)
class Active:
    """A stub in force, with its reply worked out."""

    stub: Stub
    status: int | None  # None keeps that of the real reply
    headers: dict[str, str]
    media_type: str
    content: bytes | None  # None if the mock makes the body
    merge: dict[str, Json] | None

    def rank(self) -> tuple[int, ...]:
        """Steps of a sequence come first, in their order. Then the narrowest stub wins, then the newest."""
        stub = self.stub
        if stub.times is not None:
            return 0, stub.id
        return 1, -len(stub.when), -stub.skip, -stub.id


class Stubs:
    """A world's stubs, oldest first."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._active: dict[int, Active] = {}
        self._last_id = 0

    def __iter__(self) -> Iterator[Stub]:
        return iter([active.stub for active in list(self._active.values())])

    def __len__(self) -> int:
        return len(self._active)

    def add(self, stub: Stub) -> Stub:
        """Put a stub in force. Raises TrothError if it could never match or its reply breaks the document."""
        if len(self._active) >= MAX_STUBS:
            raise TrothError(f"This world already holds its limit of {MAX_STUBS} stubs. Remove some.")
        operation = find_operation(self._spec, stub.operation)
        try:
            active = _prepare(self._spec, operation, stub)
        except TrothError as error:
            raise TrothError(f"Cannot stub {operation.id}. {error}") from None
        stub.operation = operation.id
        stub.id = stub.id or self._last_id + 1
        self._last_id = max(self._last_id, stub.id)
        self._active[stub.id] = active
        return stub

    def remove(self, stub: Stub | int) -> None:
        """Take away one stub, given as itself or by its id."""
        self._active.pop(stub if isinstance(stub, int) else stub.id, None)

    def clear(self) -> None:
        """Take away all stubs."""
        self._active.clear()

    def choose(self, operation: str, request: Request, inputs: Inputs) -> tuple[Active | None, list[str]]:
        """The stub that answers a request, and why each other one for its operation does not."""
        willing, near_misses = [], []
        for active in self._of(operation):
            if reason := self._declines(active.stub, request, inputs):
                near_misses.append(f"stub {active.stub.id}: {reason}")
            else:
                willing.append(active)
        return min(willing, key=Active.rank, default=None), near_misses[-MAX_NEAR_MISSES:]

    def passed_over(self, operation: str, status: int) -> list[str]:
        """The near misses of a request that was refused before any stub was tried."""
        ids = [active.stub.id for active in self._of(operation)][-MAX_NEAR_MISSES:]
        return [f"stub {number}: the request was refused with {status} first" for number in ids]

    def _of(self, operation: str) -> list[Active]:
        return [active for active in list(self._active.values()) if active.stub.operation == operation]

    def _declines(self, stub: Stub, request: Request, inputs: Inputs) -> str | None:
        for place, wanted in stub.when.items():
            found = _value_at(place, request, inputs)
            if not _is_same(found, wanted, as_text=not place.startswith("body")):
                return self._mismatch(place, found, wanted)
        stub.matched += 1
        if stub.matched <= stub.skip:
            return f"it skips the first {stub.skip} that match, and this is number {stub.matched}"
        if stub.times is not None and stub.answered >= stub.times:
            return f"it is used up (times={stub.times})"
        return None

    def _mismatch(self, place: str, found: Json, wanted: Json) -> str:
        if found is None:
            return f"{place} is missing"
        if not credential_names(self._spec).isdisjoint(place.lower().split(".")):
            return f"{place} has another value"
        shown, expected = (shorten(repr(value), 80) for value in (found, wanted))
        return f"{place} is {shown}, not {expected}"


def merged(real: Json, value: Json, view: SchemaView) -> Json:
    """A value laid over the real one, at any depth.

    Fields go into each item of a real list. A list takes the real one's place, unless it is of objects that
    would not be valid by themselves: those are laid over the real items, one by one.
    """
    if isinstance(value, dict) and isinstance(real, list):
        return [merged(item, value, view.items) for item in real]
    if isinstance(value, dict):
        result = dict(real) if isinstance(real, dict) else {}
        for name, inner in value.items():
            result[name] = merged(result.get(name), inner, view.property(name))
        return result
    if _is_partial_list(value, view) and isinstance(real, list) and real:
        return [merged(under, item, view.items) for item, under in zip(value, cycle(real), strict=False)]
    return value


def _is_partial_list(value: Json, view: SchemaView) -> bool:
    of_objects = isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)
    return of_objects and view.array and not view.accepts(value)


def _value_at(place: str, request: Request, inputs: Inputs) -> Json:
    where, _, name = place.partition(".")
    if where == "header":
        return request.headers.get(name.lower())
    if where == "cookie":
        return cookies(request).get(name)
    value: Json = getattr(inputs, where)
    if where == "query":
        value = dict(parse_qsl(request.query, keep_blank_values=True)) | value
    if isinstance(value, dict) and name in value:  # a name may hold dots
        return value[name]
    if name:
        for key in name.split("."):
            if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
                value = value[int(key)]
            else:
                value = value.get(key) if isinstance(value, dict) else None
    return value


def _is_same(found: Json, wanted: Json, as_text: bool) -> bool:
    """A parameter travels as text, so there 7 is "7". Nowhere is 1 the same as true."""
    if found is None or wanted is None:
        return found is wanted
    if isinstance(found, bytes) and isinstance(wanted, str):
        return found == wanted.encode()
    if as_text and text_of(found) == text_of(wanted):
        return True
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)


def _prepare(spec: Spec, operation: Operation, stub: Stub) -> Active:
    _check_form(stub)
    stub.when = _as_json(stub.when, "when")
    for place in stub.when:
        _check_place(operation, place, stub.valid)

    headers = {name: text_of(value) for name, value in stub.headers.items()}
    for name, value in headers.items():
        lines = value.split("\n") if name.lower() == "set-cookie" else [value]
        if not (_HEADER_NAME.fullmatch(name) and all(map(str.isprintable, lines))):
            raise TrothError(f"The header {name!r} has a name or a value that HTTP does not allow.")
    stated_type = next((headers.pop(name) for name in list(headers) if name.lower() == "content-type"), "")

    status = stub.status or usual_success(operation)
    response = operation.response(status)
    offered = [media.concrete(name) for name in response.content] if response else []
    media_type = stated_type or _media_type(stub, offered)
    content = _content(stub)
    if content and status in BODILESS:
        raise TrothError(f"A reply with status {status} has no body. Give another `status`.")
    if content is None and stub.status and status < 400 and not offered and stub.merge is None:
        content = b""
    merge = None if stub.merge is None else _as_json(stub.merge, "merge")
    active = Active(stub, stub.status if content is None else status, headers, stated_type, content, merge)
    if content is not None:
        active = replace(active, media_type=media_type)
    if not stub.valid:
        return active

    if problems := list(_problems(spec, operation, active, status, media_type)):
        listed = "; ".join(map(str, problems[:5]))
        raise TrothError(f"Its reply breaks the document: {listed}. If that is meant, set `valid` to false.")
    if content is not None and response:
        declared = {n: part for n, part in response.headers.items() if n.lower() not in FRAMING_HEADERS}
        return replace(active, headers=with_required(declared, headers))
    return active


def _check_form(stub: Stub) -> None:
    if [stub.json is not UNSET, stub.body is not None, stub.merge is not None].count(True) > 1:
        raise TrothError("Give only one of `json`, `body` and `merge`.")
    if stub.status is not None and not (isinstance(stub.status, int) and 200 <= stub.status <= 599):
        raise TrothError(f"A status is a number from 200 to 599, not {stub.status!r}.")
    if stub.skip < 0 or (stub.times is not None and stub.times < 1):
        raise TrothError("`skip` is at least 0, and `times` at least 1.")
    if not isinstance(stub.body, str | bytes | None):
        raise TrothError("`body` is text or bytes. Give a JSON value as `json`.")
    if not isinstance(stub.merge, Mapping | None):
        raise TrothError("`merge` is an object of the fields to change.")


def _as_json(value: Any, name: str) -> Json:
    """A copy that later changes to the caller's value do not reach."""
    try:
        return decode_json(encode_json(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise TrothError(f"`{name}` is not JSON: {error}.") from None


def _content(stub: Stub) -> bytes | None:
    if stub.json is not UNSET:
        stub.json = _as_json(stub.json, "json")
        return encode_json(stub.json)
    return stub.body.encode(errors="replace") if isinstance(stub.body, str) else stub.body


def _media_type(stub: Stub, offered: Sequence[str]) -> str:
    if stub.body is None:
        return next(filter(media.is_json, offered), media.JSON)
    is_text = isinstance(stub.body, str)
    if media.EVENT_STREAM in offered and is_text and re.search("^data:", str(stub.body), re.MULTILINE):
        return media.EVENT_STREAM
    return next(iter(offered), f"{media.TEXT}; charset=utf-8" if is_text else media.BINARY)


def _check_place(operation: Operation, place: str, documented_only: bool) -> None:
    where, _, name = place.partition(".")
    if where not in _PLACES or not (name or where == "body"):
        raise TrothError(f"`when` has {place!r}, and takes places such as path.id, query.limit or body.name.")
    if not documented_only or where in ("header", "cookie"):
        return
    if where == "body":
        views = [part.view for part in operation.body.values()]
        if not views:
            raise TrothError(f"`when` has {place!r}, but the operation takes no body.")
        if not name or any(view.free_form for view in views):
            return
        known = {field for view in views for field in view.properties}
    elif where == "query":
        known = set(operation.query_names)
    else:
        known = {parameter.name for parameter in operation.parameters if parameter.where == where}
    if name not in known and name.partition(".")[0] not in known:
        raise unknown_name("place in `when`", place, [f"{where}.{each}" for each in known])


def _problems(
    spec: Spec, operation: Operation, active: Active, status: int, media_type: str
) -> Iterator[Problem]:
    response = operation.response(status)
    if response is None and status >= 400:  # any operation can fail in a way that it does not list
        return
    headers = {name.lower(): value for name, value in active.headers.items()} | {"content-type": media_type}
    part = media.select(response.content, media.essence(media_type)) if response else None
    is_stream = media.essence(media_type) == media.EVENT_STREAM
    body = None if is_stream or "content-encoding" in headers else active.content
    has_body = active.content is not None or active.merge is not None
    for problem in reply_problems(spec, operation, status, headers, body):
        is_supplied = problem.where == "header" and problem.kind == "required"
        if not is_supplied and (has_body or problem.where != "content-type"):
            yield problem
    if part and is_stream and active.content:
        from troth.history._sse import parse_events  # only here, since the package is slow to import

        for event, data, *_ in parse_events(active.content):
            yield from frame_problems(spec, part, event, data)
    if part and part.schema_pointer and active.merge:
        yield from _merge_problems(spec, part.schema_pointer, active.merge)


def _merge_problems(spec: Spec, pointer: str, fields: dict[str, Json]) -> Iterator[Problem]:
    """What is wrong whatever the fields are laid over. The whole reply is checked again when it is sent."""
    for path, view, value in _leaves(spec.views.at(pointer), fields, ()):
        if not view.accepts(value):
            yield Problem("body", "schema", path, f"{shorten(repr(value), 80)} is not allowed here")
    for problem in spec.schemas.problems(pointer, fields, role="reply"):
        if problem.kind in _UNKNOWN_FIELD:
            yield problem


def _leaves(
    view: SchemaView, value: Json, path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], SchemaView, Json]]:
    if _is_partial_list(value, view):
        for index, item in enumerate(value):
            yield from _leaves(view.items, item, (*path, str(index)))
        return
    if isinstance(value, dict) and view.array and not view.object:
        view = view.items
    if not isinstance(value, dict) or (view.types and not view.object):
        yield path, view, value
        return
    for name, inner in value.items():
        yield from _leaves(view.property(name), inner, (*path, name))
