"""Journeys through states that must be staged, or that only a throwaway deployment should be put in."""

from concurrent.futures import wait

from troth.checking import Exchange, Run

from ..contract import contract
from ..steps import ANY_ERROR, SPEND, ask, cheap, flawed, pair, prepare, question
from ..views.balance import BUCKETS, PROMOTIONAL, SUBSCRIPTION, TOPUP
from ..views.calls import result_of

BALANCE = f"{SPEND} exclusive accounts"
CREDITS = f"{BALANCE} " + " ".join(f"setting:{name}" for name in BUCKETS)
FAULTS = ["model-fails", "synthesizer-fails", "all-models-fail", "model-falls-back", "internal-error"]
PLENTY = 10_000
MONEY = "charge-is-authoritative spend-order"


def fail_both_ways(run: Run, fault: str, mode: str = "synthesis") -> None:
    for stream in (False, True):
        ask(run, pair(run, mode=mode, stream=stream), fault=fault)


@contract.scenario(
    proves="model-failure-* failed-work-refunded complete-ends-a-model", needs=f"{SPEND} fault:model-fails"
)
def lose_a_model(run: Run) -> None:
    modes = ("synthesis", "side_by_side")
    run.together(*(prepare(run, pair(run, mode=mode)) for mode in modes))  # for the full price
    for mode in modes:
        fail_both_ways(run, "model-fails", mode)


@contract.scenario(proves="all-failed", needs=f"{SPEND} fault:all-models-fail")
def lose_every_model(run: Run) -> None:
    fail_both_ways(run, "all-models-fail")


@contract.scenario(proves="synthesizer-failure synthesis-failure-*", needs=f"{SPEND} fault:synthesizer-fails")
def lose_the_synthesizer(run: Run) -> None:
    ask(run, pair(run, mode="side_by_side"))
    fail_both_ways(run, "synthesizer-fails")


@contract.scenario(proves="fallback-slug", needs=f"{SPEND} accounts fault:model-falls-back")
def fall_back(run: Run) -> None:
    run.view()  # for the slugs and their fallbacks
    fail_both_ways(run, "model-falls-back")
    if run.can("fault:model-fails"):
        ask(run, cheap(run), fault="model-fails")


@contract.scenario(proves="bounded-duration model-failure-*", needs=f"{SPEND} fault:model-hangs")
def wait_for_a_model_that_hangs(run: Run) -> None:
    call = run.start(prepare(run, pair(run, stream=True), fault="model-hangs"))
    # Sleeping moves the clock of our own mock. Short of the bound, a reply gets real time to arrive.
    for patience in [0.05] * 20 + [10] + [0.05] * 60:
        if wait([call], patience).done:
            break
        run.sleep(5)
    call.result()


@contract.scenario(proves=MONEY, needs=BALANCE)
def pay_for_work_of_every_kind(run: Run) -> None:
    run.view()
    # An update is lost when the call that began first ends last, so a long one meets a short one both ways.
    long, short = question(run, 3), question(run, 1, mode="side_by_side")
    for burst in ((long, short, short), (short, long, short)):
        run.together(*(prepare(run, body) for body in burst))
        run.view()
    for number, fault in enumerate(FAULTS):
        if run.can(f"fault:{fault}"):
            ask(run, question(run, 2, stream=not number % 2), fault=fault)
            run.view()


@contract.scenario(proves=f"{MONEY} insufficient-credits refusals-are-free {ANY_ERROR}", needs=CREDITS)
def run_out_of_credits(run: Run) -> None:
    def ask_with(subscription: int, topup: int, promotional: int, stream: bool = False) -> Exchange:
        run.stage(**{SUBSCRIPTION: subscription, TOPUP: topup, PROMOTIONAL: promotional})
        exchange = ask(run, question(run, 2, stream=stream))
        run.view()
        return exchange

    result = result_of(ask_with(PLENTY, 0, PLENTY))
    ask_with(0, PLENTY, 0)
    ask_with(1, PLENTY, PLENTY)
    ask_with(0, 0, PLENTY)
    ask_with(0, 0, 0, stream=True)
    ask_with(1, 0, 0)
    run.stage(**{SUBSCRIPTION: result.charged if result else 1, TOPUP: 0})
    run.together(*[prepare(run, question(run, 2))] * 3)
    run.view()


@contract.scenario(proves="refusals-are-free", needs=BALANCE)
def be_refused_for_free(run: Run) -> None:
    run.view()
    for body in (flawed(run, "council", False), cheap(run, prompt=""), cheap(run, models=[run.uuid()])):
        ask(run, body)
    run.view()


@contract.scenario(proves=f"blocked-account {ANY_ERROR}", needs=f"{SPEND} setting:blocked")
def call_from_a_blocked_account(run: Run) -> None:
    run.stage(blocked=True)
    for stream in (False, True):
        ask(run, cheap(run, stream=stream))
    run.stage(blocked=False)
    ask(run, cheap(run))


@contract.scenario(proves="bad-keys-look-alike", needs=f"{SPEND} keys")
def ask_for_everything_with_a_revoked_key(run: Run) -> None:
    key = run.add_key(revoked=True)
    for body in (cheap(run, stream=True), question(run, 0), question(run, 2, mode="synthesis", stream=True)):
        ask(run, body, key=key)
