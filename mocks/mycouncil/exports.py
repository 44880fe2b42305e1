"""A conversation as text, as a web page and as a PDF. Each holds what has been said so far."""

import html

from .job import Job
from .pdf import write_pdf

TITLE = "myCouncil session"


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
    return write_pdf(TITLE, text)
