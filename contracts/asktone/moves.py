"""The state machine. Where the control API shows balances, a move looks at them after its calls."""

from troth.checking import Exchange, Made, Run
from troth.patterns import key_of
from troth.spec import Json

from .contract import contract
from .scenarios.staged import CREDITS, FAULTS, MONEY, PLENTY
from .steps import ANY_ERROR, ANY_STREAM, FLAWS, SPEND, ask, flawed, prepare, question
from .views.balance import SUBSCRIPTION, TOPUP, balance
from .views.boards import NO_MODELS, listed_ids

BOARDS = ["two", "one", "default", "repeated", "with an unknown id"]
MODES = ["side_by_side", "synthesis", None]
EITHER = [False, True]


def compose(run: Run, board: str, mode: str | None, stream: bool) -> Json:
    ids = listed_ids(run.values)
    boards = {
        "two": ids[:2],
        "one": ids[-1:],
        "repeated": ids[:1] * 2,
        "with an unknown id": [*ids[:1], NO_MODELS[0], *ids[1:2]],
    }
    fields = {"models": boards.get(board), "mode": mode, "stream": stream}
    return question(run, 0) | {name: value for name, value in fields.items() if value}


def priced(run: Run, exchange: Exchange) -> Exchange:
    balance.look(run, key_of(exchange))
    return exchange


@contract.move(
    makes="call",
    proves=f"{ANY_STREAM} {MONEY}",
    needs=SPEND,
    board=BOARDS,
    mode=MODES,
    stream=EITHER,
    other=EITHER,
)
def put_a_question(run: Run, board: str, mode: str | None, stream: bool, other: bool) -> Exchange:
    key = "other" if other and run.can("key:other") else "key"
    return priced(run, ask(run, compose(run, board, mode, stream), key=key))


@contract.move(
    makes="call",
    proves=f"model-failure-* all-failed synthesizer-failure error-then-done {MONEY}",
    needs=[*SPEND.split(), *(f"fault:{name}" for name in FAULTS)],
    fault=FAULTS,
    board=BOARDS,
    mode=MODES,
    stream=EITHER,
)
def have_bad_luck(run: Run, fault: str, board: str, mode: str | None, stream: bool) -> Exchange:
    return priced(run, ask(run, compose(run, board, mode, stream), fault=fault))


@contract.move(proves="id-form failed-work-refunded one-answer-per-model", needs=SPEND, call=Made("call"))
def ask_again(run: Run, call: Exchange) -> None:
    priced(run, run.repeat(call))


@contract.move(
    proves=f"bad-board-refused refusals-are-free {ANY_ERROR}", needs=SPEND, flaw=FLAWS, stream=EITHER
)
def slip_up(run: Run, flaw: str, stream: bool) -> None:
    priced(run, ask(run, flawed(run, flaw, stream)))


@contract.move(proves=f"{ANY_STREAM} {MONEY}", needs=SPEND, stream=[True, False], mode=MODES)
def ask_two_things_at_once(run: Run, stream: bool, mode: str | None) -> None:
    body = compose(run, "two", mode, stream)
    run.together(prepare(run, body), prepare(run, body | {"prompt": "Name one use of copper."}))
    balance.look(run)


@contract.move(
    proves=f"insufficient-credits {MONEY}", needs=CREDITS, subscription=[1, 3, 0, 7], topup=[PLENTY, 4]
)
def run_low(run: Run, subscription: int, topup: int) -> None:
    run.stage(**{SUBSCRIPTION: subscription, TOPUP: topup})


@contract.move(proves="blocked-account", needs=f"{SPEND} setting:blocked", stream=EITHER)
def call_while_blocked(run: Run, stream: bool) -> None:
    run.stage(blocked=True)
    ask(run, compose(run, "one", "side_by_side", stream))
    run.stage(blocked=False)


@contract.move(needs="clock", seconds=[20, 61, 86_400])
def let_time_pass(run: Run, seconds: int) -> None:
    run.advance(seconds)
