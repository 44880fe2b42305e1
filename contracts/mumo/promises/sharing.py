import re
from collections.abc import Iterator
from html import unescape
from urllib.parse import urlsplit

from troth.checking import Exchange, Finding, History, derived, expect, holds
from troth.patterns import Lifecycle, breach_if, firsts, grouped, schema, series

from ..api import SHARE, Shown, route, session_of, whole
from ..contract import contract, for_each
from ..views.observations import sessions
from ..views.writes import creations, origins, writes

URLS = ("share_url", "markdown_url", "brief_url")
TELLING = 16  # letters and digits in a prompt, before it cannot be on a page by chance


shares = Lifecycle(contract, "share", lambda history: map(whole, history.ok(SHARE)))


@derived
def visits(history: History) -> list[tuple[Exchange, Shown, str]]:
    """Each request for a public page, with the last share before it and the field that named the page."""
    named = {
        urlsplit(s[field]).path: (s.session, field) for s in shares.observations(history) for field in URLS
    }
    found = []
    for exchange in history.decided():
        if not exchange.operation and (page := named.get(urlsplit(exchange.url).path)):
            share = shares.by_key(history)[page[0]].before(exchange)
            found += [(exchange, share, page[1])] if share and exchange.request.method == "GET" else []
    return found


shares.stays("share-is-idempotent", ["session_id", "slug", *URLS], cites=route(SHARE))
shares.stays("share-is-idempotent", "status", when={"status": "published"})


@contract.promise("share-reads-back", cites=[schema("Session.share_url"), schema("Session.share_status")])
def share_reads_back(history: History) -> Iterator[Finding]:
    """A session shows no link until it is shared, and from then on the link and status of its share."""
    first_try = firsts(history.sent(SHARE), session_of)
    for session in sessions(history):
        made, tried = creations(history).get(session.session), first_try.get(session.session)
        if share := shares.by_key(history)[session.session].before(session.exchange):
            # The platform may list a page at any time.
            due = {"share_url": share["share_url"], "share_status": {share["status"], "published"}}
            yield from session.check(due, share)
        elif made and tried and session.exchange.before(tried):
            for field in ("share_url", "share_status"):
                yield from breach_if(history.exclusive, session.equal(field, None, made.exchange))


@for_each(visits, "share-is-public", cites=route(SHARE))
def share_is_public(history: History, visit: Exchange, share: Shown, _: str) -> Iterator[Finding]:
    """The links that a share returns open for anyone, without a key."""
    if visit.credential == "none":
        yield expect(visit, range(200, 400), because=share.exchange)


@contract.promise("share-is-a-snapshot", cites=route(SHARE))
def share_is_a_snapshot(history: History) -> Iterator[Finding]:
    """The Markdown transcript holds the rounds that were there at the last share, and none made since."""
    sharing = series(history.sent(SHARE), session_of)
    views = series(sessions(history), lambda each: each.session)
    written = grouped(origins(history).values(), lambda write: write.session)
    for visit, share, field in visits(history):
        if field != "markdown_url" or visit.status != 200:
            continue
        page = _letters(unescape((visit.body or b"").decode(errors="replace")))
        view = views[share.session].before(share.exchange)
        if view and view["status"] == "ready":
            for shown in view["rounds"]:
                prompt = _letters(shown["prompt"])
                if shown["completion_state"] == "complete" and len(prompt) >= TELLING:
                    wanted = f"the prompt of round {shown['index']}"
                    yield holds(
                        prompt in page, wanted, "a page without it", visit, share.exchange, cause="stale"
                    )
        if sharing[share.session].touching(share.exchange, visit) > 1:
            continue
        own = written[share.session]
        earlier = [_letters(str(w.exchange.sent)) for w in own if not share.before(w)]
        for write in own:
            prompt = _letters(write.sent["prompt"])
            new = write.fresh and share.before(write) and write.before(visit)
            if new and len(prompt) >= TELLING and not any(prompt in text for text in earlier):
                evidence = visit, write.exchange, share.exchange
                finding = holds(prompt not in page, "no round made since the share", "one", *evidence)
                yield from breach_if(history.exclusive, finding)


@contract.promise("share-names-the-moderator", cites=schema("CreateDeliberationRequest.moderator_name"))
def share_names_the_moderator(history: History) -> Iterator[Finding]:
    """The transcript of a shared session shows its moderator's name."""
    written = grouped(writes(history).values(), lambda write: write.session)
    if not history.complete:
        return
    for visit, share, field in visits(history):
        made = creations(history).get(share.session)
        # An append may bring another name, and any of them will do.
        names = [_letters(str(w.sent.get("moderator_name", ""))) for w in written[share.session]]
        name = made and _letters(str(made.sent.get("moderator_name", "")))
        if made and name and field == "markdown_url" and visit.status == 200:
            page = _letters(unescape((visit.body or b"").decode(errors="replace")))
            named = any(each in page for each in (name, *names) if each)
            yield holds(named, "the moderator's name", "a page without it", visit, made.exchange)


def _letters(text: str) -> str:
    """What is left of a text under any Markdown escaping or wrapping."""
    return re.sub(r"[\W_]+", "", text)
