"""What is particular to one API's contract: its effects, its promises and its traffic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from inspect import getdoc
from typing import TYPE_CHECKING, Any, TypeVar

from troth._errors import TrothError
from troth._gate.needs import parse_needs
from troth._gate.settings import matches
from troth._json import Json
from troth.checking._findings import Finding
from troth.history import Exchange, History
from troth.history.aliases import SECRET_FIELDS
from troth.spec import Operation, Problem, Spec

if TYPE_CHECKING:
    from troth.checking.run import Run

Judgement = Callable[[History], Iterable[Finding]]
J = TypeVar("J", bound=Judgement)
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Promise:
    id: str
    sentence: str
    cites: tuple[str, ...]  # JSON pointers into the vendor's document, or headings of its page
    topic: str
    judge: Judgement

    @classmethod
    def of(cls, name: str, judge: Judgement, cites: str | Iterable[str], topic: str = "") -> Promise:
        sentence = " ".join((getdoc(judge) or "").partition("\n\n")[0].split())
        if not sentence:
            raise TrothError(f"The promise {name!r} needs a docstring: one sentence that says what it is.")
        topic = topic or judge.__module__.rpartition(".")[2].replace("_", " ").capitalize()
        return cls(name, sentence, (cites,) if isinstance(cites, str) else tuple(cites), topic, judge)


@dataclass(frozen=True)
class Made:
    """Stands for something of this kind that an earlier move of the walk returned."""

    kind: str


@dataclass(frozen=True)
class Script:
    """A scenario, or a move of the state machine."""

    name: str
    play: Callable[..., Any]
    needs: frozenset[str]
    aims: tuple[str, ...]  # globs of the promises that it gives witnesses
    alone: bool = False
    makes: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def proves(self, promise: str) -> bool:
        return matches(self.aims, promise)


@dataclass
class Draft:
    """A generated request, before it is sent."""

    operation: Operation
    valid: bool  # whether it is meant to be
    path: dict[str, Json]
    query: dict[str, Json]
    headers: dict[str, Json]
    cookies: dict[str, Json]
    body: Json
    media_type: str | None
    key: str = "key"
    random: bool = False  # or else it is a plain one, with at most one value changed


class Contract:
    """Subclass this to override the hooks, and register promises, scenarios and moves on an instance."""

    effects: Mapping[str, str] = {}  # by operation, such as "write spend"
    optional: frozenset[str] = frozenset()  # operations that a deployment need not have, and is not judged on
    secret_fields: frozenset[str] = SECRET_FIELDS
    key_prefix = ""
    rate: tuple[int, float] | None = None  # calls per key in a window of seconds, if the API says
    walks = 24  # of each round of the search, where each has a world of its own
    cases = 6  # random requests for each operation in a round, beside those on its bounds

    def __init__(self) -> None:
        self.promises: dict[str, Promise] = {}
        self.scenarios: dict[str, Script] = {}
        self.moves: dict[str, Script] = {}

    def promise(self, name: str, *, cites: str | Iterable[str], topic: str = "") -> Callable[[J], J]:
        """The docstring's first paragraph is the promise's sentence. The topic is its module's name."""

        def register(judge: J) -> J:
            _add(self.promises, name, Promise.of(name, judge, cites, topic))
            return judge

        return register

    def scenario(
        self, *, proves: str = "*", needs: str | Iterable[str] = (), alone: bool = False
    ) -> Callable[[F], F]:
        """A short journey that takes a `Run`. It only makes traffic, and judges nothing.

        It runs `alone` in a shared world if asked, or if it needs `clock`, `setting` or `exclusive`.
        """

        def register(play: F) -> F:
            script = Script(play.__name__, play, parse_needs(needs), tuple(proves.split()), alone)
            _add(self.scenarios, script.name, script)
            return play

        return register

    def move(
        self, *, makes: str = "", proves: str = "", needs: str | Iterable[str] = (), **parameters: Any
    ) -> Callable[[F], F]:
        """A rule of the state machine, which takes a `Run` and these parameters.

        Each is a `Made`, a list of JSON values with the simplest first, or a Hypothesis strategy for them.
        With `makes`, what it returns is offered to later moves, unless that is None.
        """

        def register(play: F) -> F:
            aims = tuple(proves.split())
            script = Script(play.__name__, play, parse_needs(needs), aims, makes=makes, parameters=parameters)
            _add(self.moves, script.name, script)
            return play

        return register

    def meet(self, spec: Spec) -> Contract:
        """The contract to use with this document. One that depends on the document gives a copy."""
        return self

    # The hooks for making traffic.

    def effects_of(self, operation: Operation) -> frozenset[str]:
        usual = {"GET": "read", "HEAD": "read", "DELETE": "delete"}.get(operation.method, "write")
        return frozenset(self.effects.get(operation.id, usual).split())

    def probe(self, run: Run, key: str) -> object:
        """Make harmless calls that show whether a key works. It is refused if they all are."""
        return [run.call(operation.id, key=key) for operation in self._plain_reads(run.spec)[:2]]

    def longest_reply(self, operation: Operation) -> float:
        """The seconds to wait for a whole reply, unless the user says otherwise."""
        return 20

    def wait_after(self, refusal: Exchange) -> float | None:
        """The seconds to wait after a 429, or None if waiting will not help."""
        told = refusal.headers.get("retry-after", "")
        return float(told) if told.isdecimal() else 5

    def stock(self, run: Run, operation: Operation) -> dict[str, Json]:
        """Make or find live values for an operation's generated requests, by the name of the parameter."""
        return {}

    def shape(self, run: Run, draft: Draft, stock: Mapping[str, Json]) -> None:
        """Bend a generated request to the live values and the rules in prose.

        One that is to be invalid comes here valid, and has one constraint broken afterwards.
        """
        draft.path |= {name: stock[name] for name in draft.path.keys() & stock.keys()}

    def note_made(self, run: Run, exchange: Exchange) -> None:
        """Called with every 2xx that is not a read. Tell `run.made` what it created."""

    # The hooks for the general promises.

    def keeps_rules(self, history: History, exchange: Exchange) -> bool:
        """Whether a request that satisfies the schema surely keeps the rules in prose too."""
        return True

    def refused_as_invalid(self, exchange: Exchange) -> bool:
        return exchange.status in (400, 422)

    def tolerates(self, exchange: Exchange, problem: Problem) -> bool:
        """Whether the document lets a server clamp or ignore this breach of the request's schema."""
        return False

    def is_unavoidable(self, history: History, exchange: Exchange) -> bool:
        """Whether a status that the operation does not list is the only right one all the same."""
        return False

    def is_passing(self, exchange: Exchange) -> bool:
        """Whether a 5xx names a passing failure that the document describes."""
        return False

    def is_staged(self, history: History, exchange: Exchange) -> bool:
        """Whether a 5xx or a lost reply was asked for."""
        return bool(exchange.faults)

    def _plain_reads(self, spec: Spec) -> list[Operation]:
        return [
            operation
            for operation in spec.operations.values()
            if operation.secured
            and operation.id not in self.optional
            and self.effects_of(operation) == {"read"}
            and not operation.body_required
            and not any(parameter.required for parameter in operation.parameters)
        ]


def _add(registry: dict[str, Any], name: str, entry: Promise | Script) -> None:
    if name in registry:
        raise TrothError(f"The contract has two entries named {name!r}.")
    registry[name] = entry
