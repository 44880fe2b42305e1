"""Request bodies, decoded by media type and checked against their schema."""

from io import BytesIO
from urllib.parse import parse_qsl

from troth.jsontext import Json, decode
from troth.spec import media
from troth.spec.document import Operation, Spec
from troth.spec.messages import Problem, Request, Upload
from troth.spec.values import convert, items_of, property_of, types_of


def read_body(spec: Spec, operation: Operation, request: Request) -> tuple[Json, list[Problem]]:
    content_type = request.headers.get("content-type", "")
    media_type = media.essence(content_type)
    if not operation.body or not (
        request.body or (media_type == media.FORM and media.FORM in operation.body)
    ):
        missing = Problem("body", "required", (), "a request body is required")
        return None, [missing] if operation.body_required else []
    described = media.select(operation.body, media_type)
    if described is None:
        accepted = " or ".join(operation.body)
        return None, [Problem("body", "media-type", (), f"the content type must be {accepted}")]
    try:
        if media.is_json(media_type):
            value = checked = decode(request.body)
        elif media_type in (media.FORM, media.MULTIPART):
            value = _typed(spec, described.schema, _fields(content_type, request.body))
            checked = _without_uploads(value)
        else:
            return request.body, []
    except ValueError as error:
        return None, [Problem("body", "syntax", (), f"cannot be read as {media_type}: {error}")]
    return value, spec.schemas.problems(described.schema_pointer, checked) if described.schema_pointer else []


def _fields(content_type: str, body: bytes) -> list[tuple[str, str | Upload]]:
    if media.essence(content_type) == media.FORM:
        return list(parse_qsl(body.decode(), keep_blank_values=True, errors="strict"))
    # Imported here because few APIs take uploads, and every mock would pay for it at start.
    from werkzeug.formparser import MultiPartParser
    from werkzeug.http import parse_options_header

    boundary = parse_options_header(content_type)[1].get("boundary")
    if not boundary:
        raise ValueError("the content type names no boundary")
    parser = MultiPartParser(stream_factory=lambda **_: BytesIO())  # type: ignore[arg-type]
    form, files = parser.parse(BytesIO(body), boundary.encode(), len(body))
    uploads = [
        (name, Upload(file.filename or "", file.read(), file.content_type or Upload("", b"").content_type))
        for name, file in files.items(multi=True)
    ]
    return [*form.items(multi=True), *uploads]


def _typed(spec: Spec, schema: Json, fields: list[tuple[str, str | Upload]]) -> dict[str, Json]:
    form: dict[str, Json] = {}
    for name, value in fields:
        own = property_of(spec.schemas, schema, name)
        many = "array" in types_of(spec.schemas, own)
        element = items_of(spec.schemas, own) if many else own
        typed = value if isinstance(value, Upload) else convert(spec.schemas, element, value)
        if many:
            form.setdefault(name, []).append(typed)
        else:
            form[name] = typed
    return form


def _without_uploads(value: Json) -> Json:
    """Schemas describe a file as a string."""
    if isinstance(value, dict):
        return {name: _without_uploads(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_without_uploads(inner) for inner in value]
    return value.content.decode("latin-1") if isinstance(value, Upload) else value
