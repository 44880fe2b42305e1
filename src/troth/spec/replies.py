"""Whether a reply, a stream's frame or a socket's message is as the document describes it."""

from collections.abc import Mapping

from troth.jsontext import Json, decode
from troth.spec import media, pointers
from troth.spec.document import Operation, Part, Response, Spec
from troth.spec.messages import Problem
from troth.spec.values import convert

# OpenAPI 3.1 cannot describe either of these, so errata do, under names of our own.
FRAMES = "x-troth-frames"  # on a media type: the schema of each event's JSON data, by event name
MESSAGES = "x-troth-messages"  # on an operation: the schema of what the `server` and the `client` send

BODILESS = (101, 204, 304)


def reply_problems(
    spec: Spec, operation: Operation, status: int, headers: Mapping[str, str], body: bytes | None
) -> list[Problem]:
    """Check a reply. Header names are in lower case, and a body of None was not seen whole."""
    response = operation.response(status)
    if response is None:
        listed = ", ".join(operation.responses)
        return [Problem("status", "undocumented", (), f"{status} is not one of {listed}")]
    problems = _header_problems(spec, response, headers)
    if not response.content or status in BODILESS:
        return problems
    media_type = media.essence(headers.get("content-type", ""))
    described = media.select(response.content, media_type)
    if described is None:
        message = f"{media_type or 'no content type'} is not one of {', '.join(response.content)}"
        return [*problems, Problem("content-type", "undocumented", (), message)]
    if body is None or operation.method == "HEAD" or not media.is_json(media_type):
        return problems
    return problems + _json_problems(spec, described.schema_pointer, body)


def frame_problems(spec: Spec, stream: Part, event: str, data: str) -> list[Problem]:
    """Check one server-sent event. One with a name that the document does not list has no schema to break."""
    if event not in stream.raw.get(FRAMES, {}):
        return []
    return _json_problems(spec, pointers.join(stream.pointer, FRAMES, event), data)


def message_problems(spec: Spec, operation: Operation, sender: str, text: str) -> list[Problem]:
    """Check one text message from the `server` or the `client`."""
    if sender not in operation.raw.get(MESSAGES, {}):
        return []
    return _json_problems(spec, pointers.join(operation.pointer, MESSAGES, sender), text)


def _json_problems(spec: Spec, schema: str | None, text: bytes | str) -> list[Problem]:
    try:
        value: Json = decode(text)
    except ValueError as error:
        return [Problem("body", "syntax", (), f"is not JSON: {error}")]
    return spec.schemas.problems(schema, value) if schema else []


def _header_problems(spec: Spec, response: Response, headers: Mapping[str, str]) -> list[Problem]:
    problems = []
    for name, header in response.headers.items():
        text = headers.get(name.lower())
        if text is None and header.required:
            problems.append(Problem("header", "required", (name,), "is required but missing"))
        elif text is not None and header.schema_pointer:
            value = convert(spec.schemas, header.schema, text)
            problems += spec.schemas.problems(header.schema_pointer, value, "header", name)
    return problems
