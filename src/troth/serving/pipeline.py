"""From a request to its reply: route, authenticate, validate, handle, and check what leaves."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import lru_cache, partial
from urllib.parse import unquote

from troth._errors import TrothError
from troth.serving import _faults as faults
from troth.serving._mock import Call, Handler, Middleware, Mock, Proceed
from troth.serving._replies import Event, Refusal, Reply, Sending
from troth.spec import Operation, Problem, Spec
from troth.spec._wire import media
from troth.spec._wire.replies import frame_problems, message_problems, reply_problems
from troth.spec._wire.requests import read_request

log = logging.getLogger("troth.mock")

_LARGEST_REMEMBERED = 2**16  # bytes of a body


class OffSpec(Exception):
    """The mock was about to send what its own spec forbids."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("the reply breaks the spec: " + "; ".join(map(str, problems)))


def route(mock: Mock, call: Call) -> Handler:
    """Fill in the call's operation, inputs and faults, and return what will answer it."""
    request, spec = call.request, call.world.spec
    handler: Handler = partial(_not_found, mock)
    for path in _readings(spec, request.path):
        if found := spec.router.find(request.method, path):
            call.operation, variables = found
            request.path = path
            call.inputs = read_request(spec, call.operation, request, variables)
            handler = partial(_operate, mock, call.operation)
            break
        if page := mock.pages.find(request.method, path):
            handler, variables = page
            call.inputs.path = {name: unquote(value) for name, value in variables.items()}
            break
    try:
        call.faults = call.world.faults.take(call.operation, request.headers.get(faults.HEADER, ""))
    except TrothError as error:
        message = f"X-Troth-Fault: {error}"
        return lambda call, _: refuse_as_usual(mock, call, 400, message)
    return handler


async def answer(mock: Mock, call: Call, handler: Handler, around: Sequence[Middleware]) -> Reply:
    proceed: Proceed = partial(_handle, mock, handler)
    for middleware in reversed(around):
        proceed = partial(_through, middleware, proceed)
    try:
        return await proceed(call)
    except Exception as error:
        log.exception("The mock failed on %s %r", call.request.method, call.request.path)
        return refuse_as_usual(mock, call, 500, f"The mock has a bug: {error}")


def _through(middleware: Middleware, proceed: Proceed, call: Call) -> Awaitable[Reply]:
    return middleware(call, proceed)


async def _handle(mock: Mock, handler: Handler, call: Call) -> Reply:
    try:
        result = handler(call, None)
        reply = result if isinstance(result, Reply) else await result
    except Refusal as refusal:
        # With its traceback it forms a cycle, which would keep the request until the collector came by.
        reply = mock.refuse(call, refusal.with_traceback(None))
    reply.headers = call.reply_headers | reply.headers
    if call.operation:
        _check(call.world.spec, call.operation, reply)
    if reply.events and faults.CUT in call.faults:  # here, where a frame is still one item
        reply.events = _first_frames(reply.events)
    return reply


def _readings(spec: Spec, path: str) -> list[str]:
    """The path without each base path that it starts with."""
    return [path[len(base) :] or "/" for base in spec.base_paths if (path + "/").startswith(base + "/")]


def _operate(mock: Mock, operation: Operation, call: Call, _: None) -> Reply | Awaitable[Reply]:
    _authenticate(mock, operation, call)
    account = call.credential.account if call.credential else None
    mock.admit(call, account)
    for name in call.faults:
        if name in mock.refusals:
            raise mock.refusals[name](call)
        if status := call.world.faults.known[name].status:
            raise mock.usual_refusal(call, status)
    if call.inputs.problems and (refusal := mock.refuse_invalid(call, call.inputs.problems)):
        raise refusal
    return mock.handler(operation)(call, account)


def _authenticate(mock: Mock, operation: Operation, call: Call) -> None:
    offered = False
    for schemes in filter(None, operation.security):
        tokens = [scheme.credential(call.request) for scheme in schemes]
        known = [
            mock.identify(call, s, token) if token else None for s, token in zip(schemes, tokens, strict=True)
        ]
        if all(known):
            call.credential = known[0]
            return
        offered = offered or any(scheme.offered(call.request) is not None for scheme in schemes)
    # Where a credential is optional, a bad one is still refused.
    if operation.secured or offered:
        raise mock.usual_refusal(call, 401)


def _not_found(mock: Mock, call: Call, _: None) -> Reply:
    spec, request = call.world.spec, call.request
    allowed = ", ".join(
        method for path in _readings(spec, request.path) for method in spec.router.methods(path)
    )
    if not allowed:
        return refuse_as_usual(mock, call, 404, "No operation has this path.")
    call.reply_headers["Allow"] = allowed
    return refuse_as_usual(mock, call, 405, f"This path takes {allowed}.")


def refuse_as_usual(mock: Mock, call: Call, status: int, message: str) -> Reply:
    refusal = mock.usual_refusal(call, status)
    refusal.message = message
    return mock.refuse(call, refusal)


def _check(spec: Spec, operation: Operation, reply: Reply) -> None:
    response = operation.response(reply.status)
    # A document may leave out a refusal that no server can avoid, such as 400 or 401.
    if response is None and reply.status >= 400:
        return
    headers = (*reply.headers.items(), ("content-type", reply.media_type))
    body = None if reply.events or reply.converse else reply.content()
    # A handler that gives bytes has kept them, and the same reply would only get the same verdict.
    kept = isinstance(reply.body, bytes) and len(reply.body) <= _LARGEST_REMEMBERED
    (_check_once if kept else _check_whole)(spec, operation, reply.status, headers, body)
    if (
        reply.events
        and response
        and (stream := media.select(response.content, media.essence(reply.media_type)))
    ):
        reply.events = _checked_events(partial(frame_problems, spec, stream), reply.events)
    if converse := reply.converse:
        checked = partial(_checked_message, spec, operation)
        reply.converse = lambda connection: converse(Sending(connection, checked))


def _check_whole(
    spec: Spec, operation: Operation, status: int, headers: tuple[tuple[str, str], ...], body: bytes | None
) -> None:
    named = {name.lower(): value for name, value in headers}
    if problems := reply_problems(spec, operation, status, named, body):
        raise OffSpec(problems)


_check_once = lru_cache(maxsize=128)(_check_whole)


async def _checked_events(
    check: Callable[[str, str], list[Problem]], events: AsyncIterator[Event | bytes]
) -> AsyncIterator[Event | bytes]:
    async for event in events:
        if isinstance(event, Event) and (problems := check(event.name or "message", event.text)):
            raise OffSpec(problems)
        yield event


def _checked_message(spec: Spec, operation: Operation, text: str) -> str:
    if problems := message_problems(spec, operation, "server", text):
        raise OffSpec(problems)
    return text


async def _first_frames(events: AsyncIterator[Event | bytes]) -> AsyncIterator[Event | bytes]:
    for _ in range(faults.FRAMES_BEFORE_CUT):
        if (event := await anext(events, None)) is not None:
            yield event
