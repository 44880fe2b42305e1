"""From typed values to a request: the reverse of `requests`."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from troth._json import Json, encode_json
from troth.spec._document import Operation, Part
from troth.spec._messages import Request, Upload
from troth.spec._routing import VARIABLE, escaped, fixed_query, route_of
from troth.spec._schema.regex import pattern_matches
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media
from troth.spec._wire.forms import UNSTATED, Encoding, as_items
from troth.spec._wire.styles import Style, text_of

_BOUNDARY = "troth-7c1f0b9e4d2a"


class _FormPart(NamedTuple):
    name: str
    content: bytes
    content_type: str | None = None
    filename: str | None = None


def write_request(
    operation: Operation,
    path: Mapping[str, Json],
    query: Mapping[str, Json],
    headers: Mapping[str, Json],
    body: Json,
    media_type: str | None = None,
    cookies: Mapping[str, Json] | None = None,
) -> Request:
    """Encode a request. A body or a parameter of None is left out, and a body of bytes goes as it is."""
    declared = {parameter.key: parameter for parameter in operation.parameters}

    def style(where: str, name: str) -> Style:
        parameter = declared.get((where, name))
        return parameter.style if parameter else Style.of(name, where, {})

    pairs = [
        f"{quote(name)}={quote(value)}".removesuffix("=")
        for name, value in fixed_query(operation.path).items()
        if query.get(name) is None
    ]
    for name, value in query.items():
        if whole := declared.get(("querystring", name)):
            form = whole.style.content == media.FORM and isinstance(value, dict)
            pairs.append(_form(whole.encoding, value) if form else whole.style.write_text(value))
        else:
            pairs += style("query", name).write_pairs(value)
    own, content = {}, b""
    if body is not None:
        media_type = media_type or media.concrete(next(iter(operation.body), media.JSON))
        described = media.select(operation.body, media.essence(media_type))
        own["content-type"], content = write_body(media_type, body, described)
    for name, value in headers.items():
        if value is not None:
            own[name.lower()] = style("header", name.lower()).write_text(value)
    if crumbs := [
        p for name, value in (cookies or {}).items() for p in style("cookie", name).write_pairs(value)
    ]:
        own["cookie"] = "; ".join(filter(None, [own.get("cookie"), *crumbs]))
    return Request(operation.method, _path(operation, path), "&".join(pairs), own, content)


def _path(operation: Operation, values: Mapping[str, Json]) -> str:
    declared = {each.name: each for each in operation.parameters if each.where == "path"}

    def fill(name: str) -> str:
        parameter = declared.get(name)
        if parameter is None:
            return Style.of(name, "path", {}).write_text(values[name])
        text = parameter.style.write_text(values[name])
        # Any other value's slashes, or an empty segment, could lead to another operation.
        fits = parameter.sends_slashes and pattern_matches(parameter.span or "", unquote(text))
        if fits and all(text.split("%2F")):
            return text.replace("%2F", "/")
        return text

    filled = escaped(VARIABLE.sub(lambda variable: fill(variable[1]), route_of(operation.path)))
    # A client would resolve a segment of dots, and so call another operation.
    return "/".join(each.replace(".", "%2E") if each in (".", "..") else each for each in filled.split("/"))


def write_body(media_type: str, body: Json, described: Part | None = None) -> tuple[str, bytes]:
    """The content type and the bytes of a body. `described` lays out XML, and the fields of a form."""
    essence = media.essence(media_type)
    encodings = described.encoding if described else {}
    view = described.view if described and described.views else None
    if isinstance(body, bytes):
        return media_type, body
    if isinstance(body, Upload):
        return media_type, body.content
    if media.is_json(essence):
        return media_type, encode_json(body)
    if media.is_json_lines(essence) and not isinstance(body, str):
        start = b"\x1e" if essence.endswith("json-seq") else b""
        return media_type, b"".join(start + encode_json(line) + b"\n" for line in as_items(body))
    if media.is_xml(essence) and view and (view.types - {"string"} or not isinstance(body, str)):
        return media_type, _xml(view, body)
    if essence == media.FORM and isinstance(body, dict):
        return media_type, _form(encodings, body).encode()
    if essence.startswith("multipart/") and isinstance(body, dict):
        parts = [
            part
            for name, value in body.items()
            for part in _parts(name, value, encodings.get(name, UNSTATED), view and view.property(name))
        ]
        return _multipart(essence, parts)
    return media_type, text_of(body).encode(media.charset(media_type), errors="replace")


def _xml(view: SchemaView, value: Json) -> bytes:
    from troth.spec._wire.xml import write_xml  # few APIs need it, and every start would pay for it

    return write_xml(view, value)


def _form(encodings: Mapping[str, Encoding], body: dict[str, Json]) -> str:
    pairs = []
    for name, value in body.items():
        encoding = encodings.get(name, UNSTATED)
        if encoding.style:
            pairs += encoding.style.write_pairs(value)
        elif value is not None:
            texts = [encode_json(value).decode()] if encoding.json else map(text_of, as_items(value))
            pairs += [f"{quote(name, safe='')}={quote(text, safe='')}" for text in texts]
    return "&".join(pairs)


def _parts(name: str, value: Json, encoding: Encoding, view: SchemaView | None) -> Iterator[_FormPart]:
    items = as_items(value)
    if encoding.style and not any(isinstance(item, Upload | bytes) for item in items):
        yield from (
            _FormPart(own, unquote(text).encode()) for own, text in encoding.style.write_fields(value)
        )
        return
    stated = encoding.content_type and media.concrete(encoding.content_type)
    for item in items:
        if isinstance(item, bytes):
            item = Upload(name, item)
        if isinstance(item, Upload):
            unlabelled = item.content_type == media.BINARY and not encoding.admits(media.BINARY)
            yield _FormPart(name, item.content, stated if unlabelled else item.content_type, item.filename)
        elif encoding.json:
            yield _FormPart(name, encode_json(item), stated)
        elif isinstance(item, dict) and view and media.is_xml(stated or ""):
            yield _FormPart(name, _xml(view.items if view.array else view, item), stated)
        elif isinstance(item, dict | list):
            yield _FormPart(name, encode_json(item), media.JSON)
        elif item is not None:
            yield _FormPart(name, text_of(item).encode(), None if media.is_json(stated or "") else stated)


def _multipart(media_type: str, parts: list[_FormPart]) -> tuple[str, bytes]:
    from urllib3.fields import RequestField
    from urllib3.filepost import encode_multipart_formdata

    boundary = _BOUNDARY
    while any(boundary.encode() in part.content for part in parts):
        boundary += "x"
    fields = []
    for part in parts:
        # Parsers read a backslash between quotes as an escape.
        name, filename = (text and text.replace("\\", "\\\\") for text in (part.name, part.filename))
        field = RequestField(name or "", part.content, filename)
        field.make_multipart(content_type=" ".join((part.content_type or "").split()))
        fields.append(field)
    return f"{media_type}; boundary={boundary}", encode_multipart_formdata(fields, boundary)[0]
