"""A mock never sends what its own document forbids."""

from collections.abc import AsyncIterator, Callable
from functools import lru_cache, partial

from troth.serving._replies import FRAMING_HEADERS, Event, Reply, Sending
from troth.spec import Operation, Problem, Spec, media
from troth.spec._wire.replies import frame_problems, message_problems, reply_problems

_LARGEST_REMEMBERED = 2**16  # bytes of a body


class OffSpec(Exception):
    """The mock was about to send what its own spec forbids."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("the reply breaks the spec: " + "; ".join(map(str, problems)))


def check_reply(spec: Spec, operation: Operation, reply: Reply) -> None:
    """Raise OffSpec for a wrong reply, and make a stream or a socket raise it for a wrong message."""
    response = operation.response(reply.status)
    # A document may leave out a refusal that no server can avoid, such as 400 or 401.
    if response is None and reply.status >= 400:
        return
    body = None if reply.events or reply.converse else reply.content()
    # A handler that gives bytes has kept them, and the same reply would only get the same verdict.
    is_kept = isinstance(reply.body, bytes) and len(reply.body) <= _LARGEST_REMEMBERED
    check = _check_once if is_kept else _check_whole
    check(spec, operation, reply.status, reply.media_type, tuple(reply.headers.items()), body)
    if reply.events and response:
        stream = media.select(response.content, media.essence(reply.media_type))
        if stream:
            reply.events = _checked_events(partial(frame_problems, spec, stream), reply.events)
    if converse := reply.converse:
        checked = partial(_checked_message, spec, operation)
        reply.converse = lambda connection: converse(Sending(connection, checked))


def _check_whole(
    spec: Spec,
    operation: Operation,
    status: int,
    media_type: str,
    headers: tuple[tuple[str, str], ...],
    body: bytes | None,
) -> None:
    named = {name.lower(): value for name, value in headers} if headers else {}
    named["content-type"] = media_type
    found = reply_problems(spec, operation, status, named, body)
    if found and (problems := [problem for problem in found if not _is_added_later(problem)]):
        raise OffSpec(problems)


_check_once = lru_cache(maxsize=128)(_check_whole)


def _is_added_later(problem: Problem) -> bool:
    return problem.where == "header" and str(problem.field[0]).lower() in {*FRAMING_HEADERS, "date"}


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
