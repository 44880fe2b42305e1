from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise

from troth.checking import Exchange, Finding, History, derived, equal, expect, holds
from troth.patterns import (
    NEVER,
    Lifecycle,
    Observation,
    breach,
    expect_refusal,
    firsts,
    only_breach,
    schema,
    setting,
)

from ..api import CURSOR, GET, IMPORT, LIST, PAGE, READS, TRANSCRIPT, route
from ..contract import contract, for_each
from ..views.access import listing
from ..views.callers import caller_of
from ..views.configs import is_ordinary_import
from ..views.sessions import Session, is_sound, sessions

IMPORTING = route("post", "/sessions/import")
ROUNDING = 0.002  # a time may pass through a column of milliseconds
ENDED = {"status": {"completed", "error"}}
ENDINGS = {"session-plays": "completed", "session-silent": "completed", "session-fails": "error"}  # by fault


@for_each(
    sessions,
    "status-is-final",
    cites=[schema("SessionRecord", "status"), schema("SessionRecord", "ended_at")],
)
def end_is_dated(history: History, session: Session) -> Iterator[Finding]:
    """A session ends once: its status and its end time, which is not before its start, then never change."""
    for earlier, later in pairwise(each for each in session.records if each["status"] != "active"):
        if earlier.get("ended_at") is not None and earlier.before(later):
            yield later.near("ended_at", earlier["ended_at"], ROUNDING, earlier)
    for record in session.records:
        if record["status"] == "active":
            yield from only_breach(record.equal("ended_at", None))
        # A completed session of unknown origin may be an import, with whatever times it was given.
        elif record["status"] == "error" or session.start:
            fits = record.get("ended_at") is not None and record["ended_at"] >= record["started_at"]
            yield record.holds("ended_at", fits, f"an end at or after {record['started_at']}")


states = Lifecycle(contract, "session", lambda h: (s for each in sessions(h).values() for s in each.states))
states.stays("status-is-final", "status", when=ENDED)


@for_each(sessions, "status-tells-the-ending", cites=schema("SessionRecord", "status"))
def status_tells_the_ending(history: History, session: Session) -> Iterator[Finding]:
    """A session whose caller hangs up is recorded as completed, and one that breaks down as an error."""
    start, faults = session.start, session.start.faults if session.start else {}
    if session.over and len(faults) == 1 and (due := ENDINGS.get(next(iter(faults)))):
        yield session.over.equal("status", due, start)


@contract.promise("list-pages", cites=route("get", "/sessions"))
def list_pages(history: History) -> Iterator[Finding]:
    """A page holds the newest sessions before its cursor, 20 by default, once each and as recorded."""
    for page in listing.pages(history):
        cursor, caller = page.asked.get(CURSOR, NEVER), caller_of(history, page.exchange)
        starts = [item["started_at"] for item in page.items]
        if starts:
            yield holds(max(starts) < cursor, "starts before the cursor", max(starts), page.exchange)
        floor = min(starts) + ROUNDING if len(starts) >= page.asked.get("limit", PAGE) else -NEVER
        known = _listable(history).get(caller.viewer, [])
        end = bisect_left(known, cursor - ROUNDING, key=lambda each: each[0])
        for started_at, session, since in known[max(end - 200, 0) : end]:
            due = (
                started_at > floor and since.before(page.exchange) and session.is_there(caller, page.exchange)
            )
            if due and session.id not in page.ids:
                yield breach(f"session {session.id}", "a page without it", page, since, cause="missing")
    for session in sessions(history).values():
        for first, second in pairwise(session.records):
            if (first.exchange.operation == LIST) != (second.exchange.operation == LIST):
                yield second.near("started_at", first["started_at"], ROUNDING, first)
                if first.get("provider") and second.get("provider"):
                    yield from second.keeps(first, "provider")


listing.pages_add_up("list-pages")


@for_each(sessions, "delete-removes-everywhere", cites=route("delete", "/sessions/{session_id}"))
def delete_removes_everywhere(history: History, session: Session) -> Iterator[Finding]:
    """A deleted session is in no list, and none of the five reads finds it."""
    if not (deleted := session.deleted):
        return
    for read in session.sent(*READS):
        if deleted.before(read) and (read.ok or session.was_seen(caller_of(history, read), deleted)):
            yield from expect_refusal(read, (404, 410), "the session was deleted", deleted)
    for page in (each for each in session.shown if each.operation == LIST and deleted.before(each)):
        yield breach("no deleted session", session.id, page, deleted)


@contract.promise("import-needs-user-token", cites=[IMPORTING, "#/components/securitySchemes/UserTokenAuth"])
def import_needs_user_token(history: History) -> Iterator[Finding]:
    """An API key cannot import a session."""
    for each in history.of(IMPORT):
        if caller_of(history, each).is_key:
            statuses = (400, 401, 403) if each.valid else ()
            yield from expect_refusal(each, statuses, "the credential is an API key")


@for_each(sessions, "import-reads-back", cites=[IMPORTING, schema("SessionImportRequest")])
def import_reads_back(history: History, session: Session) -> Iterator[Finding]:
    """An imported call is a completed session with the times, the provider and the lines that were sent."""
    made = session.made
    if not (made and made.operation == IMPORT and made.valid and is_ordinary_import(made.sent)):
        return
    for record in session.records:
        yield record.equal("status", "completed", made)
        for name in made.sent.keys() & {"started_at", "ended_at"}:
            yield record.near(name, made.sent[name], ROUNDING, made)
        if "provider" in made.sent:
            yield record.equal("provider", made.sent["provider"], made)
    for read in session.sent(GET, TRANSCRIPT):
        if read.status == 404 and not read.faults and session.is_there(caller_of(history, read), read):
            yield expect(read, 200, because=made)
        elif read.operation == TRANSCRIPT and is_sound(read):
            yield from _same_lines(history, read, made)


def _same_lines(history: History, read: Exchange, made: Exchange) -> Iterator[Finding]:
    sent = made.sent.get("transcript", [])
    if sent and setting(history, read, "transcript_consent").value is not False:
        got, wanted = (
            [[line["role"], line["text"].strip()] for line in lines] for lines in (read.json, sent)
        )
        yield equal("the transcript", got, wanted, read, made)
        for line, original in zip(Observation.of(read).each(), sent, strict=False):
            yield line.near("ts", original["ts"], ROUNDING, made)


@derived
def _listable(history: History) -> dict[Hashable, list[tuple[float, Session, Exchange]]]:
    """By viewer and in order of start: the sessions that it made or listed, each with that reply."""
    found = defaultdict(list)
    recorded = (session for session in sessions(history).values() if session.records)
    for session in sorted(recorded, key=lambda each: each.records[0]["started_at"]):
        shown = (each for each in session.shown if each.operation not in READS)
        for viewer, exchange in firsts(shown, lambda each: caller_of(history, each).viewer).items():
            found[viewer].append((session.records[0]["started_at"], session, exchange))
    return found
