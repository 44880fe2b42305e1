"""The shape of an API's errors."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from troth.checking import Contract, Exchange, Finding, History, Run, derived
from troth.patterns._observations import Fields, Observation, fields_in_words, listing
from troth.patterns._pattern import Cites, Judgement, Pattern
from troth.patterns._traffic import Body, prepare

GATEWAY = (408, 413, 414, 429, 502, 503, 504)  # statuses that a proxy may give in the API's place
MAX_PROBES = 12


class Errors(Pattern):
    """Promises about the bodies of errors.

    They judge every 4xx and 5xx of the API's operations, but not a gateway's own page. The scenarios provoke
    errors with reads that have no key, with ids that name nothing, and with the `faults`.

    Args:
        contract: The contract to add to.
        code: The dotted path of an error's code.
        only: Takes a history and an error, and says whether that error is to be judged.
        faults: The control API's faults that answer with an error.
        operation: The operation that the faults are tried on. By default it is a plain read.
        body: Its body, or a function that makes it.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        *,
        code: str = "",
        only: Callable[[History, Exchange], object] = lambda history, error: True,
        faults: Sequence[str] = (),
        operation: str = "",
        body: Body = None,
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self._code = code
        self._only = only
        self._faults = faults
        self._operation = operation
        self._body = body
        self._errors = derived(self._find_errors)

    def errors(self, history: History) -> list[Observation]:
        """Every error that is judged."""
        return self._errors(history)

    def have(
        self,
        promise: str,
        fields: Fields,
        *,
        statuses: Collection[int] = (),
        codes: Collection[str] = (),
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """Every error has these fields, or every one with one of these `statuses` or `codes`."""

        def judge(history: History) -> Iterator[Finding]:
            for error in self.errors(history):
                if (
                    not (statuses or codes)
                    or error.exchange.status in statuses
                    or self._code_of(error) in codes
                ):
                    yield from error.check(fields)

        chosen = [*map(str, statuses), *(f"`{code}`" for code in codes)]
        where = f"errors with {listing(chosen)}" if chosen else "every error"
        self._add(promise, judge, f"In {where}, {fields_in_words(fields)}.", cites, says)

    def codes_fit(
        self,
        promise: str,
        by_status: Mapping[int, Collection[str]],
        *,
        by_operation: Mapping[str, Mapping[int, Collection[str]]] | None = None,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """An error's code is one of those for its status. `by_operation` replaces them for an operation."""

        def judge(history: History) -> Iterator[Finding]:
            for error in self.errors(history):
                exchange = error.exchange
                own = {**by_status, **(by_operation or {}).get(exchange.operation, {})}
                if codes := own.get(exchange.status or 0):
                    finding = error.holds(
                        self._code, self._code_of(error) in codes, " or ".join(sorted(codes))
                    )
                    yield finding._replace(cause=f"status {exchange.status}")

        self._add(
            promise, judge, f"An error's `{self._code}` is one that belongs to its status.", cites, says
        )

    def extras(
        self, promise: str, by_code: Mapping[str, Fields], *, cites: Cites = (), says: str = ""
    ) -> None:
        """An error has the further fields that belong to its code."""

        def judge(history: History) -> Iterator[Finding]:
            for error in self.errors(history):
                yield from error.check(by_code.get(self._code_of(error), {}))

        self._add(
            promise, judge, "An error comes with the further fields that belong to its code.", cites, says
        )

    def only_with(
        self, promise: str, statuses: Mapping[str, int], *, cites: Cites = (), says: str = ""
    ) -> None:
        """Each of these fields is null or absent in every error but those with its status."""

        def judge(history: History) -> Iterator[Finding]:
            for error in self.errors(history):
                for field, status in statuses.items():
                    if error.exchange.status != status:
                        yield error.equal(field, None)

        words = listing(f"only a {status} has `{field}`" for field, status in statuses.items())
        self._add(promise, judge, f"Among errors, {words}.", cites, says)

    def _code_of(self, error: Observation) -> str:
        return str(error.get(self._code))

    def _find_errors(self, history: History) -> list[Observation]:
        return [
            Observation.of(reply)
            for reply in history.of()
            if (reply.status or 0) >= 400 and reply.body is not None and not reply.failure
            if reply.operation and reply.operation not in self.contract.optional
            if not (reply.status in GATEWAY and reply.json is None) and self._only(history, reply)
        ]

    def _add(self, promise: str, judge: Judgement, sentence: str, cites: Cites, says: str) -> None:
        self.add_promise(promise, judge, sentence, cites, says)
        self.add_scenario("provoke_errors", self._provoke, promise)
        needs = self.effects(self._operation)

        def add(fault: str) -> None:
            def play(run: Run) -> None:
                for operation in [self._operation] if self._operation else self._reads(run)[:1]:
                    run.send(prepare(run, operation, self._body, fault=fault))

            self.add_scenario(f"meet_{fault}", play, promise, f"{needs} fault:{fault}")

        for fault in self._faults:
            add(fault)

    def _provoke(self, run: Run) -> None:
        reads = self._reads(run)[:MAX_PROBES]
        for name in reads[:1]:
            run.send(prepare(run, name, key=None))
        for name in reads:
            if "{" in run.spec.operation(name).path:
                run.send(prepare(run, name))

    def _reads(self, run: Run) -> list[str]:
        """The secured reads, those with no id in their path first."""
        reads = [
            operation
            for operation in run.spec.operations.values()
            if operation.secured and operation.id not in self.contract.optional
            if self.contract.effects_of(operation) == {"read"}
        ]
        return [operation.id for operation in sorted(reads, key=lambda each: "{" in each.path)]
