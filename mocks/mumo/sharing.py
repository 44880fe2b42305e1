"""Sharing a session, and the public pages that this makes."""

import re
from dataclasses import dataclass, field

from troth.serving import Call, Reply, prose

from . import transcript
from .account import MumoAccount
from .faults import SHARE_PUBLISHED
from .refusals import plain
from .service import SHARE, mock, session_of
from .sessions import Session, Share
from .views import session_view, share_url


@dataclass
class Snapshots:
    """The public pages of one world, by the last part of their URL."""

    pages: dict[str, str] = field(default_factory=dict)


@mock.operation(SHARE)
def share_session(call: Call, account: MumoAccount) -> Reply:
    session = session_of(call, account)
    share = session.share = session.share or Share(_slug(call, session))
    if SHARE_PUBLISHED in call.faults:
        share.status = "published"
    for round in session.rounds:
        round.takeaway = round.takeaway or round.status(call.now) == "ready"
    session.revision += 1

    shown = session_view(call, session)
    call.world.shared(Snapshots).pages |= {
        share.slug: transcript.as_html(transcript.full(shown)),
        f"{share.slug}.md": transcript.as_markdown(transcript.full(shown)),
        f"{share.slug}.brief.md": transcript.as_markdown(transcript.brief(shown)),
    }
    url = share_url(call, share.slug)
    links = {"share_url": url, "markdown_url": f"{url}.md", "brief_url": f"{url}.brief.md"}
    return Reply(200, {"session_id": session.id, "status": share.status, "slug": share.slug} | links)


@mock.page("GET", "/p/{name}")
def public_page(call: Call, _: None) -> Reply:
    name = call.path["name"]
    page = call.world.shared(Snapshots).pages.get(name)
    if page is None:
        raise plain("not_found", "Nothing is shared at this address.")
    media_type = "text/markdown" if name.endswith(".md") else "text/html"
    return Reply(200, page, {"X-Content-Type-Options": "nosniff"}, f"{media_type}; charset=utf-8")


def _slug(call: Call, session: Session) -> str:
    words = re.findall("[a-z0-9]+", prose.topic(session.rounds[0].prompt, 6).lower())
    return "-".join([*(words or ["session"]), call.world.hex(12)])
