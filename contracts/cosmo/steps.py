"""The HTTP steps that scenarios and moves share."""

from typing import NamedTuple

from troth.checking import Exchange, Run, Skip
from troth.patterns import other_than, poll
from troth.spec import Json

from .api import ARTIFACTS, DIAL, IMPORT, MINT, READS, START, USAGE
from .contract import long_ago
from .payloads import bundle, config


class Token(NamedTuple):
    jwt: str
    id: str
    user: str
    minter: str


def plain_body(run: Run, operation: str) -> Json:
    if operation == DIAL:
        raise Skip("only the scenarios about dialling may ring a telephone")
    return {"external_user_id": "troth"} if operation == MINT else config()


def mint(run: Run, user: str = "", key: str = "key", **fields: Json) -> Token:
    user = user or f"troth-{run.uuid()}@example.com"
    minted = run.must(MINT, {"external_user_id": user, **fields}, key=key).json
    return Token(minted["jwt"], minted["token_id"], user, key)


def start(run: Run, body: Json = None, key: str = "key", fault: str | None = None) -> str:
    """Start a session that nobody joins, and give its id."""
    return str(run.must(START, body or config(), key=key, fault=fault).json["session_id"])


def import_call(run: Run, audio: bool = False) -> str:
    return str(run.must(IMPORT, bundle(long_ago(run), audio), key="user_token").json["id"])


def read_all(run: Run, session: str, key: str = "key") -> list[Exchange]:
    return [run.call(operation, session_id=session, key=key) for operation in READS]


def settle(run: Run, session: str, key: str = "key") -> None:
    """Wait until a session that has ended has its summary, or never will."""
    usage = run.prepare(USAGE, session_id=session, key=key)
    poll(run, usage, {"usage_status": other_than("pending")}, within=120)


def download(run: Run, session: str, key: str = "key") -> Exchange:
    """List a session's recordings, and fetch one of each kind but video, which may be large."""
    listing = run.call(ARTIFACTS, session_id=session, key=key)
    for artifact in listing.get("artifacts") or ():
        if artifact["kind"] != "video":
            run.fetch(artifact["download_url"])
    return listing


def made_up(run: Run, kind: str) -> str:
    return f"no-such-{kind}-{run.uuid()[:8]}"


def show_settings(run: Run) -> dict[str, Json]:
    """Put the workspace's settings into the history, where a staging hook shows them."""
    return run.view() if run.can("accounts") else {}
