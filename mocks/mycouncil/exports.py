"""A conversation as text, as a web page and as a PDF. Each holds what has been said so far."""

import html
import textwrap
from io import BytesIO

from .job import Job

TITLE = "myCouncil session"
_MARGIN, _FONT_SIZE, _LEADING, _LINES_A_PAGE = 56, 10, 14, 52  # in points, on A4
_LATIN, _LATIN_COLUMNS = "Courier", 80
# Courier has only Western letters. This font adds Cyrillic, Greek and Chinese, and the viewer supplies it.
_WIDE, _WIDE_COLUMNS = "STSong-Light", 48


def as_text(job: Job, now: float) -> str:
    view = job.view(now)
    sections = [("Question", job.order.question), ("Status", view["error"] or view["status"])]
    if job.order.file_names:
        sections.append(("Files", "\n".join(job.order.file_names)))
    sections += [
        (f"{said['role_name']} ({said['model']})", said["response"]) for said in view["stage1"] or ()
    ]
    if reviews := view["stage2"]:
        sections.append(
            ("Reviews", "\n".join(f"{r['role_name']}: {r['review']}" for r in reviews["reviews"]))
        )
    if verdict := view["stage3"]:
        sections += [
            ("Summary", verdict["executive_summary"]),
            ("Agreed", "\n".join(verdict["consensus_points"])),
            ("Disputed", "\n".join(verdict["controversies"])),
            ("Recommendation", verdict["final_recommendation"]),
        ]
    return "\n\n".join([TITLE, *(f"{heading}\n{body}" for heading, body in sections)]) + "\n"


def as_page(text: str) -> str:
    body = f'<pre style="white-space: pre-wrap">{html.escape(text, quote=False)}</pre>'
    return f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{TITLE}</title>{body}</html>\n'


def as_pdf(text: str) -> bytes:
    # Imported here because it takes longer to load than the rest of the mock.
    from reportlab.lib.pagesizes import A4
    from reportlab.pdfbase.cidfonts import UnicodeCIDFont
    from reportlab.pdfbase.pdfmetrics import registerFont
    from reportlab.pdfgen.canvas import Canvas

    rows = [row for line in text.splitlines() for row in _rows(line)]
    if any(font == _WIDE for font, _ in rows):
        registerFont(UnicodeCIDFont(_WIDE))
    file = BytesIO()
    canvas = Canvas(file, pagesize=A4, invariant=True)
    canvas.setTitle(TITLE)
    for first in range(0, len(rows), _LINES_A_PAGE):
        page = canvas.beginText(_MARGIN, A4[1] - _MARGIN)
        for font, row in rows[first : first + _LINES_A_PAGE]:
            page.setFont(font, _FONT_SIZE, _LEADING)
            page.textLine(row)
        canvas.drawText(page)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def _rows(line: str) -> list[tuple[str, str]]:
    western = len(line.encode("cp1252", errors="ignore")) == len(line)
    font, columns = (_LATIN, _LATIN_COLUMNS) if western else (_WIDE, _WIDE_COLUMNS)
    return [(font, row) for row in textwrap.wrap(line, columns, break_on_hyphens=False) or [""]]
