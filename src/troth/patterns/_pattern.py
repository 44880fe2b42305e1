"""What all patterns share: how they add promises and scenarios to a contract."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import wraps
from typing import TypeAlias

from troth._errors import TrothError
from troth.checking import Contract, Finding, History, Run

Cites: TypeAlias = str | Iterable[str]
Judgement: TypeAlias = Callable[[History], Iterable[Finding]]
Journey: TypeAlias = Callable[[Run, Callable[[float], None]], None]


class Pattern:
    """The base of the patterns, and of any that you write.

    A pattern's method adds a promise to the contract, together with the scenarios that give it witnesses.
    Each such method takes these arguments beside its own:

    - `promise`, the id. If the contract already has that id, the method adds its checks to that promise.
    - `cites`, the passages of the document that make the promise. A new promise needs them.
    - `says`, the promise's sentence, in place of the one that the pattern words itself.

    Args:
        contract: The contract to add to.
        proves: Globs of other promises to which this pattern's scenarios give witnesses.
    """

    def __init__(self, contract: Contract, *, proves: str = "") -> None:
        self.contract = contract
        self._also_proves = proves

    def for_each(
        self, things: Callable[[History], Iterable[object]], promise: str, *, cites: Cites, topic: str = ""
    ) -> Callable[[Callable[..., Iterable[Finding]]], Judgement]:
        """As `Contract.promise`, for a function that takes a history and one thing in it.

        Args:
            things: Takes a history and gives what is to be judged. Of a mapping, that is its values. A plain
                tuple is spread over the function's arguments.
            promise: The promise's id.
            cites: Where the document says so.
            topic: What the reports group it under.
        """

        def register(judge: Callable[..., Iterable[Finding]]) -> Judgement:
            @wraps(judge)
            def judge_each(history: History) -> Iterator[Finding]:
                found = things(history)
                for thing in found.values() if isinstance(found, Mapping) else found:
                    yield from judge(history, *thing) if type(thing) is tuple else judge(history, thing)

            return self.contract.promise(promise, cites=cites, topic=topic)(judge_each)

        return register

    def journey(self, *, proves: str, needs: str) -> Callable[[Journey], None]:
        """As `Contract.scenario`, for a function that takes a `Run` and a way to let a minute or so pass.

        Where a control API offers a clock, the scenario moves it, and so runs alone. Elsewhere it waits
        beside the others, if the deployment is disposable.
        """

        def register(play: Journey) -> None:
            def jump(run: Run) -> None:
                play(run, run.advance)

            def wait(run: Run) -> None:
                if not run.can("clock"):
                    play(run, run.sleep)

            jump.__name__, wait.__name__ = play.__name__, f"{play.__name__}_in_real_time"
            self.contract.scenario(proves=proves, needs=f"{needs} clock")(jump)
            self.contract.scenario(proves=proves, needs=f"{needs} disposable")(wait)

        return register

    def add_promise(self, promise: str, judge: Judgement, sentence: str, cites: Cites, says: str) -> None:
        """Register a promise, or add to the one that has this id."""
        citations = (cites,) if isinstance(cites, str) else tuple(cites)
        known = self.contract.promises.get(promise)
        if known is None and not citations:
            raise TrothError(f"The promise {promise!r} needs cites=, the passage that makes it.")
        if known is None:
            parts = _Parts((judge,), generated=not says)
            parts.__doc__ = says or sentence
            self.contract.promise(promise, cites=citations, topic=_callers_topic())(parts)
            return
        generated = isinstance(known.judge, _Parts) and known.judge.generated
        judges = known.judge.judges if isinstance(known.judge, _Parts) else (known.judge,)
        words = known.sentence
        if generated and sentence not in words:
            words = f"{words} {sentence}"
        self.contract.promises[promise] = replace(
            known,
            judge=_Parts((*judges, judge), generated=generated and not says),
            sentence=says or words,
            cites=tuple(dict.fromkeys(known.cites + citations)),
        )

    def add_scenario(
        self, name: str, play: Callable[[Run], object], promise: str, needs: str = "", alone: bool = False
    ) -> None:
        """Register a scenario for a promise. One of this name that is there already serves it too."""
        name = re.sub(r"\W+", "_", name)
        if known := self.contract.scenarios.get(name):
            self.contract.scenarios[name] = replace(known, aims=(*known.aims, promise))
            return

        def scenario(run: Run) -> None:
            play(run)

        scenario.__name__ = name
        self.contract.scenario(proves=f"{promise} {self._also_proves}", needs=needs, alone=alone)(scenario)

    def effects(self, *operations: str) -> str:
        """What a scenario needs in order to call these operations, as far as the contract labels them.

        The gate holds a request to any other operation back when it is sent.
        """
        return " ".join(self.contract.effects.get(operation, "") for operation in operations)


def schema(name: str, field: str = "") -> str:
    """For `cites`, a pointer to one of the document's schemas, or to a property at a dotted path in it."""
    return "#/components/schemas/" + (f"{name}.{field}" if field else name).replace(".", "/properties/")


def names(one_or_more: str | Iterable[str]) -> tuple[str, ...]:
    if isinstance(one_or_more, str):
        return (one_or_more,)
    return tuple(one_or_more)


@dataclass(eq=False)
class _Parts:
    """The checks that make up one promise."""

    judges: tuple[Judgement, ...]
    generated: bool  # whether its sentence is a pattern's, and not the user's

    def __call__(self, history: History) -> Iterator[Finding]:
        for judge in self.judges:
            yield from judge(history)


def _callers_topic() -> str:
    """As for a plain promise, the topic is the name of the module that states it."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame = frame.f_back
    module = frame.f_globals.get("__name__", "") if frame else ""
    return str(module).rpartition(".")[2].replace("_", " ").strip().capitalize()
