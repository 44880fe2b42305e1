"""What is to be measured, and the rows that come of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.accuracy.trials import Trials


@dataclass(frozen=True)
class Plan:
    trials: Trials
    apis: tuple[str, ...]
    seeds: int = 10
    defects: int | None = None  # the size of a sample, or None for all
    rival_defects: int | None = None  # the same, for those that Schemathesis is run on
    variants: int | None = None
    mutants: tuple[int, ...] = (300, 100)  # the size of each sample
    runs: int = 100


class Share(NamedTuple):
    """Some trials out of a number of them. A trial's name here starts with that of its API."""

    measure: str
    counted: list[str]
    among: list[str]
    notes: tuple[str, ...] = ()  # what someone should look into
    met: bool = True  # whether it is on target


def share(measure: str, among: Iterable[str], counts: Callable[[str], object]) -> Share:
    among = list(among)
    return Share(measure, [name for name in among if counts(name)], among)


def head(apis: tuple[str, ...]) -> str:
    return _line("Measure", *apis, "All") + "\n|" + "---|" * (len(apis) + 2)


def row(apis: tuple[str, ...], found: Share) -> str:
    def cell(prefix: str) -> str:
        counted, among = (sum(n.startswith(prefix) for n in names) for names in (found.counted, found.among))
        return f"{counted} of {among}"

    percent = f" ({len(found.counted) / len(found.among):.1%})" if found.among else ""
    return _line(found.measure, *(cell(f"{api}/") for api in apis), cell("") + percent)


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
