"""Bodies, decoded by media type and checked against their schema."""

from troth._json import Json, decode
from troth.spec._messages import Problem, Request
from troth.spec._operations import Operation, Part, Spec
from troth.spec._schema.roles import Role
from troth.spec._schema.validation_errors import MOST_PROBLEMS
from troth.spec._wire import forms, media


def read_body(spec: Spec, operation: Operation, request: Request) -> tuple[Json, list[Problem]]:
    if not operation.body:
        return None, []
    content_type = request.headers.get("content-type", "")
    media_type = media.essence(content_type)
    # No bytes are a body all the same where they are an empty form or text that the operation needs.
    blank = (
        operation.body_required and media_type in operation.body and media_type in (media.FORM, media.TEXT)
    )
    if not request.body and not blank:
        missing = Problem("body", "required", (), "a request body is required")
        return None, [missing] if operation.body_required else []
    described = media.select(operation.body, media_type or media.BINARY)
    if described is None:
        accepted = " or ".join(operation.body)
        return None, [Problem("body", "media-type", (), f"the content type must be {accepted}")]
    return read_content(spec, described, content_type, request.body, "request")


def read_content(
    spec: Spec, described: Part, content_type: str, body: bytes, role: Role
) -> tuple[Json, list[Problem]]:
    """The value of a body, and its problems. One of a type that troth cannot look into stays bytes."""
    media_type, pointer = media.essence(content_type), described.schema_pointer
    shape = spec.schemas.shape(pointer)
    value: Json
    try:
        if shape.binary and shape.types <= {"string"}:
            return body, []
        if media.is_json(media_type):
            value = checked = decode(body)
        elif media.is_json_lines(media_type):
            lines = (line.strip(b"\x1e \t\r") for line in body.split(b"\n"))
            value = [decode(line) for line in lines if line]
            return value, _lines_problems(spec, described, value, role)
        elif media_type == media.FORM:
            value = checked = forms.read_form(shape, described.encoding, body.decode())
        elif media_type == media.MULTIPART:
            value = forms.read_multipart(shape, described.encoding, content_type, body)
            checked = forms.without_uploads(value)
        elif media_type == media.TEXT and shape.types and shape.scalar:
            text = body.decode(media.charset(content_type), errors="replace")
            value = checked = shape.convert(text if "string" in shape.types else text.strip())
        else:
            return body, []
    except ValueError as error:
        return None, [Problem("body", "syntax", (), f"cannot be read as {media_type}: {error}")]
    return value, spec.schemas.problems(pointer, checked, role=role) if pointer else []


def line_pointer(spec: Spec, described: Part) -> str | None:
    """The schema of each line. Before `itemSchema` it was `schema`, unless that is of the whole."""
    types = spec.schemas.shape(described.schema_pointer).types
    return described.item_pointer or (None if types & {"array", "string"} else described.schema_pointer)


def _lines_problems(spec: Spec, described: Part, values: list[Json], role: Role) -> list[Problem]:
    problems: list[Problem] = []
    if pointer := line_pointer(spec, described):
        for index, value in enumerate(values):
            if len(problems) < MOST_PROBLEMS:
                problems += spec.schemas.problems(pointer, value, "body", index, role=role)
    whole = described.schema_pointer
    if whole and spec.schemas.shape(whole).types == {"array"}:
        # It may also be meant for each line, where those are lists.
        each = values and not any(spec.schemas.problems(whole, value, role=role) for value in values)
        problems += [] if each else spec.schemas.problems(whole, values, role=role)
    return problems
