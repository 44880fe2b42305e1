"""Credentials that must not work."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from troth._json import Json
from troth.checking import MALFORMED, UNKNOWN, Contract, Exchange, Finding, History, Key, Run, equal, expect
from troth.history import Span
from troth.patterns._pattern import Cites, Pattern
from troth.patterns._traffic import Body, Options, prepare, try_every_way
from troth.spec import Spec

STEADY = 3  # replies alike, before their wording is taken to depend on the key


class Keys(Pattern):
    """Promises about keys that were revoked, or never issued.

    Args:
        contract: The contract to add to.
        operations: Those that must refuse such a key. By default they are all that are secured.
        revocations: Gives the request that revoked each key, by the key as `Exchange.caller` shows it. Keys
            that the control API revoked are known without it.
        path: Makes or finds live values for path variables, so that a key is tried on things that exist.
        body: The body for an operation that takes one, or a function that makes it.
        options: The values to try for optional parameters. See `try_every_way`.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        *,
        operations: Sequence[str] = (),
        revocations: Callable[[History], Mapping[str | None, Span | None]] = lambda history: {},
        path: Callable[[Run], Mapping[str, Json]] = lambda run: {},
        body: Body = None,
        options: Options | None = None,
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self._given = operations
        self._by_api = revocations
        self._path = path
        self._body = body
        self._options = options

    def revocations(self, history: History) -> dict[str | None, Span]:
        """What revoked each key, whether a request or the control API."""
        found: dict[str | None, Span] = {key: by for key, by in self._by_api(history).items() if by}
        for event in history.stagings:
            if event.asked.get("revoked") and "key" in event.shown:
                found[event.shown["key"]] = event
        return found

    def revoked_refused(self, promise: str, *, status: int = 401, cites: Cites = (), says: str = "") -> None:
        """From its revocation on, a key gets this status from every operation.

        The scenario gets a revoked key from the control API. Where the API revokes keys itself, call
        `try_everything` in a scenario of your own.
        """

        def judge(history: History) -> Iterator[Finding]:
            revocations = self.revocations(history)
            if not revocations:
                return
            for exchange in history.of(*self._operations(history.spec)):
                revocation = revocations.get(exchange.caller)
                decided = (exchange.status or 0) < 400 or exchange.status in (401, 403)
                if revocation and revocation.before(exchange) and decided and not exchange.faults:
                    yield expect(exchange, status, because=revocation)._replace(cause=exchange.operation)

        def present(run: Run) -> None:
            self.try_everything(run, run.add_key(revoked=True), self._path(run))

        self.add_promise(promise, judge, f"A revoked key gets {status} from every operation.", cites, says)
        self.add_scenario("present_a_revoked_key", present, promise, "keys")

    def look_alike(
        self, promise: str, *, fields: Sequence[str], wording: str = "", cites: Cites = (), says: str = ""
    ) -> None:
        """A missing, malformed, unknown and revoked key get the same 401.

        The replies must have the same shape, and the same values in `fields`. The text in `wording` is free
        to vary, unless each kind of key steadily gets its own.
        """

        def outline(refusal: Exchange) -> dict[str, Json]:
            return {"fields": sorted(_paths(refusal.json)), **{name: refusal.get(name) for name in fields}}

        def judge(history: History) -> Iterator[Finding]:
            revocations = self.revocations(history)
            refusals = []
            for exchange in history.of(*self._operations(history.spec)):
                revocation = revocations.get(exchange.caller)
                revoked = revocation is not None and revocation.before(exchange)
                if exchange.faults or not (revoked or exchange.credential in ("none", "bogus")):
                    continue
                if exchange.status == 401 and exchange.json is not None:
                    refusals.append(exchange)
                elif exchange.valid and (exchange.ok or exchange.status in (400, 402, 403)):
                    yield expect(exchange, 401, because=revocation)
            for same_operation in history.group(lambda each: each.operation, refusals).values():
                kinds = list(history.group(_credential_sent, same_operation).values())
                for (one, *_), (other, *_) in pairwise(kinds):
                    yield equal("the error's outline", outline(other), outline(one), other, one)
                if wording and history.complete:
                    yield from _same_wording(kinds, wording)

        def offer(run: Run) -> None:
            keys: list[Key] = [None, MALFORMED, UNKNOWN]
            if run.can("keys"):
                keys.append(run.add_key(revoked=True))
            operation = self._operations(run.spec)[0]
            refusals = [run.send(prepare(run, operation, self._body, key=key)) for key in keys]
            if wording and len({str(refusal.get(wording)) for refusal in refusals}) > 1:
                for refusal in refusals * (STEADY - 1):
                    run.repeat(refusal)

        sentence = "A 401 does not reveal whether the key was absent, malformed, never issued or revoked."
        self.add_promise(promise, judge, sentence, cites, says)
        self.add_scenario("offer_bad_keys", offer, promise, self.effects(*self._given[:1]))

    def try_everything(self, run: Run, key: Key, path: Mapping[str, Json] | None = None) -> None:
        """Present a credential to every operation, in every way. See `try_every_way`."""
        operations = self._operations(run.spec)
        try_every_way(run, operations, key, path=path, body=self._body, options=self._options)

    def _operations(self, spec: Spec) -> Sequence[str]:
        if self._given:
            return self._given
        secured = [each for each in spec.operations.values() if each.secured]
        # Reads come first and deletes last, so that each finds things as they were.
        secured.sort(key=lambda each: (each.method != "GET", each.method == "DELETE"))
        return [each.id for each in secured if each.id not in self.contract.optional]


def _credential_sent(exchange: Exchange) -> tuple[object, ...]:
    return exchange.credential, exchange.caller, exchange.request.headers.get("authorization")


def _same_wording(kinds: list[list[Exchange]], wording: str) -> Iterator[Finding]:
    if all(len({str(refusal.get(wording)) for refusal in kind}) == 1 for kind in kinds):
        for (one, *_), (other, *_) in pairwise(kind for kind in kinds if len(kind) >= STEADY):
            yield equal(wording, other.get(wording), one.get(wording), other, one)


def _paths(value: Json, prefix: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield prefix + name
            yield from _paths(inner, f"{prefix}{name}.")
