"""What is particular to one API's contract: its effects, its promises and its traffic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from inspect import getdoc
from typing import TYPE_CHECKING, Any, TypeVar

from troth._errors import TrothError
from troth._gate.effects import Effect, guess_effects
from troth._gate.needs import parse_needs
from troth._gate.settings import matches
from troth._json import Json
from troth.checking._findings import Finding
from troth.checking._leniency import retry_after
from troth.history import Exchange, History
from troth.spec import Operation, Problem, Spec

if TYPE_CHECKING:
    from troth.checking._run import Run

Judgement = Callable[[History], Iterable[Finding]]
J = TypeVar("J", bound=Judgement)
MORE_PROBES = 4  # of a key that the first two reads have refused
USUAL_BACKOFF = 5  # seconds after a 429 that names no time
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
    """A parameter of a move that takes what an earlier move of the walk returned.

    `Made("order")` stands for the result of any move that has `makes="order"`.
    """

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
    """A generated request before it is written, which `Contract.adapt_request` may change in place.

    Its parameters are typed values by name, and its body is JSON or the fields of a form.
    """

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
    has_new_names: bool = False  # whether troth has made its names unique already


class Contract:
    """What an API promises beyond its schemas, and the traffic that puts that to the test.

    Register promises, scenarios and moves on an instance with its decorators. Subclass it to override the
    hooks. Every operation, effect, need and promise that it names is checked when it loads.

    Attributes:
        effects: The effects of operations by id, such as `{"createJob": "write spend"}`. A label vouches for
            its operation: the gate sends it within `--allow`, without asking where its ids came from.
        own_effects: Effects that only this API has, by name.
        credentials: Roles beside `key` and `other`, each with the environment variable that holds its key.
        optional: Operations that a deployment need not have, and is not judged on.
        secret_fields: Names of fields to hide, beside those that troth recognises.
        key_prefix: How the API's keys begin, so that a made-up one is well formed.
        rate: The calls that one key may make in a window of seconds, if the API says.
        walks: The walks in each round of the search, where each has a world of its own.
        cases: The random requests for each operation in a round, beside those on its bounds.
        follows_structure: Whether troth chooses the ids of generated requests and removes what they make
            even for a labelled operation. Otherwise `fixtures_for` and `note_made` see to that.
    """

    effects: Mapping[str, str] = {}
    own_effects: Mapping[str, Effect] = {}
    credentials: Mapping[str, str] = {}
    optional: frozenset[str] = frozenset()
    secret_fields: frozenset[str] = frozenset()
    key_prefix = ""
    rate: tuple[int, float] | None = None
    walks = 24
    cases = 6
    follows_structure = False

    def __init__(self) -> None:
        self.promises: dict[str, Promise] = {}
        self.scenarios: dict[str, Script] = {}
        self.moves: dict[str, Script] = {}

    def promise(self, name: str, *, cites: str | Iterable[str], topic: str = "") -> Callable[[J], J]:
        """Register a function from a `History` to `Finding`s as a promise.

        The first paragraph of its docstring is the promise's sentence.

        Args:
            name: The promise's id.
            cites: Where the document says so: JSON pointers into it, or headings of its page.
            topic: What the reports group it under. The default is the name of the function's module.
        """

        def register(judge: J) -> J:
            _add(self.promises, name, Promise.of(name, judge, cites, topic))
            return judge

        return register

    def scenario(
        self, *, proves: str = "*", needs: str | Iterable[str] = (), alone: bool = False
    ) -> Callable[[F], F]:
        """A short journey that takes a `Run`. It only makes traffic, and judges nothing.

        Args:
            proves: Globs of the promises that it gives witnesses, with spaces between them.
            needs: What it cannot do without, such as `"write spend key:other"`.
            alone: Whether nothing else may run beside it in a shared world. That is so anyway if it needs
                `clock`, `setting` or `exclusive`.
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

    def bind(self, spec: Spec) -> Contract:
        """The contract to use with this document. One that depends on the document gives a copy."""
        return self

    # The hooks for making traffic.

    def effects_of(self, operation: Operation) -> frozenset[str]:
        """The effects in an operation's label, or else those that its method and its words suggest."""
        label = self.effects.get(operation.id)
        return frozenset(label.split()) if label else guess_effects(operation)

    def vouches_for(self, operation: Operation) -> bool:
        """Whether the contract's author answers for what is sent to an operation, by having labelled it."""
        return operation.id in self.effects

    def probe(self, run: Run, key: str) -> object:
        """Make harmless calls that show whether a key works. It is refused if they all are."""
        reads = self._plain_reads(run.spec)
        replies = [run.call(operation.id, key=key) for operation in reads[:2]]
        # The first reads may be for administrators only, so a refusal needs a wider sample.
        for operation in reads[: 1 : -max(len(reads) // MORE_PROBES, 1)][:MORE_PROBES]:
            if all(each.status in (401, 403) for each in replies):
                replies.append(run.call(operation.id, key=key))
        return replies

    def longest_reply(self, operation: Operation) -> float:
        """The seconds to wait for a whole reply, unless the user says otherwise."""
        return 20

    def wait_after(self, refusal: Exchange) -> float | None:
        """The seconds to wait after a 429, or None if waiting will not help."""
        told = retry_after(refusal)
        return USUAL_BACKOFF if told is None else told

    def fixtures_for(self, run: Run, operation: Operation) -> dict[str, Json]:
        """Make or find live values for an operation's generated requests, by the name of the parameter."""
        return {}

    def adapt_request(self, run: Run, draft: Draft, stock: Mapping[str, Json]) -> None:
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
        """Whether a refusal says that the request itself was wrong."""
        return exchange.status in (400, 422)

    def tolerates(self, exchange: Exchange, problem: Problem) -> bool:
        """Whether the document lets a server clamp or ignore this breach of the request's schema."""
        return False

    def is_unavoidable(self, history: History, exchange: Exchange) -> bool:
        """Whether a status that the operation does not list is the only right one all the same."""
        return False

    def is_transient(self, exchange: Exchange) -> bool:
        """Whether a 5xx names a passing failure that the document describes."""
        return False

    def is_injected(self, history: History, exchange: Exchange) -> bool:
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
