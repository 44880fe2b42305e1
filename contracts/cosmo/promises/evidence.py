"""Lines of argument that several promises share."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice

from troth.checking import Exchange, Finding, History, dig, holds

from ..api import DELETE, DIAL, GET, IMPORT, PAGE, READS, STARTS, objects
from ..views.callers import Caller, caller_of
from ..views.configs import tool_names
from ..views.conversations import CAP, Conversation
from ..views.sessions import Session, listed, pages, sessions

Outsider = Callable[[Session, Caller], bool]


def refusal(
    exchange: Exchange, statuses: Collection[int], why: str, *because: Exchange | None
) -> Iterator[Finding]:
    """A success is a breach and one of these statuses is a witness. Any other refusal came in the way."""
    if exchange.ok or (exchange.status in statuses and not exchange.faults):
        actual = f"status {exchange.status}"
        yield holds(
            not exchange.ok, f"a refusal, since {why}", actual, exchange, *because, cause=exchange.operation
        )


def kept_apart(history: History, is_outsider: Outsider, whose: str) -> Iterator[Finding]:
    """No outsider reads, dials, deletes or lists a session."""
    why = f"the session is {whose}"
    for session in sessions(history).values():
        for each in session.sent(*READS, DIAL, DELETE):
            if not is_outsider(session, caller_of(history, each)) or not session.shown:
                continue
            if each.operation == DELETE and each.ok:
                yield from _survival(history, session, each)
            elif each.ok or (session.was_seen(session.owner, each) and each.ended < session.doomed_from):
                yield from refusal(each, (403, 404), why, session.shown[0])
    known = sessions(history)
    one_each = {session.owner.viewer: session for session in reversed(known.values()) if session.shown}
    for page in pages(history):
        caller = caller_of(history, page)
        leaked = [known[name] for name in listed(page) if is_outsider(known[name], caller)]
        hidden = (
            s for s in islice(one_each.values(), 50) if is_outsider(s, caller) and s.shown[0].before(page)
        )
        for session in islice(leaked or hidden, 1):
            yield holds(not leaked, f"no session that is {whose}", session.id, page, session.shown[0])


def left_no_session(
    history: History, requests: Iterable[Exchange]
) -> Iterator[tuple[Finding, list[Exchange]]]:
    """The list shows nothing new across each request. With each finding comes all that was sent meanwhile."""
    if not history.exclusive:
        return
    in_doubt = next(iter(history.unsettled(*STARTS, IMPORT)), None)
    unread = any(each.ok and (each.json is None or each.malformed) for each in history.sent(*STARTS, IMPORT))
    first_pages = history.group(
        lambda page: page.caller, (p for p in pages(history) if "before_started_at" not in p.query)
    )
    judged = set()
    for request in () if unread else requests:
        own = first_pages.get(request.caller or "", [])
        index = bisect_left(own, request.started, key=lambda page: page.started)
        before = next(
            (page for page in reversed(own[max(index - 8, 0) : index]) if page.before(request)), None
        )
        after = next((page for page in own[index : index + 8] if request.before(page)), None)
        if not before or not after or (before, after) in judged or (in_doubt and not after.before(in_doubt)):
            continue
        judged.add((before, after))
        # Deletions can bring older sessions up onto a full page.
        full = len(before.json) >= before.query.get("limit", PAGE)
        floor = min(record["started_at"] for record in before.json) if full else float("-inf")
        new = {record["id"].lower() for record in after.json if record["started_at"] > floor} - listed(before)
        strays = sorted(name for name in new if not sessions(history)[name].made)
        finding = holds(not strays, "no session that nobody started", strays, after, request, before)
        yield finding, history.during(before, after) if strays else []


def was_cut(history: History, talk: Conversation, begin: float, end: float) -> bool:
    """Whether the server hung up right after this span, with no other cause in sight."""
    socket, hooks = talk.exchange, objects(dig(talk.config, "agent.hooks"))
    staged = {*socket.faults, *(talk.start.faults if talk.start else ())} - {"reconnecting"}
    explained = (
        staged
        or talk.first("end", "session-ending-soon")
        or "end_call" in [*tool_names(talk.config), *(dig(hook, "action.type") for hook in hooks)]
        or any(each.get("code") == "upstream_disconnect" for each in talk.all("error"))
        or sessions(history)[talk.session_id].doomed_from < socket.ended
        # Another client may have deleted it.
        or any(each.get("reason") == CAP or not history.exclusive for each in talk.all("session-ended"))
    )
    closed = socket.closed_by == "server" and begin < socket.ended < end + 2
    return closed and talk.alive_until < end and not explained


def _survival(history: History, session: Session, deletion: Exchange) -> Iterator[Finding]:
    """A server may answer 204 for what it does not have, so the owner's next look decides."""
    looks = (
        each for each in session.sent(GET) if deletion.before(each) and each.caller == session.owner.alias
    )
    alone = history.exclusive and [each for each in session.sent(DELETE) if not each.refused] == [deletion]
    for look in islice(looks, 1):
        if look.ok or (look.status == 404 and alone and not look.faults):
            yield holds(look.ok, "the session, which an outsider cannot delete", "status 404", look, deletion)
