"""Small, real files of the three kinds that a debate takes."""

from functools import cache
from io import BytesIO
from zipfile import ZipFile, ZipInfo

import pydyf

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
    text = pydyf.Stream([b"BT /F1 12 Tf 72 720 Td", pydyf.String(TEXT), b"Tj ET"])
    font = pydyf.Dictionary({"Type": "/Font", "Subtype": "/Type1", "BaseFont": "/Helvetica"})
    pdf = pydyf.PDF()
    pdf.add_object(text)
    resources = pydyf.Dictionary({"Font": pydyf.Dictionary({"F1": font})})
    page = {"Type": "/Page", "Parent": pdf.pages.reference, "MediaBox": pydyf.Array([0, 0, 595, 842])}
    pdf.add_page(pydyf.Dictionary(page | {"Contents": text.reference, "Resources": resources}))
    pdf.write(file := BytesIO())
    return file.getvalue()


def _docx() -> bytes:
    with ZipFile(packed := BytesIO(), "w") as archive:
        for name, text in _DOCX_PARTS.items():
            archive.writestr(ZipInfo(name), text)
    return packed.getvalue()
