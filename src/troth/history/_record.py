"""All that is known of one API's traffic: enough to give the same verdicts again."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from troth._json import Json
from troth.history._exchange import Exchange, Staged
from troth.history._history import History
from troth.spec import Spec


class Gap(Struct, frozen=True, omit_defaults=True):
    """What kept traffic from being made, and the option or variable that would supply it."""

    missing: str
    flag: str = ""
    argument: str = ""

    def __str__(self) -> str:
        return f"{self.missing} ({f'{self.flag} {self.argument}'.strip()})" if self.flag else self.missing


class Step(Struct, frozen=True, omit_defaults=True):
    """One move of a walk. `uses` names, for a parameter, the earlier step that made its value."""

    number: int
    move: str
    arguments: dict[str, Json] = {}
    uses: dict[str, int] = {}


Walk = tuple[Step, ...]


class Task(Struct, frozen=True, omit_defaults=True):
    """A unit of traffic. It holds no id and no key, so it can be run again anywhere."""

    kind: Literal["probe", "scenario", "generated", "walk"]
    name: str
    seed: int = 0
    steps: Walk = ()
    cases: tuple[int, ...] = ()  # which of an operation's generated requests to send

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name}" + (f" #{self.seed}" if self.kind == "generated" else "")


class Outcome(Struct, omit_defaults=True):
    task: Task
    gaps: list[Gap] = []
    error: str = ""  # a bug of ours
    left: list[str] = []  # what it made and could not remove


class Circumstances(Struct, kw_only=True):
    """How the traffic came about."""

    mode: Literal["check", "audit", "proxy"]
    url: str = ""  # empty for the run's own mock
    started: float = 0
    seconds: float = 0
    seed: int | None = None
    allow: list[str] = []
    budget: int | None = None
    spent: int = 0
    disposable: bool = False
    control: bool = False
    certified: bool = False  # the proxy offered a client certificate, which may stand in for a key
    values: dict[str, str] = {}
    only: list[str] = []
    complete: bool = False
    exclusive: bool = False
    interrupted: bool = False
    outcomes: list[Outcome] = []


@dataclass
class Record:
    api: str
    circumstances: Circumstances
    exchanges: list[Exchange] = field(default_factory=list)
    stagings: list[Staged] = field(default_factory=list)

    def histories(self, spec: Spec) -> Iterator[tuple[str, History]]:
        """One for each world, by its name. Worlds share nothing, so no promise looks across them."""
        exchanges, stagings = defaultdict(list), defaultdict(list)
        for exchange in self.exchanges:
            exchanges[exchange.world].append(exchange)
        for staged in self.stagings:
            stagings[staged.world].append(staged)
        for world, own in exchanges.items():
            yield world, self.history(spec, own, stagings[world])

    def history(self, spec: Spec, exchanges: list[Exchange], stagings: list[Staged]) -> History:
        known = self.circumstances
        return History(
            spec, exchanges, stagings, complete=known.complete, exclusive=known.exclusive, values=known.values
        )

    def number(self) -> None:
        """Number the entries from 1, world by world and in order of start."""
        entries = sorted([*self.exchanges, *self.stagings], key=lambda entry: (entry.world, entry.started))
        for number, entry in enumerate(entries, 1):
            entry.number = number
        self.exchanges.sort(key=lambda exchange: exchange.number)
