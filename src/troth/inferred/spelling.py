"""A value as the bytes of a media type that is not JSON."""

import base64
import csv
import io
import re
from xml.etree.ElementTree import Element, SubElement, tostring

from troth._inference import Outline
from troth._json import Json, encode
from troth.spec._wire import media
from troth.spec._wire.serialize import write_body
from troth.spec._wire.styles import text_of

# One grey pixel, so that a page shows an image where it expects one.
_IMAGES = {
    "image/png": base64.b64decode(
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="
    ),
    "image/svg+xml": b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>',
}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def spell(value: Json, media_type: str, outline: Outline) -> tuple[str, bytes]:
    """The content type, which a multipart body adds to, and the content."""
    if isinstance(value, bytes):
        return media_type, value
    if media_type in _IMAGES:
        return media_type, _IMAGES[media_type]
    if media_type.endswith("xml") and not (isinstance(value, str) and value.startswith("<")):
        root = Element(_tag(outline, outline.names[0].rpartition("/")[2] if outline.names else "response"))
        _fill(root, value, outline)
        return media_type, tostring(root, "utf-8", xml_declaration=True)
    if media_type == "text/csv" and isinstance(value, list) and all(isinstance(row, dict) for row in value):
        return media_type, _table(value)
    if isinstance(value, dict | list) and not (
        media_type == media.FORM or media_type.startswith("multipart/")
    ):
        return media_type, encode(value)
    whole = media_type.startswith("multipart/") and not isinstance(value, dict)
    return write_body(media_type, {"file": text_of(value).encode()} if whole else value)


def _table(rows: list[dict[str, Json]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows({name: text_of(cell) for name, cell in row.items()} for row in rows)
    return text.getvalue().encode()


def _hints(outline: Outline) -> dict[str, Json]:
    return hints if isinstance(hints := outline.first("xml"), dict) else {}


def _tag(outline: Outline, name: str) -> str:
    return re.sub(r"^(?![A-Za-z_])|[^\w.-]", "_", str(_hints(outline).get("name", name)), flags=re.ASCII)


def _fill(element: Element, value: Json, outline: Outline) -> None:
    if isinstance(value, list):
        for each in value:
            _fill(SubElement(element, _tag(outline.items, "item")), each, outline.items)
    elif not isinstance(value, dict):
        element.text = None if value is None else _NOT_XML.sub("", text_of(value))
    for name, each in value.items() if isinstance(value, dict) else ():
        inner = outline.inside((name,))
        hints = _hints(inner)
        if hints.get("attribute") or hints.get("nodeType") == "attribute":
            element.set(_tag(inner, name), _NOT_XML.sub("", text_of(each)))
        elif isinstance(each, list):
            owner = SubElement(element, _tag(inner, name)) if hints.get("wrapped") else element
            for item in each:
                _fill(SubElement(owner, _tag(inner.items, name)), item, inner.items)
        else:
            _fill(SubElement(element, _tag(inner, name)), each, inner)
