"""Who may reach which session, and the list of sessions."""

from troth.checking import Exchange, History, PlannedCall, Run
from troth.patterns import Keys, Listing, Page, Tenancy

from ..api import (
    CAPABILITIES,
    CURSOR,
    DELETE,
    DIAL,
    GET,
    IMPORT,
    LIST,
    MINT,
    PAGE,
    READS,
    REVOKE,
    START,
    STARTS,
    VERIFY,
)
from ..contract import contract, long_ago
from ..payloads import bundle, config
from ..steps import plain_body
from .callers import caller_of, tokens


def in_another_workspace(history: History, owner: Exchange, exchange: Exchange) -> bool:
    return caller_of(history, exchange).is_foreign(caller_of(history, owner))


def of_another_end_user(history: History, owner: Exchange, exchange: Exchange) -> bool:
    """Whether the caller is a token, and the session is known not to be its end user's."""
    caller, maker = caller_of(history, exchange), caller_of(history, owner)
    if caller.mint and maker.mint:
        return bool(caller.end_user.casefold() != maker.end_user.casefold())
    # A key may see its end users' sessions, so only a start shows that one is the key's own.
    return bool(caller.mint and owner.operation in (*STARTS, IMPORT) and maker.is_key)


def _twins(run: Run) -> list[PlannedCall]:
    """Two imports with one title and one start, or else two starts."""
    if not run.can("key:user_token"):
        return [run.prepare(START, config())] * 2
    call = bundle(long_ago(run))
    return [run.prepare(IMPORT, call | {"provider": name}, key="user_token") for name in ("grok", "gemini")]


def _cursor(page: Page) -> float | None:
    full = len(page.items) >= page.asked.get("limit", PAGE)
    return min(item["started_at"] for item in page.items) if full else None


HIDDEN = (204, 403, 404)  # a server may answer 204 to a delete of what it does not have
LATER_PAGE = {CURSOR: [3.9e9]}
owners = Tenancy(
    contract,
    "session",
    create=[*STARTS, IMPORT],
    read=GET,
    key=["session_id", "id"],
    routes=[*READS, DIAL, DELETE],
    lists={LIST: ""},
    make=lambda run: run.must(START, config()),
    body=plain_body,
    options=LATER_PAGE,
    excused=lambda refusal: refusal.status not in HIDDEN,
)
keys = Keys(
    contract,
    operations=[VERIFY, CAPABILITIES, LIST, *READS, MINT, *STARTS, DIAL, REVOKE, DELETE],
    revocations=lambda history: {token.alias: token.revoked for token in tokens(history)},
    body=plain_body,
    options=LATER_PAGE,
)
listing = Listing(
    contract,
    LIST,
    default_size=PAGE,
    cursor=CURSOR,
    following=_cursor,
    sorted_by="started_at",
    create=IMPORT,
    twins=_twins,
)
