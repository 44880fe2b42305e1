"""Scenarios that list, read, import and delete sessions."""

from troth.checking import Run, Unmet

from ..api import CAPABILITIES, DELETE, GET, IMPORT, LIST, PAGE, READS, START, VERIFY
from ..contract import contract, long_ago
from ..payloads import bundle, config
from ..steps import download, import_call, read_all, settle, start

_RECORDS = (
    "list-pages status-is-final usage-* tokens-add-up timeline-* turn-fields-* silent-session-* artifact*"
)


@contract.scenario(proves=_RECORDS)
def browse_what_is_there(run: Run) -> None:
    listed = run.must(LIST).json
    if not listed:
        raise Unmet("the workspace holds no session to read")
    # One of each status first, since they show different things.
    varied = {record["status"]: record["id"] for record in listed}.values()
    sample = list(dict.fromkeys([*varied, *(record["id"] for record in listed)]))[:4]
    for session in [*sample, *sample]:
        read_all(run, session)
    _page_through(run, "key", 3)
    run.call(LIST, query={"limit": 100})


@contract.scenario(proves="workspaces-are-apart", needs="key:other")
def browse_as_a_stranger(run: Run) -> None:
    for owner, stranger in (("key", "other"), ("other", "key")):
        for record in run.must(LIST, query={"limit": 1}, key=owner).json:
            read_all(run, record["id"], stranger)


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


@contract.scenario(proves="error-shapes", needs="fault:status-500")
def meet_an_internal_error(run: Run) -> None:
    run.call(LIST, fault="status-500")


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
    proves="start-reads-* provider-* artifacts-empty-* usage-detail-* delete-* workspaces-* list-pages",
    needs="write spend",
)
def start_and_delete(run: Run) -> None:
    started = run.call(START, config(model={"provider": "gemini"}))
    session = started.get("session_id") if started.ok else start(run)
    _show_and_delete(run, session)


@contract.scenario(
    proves="delete-removes-everywhere workspaces-are-apart", needs="write delete key:user_token"
)
def import_and_delete(run: Run) -> None:
    _show_and_delete(run, import_call(run, audio=True))


@contract.scenario(proves="list-pages", needs="write disposable")
def fill_two_pages(run: Run) -> None:
    key = "user_token" if run.can("key:user_token") else "key"
    for _ in range(PAGE + 2):
        session = import_call(run) if key == "user_token" else start(run)
    run.call(LIST, query={"limit": 100}, key=key)
    run.call(GET, session_id=session, key=key)
    run.call(LIST, key=key)
    _page_through(run, key, 9)
    run.call(LIST, query={"limit": 100}, key=key)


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


def _show_and_delete(run: Run, session: str) -> None:
    read_all(run, session)
    run.call(LIST)
    if run.can("key:other"):
        read_all(run, session, "other")
        run.call(LIST, key="other")
    if run.can("key:other delete"):
        run.call(DELETE, session_id=session, key="other")
    record = run.must(GET, session_id=session).json
    run.must(DELETE, session_id=session)
    read_all(run, session)
    run.call(LIST, query={"before_started_at": record["started_at"] + 1})


def _page_through(run: Run, key: str, limit: int) -> None:
    query: dict[str, float] = {"limit": limit}
    for _ in range(4):
        page = run.must(LIST, query=query, key=key).json
        if len(page) < limit:
            return
        query["before_started_at"] = min(record["started_at"] for record in page)
