"""All that can be seen without leave to write."""

from troth.checking import MALFORMED, UNKNOWN, Run, Unmet

from ..api import CREDIT, DEFAULTS, HEALTH, LIST, MODELS, PROGRESS, SESSION
from ..contract import contract
from ..steps import SPEND, poll_again, read_all, ready
from .basics import ARTIFACTS, LIFE

ERRORS = "error-envelope retryable-fits-cause"
SAMPLE = 4  # sessions


@contract.scenario(
    proves=f"""health-is-open catalogue-is-public availability-has-reason cache-writes-priced
    defaults-are-known budget-resets-daily buckets-sum wallet-* {ERRORS}"""
)
def look_around(run: Run) -> None:
    for key in (None, UNKNOWN, MALFORMED, "key"):
        for operation in (HEALTH, MODELS, CREDIT):
            run.call(operation, key=key)
    run.call(DEFAULTS)


@contract.scenario(proves=f"missing-session-not-found {ERRORS}")
def read_no_session(run: Run) -> None:
    read_all(run, run.uuid())


@contract.scenario(proves=f"{LIFE} {ARTIFACTS} panel-is-fixed failure-codes-* partial-round-*")
def read_what_is_there(run: Run) -> None:
    for session in _sample(run):
        read_all(run, session)
        poll_again(run, run.must(PROGRESS, id=session))
        run.call(PROGRESS, id=session, headers={"If-None-Match": f'W/"{run.uuid()}"'})
        read_all(run, session)


@contract.scenario(needs="key:other", proves="foreign-session-hidden")
def read_a_strangers_session(run: Run) -> None:
    run.call(SESSION, id=run.uuid(), key="other")
    read_all(run, _sample(run)[0], key="other")
    run.call(LIST, key="other")


@contract.scenario(needs="setting:web_session", proves=f"{LIFE} web-rounds-*")
def read_a_session_from_the_web(run: Run) -> None:
    run.stage(web_session=True)
    read_what_is_there(run)


@contract.scenario(needs=SPEND, proves="etag-match-is-304")
def poll_a_session_at_rest(run: Run) -> None:
    poll = run.must(PROGRESS, id=(session := ready(run)))
    run.call(PROGRESS, id=session, headers={"If-None-Match": f'W/"{run.uuid()}"'})
    run.sleep(5.5)
    poll_again(run, poll)
    run.call(PROGRESS, id=session)


def _sample(run: Run) -> list[str]:
    """A few of the account's sessions: one of each status first, and the longest."""
    items = sorted(run.must(LIST, query={"limit": 50}).json["items"], key=lambda s: s["round_count"])
    if not items:
        run.need(SPEND)  # with that, other scenarios make sessions
        raise Unmet("the account has no session to read")
    varied = [*{item["status"]: item for item in items}.values(), *reversed(items)]
    return list(dict.fromkeys(item["id"] for item in varied))[:SAMPLE]
