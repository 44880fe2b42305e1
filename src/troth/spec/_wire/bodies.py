"""Bodies, decoded by media type and checked against their schema."""

from troth._json import Json, decode_json, decode_reply_json
from troth.spec._document import Operation, Part, Spec
from troth.spec._messages import Problem, Request
from troth.spec._schema.roles import Role
from troth.spec._schema.validation_errors import MAX_PROBLEMS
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
    if described.variants:
        described = media.select_variant(described.variants, content_type) or described
    media_type, pointer = media.essence(content_type), described.schema_pointer
    if not is_readable(described, media_type):
        return body, []
    try:
        value = _decode(described, content_type, media_type, body, role)
    except ValueError as error:
        return None, [Problem("body", "syntax", (), f"cannot be read as {media_type}: {error}")]
    if media.is_json_lines(media_type):
        return value, _lines_problems(spec, described, value, role)
    checked, problems = value, []
    if media_type == media.MULTIPART:
        checked, problems = forms.without_uploads(value), forms.upload_problems(described.encoding, value)
    if pointer:
        problems += spec.schemas.problems(pointer, checked, role=role)
    return value, problems


def is_readable(described: Part, media_type: str) -> bool:
    """Whether a body of this type has a value that its schema can judge."""
    view = described.view
    if view.binary and view.types <= {"string"}:
        return False
    if media.is_json(media_type):
        return True
    if media.is_xml(media_type):
        return bool(view.types - {"string"})  # a string is the document's whole text
    if media_type == media.TEXT:
        return bool(view.types) and view.scalar
    forms_types = (media.FORM, media.MULTIPART)
    return media.is_json_lines(media_type) or media_type in forms_types


def _decode(described: Part, content_type: str, media_type: str, body: bytes, role: Role) -> Json:
    decode = decode_reply_json if role == "reply" else decode_json
    if media.is_json(media_type):
        return decode(body)
    view = described.view
    if media.is_json_lines(media_type):
        lines = (line.strip(b"\x1e \t\r") for line in body.split(b"\n"))
        return [decode(line) for line in lines if line]
    if media_type == media.FORM:
        return forms.read_form(view, described.encoding, body.decode())
    if media_type == media.MULTIPART:
        return forms.read_multipart(view, described.encoding, content_type, body)
    if media.is_xml(media_type):
        from troth.spec._wire.xml import read_xml

        # Without a charset in the header, XML names its own encoding.
        named = "charset" in media.parameters(content_type)
        return read_xml(view, body.decode(media.charset(content_type)) if named else body)
    text = body.decode(media.charset(content_type), errors="replace")
    return view.convert(text if "string" in view.types else text.strip())


def line_pointer(described: Part) -> str | None:
    """The schema of each line. Before `itemSchema` it was `schema`, unless that is of the whole."""
    if described.item_pointer or described.view.types & {"array", "string"}:
        return described.item_pointer
    return described.schema_pointer


def _lines_problems(spec: Spec, described: Part, values: list[Json], role: Role) -> list[Problem]:
    problems: list[Problem] = []
    if pointer := line_pointer(described):
        for index, value in enumerate(values):
            if len(problems) < MAX_PROBLEMS:
                problems += spec.schemas.problems(pointer, value, "body", index, role=role)
    whole = described.schema_pointer
    if not whole or described.view.types != {"array"}:
        return problems
    # It may also be meant for each line, where those are lists.
    if values and not any(spec.schemas.problems(whole, value, role=role) for value in values):
        return problems
    return problems + spec.schemas.problems(whole, values, role=role)
