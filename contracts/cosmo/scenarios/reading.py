"""Scenarios that list, read, import and delete sessions."""

from troth.checking import Run, Skip
from troth.patterns import varied

from ..api import CAPABILITIES, DELETE, GET, IMPORT, LIST, LONG_AFTER, READS, START, VERIFY
from ..contract import contract, long_ago
from ..payloads import bundle, config
from ..steps import download, import_call, read_all, settle, start
from ..views.access import owners

_RECORDS = (
    "list-pages status-is-final usage-* tokens-add-up timeline-* turn-fields-* silent-session-* artifact*"
)


@contract.scenario(proves=_RECORDS)
def browse_what_is_there(run: Run) -> None:
    listed = run.must(LIST).json
    if not listed:
        raise Skip("the workspace holds no session to read")
    # One of each status first, since they show different things.
    for record in varied(listed, "status") * 2:
        read_all(run, record["id"])


@contract.scenario(
    proves="error-shapes validation-* verify-tells-the-truth umbrella-scope-expands good-key-*"
)
def ask_amiss(run: Run) -> None:
    run.call(VERIFY)
    run.call(VERIFY, key=None)
    run.call(CAPABILITIES)
    for query in (
        {"limit": 0},
        {"limit": 101},
        {"limit": "about-7315-or-so"},
        {"before_started_at": "early-in-2031"},
    ):
        run.call(LIST, query=query)
    for operation in READS:
        run.call(operation, session_id=run.uuid())
        run.call(operation, session_id="session-40172")
    run.call(VERIFY)


@contract.scenario(proves="error-shapes", needs="write disposable key:user_token")
def import_a_call_that_ends_before_it_starts(run: Run) -> None:
    call = bundle(long_ago(run))
    run.call(IMPORT, call | {"ended_at": call["started_at"] - 1}, key="user_token")


@contract.scenario(proves="import-needs-user-token", needs="write")
def import_with_a_key(run: Run) -> None:
    run.call(IMPORT, bundle(long_ago(run)))


@contract.scenario(
    proves=f"import-reads-back unknown-fields-refused {_RECORDS}", needs="write key:user_token"
)
def import_calls(run: Run) -> None:
    stray = bundle(long_ago(run))
    stray["transcript"][1]["speaker"] = "agent-20417"
    run.call(IMPORT, stray, key="user_token")
    for audio in (False, True):
        session = import_call(run, audio)
        for _ in range(2):
            read_all(run, session, "user_token")
    run.call(LIST, key="user_token")
    download(run, session, "user_token")


@contract.scenario(
    proves="start-reads-* provider-* artifacts-empty-* usage-detail-* delete-* list-pages",
    needs="write spend",
)
def start_and_delete(run: Run) -> None:
    started = run.call(START, config(model={"provider": "gemini"}))
    _show_and_delete(run, started.get("session_id") if started.ok else start(run))


@contract.scenario(
    proves="delete-removes-everywhere workspaces-are-apart", needs="write delete key:user_token"
)
def import_and_delete(run: Run) -> None:
    imported = run.must(IMPORT, bundle(long_ago(run), audio=True), key="user_token")
    if run.can("key:other"):
        owners.intrude(run, imported)
    _show_and_delete(run, imported.json["id"])


@contract.scenario(
    proves=f"status-tells-the-ending {_RECORDS}",
    needs="write spend fault:session-plays fault:session-silent fault:session-fails",
)
def watch_sessions_end(run: Run) -> None:
    """With no socket, only a staging hook can bring a session to its end."""
    for session in [start(run, fault=f"session-{fate}") for fate in ("plays", "silent", "fails")]:
        read_all(run, session)
        settle(run, session)
        read_all(run, session)


@contract.scenario(
    proves="usage-* timeline-* status-is-final",
    needs="write spend clock fault:session-fails fault:session-silent",
)
def come_back_after_a_bad_ending(run: Run) -> None:
    ended = [start(run, fault=fault) for fault in ("session-silent", "session-fails")]
    for _ in range(2):
        run.advance(LONG_AFTER + 60)
        for session in ended:
            read_all(run, session)


def _show_and_delete(run: Run, session: str) -> None:
    read_all(run, session)
    run.call(LIST)
    record = run.must(GET, session_id=session).json
    run.must(DELETE, session_id=session)
    read_all(run, session)
    run.call(LIST, query={"before_started_at": record["started_at"] + 1})
