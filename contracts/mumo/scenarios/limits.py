"""Accounts in a state that only a staging hook can bring about, and spans too long to wait for."""

from troth.checking import Run

from ..api import CREDIT, DEFAULTS, LIST, MODELS, SESSION, SHARE
from ..contract import contract
from ..steps import SPEND, WAIT, attempt, commit, count, read_all, ready, session_in, settle, start, write

ERRORS = "error-* retryable-fits-cause refusal-changes-nothing"


@contract.scenario(needs=f"{SPEND} setting:terms_pending", proves=f"terms-gate {ERRORS}")
def leave_the_terms_pending(run: Run) -> None:
    session = ready(run)
    run.stage(terms_pending=True)
    read_all(run, session)
    run.call(LIST)
    attempt(run)
    attempt(run, session)
    if run.can("publish"):
        run.call(SHARE, id=session)
    run.stage(terms_pending=False)
    count(run, session)


@contract.scenario(
    needs=f"{SPEND} setting:disabled_models",
    proves=f"disabled-models-refused curated-panel availability-has-reason {ERRORS}",
)
def switch_models_off(run: Run) -> None:
    usual = run.must(SESSION, id=start(run)).json["active_models"]
    run.stage(disabled_models=usual[:1])
    catalogue = run.must(MODELS).json
    attempt(run, None, {"models": usual})
    if (curated := attempt(run)).ok:
        run.call(SESSION, id=session_in(curated))
    run.call(MODELS)
    run.stage(disabled_models=[m["id"] for m in catalogue if m["provider"] != catalogue[0]["provider"]])
    run.call(MODELS)
    attempt(run)
    run.call(MODELS)


@contract.scenario(needs=f"{SPEND} setting:improvement_consent", proves="consent-only-narrows")
def opt_the_account_out(run: Run) -> None:
    run.stage(improvement_consent=False)
    for body in ({"improvement_consent": True}, {}):
        run.call(SESSION, id=start(run, body))


@contract.scenario(needs=f"{SPEND} setting:appends_per_minute", proves=f"append-limits {ERRORS}")
def append_too_fast(run: Run) -> None:
    run.stage(appends_per_minute=1)
    commit(run, session := ready(run))
    settle(run, session)
    attempt(run, session, retry=False)
    count(run, session)


@contract.scenario(needs=f"{SPEND} setting:daily_limit", proves=f"append-limits {ERRORS}")
def use_up_the_day(run: Run) -> None:
    """Two appends race for the day's last round, and a third comes when it has gone."""
    one, other, third = ready(run), ready(run), ready(run)
    run.stage(daily_limit=run.must(DEFAULTS).get("daily_budget.used") + 1)
    run.call(DEFAULTS)
    run.together(write(run, one), write(run, other))
    attempt(run, third, retry=False)
    count(run, third)


@contract.scenario(needs=f"{SPEND} setting:wait_sunset", proves=f"wait-sunset {ERRORS}")
def enforce_the_sunset(run: Run) -> None:
    run.stage(wait_sunset=True)
    session = ready(run)
    count(run)
    for target in (None, session):
        attempt(run, target, **WAIT)
        count(run, target)


@contract.scenario(needs="setting:registered", proves=f"availability-has-reason wallet-is-private {ERRORS}")
def look_as_a_guest(run: Run) -> None:
    session = start(run) if run.can(SPEND) else None
    run.stage(registered=False)
    run.call(MODELS)
    run.call(CREDIT)
    if session:
        attempt(run)
        attempt(run, session)
    if session and run.can("publish"):
        run.call(SHARE, id=session)
