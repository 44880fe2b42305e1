"""Playing a walk of the state machine."""

from copy import deepcopy
from typing import Any

from troth._errors import unknown_name
from troth._gate.needs import Skip
from troth.checking._contract import Contract
from troth.checking._run import Run
from troth.history._record import Walk


def play(run: Run, contract: Contract, walk: Walk) -> None:
    """A move that cannot be made is passed over, and so are those that wanted its result."""
    results: dict[int, Any] = {}
    for step in walk:
        if step.move not in contract.moves:
            raise unknown_name("move", step.move, contract.moves)
        move = contract.moves[step.move]
        run.need(move.needs)
        uses = {name: results.get(number) for name, number in step.uses.items()}
        if None not in uses.values():
            try:
                results[step.number] = move.play(run, **deepcopy(step.arguments), **uses)
            except Skip:
                continue
