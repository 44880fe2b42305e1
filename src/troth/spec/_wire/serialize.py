"""From typed values to a request: the reverse of `requests`."""

from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote

from troth._json import Json, encode
from troth.spec._messages import Request, Upload
from troth.spec._operations import Operation, Part
from troth.spec._wire import media
from troth.spec._wire.forms import UNSTATED, Encoding
from troth.spec._wire.styles import Style, text_of
from troth.spec.routing import VARIABLE, escaped, route_of

_BOUNDARY = "troth-7c1f0b9e4d2a"
_QUOTED = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A", "\\": "\\\\"})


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

    fixed = operation.path.partition("#")[0].partition("?")[2]
    pairs = [
        pair for pair in fixed.split("&") if pair and "{" not in pair and pair.split("=")[0] not in query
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
    filled = VARIABLE.sub(lambda m: style("path", m[1]).write_text(path[m[1]]), route_of(operation.path))
    # A client would resolve a segment of dots, and so call another operation.
    segments = (
        each.replace(".", "%2E") if each in (".", "..") else each for each in escaped(filled).split("/")
    )
    return Request(operation.method, "/".join(segments), "&".join(pairs), own, content)


def write_body(media_type: str, body: Json, described: Part | None = None) -> tuple[str, bytes]:
    """The content type and the bytes of a body. `described` gives the `encoding` of a form's fields."""
    essence, encodings = media.essence(media_type), described.encoding if described else {}
    if isinstance(body, bytes | Upload):
        return media_type, body if isinstance(body, bytes) else body.content
    if media.is_json(essence):
        return media_type, encode(body)
    if media.is_json_lines(essence) and not isinstance(body, str):
        start = b"\x1e" if essence.endswith("json-seq") else b""
        return media_type, b"".join(start + encode(line) + b"\n" for line in _items(body))
    if essence == media.FORM and isinstance(body, dict):
        return media_type, _form(encodings, body).encode()
    if essence.startswith("multipart/") and isinstance(body, dict):
        parts = [
            p for name, value in body.items() for p in _parts(name, value, encodings.get(name, UNSTATED))
        ]
        boundary = _BOUNDARY
        while any(boundary.encode() in part for part in parts):
            boundary += "x"
        content = b"".join(f"--{boundary}\r\n".encode() + part + b"\r\n" for part in parts)
        return f"{essence}; boundary={boundary}", content + f"--{boundary}--\r\n".encode()
    return media_type, text_of(body).encode(media.charset(media_type), errors="replace")


def _form(encodings: Mapping[str, Encoding], body: dict[str, Json]) -> str:
    pairs = []
    for name, value in body.items():
        encoding = encodings.get(name, UNSTATED)
        if encoding.style:
            pairs += encoding.style.write_pairs(value)
        elif value is not None:
            texts = [encode(value).decode()] if encoding.json else map(text_of, _items(value))
            pairs += [f"{quote(name, safe='')}={quote(text, safe='')}" for text in texts]
    return "&".join(pairs)


def _parts(name: str, value: Json, encoding: Encoding) -> Iterator[bytes]:
    items = _items(value)
    if encoding.style and not any(isinstance(item, Upload | bytes) for item in items):
        yield from (_part(own, unquote(text).encode()) for own, text in encoding.style.write_fields(value))
        return
    for item in items:
        if isinstance(item, bytes):
            item = Upload(name, item, media.concrete(encoding.content_type or media.BINARY))
        if isinstance(item, Upload):
            yield _part(name, item.content, item.content_type, item.filename)
        elif encoding.json or isinstance(item, dict | list):
            yield _part(name, encode(item), encoding.content_type if encoding.json else media.JSON)
        elif item is not None:
            yield _part(name, text_of(item).encode())


def _part(name: str, content: bytes, content_type: str | None = None, filename: str | None = None) -> bytes:
    head = f'Content-Disposition: form-data; name="{name.translate(_QUOTED)}"'
    if filename is not None:
        head += f'; filename="{filename.translate(_QUOTED)}"'
    if content_type:
        head += f"\r\nContent-Type: {' '.join(content_type.split())}"
    return f"{head}\r\n\r\n".encode() + content


def _items(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]
