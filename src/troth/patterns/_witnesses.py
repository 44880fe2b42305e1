"""Findings that count in one direction only."""

from collections.abc import Collection, Iterator

from troth._json import Json
from troth.checking import Exchange, Finding, holds
from troth.history import Span
from troth.patterns._order import Timed, span_of

SUCCESS = range(200, 300)
"""Any 2xx status, for `expect`."""


def evidence_of(*things: Timed | None) -> tuple[Span, ...]:
    return tuple({span_of(thing): None for thing in things if thing is not None})


def breach(expected: str, actual: Json, *evidence: Timed | None, field: str = "", cause: str = "") -> Finding:
    """A finding that did not hold. The arguments are those of `holds`."""
    return holds(False, expected, actual, *evidence_of(*evidence), field=field, cause=cause)


def only_breach(finding: Finding) -> Iterator[Finding]:
    """Yield the finding if it is a breach. Use it for a case that is too easy to count as a witness."""
    return witness_if(False, finding)


def witness_if(telling: object, finding: Finding) -> Iterator[Finding]:
    """Yield a breach always, and a witness only if the case is a `telling` one."""
    if telling or not finding.held:
        yield finding


def breach_if(certain: object, finding: Finding) -> Iterator[Finding]:
    """Yield a witness always, and a breach only if it is `certain` that no unseen traffic explains it."""
    if certain or finding.held:
        yield finding


def expect_refusal(
    exchange: Exchange, statuses: Collection[int], why: str, *because: Timed | None
) -> Iterator[Finding]:
    """Judge a request that must be refused, where another refusal may come first.

    A success is a breach, and one of the `statuses` is a witness. Any other reply says nothing.
    """
    if exchange.ok or (exchange.status in statuses and not exchange.faults):
        evidence = evidence_of(exchange, *because)
        wanted = f"a refusal, since {why}"
        yield holds(not exchange.ok, wanted, f"status {exchange.status}", *evidence, cause=exchange.operation)
