"""All that can be seen without leave to write."""

from troth.checking import MALFORMED, UNKNOWN, Run, Skip
from troth.patterns import varied

from ..api import CREDIT, DEFAULTS, HEALTH, LIST, MODELS, PROGRESS
from ..contract import contract
from ..steps import SPEND, poll_again, read_all
from .basics import ARTIFACTS, LIFE

ERRORS = "error-envelope retryable-fits-cause"


@contract.scenario(
    proves=f"""health-is-open catalogue-is-public availability-has-reason cache-writes-priced
    defaults-are-known budget-resets-daily buckets-sum wallet-* {ERRORS}"""
)
def look_around(run: Run) -> None:
    revoked = [run.add_key(revoked=True)] if run.can("keys") else []
    for key in (None, UNKNOWN, MALFORMED, *revoked, "key"):
        for operation in (HEALTH, MODELS, CREDIT):
            run.call(operation, key=key)
    run.call(DEFAULTS)


@contract.scenario(proves=f"{LIFE} {ARTIFACTS} panel-is-fixed failure-codes-* partial-round-*")
def read_what_is_there(run: Run) -> None:
    for session in _sample(run):
        read_all(run, session)
        poll_again(run, run.must(PROGRESS, id=session))
        run.call(PROGRESS, id=session, headers={"If-None-Match": f'W/"{run.uuid()}"'})
        read_all(run, session)


@contract.scenario(needs="setting:web_session", proves=f"{LIFE} web-rounds-*")
def read_a_session_from_the_web(run: Run) -> None:
    run.stage(web_session=True)
    read_what_is_there(run)


def _sample(run: Run) -> list[str]:
    """A few of the account's sessions: one of each status first, and the longest."""
    items = sorted(run.must(LIST, query={"limit": 50}).json["items"], key=lambda s: -s["round_count"])
    if not items:
        run.need(SPEND)  # with that, other scenarios make sessions
        raise Skip("the account has no session to read")
    return [item["id"] for item in varied(items, "status")]
