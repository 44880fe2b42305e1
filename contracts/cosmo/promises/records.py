from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise
from math import inf, isclose

from troth._json import Json
from troth.checking import Exchange, Finding, History, derived, equal, expect, holds

from ..api import GET, IMPORT, LIST, PAGE, READS, TRANSCRIPT, route, schema
from ..contract import contract
from ..views.callers import caller_of
from ..views.configs import is_ordinary_import
from ..views.sessions import Session, is_sound, listed, pages, sessions
from ..views.staging import staged
from .evidence import refusal

IMPORTING = route("post", "/sessions/import")
ROUNDING = 0.002  # a time may pass through a column of milliseconds
ENDINGS = {"session-plays": "completed", "session-silent": "completed", "session-fails": "error"}  # by fault


@contract.promise(
    "status-is-final", cites=[schema("SessionRecord", "status"), schema("SessionRecord", "ended_at")]
)
def status_is_final(history: History) -> Iterator[Finding]:
    """A session ends once: its status and its end time, which is not before its start, then never change."""
    for session in sessions(history).values():
        for exchange, status in session.statuses:
            if session.over and session.is_over(exchange):
                yield equal("status", status, session.over[1], exchange, session.over[0])
        ends = [(exchange, record) for exchange, record in session.records if record["status"] != "active"]
        for (earlier, one), (later, two) in pairwise(ends):
            if one.get("ended_at") is not None and earlier.before(later):
                yield _same_time("ended_at", two.get("ended_at"), one["ended_at"], later, earlier)
        for exchange, record in session.records:
            end = record.get("ended_at")
            if record["status"] == "active" and end is not None:
                yield equal("ended_at", end, None, exchange)
            # A completed session of unknown origin may be an import, with whatever times it was given.
            elif record["status"] == "error" or (record["status"] == "completed" and session.start):
                fits = end is not None and end >= record["started_at"]
                yield holds(
                    fits, f"an end at or after {record['started_at']}", end, exchange, field="ended_at"
                )


@contract.promise("status-tells-the-ending", cites=schema("SessionRecord", "status"))
def status_tells_the_ending(history: History) -> Iterator[Finding]:
    """A session whose caller hangs up is recorded as completed, and one that breaks down as an error."""
    for session in sessions(history).values():
        start, faults = session.start, session.start.faults if session.start else {}
        if session.over and len(faults) == 1 and (due := ENDINGS.get(next(iter(faults)))):
            yield equal("status", session.over[1], due, session.over[0], start)


@contract.promise("list-pages", cites=route("get", "/sessions"))
def list_pages(history: History) -> Iterator[Finding]:
    """A page holds the newest sessions before its cursor, 20 by default, once each and as recorded."""
    for page in pages(history):
        limit, cursor = page.query.get("limit", PAGE), page.query.get("before_started_at", inf)
        starts, names = [record["started_at"] for record in page.json], listed(page)
        if starts:
            yield holds(len(starts) <= limit, f"at most {limit} sessions", len(starts), page, cause="size")
            yield holds(len(names) == len(starts), "each session once", "one twice", page)
            yield holds(max(starts) < cursor, f"starts before {cursor}", max(starts), page, cause="cursor")
        caller = caller_of(history, page)
        times, known = _listable(history).get(caller.viewer, ([], []))
        low = bisect_right(times, min(starts) + ROUNDING) if len(starts) >= limit else 0
        high = bisect_left(times, cursor - ROUNDING)
        for session, since in known[max(low, high - 200) : high]:
            if session.id not in names and since.before(page) and session.is_there(caller, page):
                yield holds(False, f"session {session.id}", "a page without it", page, since, cause="missing")
                break
    for session in sessions(history).values():
        for (one, first), (two, second) in pairwise(session.records):
            if (one.operation == LIST) != (two.operation == LIST):
                yield _same_time("started_at", second["started_at"], first["started_at"], two, one)
                if first.get("provider") and second.get("provider"):
                    yield equal("provider", second["provider"], first["provider"], two, one)


@contract.promise("delete-removes-everywhere", cites=route("delete", "/sessions/{session_id}"))
def delete_removes_everywhere(history: History) -> Iterator[Finding]:
    """A deleted session is in no list, and none of the five reads finds it."""
    for session in sessions(history).values():
        if not (deleted := session.deleted):
            continue
        for read in session.sent(*READS):
            if deleted.before(read) and (read.ok or session.was_seen(caller_of(history, read), deleted)):
                yield from refusal(read, (404, 410), "the session was deleted", deleted)
        for page in (each for each in session.shown if each.operation == LIST and deleted.before(each)):
            yield holds(False, "no deleted session", session.id, page, deleted)


@contract.promise("import-needs-user-token", cites=[IMPORTING, "#/components/securitySchemes/UserTokenAuth"])
def import_needs_user_token(history: History) -> Iterator[Finding]:
    """An API key cannot import a session."""
    for each in history.of(IMPORT):
        if caller_of(history, each).is_key:
            yield from refusal(each, (400, 401, 403) if each.valid else (), "the credential is an API key")


@contract.promise("import-reads-back", cites=[IMPORTING, schema("SessionImportRequest")])
def import_reads_back(history: History) -> Iterator[Finding]:
    """An imported call is a completed session with the times, the provider and the lines that were sent."""
    for session in sessions(history).values():
        made = session.made
        if not (made and made.operation == IMPORT and made.valid and is_ordinary_import(made.sent)):
            continue
        for exchange, record in session.records:
            yield equal("status", record["status"], "completed", exchange, made)
            for name in made.sent.keys() & {"started_at", "ended_at"}:
                yield _same_time(name, record.get(name), made.sent[name], exchange, made)
            if "provider" in made.sent:
                yield equal("provider", record.get("provider"), made.sent["provider"], exchange, made)
        for read in session.sent(GET, TRANSCRIPT):
            if read.status == 404 and not read.faults and session.is_there(caller_of(history, read), read):
                yield expect(read, 200, because=made)
            elif read.operation == TRANSCRIPT and is_sound(read):
                yield from _same_lines(history, read, made)


def _same_lines(history: History, read: Exchange, made: Exchange) -> Iterator[Finding]:
    sent = made.sent.get("transcript", [])
    if sent and staged(history, read, "transcript_consent") is not False:
        got, wanted = (
            [[line["role"], line["text"].strip()] for line in lines] for lines in (read.json, sent)
        )
        yield equal("the transcript", got, wanted, read, made)
        for number, (line, original) in enumerate(zip(read.json, sent, strict=False)):
            yield _same_time(f"{number}.ts", line["ts"], original["ts"], read, made)


def _same_time(name: str, actual: Json, wanted: float, *evidence: Exchange) -> Finding:
    close = actual is not None and isclose(actual, wanted, rel_tol=1e-15, abs_tol=ROUNDING)
    return equal(name, wanted if close else actual, wanted, *evidence)


@derived
def _listable(history: History) -> dict[Hashable, tuple[list[float], list[tuple[Session, Exchange]]]]:
    """By viewer and in order of start: the sessions that it made or listed, each with that reply."""
    found: dict[Hashable, dict[Session, Exchange]] = defaultdict(dict)
    for session in sessions(history).values():
        for exchange in session.shown if session.records else ():
            if exchange.operation not in READS:
                found[caller_of(history, exchange).viewer].setdefault(session, exchange)
    ordered = {viewer: sorted(own.items(), key=lambda item: _start(item[0])) for viewer, own in found.items()}
    return {viewer: ([_start(session) for session, _ in own], own) for viewer, own in ordered.items()}


def _start(session: Session) -> float:
    return float(session.records[0][1]["started_at"])
