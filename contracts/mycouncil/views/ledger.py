"""What each request takes from the rounds of an account."""

from collections.abc import Iterator

from troth.checking import Exchange, History
from troth.patterns import NEVER, Balance, Movement

from ..api import SETTLING
from ..contract import contract
from .debates import ADVERSARIAL, COUNCIL, PRICES, Debate, config_sent, debates, rounds_allowed
from .roster import issues


def pool_of(history: History, exchange: Exchange) -> str | None:
    """A member's key draws on the rounds of the owner who issued it."""
    issue = issues(history).get(exchange.caller)
    return issue.exchange.caller if issue else exchange.caller


# Any other caller may be of the same team, for all that a run can tell.
quota = Balance(contract, read="getBalance", field="questions_remaining", pool=pool_of, shared=True)


@quota.price("autoConfig", "startDebate")
def price(history: History, request: Exchange) -> Iterator[Movement]:
    planning, mode = request.operation == "autoConfig", request.get("mode_used")
    if request.status == 500 and (planning or "planner-fails" in request.faults):
        yield Movement.of(request, "failed plan", until=request.ended + SETTLING)
    elif planning and mode in PRICES:
        yield Movement.of(request, mode, PRICES[mode])
    elif debate := debates(history).by_job.get(str(request.get("job_id"))):
        yield from _price_of_debate(debate)


def _price_of_debate(debate: Debate) -> Iterator[Movement]:
    start, charged = debate.start, debate.start.get("auto_config.rounds_charged")
    if isinstance(charged, int):
        yield Movement.of(start, "inline plan", charged)
    settled = debate.end.ended + SETTLING if debate.end else NEVER
    if debate.session_type == COUNCIL:
        yield Movement.of(start, "council", 1)
        if not debate.complete:
            # A job that fails may give back what it took, but not before it was last seen running.
            running = (each.started for each in debate.polls if each.get("status") != "failed")
            since, paid = max(running, default=start.started), 1 + int(charged or 0)
            yield Movement(started=since, ended=settled, kind="refund", cause=start, least=-paid)
    elif debate.session_type == ADVERSARIAL:
        most = rounds_allowed(start.get("config_used")) or rounds_allowed(config_sent(start))
        least = most if most and "all-rounds-used" in start.faults else 1
        yield Movement.of(start, "adversarial", least if debate.complete else 0, most or NEVER, settled)
    else:
        yield Movement.unknown(start, until=settled)
