"""The API's one operation."""

from troth.serving import Call, Refusal, Reply

from .account import ToneAccount
from .board import ask_board
from .faults import INTERNAL_ERROR
from .outcome import work_out
from .service import key_of, mock
from .stream import events
from .variants import REFUSALS_COUNT


@mock.operation("synthesize")
async def synthesize(call: Call, account: ToneAccount) -> Reply:
    outcome = work_out(call, ask_board(call, account.settings))
    streamed = call.body.get("stream", False)
    if account.ledger.balance(call.now) < outcome.estimate:
        raise mock.usual_refusal(call, 402)
    if INTERNAL_ERROR in call.faults and not streamed:
        raise Refusal(500, "internal", "The call failed on our side.")

    if not call.world.has_variant(REFUSALS_COUNT):  # or else it was counted on admission
        key_of(call).window.count(call.now)
    # The whole estimate goes at once, so that concurrent calls cannot spend the same credits.
    charge = account.ledger.charge(call.now, outcome.estimate)
    account.ledger.refund(outcome.ends, charge, outcome.estimate - outcome.cost)

    result = outcome.result(call, account.note_call(call.world, call.now, outcome.ends))
    if streamed:
        return Reply.stream(events(call, outcome, result))
    await call.world.clock.work_until(outcome.ends)
    return Reply(200, result)
