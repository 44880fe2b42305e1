"""A thing that one operation creates and another reads by its id."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from troth._inference.names import singular, words
from troth._json import Json
from troth.checking import Contract, Exchange, Finding, History, PlannedCall, Run, Skip, expect
from troth.patterns._lifecycle import Lifecycle
from troth.patterns._observations import Expected, Fields, Observation, id_text
from troth.patterns._order import changes, firsts
from troth.patterns._pattern import Cites, Judgement
from troth.patterns._tenancy import Tenancy
from troth.patterns._traffic import LONGEST_REAL_WAIT, Body, key_of, pass_time, poll, prepare, succeeded
from troth.patterns._witnesses import SUCCESS, breach_if
from troth.spec import Spec

UNDELETED = 60  # seconds after which somebody else may have deleted a new thing


class Resource(Lifecycle[Observation]):
    """A `Lifecycle` with its traffic, for a thing that has a route of its own.

    Its scenarios create a thing, poll it to its end and read it again. They do so once with no fault and once
    under each of `faults`, so that what must settle is seen to settle on the unhappy paths too.

    Args:
        contract: The contract to add to.
        create: The id of the operation that makes one.
        read: The id of the operation that reads one. The last variable of its path is the thing's id.
        key: The dotted path of the id in the reply to `create`.
        name: What one is called. By default it is the last word of `read`.
        body: The body for `create`, or a function that makes one. By default it comes from the schema.
        ends: The fields of a thing that has come to its end. By default they are the last stage given to
            `moves_forward`, or the `when` given to `stays`.
        faults: The control API's faults that make a thing go wrong.
        observe: Gives the observations in a history, where `read` is not the only source of them.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        *,
        create: str,
        read: str,
        key: str = "id",
        name: str = "",
        body: Body = None,
        ends: Fields | None = None,
        faults: Sequence[str] = (),
        observe: Callable[[History], Iterable[Observation]] | None = None,
        proves: str = "",
    ) -> None:
        super().__init__(contract, name or singular(words(read)[-1]), observe or self._reads, proves=proves)
        self.create = create
        self.read = read
        self.key = key
        self.ends = ends
        self._body = body
        self._faults = faults

    def moves_forward(
        self, promise: str, field: str, stages: Sequence[Expected], *, cites: Cites = (), says: str = ""
    ) -> None:
        """See `Lifecycle.moves_forward`."""
        self.ends = self.ends or {field: stages[-1]}
        super().moves_forward(promise, field, stages, cites=cites, says=says)

    def stays(
        self,
        promise: str,
        fields: str | Sequence[str],
        *,
        when: Fields | None = None,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """See `Lifecycle.stays`."""
        self.ends = self.ends or when
        super().stays(promise, fields, when=when, cites=cites, says=says)

    def eventually(
        self,
        promise: str,
        fields: Fields,
        *,
        within: float,
        when: Fields | None = None,
        grace: float = 0,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """See `Lifecycle.eventually`. Its scenarios come back to a thing once the time is up."""
        super().eventually(promise, fields, within=within, when=when, grace=grace, cites=cites, says=says)

        def come_back(run: Run, fault: str | None) -> None:
            made = self.make(run, fault=fault)
            last = None
            with suppress(Skip):  # a thing that never ends is just what this looks for
                last = self.finish(run, made)
            if when and last and not Observation.of(last).matches(when):
                return
            for seconds in (within + 1, grace + 1) if grace else (within + 1,):
                pass_time(run, seconds)
                run.send(self._read_call(run, made))

        needs = "clock" if within > LONGEST_REAL_WAIT else ""
        self._add_for_each_fault(f"wait_for_{promise}", come_back, promise, needs, alone=True)

    def readable(self, promise: str, *, lasts: float = 3600, cites: Cites = (), says: str = "") -> None:
        """Whoever creates a thing can read it from then on, for `lasts` seconds or until it is deleted."""

        def judge(history: History) -> Iterator[Finding]:
            made = firsts(history.ok(self.create), lambda reply: id_text(reply.get(self.key)))
            deletes = changes(each for each in history if each.request.method == "DELETE")
            for read in history.decided(self.read):
                source = made.get(self._named_by(history.spec, read))
                if not (source and read.caller and read.caller == source.caller and source.before(read)):
                    continue
                age = read.ended - source.ended
                if age < lasts and read.valid and read.status != 304 and not deletes.touching(source, read):
                    certain = history.exclusive or age < UNDELETED
                    yield from breach_if(certain, expect(read, SUCCESS, because=source))

        self._add(promise, judge, f"Whoever creates {self._a.lower()} can read it at once.", cites, says)

    def hidden_from_others(
        self, promise: str, *, status: int | Sequence[int] = 404, cites: Cites = (), says: str = ""
    ) -> None:
        """Another account gets this status on `read` and on every route beneath it. See `Tenancy`."""
        self._tenancy.hidden_from_others(promise, status=status, cites=cites, says=says)

    def make(self, run: Run, key: str = "key", fault: str | None = None) -> Exchange:
        """Create a thing, or end the scenario."""
        made = succeeded(run.send(self.create_call(run, key, fault)))
        if made.get(self.key) is None:
            raise Skip(f"the reply to {self.create} has no `{self.key}`")
        # The run follows an unlabelled operation by itself, and a contract may follow a labelled one.
        followed = self.contract.follows_structure or type(self.contract).note_made is not Contract.note_made
        if self.create in self.contract.effects and not followed:
            run.made(self.name, made.get(self.key))
        return made

    def create_call(self, run: Run, key: str = "key", fault: str | None = None) -> PlannedCall:
        """A call that would create a thing."""
        operation = run.spec.operation(self.create)
        parents = self.contract.fixtures_for(run, operation) if "{" in operation.path else {}
        return prepare(run, self.create, self._body, key=key, path=parents, fault=fault)

    def finish(self, run: Run, made: Exchange) -> Exchange:
        """Poll the thing that a reply to `create` names until it has ended, and return the last read."""
        return poll(run, self._read_call(run, made), self.ends or {})

    def _add(self, promise: str, judge: Judgement, sentence: str, cites: Cites, says: str) -> None:
        super()._add(promise, judge, sentence, cites, says)
        self._add_for_each_fault(f"follow_one_{self.name}", self._follow, promise)

    def _add_for_each_fault(
        self,
        name: str,
        play: Callable[[Run, str | None], None],
        promise: str,
        needs: str = "",
        alone: bool = False,
    ) -> None:
        needs = f"{self.effects(self.create)} {needs}"

        def add(scenario: str, fault: str | None, needs: str) -> None:
            self.add_scenario(scenario, lambda run: play(run, fault), promise, needs, alone)

        add(name, None, needs)
        for fault in self._faults:
            add(f"{name}_with_{fault}", fault, f"{needs} fault:{fault}")

    def _follow(self, run: Run, fault: str | None) -> None:
        made = self.make(run, fault=fault)
        self.finish(run, made)
        run.sleep(1)
        run.send(self._read_call(run, made))

    def _read_call(self, run: Run, made: Exchange) -> PlannedCall:
        return prepare(run, self.read, key=key_of(made), path=self._path_of(run, made))

    def _path_of(self, run: Run, made: Exchange) -> dict[str, Json]:
        return {**made.path, self._variable(run.spec): made.get(self.key)}

    def _variable(self, spec: Spec) -> str:
        return str(re.findall(r"\{([^}]+)\}", spec.operation(self.read).path)[-1])

    def _named_by(self, spec: Spec, read: Exchange) -> str:
        return id_text(read.path.get(self._variable(spec)))

    def _reads(self, history: History) -> Iterator[Observation]:
        for read in history.ok(self.read):
            if isinstance(read.json, dict):
                yield Observation.of(read, self._named_by(history.spec, read))

    @cached_property
    def _tenancy(self) -> Tenancy:
        return Tenancy(
            self.contract,
            self.name,
            create=self.create,
            read=self.read,
            key=self.key,
            make=self.make,
            finish=self.finish,
            proves=self._also_proves,
        )
