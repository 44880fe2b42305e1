"""From a routed request to its reply: authenticate, validate, apply faults and stubs, handle, and check."""

import logging
from collections.abc import AsyncIterator, Awaitable, Sequence
from dataclasses import replace
from functools import partial

from troth._json import decode_json_or_none
from troth.serving import _faults
from troth.serving._http.authentication import authenticate
from troth.serving._http.reply_checks import OffSpec, check_reply
from troth.serving._mock import Call, Handler, Middleware, Mock, Proceed
from troth.serving._replies import Event, Refusal, Reply
from troth.serving._stubs import Active, merged
from troth.spec import Operation, media
from troth.spec._operations import Part
from troth.spec._wire.replies import BODILESS

log = logging.getLogger("troth.mock")


async def answer(mock: Mock, call: Call, handler: Handler, around: Sequence[Middleware]) -> Reply:
    proceed: Proceed = partial(_handle, mock, handler)
    for middleware in reversed(around):
        proceed = partial(_through, middleware, proceed)
    try:
        return await proceed(call)
    except Exception as error:
        if call.stub and isinstance(error, OffSpec):
            return refuse_as_usual(mock, call, 500, f"Stub {call.stub} is wrong: {error}")
        log.exception("The mock failed on %s %r", call.request.method, call.request.path)
        return refuse_as_usual(mock, call, 500, f"The mock has a bug: {error}")


def operate(mock: Mock, operation: Operation, call: Call, _: None) -> Reply | Awaitable[Reply]:
    """The handler of a documented operation."""
    try:
        authenticate(mock, operation, call)
        account = call.credential.account if call.credential else None
        mock.admit(call, account)
        if call.inputs.problems:
            _refuse_as_asked(mock, call)
            _validate(mock, call)
    except Refusal as refusal:
        call.near_misses = tuple(call.world.stubs.passed_over(operation.id, refusal.status))
        raise
    return steer(mock, operation, mock.handler(operation), call, account)


def steer(
    mock: Mock, operation: Operation, handler: Handler, call: Call, account: object
) -> Reply | Awaitable[Reply]:
    """Answer an accepted request from a fault, a stub or a recording, or else from its handler."""
    world = call.world
    if world.faults.queued and not call.header(_faults.HEADER):
        waiting = world.faults.next_for(operation)
        if waiting and waiting.fault.name != _faults.RESET:  # it is too late for that
            call.queued, call.faults = waiting, world.faults.spend(waiting)
    if call.faults:
        _refuse_as_asked(mock, call)
    if world.player:
        handler = partial(_replay_or, handler)
    if world.stubs:
        active, near_misses = world.stubs.choose(operation.id, call.request, call.inputs)
        call.near_misses = tuple(near_misses)
        if active:
            active.stub.answered += 1
            return _stubbed(mock, call, active, handler, account)
    return handler(call, account)


def refuse_as_usual(mock: Mock, call: Call, status: int, message: str) -> Reply:
    refusal = mock.usual_refusal(call, status)
    refusal.message = call.refusal = message
    return mock.refuse(call, refusal)


def _through(middleware: Middleware, proceed: Proceed, call: Call) -> Awaitable[Reply]:
    return middleware(call, proceed)


async def _handle(mock: Mock, handler: Handler, call: Call) -> Reply:
    try:
        result = handler(call, None)
        reply = result if isinstance(result, Reply) else await result
    except Refusal as refusal:
        call.refusal = call.refusal or refusal.message
        # With its traceback it forms a cycle, which would keep the request until the collector came by.
        reply = mock.refuse(call, refusal.with_traceback(None))
    if call.queued and call.queued.fault.on_success and (reply.status >= 400 or call.unchecked):
        call.world.faults.put_back(call.queued)
        call.faults = {}
    reply.headers = call.reply_headers | reply.headers
    if call.operation and not call.unchecked:
        check_reply(call.world.spec, call.operation, reply)
    if reply.events and _faults.CUT in call.faults:  # here, where a frame is still one item
        reply.events = _first_frames(reply.events)
    return reply


def _validate(mock: Mock, call: Call) -> None:
    # What the recorded server made of a request counts for more than what the document says of it.
    if call.world.player and call.world.player.holds(call.request):
        return
    if refusal := mock.refuse_invalid(call, call.inputs.problems):
        call.refusal = "The request breaks the document: " + "; ".join(map(str, call.inputs.problems))
        raise refusal


def _refuse_as_asked(mock: Mock, call: Call) -> None:
    for name in call.faults:
        status = call.world.faults.named(name).status
        if name in mock.refusals or status:
            call.refusal = f"The fault {name} asked for this refusal."
        if name in mock.refusals:
            raise mock.refusals[name](call)
        if status:
            raise _refusal_with(mock, call, status)


def _refusal_with(mock: Mock, call: Call, status: int) -> Refusal:
    """The API's refusal with exactly this status, whether or not the API has one of its own."""
    refusal = mock.usual_refusal(replace(call, faults={f"status-{status}": ""}), status)
    return refusal if refusal.status == status else Mock.usual_refusal(mock, call, status)


def _replay_or(handler: Handler, call: Call, account: object) -> Reply | Awaitable[Reply]:
    recorded = call.world.player.play(call.request) if call.world.player else None
    if recorded is None:
        return handler(call, account)
    call.replayed = call.unchecked = True
    return recorded.reply(call.base_url + call.base_path, call.base_url)


async def _stubbed(mock: Mock, call: Call, active: Active, handler: Handler, account: object) -> Reply:
    stub = active.stub
    if active.status and active.content is not None:
        # Middleware expects JSON as a value, of which each request needs its own copy.
        value = decode_json_or_none(active.content) if isinstance(stub.json, dict | list) else None
        reply = Reply(active.status, (active.content or None) if value is None else value)
        call.unchecked = True  # it was checked when it was added
    elif active.status and active.status >= 400:
        reply = mock.refuse(call, _refusal_with(mock, call, active.status))
    else:
        reply = await _real_reply(mock, call, active.status, handler, account)
        if obstacle := _obstacle(active, reply):
            stub.answered -= 1
            call.near_misses += (f"stub {stub.id}: {obstacle}",)
            return reply
        reply.status = active.status or reply.status
    call.stub = stub.id
    call.unchecked = call.unchecked or not stub.valid
    if active.merge is not None:
        described = _described(call, reply) if stub.valid else None
        view = described.view if described else call.world.spec.views.at(None)
        reply.body = merged(decode_json_or_none(reply.content()), active.merge, view)
    replaced = {name.lower() for name in active.headers}
    reply.headers = {name: text for name, text in reply.headers.items() if name.lower() not in replaced}
    reply.headers |= active.headers
    reply.media_type = active.media_type or reply.media_type
    return reply


async def _real_reply(mock: Mock, call: Call, status: int | None, handler: Handler, account: object) -> Reply:
    """What the mock would have said, with the stub's status if it can give that."""
    faults, name = call.faults, f"status-{status}"
    if name in call.world.faults.known and call.world.faults.known[name].fits(call.operation):
        call.faults = faults | {name: ""}
    try:
        result = handler(call, account)
        return result if isinstance(result, Reply) else await result
    except Refusal as refusal:
        return mock.refuse(call, refusal.with_traceback(None))
    finally:
        call.faults = faults


def _described(call: Call, reply: Reply) -> Part | None:
    response = call.operation.response(reply.status) if call.operation else None
    return media.select(response.content, media.essence(reply.media_type)) if response else None


def _obstacle(active: Active, real: Reply) -> str:
    """Why a stub cannot be laid over the real reply, if it cannot."""
    if real.status >= 400:
        return f"the real reply is a refusal, with {real.status}"
    is_json = media.is_json(media.essence(real.media_type)) and real.body is not None
    if active.merge is not None and (real.status in BODILESS or not is_json):
        return "the real reply has no JSON body to merge into"
    return ""


async def _first_frames(events: AsyncIterator[Event | bytes]) -> AsyncIterator[Event | bytes]:
    for _ in range(_faults.FRAMES_BEFORE_CUT):
        if (event := await anext(events, None)) is not None:
            yield event
