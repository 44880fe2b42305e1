"""From a request's method and path to what will answer it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from urllib.parse import unquote, urlsplit

from troth._errors import TrothError
from troth.serving import _faults
from troth.serving._http import codings, tolerance
from troth.serving._http.pipeline import answer, operate, refuse_as_usual, steer
from troth.serving._mock import Call, Handler, Middleware, Mock
from troth.serving._oauth import OAuth
from troth.serving._replies import Reply
from troth.spec import Spec
from troth.spec._document import Route
from troth.spec._wire.replies import BODILESS
from troth.spec._wire.requests import read_request

_route = lru_cache(maxsize=64)(Spec.route)  # clients poll, so the same requests come again


def route(mock: Mock, oauth: OAuth | None, call: Call) -> Handler:
    """Fill in the call's operation, inputs and faults, and return its handler.

    The request's path loses its base. Where handlers are to see another request, the call gets a copy.
    """
    handler = _find(mock, oauth, call)
    headers = call.request.headers
    if "if-match" in headers or "if-none-match" in headers:
        codings.unmark_tags(call)
    try:
        _take_early_faults(call)
    except TrothError as error:
        message = f"X-Troth-Fault: {error}"
        return lambda call, _: refuse_as_usual(mock, call, 400, message)
    return handler


def outside_base_path(call: Call, _: None) -> Reply:
    """The handler of a request that lacks its world's base path. A gateway answers so, and not the API."""
    call.refusal = f"This API is served under {urlsplit(call.base_url).path}{call.world.base_path}."
    return Reply(404, {"error": call.refusal})


async def state_length(mock: Mock, call: Call, reply: Reply, around: Sequence[Middleware]) -> None:
    """Give the reply of a documented HEAD the length of what a GET would bring."""
    if reply.header("content-length") or reply.status in BODILESS:
        return
    length, path = len(reply.content()), call.base_path + call.request.path
    if found := call.world.spec.route("GET", path, call.request.query):
        # Straight to the handler, so that no stub or fault is spent on it.
        get = Call(call.world, replace(call.request, method="GET"), call.base_url, call.now)
        get.credential = call.credential
        _enter(get, found, "GET", path)
        handler, account = mock.handler(found.operation), call.credential and call.credential.account
        got = await answer(mock, get, lambda *_: handler(get, account), around)
        if got.status == reply.status and not got.events:
            length = len(got.content())
    if reply.body is not None:
        reply.body = b""  # which keeps its Content-Type
    reply.headers["Content-Length"] = str(length)


def _find(mock: Mock, oauth: OAuth | None, call: Call) -> Handler:
    request, spec = call.request, call.world.spec
    path, method = request.path, request.method
    found = _route(spec, method, path, request.query)
    if not found and method == "HEAD":
        method = "GET"
        found = spec.route(method, path, request.query)
    if oauth and (login := oauth.handler(mock, method, _readings(spec, path))):
        if not found:
            return login
        if found.operation.id not in mock.handlers:
            _enter(call, found, method, path)
            return partial(steer, mock, found.operation, login)
    if not found:
        if page := _page(mock, call, method):
            return page
        found = tolerance.loose_route(call, method)
    if not found:
        return partial(_not_found, mock)
    _enter(call, found, method, path)
    return partial(operate, mock, found.operation)


def _enter(call: Call, found: Route, method: str, sent_path: str) -> None:
    request = call.request
    request.path = found.path
    if sent_path != found.path:
        # By counting segments, since the base and the last slash may not be the document's.
        segments = sent_path.rstrip("/").split("/")
        call.base_path = "/".join(segments[: len(segments) - found.path.rstrip("/").count("/")])
    if method != request.method:
        call.request = replace(request, method=method)
    call.operation = found.operation
    call.inputs = read_request(call.world.spec, found.operation, call.request, found.variables)
    if call.inputs.problems:
        tolerance.mend_inputs(call, found.operation, found.variables)


def _page(mock: Mock, call: Call, method: str) -> Handler | None:
    for path in _readings(call.world.spec, call.request.path):
        if found := mock.pages.find(call.request.method, path) or mock.pages.find(method, path):
            call.inputs.path = {name: unquote(value) for name, value in found[1].items()}
            return found[0]
    return None


def _take_early_faults(call: Call) -> None:
    """Those in the header, or a queued reset. Other queued ones wait until the request is accepted."""
    faults = call.world.faults
    if header := call.request.headers.get(_faults.HEADER):
        call.faults = faults.in_header(call.operation, header)
    elif faults.queued and call.operation:
        waiting = faults.next_for(call.operation)
        if waiting and waiting.fault.name == _faults.RESET:
            call.faults = faults.spend(waiting)


def _readings(spec: Spec, path: str) -> list[str]:
    """The path without each base path that it starts with."""
    return [path[len(base) :] or "/" for base in spec.base_paths if (path + "/").startswith(base + "/")]


def _not_found(mock: Mock, call: Call, _: None) -> Reply:
    methods = set(call.world.spec.methods_at(call.request.path))
    if not methods:
        return refuse_as_usual(mock, call, 404, "No operation has this path.")
    if "GET" in methods:
        methods.add("HEAD")
    allowed = call.reply_headers["Allow"] = ", ".join(sorted(methods))
    return refuse_as_usual(mock, call, 405, f"This path takes {allowed}.")
