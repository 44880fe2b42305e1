"""What may have moved a balance between two readings of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from troth.checking import Exchange, Finding, History, derived, holds
from troth.history import Span

from .order import NEVER, Spans
from .views.debates import ADVERSARIAL, COUNCIL, Debate, config_sent, debates, rounds_allowed
from .views.roster import issues

SETTLING = 3  # seconds in which a refund, or a debate's last rounds, may trail the news of its end

Kind = Literal[
    "refusal",
    "standard",
    "advanced",
    "failed plan",
    "inline plan",
    "council",
    "adversarial",
    "refund",
    "unknown",
]


@dataclass(eq=False, kw_only=True)
class Movement(Span):
    """Rounds that were taken at some time within the span."""

    kind: Kind
    cause: Exchange | None = None
    least: int = 0
    most: float = 0


@dataclass(eq=False)
class Statement:
    """Two readings of one pool, and all that happened to it in between."""

    opening: Exchange
    closing: Exchange
    movements: list[Movement]

    @property
    def had(self) -> int:
        return int(self.opening.get("questions_remaining"))

    @property
    def left(self) -> int:
        return int(self.closing.get("questions_remaining"))

    @property
    def mode(self) -> str:
        return str(self.opening.get("autoconfig_mode"))

    @property
    def kinds(self) -> set[Kind]:
        return {each.kind for each in self.movements}

    @property
    def requests(self) -> list[Exchange]:
        return list(dict.fromkeys(each.cause for each in self.movements if each.cause))

    def only(self, operation: str) -> Exchange | None:
        """Its one request, if that is of this operation and nothing was staged for it."""
        [request, *others] = self.requests or [self.opening]
        fits = request.operation == operation and request.valid and not request.faults
        return request if fits and not others and "refund" not in self.kinds else None

    def adds_up(self) -> Finding:
        evidence = self.closing, *self.requests, self.opening
        return costs(self.movements, "the balance falls by", self.had - self.left, *evidence)


def costs(movements: list[Movement], what: str, actual: int, *evidence: Exchange) -> Finding:
    least, most = sum(each.least for each in movements), sum(each.most for each in movements)
    due = f"{least}" if least == most else f"{least} or more" if most == NEVER else f"{least} to {most}"
    return holds(least <= actual <= most, f"{what} {due}", f"by {actual}", *evidence, cause=what)


def pool_of(history: History, exchange: Exchange) -> str | None:
    """A member's key draws on the rounds of the owner who issued it."""
    issue = issues(history).get(exchange.caller)
    return issue.exchange.caller if issue else exchange.caller


@derived
def movements(history: History) -> Spans[Movement]:
    staged = (each for each in history.stagings if each.action == "stage")
    found = [Movement(started=each.started, ended=each.ended, kind="unknown") for each in staged]
    for exchange in history.sent("autoConfig", "startDebate"):
        found += _movements_of(exchange, debates(history).by_job.get(str(exchange.get("job_id"))))
    return Spans(found)


@derived
def statements(history: History) -> list[Statement]:
    moving = movements(history)
    read = [e for e in history.ok("getBalance") if isinstance(e.get("questions_remaining"), int)]
    still = [each for each in read if history.exclusive and not moving.touch(each, each)]
    found = []
    for pool, readings in history.group(lambda each: pool_of(history, each), still).items():
        for opening, closing in pairwise(readings):
            between = moving.begun_between(opening, closing)
            # Any other caller may be of the same team, for all that we know.
            own = all(each.cause and pool_of(history, each.cause) == pool for each in between)
            if opening.before(closing) and own and all(each.kind != "unknown" for each in between):
                found.append(Statement(opening, closing, between))
    return found


def _movements_of(request: Exchange, debate: Debate | None) -> Iterator[Movement]:
    def movement(
        kind: Kind, least: int = 0, most: float | None = None, ended: float = request.ended
    ) -> Movement:
        most = least if most is None else most
        return Movement(
            started=request.started, ended=ended, kind=kind, cause=request, least=least, most=most
        )

    planning = request.operation == "autoConfig"
    if request.refused:
        yield movement("refusal")
    elif request.status == 500 and (planning or "planner-fails" in request.faults):
        yield movement("failed plan", ended=request.ended + SETTLING)
    elif planning and request.get("mode_used") in ("standard", "advanced"):
        yield movement("advanced", 1) if request.get("mode_used") == "advanced" else movement("standard")
    elif not debate:
        yield movement("unknown", ended=NEVER)
    else:
        if isinstance(charged := request.get("auto_config.rounds_charged"), int):
            yield movement("inline plan", charged)
        settled = debate.end.ended + SETTLING if debate.end else NEVER
        if debate.session_type == COUNCIL:
            yield movement("council", 1)
            if not debate.complete:
                yield _possible_refund(debate, settled)
        elif debate.session_type == ADVERSARIAL:
            most = rounds_allowed(request.get("config_used")) or rounds_allowed(config_sent(request))
            least = most if most and "all-rounds-used" in request.faults else 1
            yield movement("adversarial", least if debate.complete else 0, most or NEVER, settled)
        else:
            yield movement("unknown", ended=settled)


def _possible_refund(debate: Debate, settled: float) -> Movement:
    """A job that fails may give back what it took, but not before it was last seen running."""
    running = (each.started for each in debate.polls if each.get("status") != "failed")
    since = max(running, default=debate.start.started)
    paid = 1 + int(debate.start.get("auto_config.rounds_charged") or 0)
    return Movement(started=since, ended=settled, kind="refund", cause=debate.start, least=-paid)
