"""The bytes that travelled, from the text that a recorder kept. None stands for a body that it lacks."""

import base64
import codecs
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlencode

from troth._audit.archive import Content, Sent, StreamEvent
from troth._json import decode_json_or_none
from troth._proxy.codings import unpacked
from troth.spec._wire import media

_GZIP = b"\x1f\x8b"
_MAX_UNPACKED = 32 * 2**20
_CHARSET = re.compile(r'charset="?([\w-]+)')
_XML_ENCODING = re.compile(r"""<\?xml[^>]*encoding=["']([\w-]+)""")
_FRAMING = 64  # bytes by which a recorder's `size` may exceed a whole body: a BOM, or gzip's own
# Windows-1252 as browsers read it, turned into Latin-1, whose characters are the bytes themselves.
_LATIN = {ord(text): byte for byte in range(128, 160) if (text := bytes([byte]).decode("cp1252", "ignore"))}


def sent_body(request: Sent, headers: Mapping[str, str]) -> bytes | None:
    posted = request.post_data or Content()
    length = _length(headers)
    media_type = media.essence(headers.get("content-type", ""))
    if not posted.text and posted.params and media_type == media.FORM:
        return urlencode(
            [(each.name or "", value) for each in posted.params for value in each.values()]
        ).encode()
    if not posted.text:
        bodiless = request.method.upper() not in ("POST", "PUT", "PATCH") and (request.body_size or 0) <= 0
        return b"" if length == 0 or (length is None and bodiless) else None
    body = _bytes(posted, headers, length)
    if body is None or "content-encoding" in headers or len(body) == length:
        return None if "content-encoding" in headers else body
    # Browsers leave the files out of a multipart form, and keep their names.
    if _parses(body) or (length is None and b"filename=" not in body):
        return body
    return None


def received_body(content: Content, headers: Mapping[str, str]) -> bytes | None:
    packed = "content-encoding" in headers
    length = None if packed else _length(headers)
    if not content.text:
        return b"" if length == 0 else None
    body = _bytes(content, headers, length)
    if body is None:
        return None
    if packed and (content.is_binary or content.encoding) and _looks_packed(body, headers):
        return _unpacked(body, content, headers)
    if packed and body.startswith(_GZIP):
        return None
    short = len(body) < (length or 0) - len(codecs.BOM_UTF8) or len(body) < (content.size or 0) - _FRAMING
    # Playwright's `size` is of the text as it garbled it.
    garbled = not content.encoding and content.size == len(content.text.encode()) != len(body)
    return body if not short or garbled or _parses(body) else None


def stream_of(events: list[StreamEvent]) -> bytes | None:
    """The stream that Chrome's events came from. A sanitized export has none of their data."""
    if any(event.data is None for event in events):
        return None
    data = [(event.data or "").replace("\n", "\ndata: ") for event in events]
    return "".join(
        f"event: {e.event_name}\ndata: {d}\n\n" for e, d in zip(events, data, strict=True)
    ).encode()


def verbatim(content: Content | None) -> bytes | None:
    if content is None or content.text is None:
        return None
    if content.encoding != "base64":
        return content.text.encode()
    try:
        return base64.b64decode("".join(content.text.split()), validate=True)
    except ValueError:
        return None


def _bytes(content: Content, headers: Mapping[str, str], length: int | None) -> bytes | None:
    text = content.text or ""
    content_type = headers.get("content-type", "").lower()
    if content.is_binary or (content.encoding == "base64" and text.startswith("[")):
        return _joined_chunks(content)
    if content.encoding == "base64":
        return verbatim(content)
    if "\ufffd" in text:  # the recorder has lost bytes here
        return None
    if media.is_json(media.essence(content_type)):
        return text.encode()
    if named := _CHARSET.search(content_type) or _XML_ENCODING.match(text):
        return _encoded(text, named[1])
    if not text.isascii():
        # Chrome and mitmproxy read such a body, an event stream for one, as a byte to a character.
        with suppress(UnicodeError):
            single = text.translate(_LATIN).encode("latin-1")
            if len(single) == length or single.decode():
                return single
    return text.encode()


def _encoded(text: str, charset: str) -> bytes | None:
    """HAR holds a text decoded, and whoever reads the body will decode it by the charset that it names."""
    for spelling in (text, text.translate(_LATIN)):
        with suppress(ValueError):
            return spelling.encode(media.charset(f";charset={charset}"))
    return None


def _joined_chunks(content: Content) -> bytes | None:
    """Polly.JS keeps a binary body as a JSON list of its chunks, in hex or in base64."""
    decode = base64.b64decode if content.encoding == "base64" else bytes.fromhex
    chunks = decode_json_or_none(content.text or "")
    try:
        return b"".join(map(decode, chunks if isinstance(chunks, list) else [content.text or ""]))
    except (ValueError, TypeError):
        return None


def _looks_packed(body: bytes, headers: Mapping[str, str]) -> bool:
    """HAR asks for a body without its content coding, but some recorders keep what travelled."""
    if body.startswith(_GZIP):
        return True
    try:
        body.decode()
    except UnicodeDecodeError:
        return media.is_json(media.essence(headers.get("content-type", "")))
    return False


def _unpacked(packed: bytes, content: Content, headers: Mapping[str, str]) -> bytes | None:
    body = unpacked(headers["content-encoding"], packed, _MAX_UNPACKED)
    is_whole = len(packed) in (_length(headers), content.size) or _parses(body or b"")
    return body if body and is_whole else None


def _length(headers: Mapping[str, str]) -> int | None:
    stated = headers.get("content-length", "")
    if stated.isdecimal() and len(stated) < 20:
        return int(stated)
    return None


def _parses(body: bytes) -> bool:
    """An object or a list that parses is whole, whatever sizes were noted before somebody edited it."""
    return isinstance(decode_json_or_none(body), dict | list)
