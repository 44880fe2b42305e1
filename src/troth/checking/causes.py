"""Naming what went wrong so that one fault is one finding, however many operations show it."""

from collections.abc import Callable

from troth.history import Exchange, History
from troth.spec import Problem


def cause_of(problem: Problem) -> str:
    if problem.kind == "type" and problem.message.startswith("null "):
        return f"{problem.where} null"  # a server writes all its empty fields in one way
    shared = problem.where == "query" and problem.kind == "type"  # and reads all its parameters in one way
    names = [] if shared else [name for name in problem.field if isinstance(name, str)]
    return " ".join([problem.where, *names[-1:], problem.kind])


def blame(history: History) -> Callable[[Exchange], str]:
    """What brings a 5xx on: an input that did so all by itself, or else the operation."""

    def suspects(exchange: Exchange) -> list[str]:
        parameters = history.spec.operation(exchange.operation).parameters
        given = [p for p in parameters if not p.required and p.name in getattr(exchange.inputs, p.where, ())]
        wrong = [
            cause_of(each) if each.where == "body" else f"{each.where} {each.field[0]}"
            for each in exchange.inputs.problems
        ]
        return list(dict.fromkeys([*wrong, *(f"{each.where} {each.name}" for each in given)]))

    crashes = {each: suspects(each) for each in history.unsettled() if each.operation and each.status}
    # One that fails with no option given, and never works, needs no input to blame.
    working = {each.operation for each in history if each.ok}
    hopeless = {each.operation for each, found in crashes.items() if not found} - working
    proven = {
        found[0] for each, found in crashes.items() if len(found) == 1 and each.operation not in hopeless
    }

    def culprit(exchange: Exchange) -> str:
        if exchange.status in (502, 503, 504):
            return "from the deployment"  # these speak of its health, whatever was asked
        found = [] if exchange.operation in hopeless else crashes.get(exchange, [])
        return next((f"for {each}" for each in found if each in proven), f"from {exchange.operation}")

    return culprit
