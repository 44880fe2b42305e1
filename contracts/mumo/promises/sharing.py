import re
from collections.abc import Iterator
from html import unescape
from urllib.parse import urlsplit

from troth.checking import Exchange, Finding, History, derived, expect, holds

from ..api import SHARE, body_of, route, schema, session_of
from ..contract import contract
from ..views.observations import Sight, sessions, whole
from ..views.order import Series, breach_if, grouped, repeats, series, spans
from ..views.writes import creations, origins, writes

URLS = ("share_url", "markdown_url", "brief_url")
TELLING = 16  # letters and digits in a prompt, before it cannot be on a page by chance


@derived
def shares(history: History) -> dict[str, Series[Sight]]:
    return series(map(whole, history.ok(SHARE)), lambda each: each.session)


@derived
def visits(history: History) -> list[tuple[Exchange, Sight, str]]:
    """Each request for a public page, with the last share before it and the field that named the page."""
    named = {
        urlsplit(share[field]).path: (share.session, field)
        for each in shares(history).values()
        for share in each
        for field in URLS
    }
    found = []
    for exchange in history.decided():
        if not exchange.operation and (page := named.get(urlsplit(exchange.url).path)):
            share = shares(history)[page[0]].before(exchange)
            found += [(exchange, share, page[1])] if share and exchange.request.method == "GET" else []
    return found


@contract.promise("share-is-idempotent", cites=route(SHARE))
def share_is_idempotent(history: History) -> Iterator[Finding]:
    """A session has one slug and one set of links however often it is shared, and stays published."""
    for seen in list(shares(history).values()):
        for first, later in repeats(seen, lambda each: each.session):
            for field in ("session_id", "slug", *URLS):
                yield later.equal(field, first[field], first.exchange)
        for earlier, later in seen.peaks(lambda each: each["status"] == "published"):
            if earlier["status"] == "published":
                yield later.equal("status", "published", earlier.exchange)


@contract.promise("share-reads-back", cites=[schema("Session.share_url"), schema("Session.share_status")])
def share_reads_back(history: History) -> Iterator[Finding]:
    """A session shows no link until it is shared, and from then on the link and status of its share."""
    first_try = {session_of(each): each for each in reversed(history.sent(SHARE))}
    for session in sessions(history):
        made, tried = creations(history).get(session.session), first_try.get(session.session)
        if share := shares(history)[session.session].before(session.exchange):
            yield session.equal("share_url", share["share_url"], share.exchange)
            # The platform may list a page at any time.
            fits = session["share_status"] in (share["status"], "published")
            yield session.holds("share_status", fits, share["status"], share.exchange)
        elif made and tried and session.exchange.before(tried):
            for field in ("share_url", "share_status"):
                yield from breach_if(history.exclusive, session.equal(field, None, made.exchange))


@contract.promise("share-is-public", cites=route(SHARE))
def share_is_public(history: History) -> Iterator[Finding]:
    """The links that a share returns open for anyone, without a key."""
    for visit, share, _ in visits(history):
        if visit.credential == "none":
            yield expect(visit, range(200, 400), because=share.exchange)


@contract.promise("share-is-a-snapshot", cites=route(SHARE))
def share_is_a_snapshot(history: History) -> Iterator[Finding]:
    """The Markdown transcript holds the rounds that were there at the last share, and none made since."""
    sharing = spans((session_of(each), each) for each in history.sent(SHARE))
    views = series(sessions(history), lambda each: each.session)
    written = grouped(origins(history).values(), lambda write: write.session)
    for visit, share, field in visits(history):
        if field != "markdown_url" or visit.status != 200:
            continue
        page = _letters(unescape((visit.body or b"").decode(errors="replace")))
        view = views[share.session].before(share.exchange)
        for shown in view["rounds"] if view and view["status"] == "ready" else ():
            if (
                shown["completion_state"] == "complete"
                and len(prompt := _letters(shown["prompt"])) >= TELLING
            ):
                wanted = f"the prompt of round {shown['index']}"
                yield holds(prompt in page, wanted, "a page without it", visit, share.exchange, cause="stale")
        if sharing[share.session].touching(share.exchange, visit) > 1:
            continue
        own = written[share.session]
        earlier = [_letters(str(w.exchange.sent)) for w in own if not share.exchange.before(w.exchange)]
        for write in own:
            prompt = _letters(body_of(write.exchange)["prompt"])
            new = write.fresh and share.exchange.before(write.exchange) and write.exchange.before(visit)
            if new and len(prompt) >= TELLING and not any(prompt in text for text in earlier):
                evidence = visit, write.exchange, share.exchange
                finding = holds(
                    prompt not in page, "no round made since the share", "such a round", *evidence
                )
                yield from breach_if(history.exclusive, finding)


@contract.promise("share-names-the-moderator", cites=schema("CreateDeliberationRequest.moderator_name"))
def share_names_the_moderator(history: History) -> Iterator[Finding]:
    """The transcript of a shared session shows its moderator's name."""
    written = grouped(writes(history), lambda write: write.session)
    for visit, share, field in visits(history) if history.complete else ():
        made = creations(history).get(share.session)
        # An append may bring another name, and any of them will do.
        names = [_letters(str(body_of(w.exchange).get("moderator_name", ""))) for w in written[share.session]]
        name = made and _letters(str(body_of(made.exchange).get("moderator_name", "")))
        if made and name and field == "markdown_url" and visit.status == 200:
            page = _letters(unescape((visit.body or b"").decode(errors="replace")))
            named = any(each in page for each in (name, *names) if each)
            yield holds(named, "the moderator's name", "a page without it", visit, made.exchange)


def _letters(text: str) -> str:
    """What is left of a text under any Markdown escaping or wrapping."""
    return re.sub(r"[\W_]+", "", text)
