"""Arithmetic on a balance: two readings of it, and all that may have moved it in between."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from troth._errors import TrothError
from troth._json import Json
from troth.checking import Contract, ControlEvent, Exchange, Finding, History, Run, derived, get_path, holds
from troth.history import Span, parse_timestamp
from troth.patterns._observations import Fields, id_text
from troth.patterns._order import NEVER, Series, Timed, grouped, series
from troth.patterns._pattern import Cites, Pattern, names
from troth.patterns._resource import Resource
from troth.patterns._traffic import Body, prepare, succeeded
from troth.patterns._witnesses import evidence_of, witness_if

BURST = 3
FRESH = 60  # seconds for which a reading is taken to stand, if nothing was seen to move the balance


@dataclass(eq=False, kw_only=True)
class Movement(Span):
    """An amount from `least` to `most` that left the balance at some time in the span.

    A refund is negative. The kinds `refusal` and `unknown` are the pattern's own, and the rest are yours.
    """

    kind: str
    cause: Exchange
    least: float = 0
    most: float = 0

    @classmethod
    def of(
        cls,
        cause: Exchange,
        kind: str,
        least: float = 0,
        most: float | None = None,
        until: float | None = None,
    ) -> "Movement":
        """What a request took: exactly `least`, unless there is a `most`. It lasts `until` the reply."""
        ended = cause.ended if until is None else until
        most = least if most is None else most
        return cls(started=cause.started, ended=ended, kind=kind, cause=cause, least=least, most=most)

    @classmethod
    def unknown(cls, cause: Exchange, until: float = NEVER) -> "Movement":
        """What may have taken any amount. No statement reaches across it."""
        return cls.of(cause, "unknown", until=until)


@dataclass(eq=False)
class Statement:
    """Two readings of one balance, and everything that happened to it in between.

    Attributes:
        opening: The read, or the control event, that showed the balance first.
        closing: The one that showed it next.
        movements: What began after the one and was over before the other.
        fields: The dotted paths whose sum is the balance.
        tolerance: How far a sum may be off through rounding.
    """

    opening: Exchange | ControlEvent
    closing: Exchange | ControlEvent
    movements: list[Movement]
    fields: tuple[str, ...]
    tolerance: float = 0

    def before(self, path: str) -> Json:
        """A field of the opening reading."""
        return _shown(self.opening, path)

    def after(self, path: str) -> Json:
        """A field of the closing reading."""
        return _shown(self.closing, path)

    def had(self, *fields: str) -> float:
        """The opening balance, or the sum of these parts of it."""
        return sum(self.before(path) or 0 for path in fields or self.fields)

    def left(self, *fields: str) -> float:
        """The closing balance, or the sum of these parts of it."""
        return sum(self.after(path) or 0 for path in fields or self.fields)

    def fall(self, *fields: str) -> float:
        """By how much the balance, or these parts of it, fell."""
        return self.had(*fields) - self.left(*fields)

    @property
    def kinds(self) -> set[str]:
        """The kinds of its movements."""
        return {movement.kind for movement in self.movements}

    @property
    def requests(self) -> list[Exchange]:
        """The requests behind its movements."""
        return list(dict.fromkeys(movement.cause for movement in self.movements))

    @property
    def readers(self) -> set[str | None]:
        """The credentials with which the two readings were taken."""
        return {each.caller for each in (self.opening, self.closing) if isinstance(each, Exchange)}

    def only(self, operation: str) -> Exchange | None:
        """Its one request, if that is a valid one to this operation with no fault and no refund."""
        if len(self.requests) != 1 or any(movement.least < 0 for movement in self.movements):
            return None
        [request] = self.requests
        if request.operation == operation and request.valid and not request.faults:
            return request
        return None

    def holds(
        self, condition: object, expected: str, actual: Json, *because: Timed, cause: str = ""
    ) -> Finding:
        """A finding whose evidence is the two readings and the requests between them."""
        evidence = evidence_of(self.closing, *because, *self.requests, self.opening)
        return holds(condition, expected, actual, *evidence, cause=cause)

    def adds_up(self, *because: Timed) -> Finding:
        """A finding on whether the balance fell by what its movements allow."""
        return self.falls_by(*total(self.movements), *because)

    def falls_by(self, least: float, most: float, *because: Timed) -> Finding:
        """A finding on whether the balance fell by an amount from `least` to `most`."""
        fall = self.fall()
        fits = least - self.tolerance <= fall <= most + self.tolerance
        wanted = f"the balance falls by {amount(least, most)}"
        return self.holds(fits, wanted, f"by {fall:.10g}", *because, cause="the balance")

    def drains_in_order(self, buckets: Sequence[str]) -> Iterator[Finding]:
        """Findings on whether each of these parts fell only once those before it were empty."""
        funded = [bucket for bucket in buckets if self.had(bucket) > 0]
        for place, bucket in enumerate(buckets):
            if self.fall(bucket) > 0 and len(funded) > 1:
                full = [earlier for earlier in buckets[:place] if self.left(earlier) > self.tolerance]
                wanted = f"no debit of {bucket} while {' and '.join(full)} holds credit"
                yield self.holds(not full, wanted, f"a debit of {self.fall(bucket):.10g}", cause=bucket)


def total(movements: Collection[Movement]) -> tuple[float, float]:
    """The least and the most that these movements took together."""
    return sum(each.least for each in movements), sum(each.most for each in movements)


def amount(least: float, most: float) -> str:
    if least == most:
        return f"{least:.10g}"
    if most == NEVER:
        return f"{least:.10g} or more"
    return f"{least:.10g} to {most:.10g}"


Pricing = Callable[[History, Exchange], Iterable[Movement]]


class Balance(Pattern):
    """Promises about credits, money or a quota.

    Sums are done only where nobody else uses the account, and between two readings that nothing overlaps.
    A request with no known outcome, a change of settings, or a request to a `spend` operation
    with no price keeps the readings around it from being compared.

    Args:
        contract: The contract to add to.
        field: The dotted path of the balance, or the paths of the parts whose sum it is.
        read: The id of the operation that shows it. Without one, `field` names settings that the control
            API shows.
        pool: Says whose balance an exchange draws on. By default that is its account, or else its credential.
        shared: Whether two pools may be one balance, for all that a run can tell.
        period: The dotted path of a field that changes when the balance is renewed.
        is_settled: Says whether a reading can be relied on, beyond the pattern's own rules.
        tolerance: How far a sum may be off through rounding.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        *,
        field: str | Sequence[str],
        read: str = "",
        pool: Callable[[History, Exchange], Hashable] = lambda history, each: each.account or each.caller,
        shared: bool = False,
        period: str = "",
        is_settled: Callable[[History, Exchange], object] = lambda history, reading: True,
        tolerance: float = 0,
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self._fields = names(field)
        self._read = read
        self._pool = pool
        self._shared = shared
        self._period = period
        self._is_settled = is_settled
        self._tolerance = tolerance
        self._prices: dict[str, Pricing] = {}
        self._movements = derived(self._find_movements)
        self._readings = derived(self._find_readings)
        self._statements = derived(lambda history: list(self._find_statements(history)))

    def price(self, *operations: str) -> Callable[[Pricing], Pricing]:
        """Decorate a function that takes a history and a request, and yields the request's movements.

        It gets every request to these operations but the refused ones, which take nothing. If it yields
        nothing, the request may have taken any amount at any later time.
        """

        def register(pricing: Pricing) -> Pricing:
            self._prices |= dict.fromkeys(operations, pricing)
            return pricing

        return register

    def costs(
        self,
        promise: str,
        operation: str | Resource,
        price: float,
        *,
        refunded_when: Fields | None = None,
        body: Body = None,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """Each success of an operation, or each new thing of a `Resource`, takes this price at once.

        With `refunded_when`, a thing that is seen with those fields may get its price back. The scenario
        pays for one request and then for a burst, in which a lost update would show.
        """
        resource = operation if isinstance(operation, Resource) else None
        name = operation if isinstance(operation, str) else operation.create
        if refunded_when and not resource:
            raise TrothError(f"For refunded_when, give {promise!r} a Resource in place of {name!r}.")

        @self.price(name)
        def pricing(history: History, request: Exchange) -> Iterator[Movement]:
            # A fault may make the work fail, and nothing says what a failure costs.
            if request.ok and (refunded_when or not request.faults):
                yield Movement.of(request, name, price)
            if request.ok and resource and refunded_when:
                yield from _possible_refund(history, resource, request, refunded_when, price)

        def judge(history: History) -> Iterator[Finding]:
            for statement in self.statements(history):
                if name in statement.kinds:
                    least, most = total(statement.movements)
                    yield from witness_if(least == most, statement.adds_up())

        def pay(run: Run) -> None:
            self.look(run)
            for count in (1, BURST):
                calls = [
                    resource.create_call(run) if resource else prepare(run, name, body) for _ in range(count)
                ]
                for reply in run.together(*calls):
                    if resource and refunded_when and reply.ok:
                        resource.finish(run, reply)
                self.look(run)

        self.add_promise(
            promise, judge, f"Each success of {name} takes {price:g} from the balance.", cites, says
        )
        self.add_scenario(f"pay_for_{name}", pay, promise, f"{self.effects(name)} {self._needs}")

    def adds_up(
        self,
        promise: str,
        *kinds: str,
        beside: Collection[str] | None = None,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """The balance falls by what the prices say, in each statement with movements of all these kinds.

        If `beside` is given, a statement may hold those kinds too and no others. Your own scenarios make the
        traffic, with `look` before and after it.
        """

        def judge(history: History) -> Iterator[Finding]:
            for statement in self.statements(history):
                others = statement.kinds.difference(kinds)
                if statement.kinds.issuperset(kinds) and (beside is None or others.issubset(beside)):
                    yield statement.adds_up()

        sentence = f"The balance falls by just what is due for each {' with '.join(kinds) or 'request'}."
        self.add_promise(promise, judge, sentence, cites, says)

    def refusals_are_free(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """A refused request takes nothing. The scenario sends each priced operation a broken body."""

        def be_refused(run: Run) -> None:
            self.look(run)
            for operation in self._prices:
                found = run.spec.operation(operation)
                if found.body_required and "{" not in found.path:
                    run.send(prepare(run, operation, b"{"))
            self.look(run)

        sentence = says or "A refused request leaves the balance as it was."
        known = promise in self.contract.promises and not says
        self.adds_up(promise, "refusal", beside=(), cites=cites, says="" if known else sentence)
        needs = f"{self.effects(*self._prices)} {self._needs}"
        self.add_scenario("send_broken_bodies_for_free", be_refused, promise, needs)

    def never_overdrawn(
        self,
        promise: str,
        kind: str,
        *,
        spend: Callable[[Run, int], object] | None = None,
        needs: str = "",
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """Requests of this kind are admitted only while the balance covers them, also when they race.

        `spend` takes a run and a number. It leaves the balance with room for that many requests, reads it,
        and sends more than that at once. It is played for the last unit and for the last two, and `needs`
        what it says.
        """

        def judge(history: History) -> Iterator[Finding]:
            for statement in self.statements(history):
                taken, _ = total(statement.movements)
                if kind not in statement.kinds or not all(
                    0 <= e.least == e.most for e in statement.movements
                ):
                    continue
                covered = taken <= max(statement.had(), 0) and statement.left() >= min(statement.had(), 0)
                actual = f"{taken:g} was admitted, and {statement.left():g} is left"
                finding = statement.holds(covered, f"at most {statement.had():g}", actual, cause="overdrawn")
                yield from witness_if("refusal" in statement.kinds, finding)

        def race(run: Run) -> None:
            assert spend
            for room in (1, 2):
                spend(run, room)
                self.look(run)

        self.add_promise(
            promise, judge, f"No {kind} is admitted that the balance does not cover.", cites, says
        )
        if spend:
            self.add_scenario(f"race_for_the_last_{kind}", race, promise, f"{needs} {self._needs}")

    def look(self, run: Run, key: str = "key") -> float | None:
        """Take a reading and return the balance. Without a `read`, that needs the control API's accounts."""
        if self._read:
            reading = succeeded(run.call(self._read, key=key))
            return float(sum(reading.get(path) or 0 for path in self._fields))
        if not run.can(self._needs):
            return None
        settings = run.view("other" if key == "other" else "test")
        return float(sum(settings.get(name) or 0 for name in self._fields))

    def movements(self, history: History, exchange: Exchange) -> Series[Movement]:
        """All that may have moved the balance on which this exchange draws."""
        return self._moving(history, self._pool(history, exchange))

    def statements(self, history: History) -> list[Statement]:
        """Every pair of successive readings that arithmetic can rest on."""
        return self._statements(history)

    def standing(self, history: History, exchange: Exchange) -> Exchange | None:
        """A read of the balance that still stood when this request arrived."""
        reading = self._readings(history)[self._pool(history, exchange)].before(exchange)
        if not isinstance(reading, Exchange) or exchange.ended - reading.started > FRESH:
            return None
        since = self.movements(history, exchange).begun_between(
            reading, Span(started=exchange.ended, ended=NEVER)
        )
        moved = any(each.cause is not exchange and each.kind != "refusal" for each in since)
        if moved or _stages(history).touching(reading, exchange):
            return None
        return reading

    def charged_nothing(self, history: History, suspects: Iterable[Exchange]) -> Iterator[Finding]:
        """Findings on whether the balance stood still where these requests came with nothing that costs."""
        suspected = set(suspects)
        for statement in self.statements(history):
            if suspected.intersection(statement.requests) and total(statement.movements) == (0, 0):
                yield statement.adds_up()

    @property
    def _needs(self) -> str:
        return "exclusive" if self._read else "exclusive accounts"

    def _period_of(self, reading: Exchange | ControlEvent) -> Json:
        shown = _shown(reading, self._period) if self._period else None
        return parse_timestamp(shown) or shown

    def _moving(self, history: History, pool: Hashable) -> Series[Movement]:
        return self._movements(history)[None if self._shared else pool]

    def _movements_of(self, history: History, request: Exchange) -> list[Movement]:
        if request.refused:
            return [Movement.of(request, "refusal")]
        pricing = self._prices.get(request.operation)
        if pricing and (movements := list(pricing(history, request))):
            return movements
        return [Movement.unknown(request)]

    def _find_movements(self, history: History) -> dict[Hashable, Series[Movement]]:
        operations = history.spec.operations.values()
        spending = {each.id for each in operations if "spend" in self.contract.effects_of(each)}
        priced = spending | self._prices.keys()
        found: list[Movement] = []
        if priced:  # with no name, `sent` would give all requests
            for request in history.sent(*priced):
                found += self._movements_of(history, request)
        return series(found, lambda each: None if self._shared else self._pool(history, each.cause))

    def _find_readings(self, history: History) -> dict[Hashable, Series[Exchange | ControlEvent]]:
        def pool_of(reading: Exchange | ControlEvent) -> Hashable:
            if not isinstance(reading, Exchange):
                return reading.account
            return self._pool(history, reading)

        def is_sound(reading: Exchange | ControlEvent) -> bool:
            if not isinstance(_shown(reading, self._fields[0]), int | float):
                return False
            if self._moving(history, pool_of(reading)).touching(reading):
                return False
            return not isinstance(reading, Exchange) or bool(self._is_settled(history, reading))

        readings: Sequence[Exchange | ControlEvent] = (
            history.ok(self._read) if self._read else history.stagings
        )
        return series(filter(is_sound, readings if history.exclusive else ()), pool_of)

    def _find_statements(self, history: History) -> Iterator[Statement]:
        for pool, readings in self._readings(history).items():
            for opening, closing in pairwise(readings):
                between = self._moving(history, pool).begun_between(opening, closing)
                by_pool = grouped(between, lambda each: self._pool(history, each.cause))
                # A stage shows the balance as it left it, so it can open a statement.
                own_stage = int(isinstance(opening, ControlEvent) and opening.action == "stage")
                if (
                    opening.before(closing)
                    and by_pool.keys() <= {pool}
                    and all(each.kind != "unknown" for each in between)
                    and _stages(history).touching(opening, closing) == own_stage
                    and self._period_of(opening) == self._period_of(closing)
                ):
                    yield Statement(opening, closing, between, self._fields, self._tolerance)


def _possible_refund(
    history: History, resource: Resource, made: Exchange, when: Fields, price: float
) -> Iterator[Movement]:
    """A refund cannot come before the thing was last seen in another state, or at all if it ended in one."""
    sound = [
        seen for seen in resource.by_key(history)[id_text(made.get(resource.key))] if not seen.matches(when)
    ]
    if resource.ends and any(seen.matches(resource.ends) for seen in sound):
        return
    since = max((seen.exchange.started for seen in sound), default=made.started)
    yield Movement(started=since, ended=NEVER, kind="refund", cause=made, least=-price)


def _shown(reading: Exchange | ControlEvent, path: str) -> Json:
    if isinstance(reading, Exchange):
        return reading.get(path)
    return get_path(reading.shown, path)


@derived
def _stages(history: History) -> Series[ControlEvent]:
    return Series(event for event in history.stagings if event.action == "stage")
