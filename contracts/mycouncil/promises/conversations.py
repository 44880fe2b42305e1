"""Public links and exports."""

import html
from collections.abc import Iterator
from urllib.parse import urlsplit

from troth.checking import Exchange, Finding, History, expect, get_path, holds
from troth.patterns import SUCCESS, Series, changes
from troth.spec import media

from ..api import EXPORTS, SHARING
from ..contract import contract
from ..views.debates import Debate, debates

TELLING = 20  # characters of a debate's own text, which no page would hold by chance
PDF_MARGIN = 1024  # bytes from either end in which a reader looks for the marks


@contract.promise("share-toggles", cites=SHARING)
def share_toggles(history: History) -> Iterator[Finding]:
    """Sharing gives a link that needs no key, and unsharing takes the debate off that link."""
    yield from (expect(each, is_public=True) for each in history.ok("shareConversation") if each.json)
    # A recording may lack the very request that turned the link on or off.
    keyless = [each for each in history.of() if history.complete and each.credential == "none"]
    visits = history.group(lambda each: _place(each.url), keyless)
    toggles = history.sent("shareConversation", "unshareConversation")
    for own in history.group(lambda each: each.path.get("conversation_id"), toggles).values():
        if debate := debates(history).named_by(own[0]):
            places = {_link(each) for each in own if each.get("share_url")}
            yield from _follow(debate, own, [visit for place in places for visit in visits.get(place, [])])


@contract.promise("exports-are-real", cites=EXPORTS)
def exports_are_real(history: History) -> Iterator[Finding]:
    """The PDF export is a whole PDF file, and the TXT export is readable text."""
    for exchange in history.ok("exportPdf", "exportTxt"):
        body, pdf = exchange.body or b"", exchange.operation == "exportPdf"
        if body or history.complete:
            real = _is_pdf(body) if pdf else _is_text(body, exchange.headers.get("content-type", ""))
            actual = f"{len(body)} bytes, from {body[:12]!r} to {body[-12:]!r}"
            yield holds(real, "a PDF file" if pdf else "text", actual, exchange)


def _follow(debate: Debate, toggles: list[Exchange], visits: list[Exchange]) -> Iterator[Finding]:
    done = Series(each for each in toggles if each.ok)
    sharing = changes(each for each in toggles if each.operation == "shareConversation")
    unsharing = changes(each for each in toggles if each.operation != "shareConversation")
    for visit in visits:
        last = done.before(visit)
        if not last or visit.body is None or not (visit.ok or visit.status in (401, 403, 404, 410)):
            continue
        if last.operation == "unshareConversation" and not sharing.touching(last, visit):
            # The status says little: a web app may answer any link with the same empty shell.
            yield holds(not _shows(visit, debate), "a link that is off", "it shows the debate", visit, last)
        elif (
            _link(last) == _place(visit.url)
            and debate.completed_before(visit)
            and not unsharing.touching(last, visit)
        ):
            yield expect(visit, SUCCESS, because=last)


def _link(share: Exchange) -> str:
    return _place(str(share.get("share_url")))


def _place(url: str) -> str:
    """The end of a link, which is the same whether or not it is absolute."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    return "/".join([*parts.path.split("/")[-2:], parts.query])


def _shows(visit: Exchange, debate: Debate) -> bool:
    page = html.unescape((visit.body or b"").decode(errors="replace"))
    verdict = [
        debate.end and debate.end.get(f"stage3.{name}")
        for name in ("executive_summary", "final_recommendation")
    ]
    texts = [get_path(debate.start.sent, "content"), *verdict]
    return any(isinstance(text, str) and len(text) >= TELLING and text in page for text in texts)


def _is_pdf(body: bytes) -> bool:
    tail = body[-PDF_MARGIN:]
    return b"%PDF-" in body[:PDF_MARGIN] and b"startxref" in tail and b"%%EOF" in tail


def _is_text(body: bytes, content_type: str) -> bool:
    try:
        text = body.decode(media.charset(content_type))
    except (ValueError, LookupError):
        return False
    return bool(text.strip()) and "\0" not in text and not text.startswith("%PDF-")
