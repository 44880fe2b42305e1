"""All that is known of one API's traffic: enough to give the same verdicts again."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from troth._json import Json
from troth.history._exchange import ControlEvent, Exchange
from troth.history._history import History
from troth.spec import Spec


class SkipReason(Struct, frozen=True, omit_defaults=True):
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

    kind: Literal["probe", "scenario", "generated", "walk", "cleanup"]
    name: str
    seed: int = 0
    steps: Walk = ()
    cases: tuple[int, ...] = ()  # which of an operation's generated requests to send
    round: int = 0  # how many tasks generated requests for its operation before it
    tour: tuple[str, ...] = ()  # the operations that follow the named one, and share its resources
    shrunk: bool = False  # a walk that was cut down to what shows a failure

    @property
    def label(self) -> str:
        others = f" and {len(self.tour)} more" if self.tour else ""
        return f"{self.kind} {self.name}{others}" + (f" #{self.seed}" if self.kind == "generated" else "")


class Outcome(Struct, omit_defaults=True):
    task: Task
    gaps: list[SkipReason] = []
    error: str = ""  # a bug of ours
    left: list[str] = []  # what it made and could not remove, by real id
    withheld: dict[str, SkipReason] = {}  # by operation, why the gate refused a request


class RunMetadata(Struct, kw_only=True):
    """How the traffic came about."""

    mode: Literal["check", "audit", "proxy"]
    url: str = ""  # empty for the run's own mock
    app: str = ""  # the name of the app that the run served at that URL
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
    withheld: dict[str, list[SkipReason]] = {}  # by operation, of those that never succeeded
    excluded: list[str] = []  # the operations that --exclude names


@dataclass
class Record:
    api: str
    metadata: RunMetadata
    exchanges: list[Exchange] = field(default_factory=list)
    stagings: list[ControlEvent] = field(default_factory=list)

    def histories(self, spec: Spec) -> Iterator[tuple[str, History]]:
        """One for each world, by its name. Worlds share nothing, so no promise looks across them."""
        exchanges, stagings = defaultdict(list), defaultdict(list)
        for exchange in self.exchanges:
            exchanges[exchange.world].append(exchange)
        for staged in self.stagings:
            stagings[staged.world].append(staged)
        for world, own in exchanges.items():
            yield world, self.history(spec, own, stagings[world])

    def history(self, spec: Spec, exchanges: list[Exchange], stagings: list[ControlEvent]) -> History:
        known = self.metadata
        return History(
            spec, exchanges, stagings, complete=known.complete, exclusive=known.exclusive, values=known.values
        )

    def number(self, first: int = 1) -> int:
        """Number the entries, world by world and in order of start. Returns the next free number."""
        entries = sorted([*self.exchanges, *self.stagings], key=lambda entry: (entry.world, entry.started))
        for number, entry in enumerate(entries, first):
            entry.number = number
        self.exchanges.sort(key=lambda exchange: exchange.number)
        return first + len(entries)
