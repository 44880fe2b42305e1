"""Small, real files of the three kinds that a debate takes."""

from functools import cache
from io import BytesIO
from zipfile import ZipFile, ZipInfo

from troth.spec import Upload

TEXT = "The night shift reports that the old kiln holds its heat well."
_SCHEMAS = "http://schemas.openxmlformats.org"
_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_DOCX_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/word/document.xml" ContentType="{_WORD}.main+xml"/></Types>'
    ),
    "_rels/.rels": (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"><Relationship Id="rId1" '
        f'Type="{_SCHEMAS}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
        "</Relationships>"
    ),
    "word/document.xml": (
        f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main">'
        f"<w:body><w:p><w:r><w:t>{TEXT}</w:t></w:r></w:p></w:body></w:document>"
    ),
}


@cache
def documents() -> tuple[Upload, ...]:
    return (
        Upload("report.pdf", _pdf(), "application/pdf"),
        Upload("notes.docx", _docx(), _WORD),
        Upload("log.txt", TEXT.encode(), "text/plain"),
    )


def _pdf() -> bytes:
    from reportlab.pdfgen.canvas import Canvas  # slow to import, and most commands send no file

    canvas = Canvas(pdf := BytesIO(), invariant=True)
    canvas.drawString(72, 720, TEXT)
    canvas.save()
    return pdf.getvalue()


def _docx() -> bytes:
    with ZipFile(packed := BytesIO(), "w") as archive:
        for name, text in _DOCX_PARTS.items():
            archive.writestr(ZipInfo(name), text)
    return packed.getvalue()
