"""Plain text as a PDF file. It embeds no font, and names two that viewers supply."""

import textwrap
from io import BytesIO

from pydyf import PDF, Array, Dictionary, Stream, String

# In points.
_A4_WIDTH, _A4_HEIGHT = 595, 842
_MARGIN, _FONT_SIZE, _LEADING = 56, 10, 14

_LINES_A_PAGE = 52
_LATIN_COLUMNS, _WIDE_COLUMNS = 80, 48


def write_pdf(title: str, text: str) -> bytes:
    pdf = PDF()
    pdf.info["Title"] = String(title)
    resources = Dictionary({"Font": Dictionary({"Latin": _latin_font(), "Wide": _wide_font(pdf)})})
    rows = [row for line in text.splitlines() for row in _rows(line)]
    for first in range(0, len(rows), _LINES_A_PAGE):
        start = f"BT {_LEADING} TL {_MARGIN} {_A4_HEIGHT - _MARGIN} Td"
        content = Stream([start, *rows[first : first + _LINES_A_PAGE], "ET"], compress=True)
        pdf.add_object(content)
        page = {
            "Type": "/Page",
            "Parent": pdf.pages.reference,
            "MediaBox": Array([0, 0, _A4_WIDTH, _A4_HEIGHT]),
            "Resources": resources,
            "Contents": content.reference,
        }
        pdf.add_page(Dictionary(page))
    file = BytesIO()
    pdf.write(file)
    return file.getvalue()


def _rows(line: str) -> list[str]:
    """The operators that show a line of text, wrapped to the page."""
    if len(line.encode("cp1252", errors="ignore")) == len(line):
        font = "Latin"
        columns = _LATIN_COLUMNS
        encoding = "cp1252"
    else:
        font = "Wide"
        columns = _WIDE_COLUMNS
        encoding = "utf-16-be"
    rows = textwrap.wrap(line, columns, break_on_hyphens=False) or [""]
    return [f"/{font} {_FONT_SIZE} Tf <{row.encode(encoding, errors='replace').hex()}> Tj T*" for row in rows]


def _latin_font() -> Dictionary:
    return Dictionary(
        {"Type": "/Font", "Subtype": "/Type1", "BaseFont": "/Courier", "Encoding": "/WinAnsiEncoding"}
    )


def _wide_font(pdf: PDF) -> Dictionary:
    """Courier has only Western letters. This font adds Cyrillic, Greek and Chinese."""
    name = "/STSong-Light"
    descriptor = Dictionary(
        {
            "Type": "/FontDescriptor",
            "FontName": name,
            "Flags": 6,
            "FontBBox": Array([-25, -254, 1000, 880]),
            "ItalicAngle": 0,
            "Ascent": 880,
            "Descent": -120,
            "CapHeight": 880,
            "StemV": 58,
        }
    )
    pdf.add_object(descriptor)
    glyphs = {
        "Type": "/Font",
        "Subtype": "/CIDFontType0",
        "BaseFont": name,
        "CIDSystemInfo": Dictionary(
            {"Registry": String("Adobe"), "Ordering": String("GB1"), "Supplement": 4}
        ),
        "FontDescriptor": descriptor.reference,
        "W": Array([1, 95, 500]),  # ASCII is half as wide as the rest
    }
    font = {"Type": "/Font", "Subtype": "/Type0", "BaseFont": name, "Encoding": "/UniGB-UTF16-H"}
    return Dictionary(font | {"DescendantFonts": Array([Dictionary(glyphs)])})
