"""The small steps that scenarios and moves are made of."""

from typing import Any

from troth.checking import Exchange, PlannedCall, Run, Skip, get_path
from troth.patterns import key_of, other_than, poll, succeeded
from troth.spec import Json

from .api import (
    APPEND,
    CREATE,
    CREDIT,
    IN_FLIGHT,
    KEY,
    LARGEST_PAGE,
    LIST,
    LONGEST_WAIT,
    MODELS,
    PROGRESS,
    ROUNDS,
    SESSION,
    VIEWS,
)

SPEND = "write spend"
PATIENCE = 300  # seconds for a round
A_ROUND = 1.3  # seconds after which a quick server has ended one
WAIT: dict[str, Any] = {"query": {"wait": "true"}, "timeout": LONGEST_WAIT + 30}
MAX_SESSIONS = 10_000  # that are read through to see that none is running
NO_MODEL = "troth-no-such-model"

_SUBJECTS = ("a queue", "a cache", "a search index", "a job runner", "a feature flag store", "a data lake")


def question(run: Run) -> str:
    """Short, so that it is cheap, and unlike the others, so that it can be found on a page."""
    team = run.random.randrange(10, 10_000)
    return f"In two sentences: should a team of {team} build or buy {run.random.choice(_SUBJECTS)}?"


def plain_body(run: Run, operation: str) -> Json:
    return {"prompt": question(run)}


def write(run: Run, session: str | None = None, /, body: Json = None, **options: Any) -> PlannedCall:
    """A create, or an append to a session. `once` is its idempotency key."""
    headers = {KEY: options.pop("once", None), **options.pop("headers", {})}
    sent = body if isinstance(body, bytes | list) else {"prompt": question(run), **(body or {})}
    path = {"id": session} if session else {}
    return run.prepare(APPEND if session else CREATE, sent, path=path, headers=headers, **options)


def attempt(run: Run, session: str | None = None, /, body: Json = None, **options: Any) -> Exchange:
    return run.send(write(run, session, body, **options))


def commit(run: Run, session: str | None = None, /, body: Json = None, **options: Any) -> Exchange:
    return succeeded(attempt(run, session, body, **options))


def session_in(reply: Exchange) -> str:
    return str(reply.get("session_id") or reply.json["id"])


def start(run: Run, body: Json = None, **options: Any) -> str:
    return session_in(commit(run, None, body, **options))


def settle(run: Run, session: str, key: str = "key") -> Exchange:
    """Wait for the latest round to end, and return the session."""
    run.sleep(A_ROUND)
    return poll(run, run.prepare(SESSION, id=session, key=key), {"status": other_than(*IN_FLIGHT)}, every=0.5)


def finish(run: Run, ack: Exchange) -> None:
    settle(run, session_in(ack), key_of(ack))


def ready(run: Run, body: Json = None) -> str:
    settle(run, session := start(run, body))
    return session


def watch(run: Run, session: str) -> Exchange:
    """As `settle`, but look often and by every route, with conditional polls between."""
    polls: list[Exchange] = []

    def ended() -> Exchange | None:
        if polls:
            poll_again(run, polls[-1])
        polls.append(run.must(PROGRESS, id=session))
        read = run.must(SESSION, id=session)
        return None if read.get("status") in IN_FLIGHT else read

    return run.until(ended, PATIENCE, every=0.12)


def poll_again(run: Run, last: Exchange) -> Exchange:
    return run.call(PROGRESS, id=last.path["id"], headers={"If-None-Match": last.headers.get("etag")})


def refund_reaches(run: Run, session: str, *stages: str) -> None:
    poll(run, run.prepare(PROGRESS, id=session), {"rounds.-1.refund_status": set(stages)}, every=0.4)


def read_all(run: Run, session: str, key: str = "key") -> None:
    for operation in VIEWS:
        run.call(operation, id=session, key=key)


def count(run: Run, session: str | None = None) -> None:
    """Read how many rounds a session has, or how many sessions there are."""
    if session:
        run.call(ROUNDS, id=session)
    else:
        run.call(LIST)


def calm_wallet(run: Run) -> Exchange:
    """Read the wallet once the list shows that nothing is running."""

    def idle() -> bool:
        offset, total = 0, 1
        while offset < min(total, MAX_SESSIONS):
            page = run.must(LIST, query={"limit": LARGEST_PAGE, "offset": offset}).json
            if any(item["status"] in IN_FLIGHT for item in page["items"]):
                return False
            offset, total = offset + LARGEST_PAGE, page["total"]
        return True

    run.until(idle, PATIENCE, every=A_ROUND)
    run.sleep(1.1)
    return run.must(CREDIT)


def cheap_models(run: Run) -> list[str]:
    """The models that the account can use, cheapest first."""
    usable = [model for model in run.must(MODELS).json if model["available"]]
    if len(usable) < 2:
        raise Skip("the account has fewer than two models available")
    return [model["id"] for model in sorted(usable, key=lambda model: model["pricing"]["output_per_million"])]


def snippets_from(session: Exchange) -> list[Json]:
    answer = session.get("rounds.-1.responses.0")
    quote = (get_path(answer, "text") or "")[:60].strip()
    if not quote:
        return []
    return [{"type": "CHALLENGE", "quote": quote, "quoted_model": answer["model"], "comment": "Why?"}]
