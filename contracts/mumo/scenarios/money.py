"""Arithmetic on the wallet, which needs an account that nobody else is spending from."""

from troth.checking import Run

from ..api import CREDIT, DEFAULTS, MODELS, SESSION
from ..contract import contract
from ..steps import (
    NO_MODEL,
    SPEND,
    attempt,
    calm_wallet,
    commit,
    read_all,
    ready,
    refund_reaches,
    session_in,
    settle,
)

ALONE = f"{SPEND} exclusive"
BUCKETS = "setting:free_usd setting:subscription_usd setting:refill_usd"
CRUMB = 0.0005  # dollars: less than any round costs
LEAST = 0.000001  # dollars


@contract.scenario(
    needs=ALONE, proves="work-is-charged debits-in-order refusal-changes-nothing replay-returns-cached-ack"
)
def pay_for_two_rounds(run: Run) -> None:
    calm_wallet(run)
    session = ready(run)
    calm_wallet(run)
    ack = commit(run, session, {"takeaway": True}, once=run.uuid())
    settle(run, session)
    calm_wallet(run)
    read_all(run, session)
    run.call(CREDIT)
    run.repeat(ack)
    calm_wallet(run)
    attempt(run, None, {"models": [NO_MODEL, f"{NO_MODEL}-2"]})
    attempt(run, session, {"prompt": ""})
    calm_wallet(run)


@contract.scenario(needs=f"{ALONE} fault:round-fails", proves="refund-restores-wallet")
def get_a_refund(run: Run) -> None:
    calm_wallet(run)
    ack = commit(run, once=run.uuid(), fault="round-fails")
    refund_reaches(run, session_in(ack), "credited")
    calm_wallet(run)
    run.repeat(ack)
    run.sleep(2)
    read_all(run, session_in(ack))
    calm_wallet(run)


@contract.scenario(needs=f"{ALONE} {BUCKETS}", proves="debits-in-order work-is-charged buckets-sum")
def drain_the_buckets(run: Run) -> None:
    for subscription in (5, CRUMB):
        run.stage(free_usd=CRUMB, subscription_usd=subscription, refill_usd=5)
        calm_wallet(run)
        ready(run)
        calm_wallet(run)


@contract.scenario(
    needs=f"{ALONE} {BUCKETS}",
    proves="admission-above-zero availability-has-reason buckets-sum error-* retryable-fits-cause",
)
def run_out_of_credit(run: Run) -> None:
    session = ready(run)
    for target in (None, session):
        for free in (0, CRUMB):
            run.stage(free_usd=free, subscription_usd=0, refill_usd=0)
            calm_wallet(run)
            run.call(MODELS)
            attempt(run, target)
        calm_wallet(run)  # now overdrawn, or at zero
        attempt(run, target)
    run.stage(free_usd=LEAST, subscription_usd=0, refill_usd=0)
    calm_wallet(run)
    run.call(MODELS)
    if run.can("setting:disabled_models"):
        run.stage(free_usd=0)
        run.stage(disabled_models=run.must(SESSION, id=session).json["active_models"][:1])
        calm_wallet(run)
        run.call(MODELS)


@contract.scenario(needs="setting:auto_refill_enabled", proves="wallet-fields")
def turn_auto_refill_on_and_off(run: Run) -> None:
    for enabled in (True, False):
        run.stage(auto_refill_enabled=enabled)
        run.call(CREDIT)


@contract.scenario(needs="clock", proves="wallet-fields budget-resets-daily buckets-sum")
def enter_another_month(run: Run) -> None:
    run.advance(32 * 24 * 3600)
    run.call(CREDIT)
    run.call(DEFAULTS)
