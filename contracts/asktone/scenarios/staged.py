"""Journeys through states that must be staged, or that only a throwaway deployment should be put in."""

from concurrent.futures import wait

from troth.checking import Exchange, Run, Unmet

from ..contract import RATE_LIMIT, RATE_WINDOW, contract
from ..money import BUCKETS, PROMOTIONAL, SUBSCRIPTION, TOPUP
from ..steps import BALANCE, SPEND, ask, cheap, flawed, pair, prepare, question
from ..views.calls import result_of
from .basics import ANY_ERROR

CREDITS = f"{SPEND} {BALANCE} " + " ".join(f"setting:{name}" for name in BUCKETS)
FAULTS = ["model-fails", "synthesizer-fails", "all-models-fail", "model-falls-back", "internal-error"]
PLENTY = 10_000
MONEY = "charge-is-authoritative spend-order"


def look(run: Run, account: str = "test") -> None:
    """View an account where that is on offer, so that the calls between two looks can be priced."""
    if run.can(BALANCE):
        run.view(account)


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


@contract.scenario(
    proves="synthesizer-failure error-then-done synthesis-failure-is-announced",
    needs=f"{SPEND} fault:synthesizer-fails",
)
def lose_the_synthesizer(run: Run) -> None:
    ask(run, pair(run, mode="side_by_side"))
    fail_both_ways(run, "synthesizer-fails")


@contract.scenario(proves="fallback-slug", needs=f"{SPEND} accounts fault:model-falls-back")
def fall_back(run: Run) -> None:
    run.view()  # for the slugs and their fallbacks
    fail_both_ways(run, "model-falls-back")
    if run.can("fault:model-fails"):
        ask(run, cheap(run), fault="model-fails")


@contract.scenario(proves=f"error-then-done {ANY_ERROR}", needs=f"{SPEND} fault:internal-error")
def fail_inside(run: Run) -> None:
    fail_both_ways(run, "internal-error")


@contract.scenario(proves=ANY_ERROR, needs=f"{SPEND} fault:status-409 fault:status-500")
def meet_the_rare_errors(run: Run) -> None:
    for fault in ("status-409", "status-500"):
        ask(run, cheap(run), fault=fault)


@contract.scenario(proves="bounded-duration model-failure-*", needs=f"{SPEND} fault:model-hangs")
def wait_for_a_model_that_hangs(run: Run) -> None:
    call = run.start(prepare(run, pair(run, stream=True), fault="model-hangs"))
    # Sleeping moves the clock of our own mock. Short of the bound, a reply gets real time to arrive.
    for patience in [0.05] * 20 + [10] + [0.05] * 60:
        if wait([call], patience).done:
            break
        run.sleep(5)
    call.result()


@contract.scenario(proves=MONEY, needs=f"{SPEND} {BALANCE}")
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


@contract.scenario(proves="refusals-are-free", needs=f"{SPEND} {BALANCE}")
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


@contract.scenario(
    proves=f"rate-window retry-after-is-enough refusals-are-free {ANY_ERROR}", needs=f"{SPEND} exclusive"
)
def fill_the_rate_window(run: Run) -> None:
    """One call, and the rest a while later: a window that slides then frees a single place."""
    key, account = ("other", "other") if run.can("key:other") else ("key", "test")
    pause = run.advance if run.can("clock") else run.sleep
    body, head_start = cheap(run), RATE_WINDOW / 3

    def knock(key: str = key) -> Exchange:
        return run.call("synthesize", body, key=key, patient=False)

    # Whatever the key did before the run must have left the window by the time that it is full.
    run.must("synthesize", body, key=key)
    pause(RATE_WINDOW + 2 - head_start)
    knock()
    pause(head_start)
    run.together(*[prepare(run, body, key=key)] * (RATE_LIMIT - 1))
    look(run, account)
    told = knock().get("error.retryAfter")
    look(run, account)
    if run.can("keys") or key != "key":
        knock(run.add_key(account) if run.can("keys") else "key")
    pause(min(told, RATE_WINDOW + 1) if isinstance(told, int) else RATE_WINDOW + 1 - head_start)
    knock()
    knock()
    # A window that restarts on the minute is likely to have done so by now.
    pause(head_start / 2)
    knock()
    if told is None:
        raise Unmet("a 429 that has a retryAfter, which a server may leave out")
