"""Accounts in a state that only a staging hook can bring about, and spans too long to wait for."""

from troth.checking import Run

from ..api import CREDIT, DEFAULTS, KEY_LIFE, LIST, MODELS, SESSION, SHARE
from ..contract import contract
from ..steps import SPEND, WAIT, attempt, commit, count, read_all, ready, session_in, settle, start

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
    attempt(run, session, patient=False)
    count(run, session)


@contract.scenario(needs=f"{SPEND} setting:daily_limit", proves=f"append-limits {ERRORS}")
def use_up_the_day(run: Run) -> None:
    session = ready(run)
    run.stage(daily_limit=run.must(DEFAULTS).get("daily_budget.used"))
    run.call(DEFAULTS)
    attempt(run, session, patient=False)
    count(run, session)


@contract.scenario(needs=f"{SPEND} setting:wait_sunset", proves=f"wait-sunset {ERRORS}")
def enforce_the_sunset(run: Run) -> None:
    run.stage(wait_sunset=True)
    session = ready(run)
    count(run)
    for target in (None, session):
        attempt(run, target, **WAIT)
        count(run, target)


@contract.scenario(needs=f"{SPEND} clock", proves="key-expires status-moves-forward")
def outlive_two_keys(run: Run) -> None:
    # Using a key may renew it, so each side of the limit has keys of its own.
    early, late = (commit(run, once=run.uuid()) for _ in range(2))
    run.call(SESSION, id=(session := session_in(early)))
    run.advance(KEY_LIFE - 300)
    run.repeat(early)
    settle(run, session)
    appended = commit(run, session, once=run.uuid())
    run.advance(600)
    run.repeat(late)
    run.advance(KEY_LIFE)
    run.repeat(appended)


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
