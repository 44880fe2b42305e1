"""Whether a reply, a stream's frame or a socket's message is as the document describes it."""

from collections.abc import Mapping

from troth._json import Json, decode
from troth.spec._loader.grammar import FRAMES, MESSAGES
from troth.spec._messages import Problem
from troth.spec._operations import Operation, Part, Response, Spec
from troth.spec._schema import pointers
from troth.spec._wire import media
from troth.spec._wire.bodies import line_pointer, read_content

__all__ = ["BODILESS", "FRAMES", "MESSAGES", "frame_problems", "message_problems", "reply_problems"]

BODILESS = (101, 204, 304)
_EVENT_FIELDS = {"event", "data", "id", "retry"}


def reply_problems(
    spec: Spec, operation: Operation, status: int, headers: Mapping[str, str], body: bytes | None
) -> list[Problem]:
    """Check a reply. Header names are in lower case, and a body of None was not seen whole."""
    response = operation.response(status)
    if response is None:
        listed = ", ".join(operation.responses)
        # A document that lists only refusals has left out the success, and cannot mean that there is none.
        if not listed or (status // 100 == 2 and all(name[0] in "45" for name in operation.responses)):
            return []
        return [Problem("status", "undocumented", (), f"{status} is not one of {listed}")]
    problems = _header_problems(spec, response, headers)
    if not response.content or status in BODILESS:
        return problems
    content_type = headers.get("content-type", "")
    media_type = media.essence(content_type)
    described = media.select(response.content, media_type)
    if described is None:
        message = f"{media_type or 'no content type'} is not one of {', '.join(response.content)}"
        return [*problems, Problem("content-type", "undocumented", (), message)]
    if body is None or operation.method == "HEAD":
        return problems
    return problems + read_content(spec, described, content_type, body, "reply")[1]


def frame_problems(
    spec: Spec, stream: Part, event: str, data: str, fields: Mapping[str, Json] | None = None
) -> list[Problem]:
    """Check one server-sent event, or one line of NDJSON given as `data`.

    `fields` are the event's `id` and `retry`. Without them, neither is asked for.
    """
    if media.is_json_lines(stream.media_type):
        return _json_problems(spec, line_pointer(spec, stream), data.lstrip("\x1e")) if data.strip() else []
    if event in stream.raw.get(FRAMES, {}):
        return _json_problems(spec, pointers.join(stream.pointer, FRAMES, event), data)
    # Before 3.2 nothing says whether `schema` is of the stream, an event or its data, so it judges none.
    if stream.item_pointer is None:
        return []
    properties = spec.schemas.shape(stream.item_pointer).properties
    if properties and not properties.keys() <= _EVENT_FIELDS:  # the author has described the data
        return _json_problems(spec, stream.item_pointer, data)
    return _event_problems(spec, stream.item_pointer, event, data, fields)


def message_problems(spec: Spec, operation: Operation, sender: str, text: str) -> list[Problem]:
    """Check one text message from the `server` or the `client`."""
    if sender not in operation.raw.get(MESSAGES, {}):
        return []
    return _json_problems(spec, pointers.join(operation.pointer, MESSAGES, sender), text)


def _event_problems(
    spec: Spec, schema: str, event: str, data: str, fields: Mapping[str, Json] | None
) -> list[Problem]:
    """An event is valid with its data as JSON or as text, and with the default name spelled out or not."""
    try:
        payloads = [decode(data), data]
    except ValueError:
        payloads = [data]
    names = [{"event": "message"}, {}] if event in ("", "message") else [{"event": event}]
    readings = ({**(fields or {}), **name, "data": payload} for payload in payloads for name in names)
    failures = []
    for reading in readings:
        problems = spec.schemas.problems(schema, reading, role="event")
        problems = [p for p in problems if fields is not None or p.field not in (("id",), ("retry",))]
        if not problems:
            return []
        failures.append(problems)
    return min(failures, key=len)


def _json_problems(spec: Spec, schema: str | None, text: str) -> list[Problem]:
    try:
        value: Json = decode(text)
    except ValueError as error:
        return [Problem("body", "syntax", (), f"is not JSON: {error}")]
    return spec.schemas.problems(schema, value, role="reply") if schema else []


def _header_problems(spec: Spec, response: Response, headers: Mapping[str, str]) -> list[Problem]:
    problems = []
    for name, header in response.headers.items():
        text = headers.get(name.lower())
        if text is None and header.required:
            problems.append(Problem("header", "required", (name,), "is required but missing"))
        elif text is not None and header.schema_pointer:
            try:
                value = header.style.read_text(spec.schemas.shape(header.schema_pointer), text)
            except ValueError as error:
                problems.append(Problem("header", "syntax", (name,), f"cannot be read: {error}"))
            else:
                problems += spec.schemas.problems(header.schema_pointer, value, "header", name, role="reply")
    return problems
