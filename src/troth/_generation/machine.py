"""The state machine: Hypothesis chooses moves and what they act on, and the result is a walk to play.

Nothing is sent while it chooses. So a walk holds no ids, and can be shrunk, stored and played anywhere.
"""

from collections.abc import Callable, Iterable
from typing import Any

import hypothesis
from hypothesis import strategies
from hypothesis.stateful import Bundle, RuleBasedStateMachine, rule, run_state_machine_as_test

from troth._generation.hypothesis_adapter import drawing
from troth.checking._contract import Made, Script
from troth.history._record import Step, Walk

LONGEST_WALK = 14


def playable(moves: Iterable[Script]) -> list[Script]:
    """Those whose `Made` parameters the others can supply."""
    moves, ready = list(moves), list[Script]()
    while more := [move for move in moves if move not in ready and takes(move) <= {m.makes for m in ready}]:
        ready += more
    return [move for move in moves if move in ready]


def takes(move: Script) -> set[str]:
    return {each.kind for each in move.parameters.values() if isinstance(each, Made)}


def draw_walks(moves: list[Script], seed: int, count: int) -> list[Walk]:
    walks: list[list[Step]] = []
    bundles: dict[str, Bundle[int]] = {move.makes: Bundle(move.makes) for move in moves if move.makes}

    def begin(machine: Any) -> None:
        RuleBasedStateMachine.__init__(machine)
        walks.append([])

    rules = {f"play_{move.name}": _rule(move, bundles, walks) for move in moves}
    machine = hypothesis.seed(seed)(type("Walker", (RuleBasedStateMachine,), {"__init__": begin, **rules}))
    with drawing(count) as settings:
        longer = hypothesis.settings(settings, stateful_step_count=LONGEST_WALK)
        run_state_machine_as_test(machine, settings=longer)
    return [tuple(walk) for walk in walks if walk]


def _rule(move: Script, bundles: dict[str, "Bundle[int]"], walks: list[list[Step]]) -> Callable[..., Any]:
    made = {name for name, each in move.parameters.items() if isinstance(each, Made)}

    def note(machine: Any, chosen: dict[str, Any] | None = None, **uses: int) -> Any:
        walks[-1].append(Step(len(walks[-1]), move.name, chosen or {}, uses))
        return len(walks[-1]) - 1 if move.makes else None

    note.__name__ = f"play_{move.name}"
    choices = {
        name: each if isinstance(each, strategies.SearchStrategy) else strategies.sampled_from(each)
        for name, each in move.parameters.items()
        if name not in made
    }
    arguments: dict[str, Any] = {name: bundles[move.parameters[name].kind] for name in made}
    targets = [bundles[move.makes]] if move.makes else []
    return rule(targets=targets, chosen=strategies.fixed_dictionaries(choices), **arguments)(note)
