"""A small valid file of each common type, for a download that has no content of its own."""

import base64
import gzip
import io
import tarfile
import wave
import zipfile
from collections.abc import Callable
from mimetypes import guess_extension

_TEXT = b"A sample file from the mock.\n"
# Each picture is one grey pixel.
_PICTURES = {
    "image/png": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklE"
    "QVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==",
    "image/gif": "R0lGODdhAQABAIEAAICAgAAAAAAAAAAAACwAAAAAAQABAAAIBAABBAQAOw==",
    "image/webp": "UklGRh4AAABXRUJQVlA4TBEAAAAvAAAAAAdQwAIWsP+BiOh/AAA=",
    "image/jpeg": "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAgGBgcGBQgHBwcJCQgKDBQNDAsLDBkSEw8UHRofHh0aHBwgJC4nICIs"
    "IxwcKDcpLDAxNDQ0Hyc5PTgyPC4zNDL/wAALCAABAAEBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAAAP/EABQQAQAAAAAAAAAAAAAAAAAA"
    "AAD/2gAIAQEAAD8AP//Z",
}
_OFFICE = "http://schemas.openxmlformats.org"
_OFFICE_TYPE = "application/vnd.openxmlformats-officedocument"


def sample_file(media_type: str) -> bytes | None:
    """None for a type that is not known, or that is text which a schema can describe."""
    if media_type in _PICTURES:
        return base64.b64decode(_PICTURES[media_type])
    make = _MAKERS.get(media_type.replace("/x-", "/"))
    return make() if make else None


def sample_text(media_type: str) -> str | None:
    """For a type of text whose schema says no more than that it is a string."""
    return {
        "text/csv": "id,name\r\n1,Amber Atlas\r\n",
        "text/html": "<!doctype html><html lang=en><title>Sample</title><p>A sample page.</html>",
        "text/calendar": "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//troth//mock//EN\r\nEND:VCALENDAR\r\n",
    }.get(media_type)


def disposition(media_type: str) -> str:
    return f'attachment; filename="sample{guess_extension(media_type) or ".bin"}"'


def _pdf() -> bytes:
    """One blank page."""
    objects = (
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << >> >>",
    )
    body = b"%PDF-1.4\n"
    table = b"xref\n0 4\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    return body + table + b"trailer\n<< /Size 4 /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % len(body)


def _zip(files: dict[str, str | bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return content.getvalue()


def _tar() -> bytes:
    content = io.BytesIO()
    entry = tarfile.TarInfo("sample.txt")
    entry.size = len(_TEXT)
    with tarfile.open(fileobj=content, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(_TEXT))
    return content.getvalue()


def _wav() -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    return content.getvalue()


def _mp3() -> bytes:
    """Ten silent frames: MPEG-1 layer 3, 32 kbit/s, 48 kHz, mono."""
    return b"\xff\xfb\x14\xc0".ljust(96, b"\0") * 10


def _mp4() -> bytes:
    """A film with no tracks."""

    def box(name: bytes, content: bytes) -> bytes:
        return (len(content) + 8).to_bytes(4) + name + content

    times = (0, 0, 0, 1000, 0)  # version, created, modified, ticks in a second, duration
    playing = (1 << 16, 1 << 24, 0, 0)  # rate, volume, reserved
    matrix = (1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
    header = b"".join(word.to_bytes(4) for word in (*times, *playing, *matrix, *[0] * 6, 1))
    return box(b"ftyp", b"isom\0\0\0\0isommp42") + box(b"moov", box(b"mvhd", header))


def _relationship(kind: str, target: str) -> str:
    return (
        f'<Relationships xmlns="{_OFFICE}/package/2006/relationships"><Relationship Id="r1" '
        f'Type="{_OFFICE}/officeDocument/2006/relationships/{kind}" Target="{target}"/></Relationships>'
    )


def _office(parts: dict[str, tuple[str, str]], more: dict[str, str]) -> bytes:
    """`parts` has the type and the XML of each part, the main one first."""
    overrides = "".join(
        f'<Override PartName="/{name}" ContentType="{_OFFICE_TYPE}.{kind}+xml"/>'
        for name, (kind, _) in parts.items()
    )
    types = (
        f'<Types xmlns="{_OFFICE}/package/2006/content-types"><Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{overrides}</Types>'
    )
    index = {"[Content_Types].xml": types, "_rels/.rels": _relationship("officeDocument", next(iter(parts)))}
    return _zip({**index, **more, **{name: xml for name, (_, xml) in parts.items()}})


def _docx() -> bytes:
    document = f'<document xmlns="{_OFFICE}/wordprocessingml/2006/main"><body><p/></body></document>'
    return _office({"word/document.xml": ("wordprocessingml.document.main", document)}, {})


def _xlsx() -> bytes:
    space = f'xmlns="{_OFFICE}/spreadsheetml/2006/main"'
    workbook = (
        f'<workbook {space} xmlns:r="{_OFFICE}/officeDocument/2006/relationships">'
        '<sheets><sheet name="Sample" sheetId="1" r:id="r1"/></sheets></workbook>'
    )
    parts = {
        "xl/workbook.xml": ("spreadsheetml.sheet.main", workbook),
        "xl/sheet.xml": ("spreadsheetml.worksheet", f"<worksheet {space}><sheetData/></worksheet>"),
    }
    return _office(parts, {"xl/_rels/workbook.xml.rels": _relationship("worksheet", "sheet.xml")})


_MAKERS: dict[str, Callable[[], bytes]] = {
    "application/pdf": _pdf,
    "application/zip": lambda: _zip({"sample.txt": _TEXT}),
    "application/gzip": lambda: gzip.compress(_TEXT, mtime=0),
    "application/tar": _tar,
    f"{_OFFICE_TYPE}.wordprocessingml.document": _docx,
    f"{_OFFICE_TYPE}.spreadsheetml.sheet": _xlsx,
    "image/svg+xml": lambda: b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>',
    "audio/wav": _wav,
    "audio/mpeg": _mp3,
    "audio/mp3": _mp3,
    "video/mp4": _mp4,
}
