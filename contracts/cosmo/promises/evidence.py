"""Lines of argument that several promises share."""

from collections.abc import Iterable, Iterator
from functools import partial

from troth.checking import Exchange, Finding, History, get_path, holds
from troth.patterns import NEVER, by_caller, changes, firsts

from ..api import CURSOR, IMPORT, STARTS, objects
from ..contract import for_each
from ..views.access import listing
from ..views.configs import tool_names
from ..views.conversations import CAP, Conversation, conversations
from ..views.sessions import is_sound, sessions

LIVE = "Live protocol"
live = partial(for_each, conversations, topic=LIVE)


def left_no_session(
    history: History, requests: Iterable[Exchange]
) -> Iterator[tuple[Finding, list[Exchange]]]:
    """The list shows nothing new across each request. With each finding comes all that was sent meanwhile."""
    unread = any(each.ok and not is_sound(each) for each in history.sent(*STARTS, IMPORT))
    if unread or not history.exclusive:
        return
    in_doubt = changes(history.unsettled(*STARTS, IMPORT))
    first_pages = by_caller(page for page in listing.pages(history) if CURSOR not in page.asked)
    for around, request in firsts(requests, lambda each: first_pages[each.caller].around(each)).items():
        if not around or in_doubt.touching(*around):
            continue
        before, after = around
        # Deletions can bring older sessions up onto a full page.
        floor = -NEVER if listing.is_whole(before) else min(item["started_at"] for item in before.items)
        new = (str(e.key) for e in after.items if e["started_at"] > floor and e.key not in before.ids)
        strays = sorted(name for name in new if not sessions(history)[name.lower()].made)
        evidence = after.exchange, request, before.exchange
        finding = holds(not strays, "no session that nobody started", strays, *evidence)
        yield finding, history.during(before.exchange, after.exchange) if strays else []


def was_cut(history: History, talk: Conversation, begin: float, end: float) -> bool:
    """Whether the server hung up right after this span, with no other cause in sight."""
    socket, hooks = talk.exchange, objects(talk.agent("hooks"))
    explained = (
        talk.faults - {"reconnecting"}
        or talk.first("end", "session-ending-soon")
        or "end_call" in [*tool_names(talk.config), *(get_path(hook, "action.type") for hook in hooks)]
        or any(each.get("code") == "upstream_disconnect" for each in talk.all("error"))
        or sessions(history)[talk.session_id].doomed_from < socket.ended
        # Another client may have deleted it.
        or any(each.get("reason") == CAP or not history.exclusive for each in talk.all("session-ended"))
    )
    closed = socket.closed_by == "server" and begin < socket.ended < end + 2
    return closed and talk.alive_until < end and not explained
