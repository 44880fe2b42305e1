"""Whether a reply, a stream's frame or a socket's message is as the document describes it."""

from collections.abc import Iterable, Mapping

from troth._json import Json, decode_json_or_none, decode_reply_json
from troth.spec._document import Operation, Part, Response, Spec
from troth.spec._loader.grammar import FRAMES, MESSAGES
from troth.spec._messages import Problem
from troth.spec._operations import EVENT_FIELDS
from troth.spec._schema import pointers
from troth.spec._schema.dropped import ANY_VALUE
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media
from troth.spec._wire.bodies import is_readable, line_pointer, read_content

__all__ = [
    "BODILESS",
    "FRAMES",
    "MESSAGES",
    "frame_problems",
    "message_problems",
    "reply_problems",
    "stream_problems",
    "unread_reasons",
]

BODILESS = (101, 204, 304)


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
        return _json_problems(spec, line_pointer(stream), data.lstrip("\x1e")) if data.strip() else []
    if event in stream.raw.get(FRAMES, {}):
        return _json_problems(spec, pointers.join(stream.pointer, FRAMES, event), data)
    if stream.item_pointer is None:
        return []
    if _describes_data(spec.views.at(stream.item_pointer)):
        return _json_problems(spec, stream.item_pointer, data)
    return _event_problems(spec, stream.item_pointer, event, data, fields)


def stream_problems(
    spec: Spec, stream: Part, events: Iterable[tuple[str, str, Mapping[str, Json]]]
) -> list[Problem]:
    """Check what `frame_problems` cannot, in a stream that has ended: the number and the order of its events.

    Each event is its name, its data, and its `id` and `retry`.
    """
    if not (stream.lists_events and stream.schema_pointer) or _describes_data(stream.view.items):
        return []
    listed = []
    for index, (event, data, fields) in enumerate(events):
        view = stream.view.item(index)
        readings = _readings(event, data, fields)
        listed.append(next((each for each in readings if view.accepts(each, None)), readings[0]))
    problems = spec.schemas.problems(stream.schema_pointer, listed)
    # What is wrong inside an event has been said of its frame, if all have one schema.
    return [
        each for each in problems if not each.field or "itemSchema" in stream.raw or not stream.item_pointer
    ]


def unread_reasons(
    spec: Spec, operation: Operation, status: int, content_type: str, body: bytes | None
) -> list[str]:
    """Why a reply's body was not held to all that the document says of it. None is any body."""
    response, media_type = operation.response(status), media.essence(content_type)
    described = media.select(response.content, media_type) if response else None
    if described is None:
        return []
    described = media.select_variant(described.variants, content_type) or described
    structured = bool(described.view.types - {"string"})
    if media_type == media.EVENT_STREAM:
        schemas = [pointers.join(described.pointer, FRAMES, name) for name in described.raw.get(FRAMES, ())]
        whole = described.schema_pointer if described.lists_events else None
        schemas += filter(None, [described.item_pointer, whole])
        if structured and not schemas:
            return ["`schema` may be of the stream, an event or its data: use `itemSchema` to say which"]
    elif structured and not is_readable(described, media_type):
        return [f"troth cannot read {media_type} by a schema"]
    else:
        schemas = list(filter(None, [described.schema_pointer, described.item_pointer]))
    return [reason for schema in schemas for reason in _schema_gaps(spec, schema, media_type, body)]


def _schema_gaps(spec: Spec, schema: str, media_type: str, body: bytes | None) -> list[str]:
    if not spec.schemas.compiles(schema, "reply"):
        return [f"the schema at {schema} cannot be compiled"]
    if not spec.dropped_parts(schema):
        return []
    readable = body is not None and media.is_json(media_type)
    return spec.dropped_parts(schema, decode_json_or_none(body or b"") if readable else ANY_VALUE)


def message_problems(spec: Spec, operation: Operation, sender: str, text: str) -> list[Problem]:
    """Check one text message from the `server` or the `client`."""
    if sender not in operation.raw.get(MESSAGES, {}):
        return []
    return _json_problems(spec, pointers.join(operation.pointer, MESSAGES, sender), text)


def _describes_data(item: SchemaView) -> bool:
    """Whether the author has described an event's data, where the standard has the whole event."""
    return not item.properties.keys() <= EVENT_FIELDS


def _readings(event: str, data: str, fields: Mapping[str, Json] | None) -> list[Json]:
    """An event is valid with its data as JSON or as text, and with the default name spelled out or not."""
    try:
        payloads = [decode_reply_json(data), data]
    except ValueError:
        payloads = [data]
    names = [{"event": "message"}, {}] if event in ("", "message") else [{"event": event}]
    return [{**(fields or {}), **name, "data": payload} for payload in payloads for name in names]


def _event_problems(
    spec: Spec, schema: str, event: str, data: str, fields: Mapping[str, Json] | None
) -> list[Problem]:
    failures = []
    for reading in _readings(event, data, fields):
        problems = spec.schemas.problems(schema, reading, role="event")
        if fields is None:
            problems = [each for each in problems if each.field not in (("id",), ("retry",))]
        if not problems:
            return []
        failures.append(problems)
    return min(failures, key=len)


def _json_problems(spec: Spec, schema: str | None, text: str) -> list[Problem]:
    try:
        value: Json = decode_reply_json(text)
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
            problems += _header_value_problems(spec, header, header.schema_pointer, name, text)
    return problems


def _header_value_problems(spec: Spec, header: Part, schema: str, name: str, text: str) -> list[Problem]:
    lines = text.split("\n")  # several Set-Cookie lines, which commas cannot join
    try:
        if header.view.array and name.lower() == "set-cookie":
            values = [[header.view.items.convert(line) for line in lines]]
        else:
            values = [header.style.read_text(header.view, line) for line in lines]
    except ValueError as error:
        return [Problem("header", "syntax", (name,), f"cannot be read: {error}")]
    # The document can describe only one cookie, and a reply may set others beside it.
    return min(
        (spec.schemas.problems(schema, each, "header", name, role="reply") for each in values), key=len
    )
