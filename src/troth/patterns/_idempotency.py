"""Idempotency keys: a write that is sent again under its key takes effect once."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from troth._json import Json
from troth.checking import Contract, Exchange, Finding, History, PlannedCall, Run, derived, expect, holds
from troth.patterns._census import Census, Commit, Counter
from troth.patterns._observations import Fields, Observation, id_text
from troth.patterns._order import NEVER, Series, grouped
from troth.patterns._pattern import Cites, Pattern, names
from troth.patterns._traffic import Body, prepare, succeeded, with_header
from troth.patterns._witnesses import SUCCESS

MARGIN = 60  # seconds on either side of a key's expiry, in which both answers are right
BRIEF = 600  # seconds for which any key is taken to be alive, where its life is stated
UNSTATED_LIFE = 60  # no server forgets a key sooner


@dataclass(eq=False)
class Attempt:
    """One write.

    Attributes:
        exchange: The request and what came of it.
        key: Its idempotency key, as sent or as the server made it up.
        result: What names the thing that it made, if that is known.
        fresh: Whether it is surely no replay.
    """

    exchange: Exchange
    key: str | None
    result: Json
    fresh: bool

    @property
    def scope(self) -> Hashable:
        """Within which a key must be unique: the credential and the operation."""
        return self.exchange.caller, self.exchange.operation, self.key


@dataclass
class Reuse:
    """A write that came with the key of an earlier one which had been accepted.

    Attributes:
        first: The earlier write.
        again: The later one.
        idle: The seconds since the key was last used.
        remembered: Whether the server must still have known the key.
    """

    first: Attempt
    again: Attempt
    idle: float
    remembered: bool

    @property
    def age(self) -> float:
        """The most seconds that can lie between the two."""
        return self.again.exchange.ended - self.first.exchange.started

    @property
    def same(self) -> bool:
        """Whether the two requests are the same."""
        return _same_request(self.first.exchange, self.again.exchange)


def fields_differ(first: Exchange, again: Exchange) -> bool:
    """Whether both bodies set one field, to different values. One that is left out may be a default."""
    if not (isinstance(first.sent, dict) and isinstance(again.sent, dict)):
        return False
    return any(first.sent[name] != again.sent[name] for name in first.sent.keys() & again.sent.keys())


class Idempotency(Pattern):
    """Promises about an idempotency key.

    Args:
        contract: The contract to add to.
        operations: The ids of the writes that take a key.
        header: The header that carries it.
        result: The dotted path of what a reply names the new thing by, or a function that finds that.
        echo: The dotted path at which a reply shows a key that the server made up.
        lasts: The seconds for which a key is honoured, if the document says.
        busy: Says whether a refusal only means "try again later". By default any 409 in a race does.
        lingers: Says whether the work of a write may go on after its reply, so that a replay is still `busy`.
        census: How to count what the writes make. With it, a second thing is found even if no reply names it.
        body: A function that makes a new body each time. By default it comes from the schema.
        path: Takes a run and an operation's id, and makes or finds values for its path.
        call: Takes a run, an operation's id and its path, and writes a new request in place of `body`.
        look: Takes a run and a write's path values, and makes the reads for the census.
        finish: Takes a run and a write's reply, and waits until another write would be accepted.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        operations: str | Sequence[str],
        *,
        header: str = "Idempotency-Key",
        result: str | Callable[[Exchange], Json] = "id",
        echo: str = "",
        lasts: float | None = None,
        busy: Callable[[Exchange], object] | None = None,
        lingers: Callable[[Exchange], object] = lambda write: False,
        census: Census | None = None,
        body: Body = None,
        path: Callable[[Run, str], Mapping[str, Json]] | None = None,
        call: Callable[[Run, str, Mapping[str, Json]], PlannedCall] | None = None,
        look: Callable[[Run, Mapping[str, Json]], object] = lambda run, path: None,
        finish: Callable[[Run, Exchange], object] = lambda run, reply: None,
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self._operations = names(operations)
        self._header = header.lower()
        self._result = result
        self._echo = echo
        self._lasts = lasts
        self._brief = min(BRIEF, lasts - MARGIN) if lasts else UNSTATED_LIFE
        self._busy = busy
        self._lingers = lingers
        self._body = body
        self._path = path
        self._call = call
        self._look = look
        self._finish = finish
        self._attempts = derived(self._find_attempts)
        self._groups = derived(self._find_groups)
        self._reuses = derived(lambda history: list(self._find_reuses(history)))
        self._commits = derived(self._find_commits)
        self._decided = derived(lambda history: set(history.decided(*self._operations)))
        self._counter = Counter(census, self._operations, self._commits) if census else None

    # The promises.

    def replays(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """The same request under the same key gives what the first one made, and makes nothing new."""

        def judge(history: History) -> Iterator[Finding]:
            for reuse in self.replayed(history):
                waiting = self._is_busy(reuse.again.exchange) and self._lingers(reuse.first.exchange)
                if not waiting:
                    yield from self._same_result(reuse.first, reuse.again)
            accepted = (reuse.again.exchange for reuse in self.replayed(history) if reuse.again.exchange.ok)
            yield from self.nothing_added(history, accepted)

        def play(run: Run, operation: str) -> None:
            path = self._path_for(run, operation)
            call = self._keyed(run, operation, path)
            first = succeeded(run.send(call))
            self._look(run, path)
            run.send(call)
            self._finish(run, first)
            run.send(call)
            self._look(run, path)

        sentence = "A write that is sent again under its key gives the first result, and makes nothing new."
        self.add_promise(promise, judge, sentence, cites, says)
        self._add_for_each_operation("replay", play, promise)

    def conflicts(
        self,
        promise: str,
        *,
        status: int | Collection[int] = (400, 409, 422),
        fields: Fields | None = None,
        differ: Callable[[Exchange, Exchange], object] = fields_differ,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """A key that comes back with another request gets this status and these fields.

        `differ` takes two valid requests, and says whether they differ under every reading of the document.
        """
        statuses = [status] if isinstance(status, int) else list(status)

        def judge(history: History) -> Iterator[Finding]:
            for reuse in self.reuses(history):
                first, again = reuse.first.exchange, reuse.again.exchange
                decisive = again.ok or (again.status in statuses and not self._is_busy(again))
                if reuse.remembered and decisive and first.valid and again.valid and differ(first, again):
                    yield expect(again, statuses, because=first)
                    if not again.ok:
                        yield from Observation.of(again).check(fields or {}, first)

        def play(run: Run, operation: str) -> None:
            path, key = self._path_for(run, operation), run.uuid()
            self._finish(run, succeeded(run.send(self._keyed(run, operation, path, key))))
            self._look(run, path)
            run.send(self._keyed(run, operation, path, key))
            self._look(run, path)

        self.add_promise(
            promise, judge, "A key that comes back with another request is refused.", cites, says
        )
        self._add_for_each_operation("misuse_a_key_of", play, promise)

    def races(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """Copies of a write that arrive together make one thing. Each gets it, or is told to wait."""

        def judge(history: History) -> Iterator[Finding]:
            since: dict[Exchange, Exchange] = {}
            for group in self._groups(history):
                for burst in Series(group).bursts():
                    winner = next((each for each in burst if each.result is not None), None)
                    if len(burst) < 2 or not winner:
                        continue
                    if all(_same_request(winner.exchange, each.exchange) for each in burst):
                        since |= dict.fromkeys((each.exchange for each in burst), burst[0].exchange)
                        yield from self._judge_losers(history, winner, burst)
            yield from self._nothing_added(history, since)

        def play(run: Run, operation: str) -> None:
            path = self._path_for(run, operation)
            self._look(run, path)
            copies = 4 if run.can("disposable") else 2  # each counts against a budget
            run.together(*[self._keyed(run, operation, path)] * copies)
            self._look(run, path)

        sentence = "Copies of a write that arrive together under one key take effect once."
        self.add_promise(promise, judge, sentence, cites, says)
        self._add_for_each_operation("race", play, promise)

    def scoped(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """A key that another account or another operation has used is still new."""

        def judge(history: History) -> Iterator[Finding]:
            keyed = (each for each in self.attempts(history).values() if each.key)
            for group in grouped(keyed, lambda each: each.key).values():
                earlier: dict[Hashable, Attempt] = {}
                for attempt in group:
                    exchange = attempt.exchange
                    for first in earlier.values():
                        if exchange in self._decided(history) and _apart(first.exchange, exchange):
                            yield from self._is_new(first, attempt, refusal_counts=attempt.fresh)
                    if attempt.result is not None:
                        earlier.setdefault((exchange.account, exchange.operation), attempt)

        def play(run: Run) -> None:
            key = run.uuid()
            for operation in self._operations:
                call = self._keyed(run, operation, self._path_for(run, operation), key)
                run.send(call)
                if run.can("key:other") and "{" not in run.spec.operation(operation).path:
                    run.send(replace(call, key="other"))

        self.add_promise(promise, judge, "A key belongs to one account and one operation.", cites, says)
        self.add_scenario(
            f"share_a_key_of_{self._operations[0]}", play, promise, self.effects(*self._operations)
        )

    def expires(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """A key is honoured for as long as it `lasts`, and is free once it has lain unused for longer."""
        lasts = self._lasts or NEVER

        def judge(history: History) -> Iterator[Finding]:
            uses = grouped(self.attempts(history).values(), lambda each: each.scope)
            for reuse in self.reuses(history):
                if reuse.same and reuse.remembered and reuse.age >= self._brief:
                    yield from self._same_result(reuse.first, reuse.again)
                elif history.complete and reuse.idle > lasts + MARGIN:
                    # A use under another path may hold the key too.
                    alone = len(uses[reuse.first.scope]) == 2
                    yield from self._is_new(reuse.first, reuse.again, refusal_counts=alone)

        def play(run: Run, operation: str) -> None:
            # Using a key may renew it, so each side of the limit has its own.
            calls = [self._keyed(run, operation, self._path_for(run, operation)) for _ in range(2)]
            for call in calls:
                self._finish(run, succeeded(run.send(call)))
            for call, seconds in zip(calls, (max(lasts - 5 * MARGIN, 1), 10 * MARGIN), strict=True):
                run.advance(seconds)
                run.send(call)

        self.add_promise(
            promise, judge, f"A key is honoured for {lasts:g} seconds, and no longer.", cites, says
        )
        self._add_for_each_operation("outlive_a_key_of", play, promise, "clock")

    def retry_is_safe(
        self, promise: str, *, faults: Sequence[str], cites: Cites = (), says: str = ""
    ) -> None:
        """A write that is retried under its key after a 500 or a lost reply ends as one thing.

        `faults` are the control API's faults that bring such a failure about. It needs a `census`.
        """

        def judge(history: History) -> Iterator[Finding]:
            since: dict[Exchange, Exchange] = {}
            for first, *retries in self._groups(history):
                failed = first.exchange
                if failed.status not in (None, 500):
                    continue
                if not all(_same_request(failed, retry.exchange) for retry in retries):
                    continue
                for retry in (each.exchange for each in retries):
                    if not failed.before(retry) or retry.ended - failed.started > self._brief:
                        continue
                    if retry.ok or self._is_busy(retry):
                        since[retry] = failed
                    elif first.fresh and self._is_conflict(retry) and not retry.faults:
                        yield expect(retry, SUCCESS, because=failed)
            yield from self._nothing_added(history, since)

        def add(fault: str) -> None:
            def play(run: Run, operation: str) -> None:
                path = self._path_for(run, operation)
                self._look(run, path)
                failed = run.send(self._keyed(run, operation, path, fault=fault))
                run.until(lambda: not self._is_busy(run.repeat(failed)), every=1.5)
                self._look(run, path)

            self._add_for_each_operation(f"after_{fault}_retry", play, promise, f"fault:{fault}")

        sentence = "A write that is retried under its key after a 500 or a lost reply takes effect once."
        self.add_promise(promise, judge, sentence, cites, says)
        for fault in faults:
            add(fault)

    # What a promise of your own can ask.

    def attempts(self, history: History) -> dict[Exchange, Attempt]:
        """Every write, in order."""
        return self._attempts(history)

    def reuses(self, history: History) -> list[Reuse]:
        """Every write that came with the key of an accepted one, and got a reply about itself."""
        return self._reuses(history)

    def replayed(self, history: History) -> list[Reuse]:
        """Those reuses that are the same request, soon after the first."""
        return [reuse for reuse in self.reuses(history) if reuse.same and reuse.age < self._brief]

    def commits(self, history: History) -> list[Commit]:
        """Each thing that the writes made or may have made. A lost reply and its retry are one."""
        return self._commits(history)

    def committing(self, history: History, collection: Hashable) -> Series[Commit]:
        """The commits to one collection of the census."""
        return self._counter.committing(history)[collection] if self._counter else Series()

    def nothing_added(self, history: History, suspects: Iterable[Exchange]) -> Iterator[Finding]:
        """Findings on whether the counts around each of these writes rose only by what was committed."""
        return self._nothing_added(history, {write: write for write in suspects})

    def _nothing_added(self, history: History, since: Mapping[Exchange, Exchange]) -> Iterator[Finding]:
        if self._counter:
            yield from self._counter.nothing_added(history, since)

    # Judging.

    def _is_busy(self, reply: Exchange) -> bool:
        return reply.refused and bool(self._busy and self._busy(reply))

    def _is_conflict(self, reply: Exchange) -> bool:
        return reply.status == 409 and not self._is_busy(reply)

    def _same_result(self, first: Attempt, again: Attempt) -> Iterator[Finding]:
        if again.result is not None:
            same = again.result == first.result
            evidence = again.exchange, first.exchange
            field = self._result if isinstance(self._result, str) else ""
            yield holds(
                same, f"{first.result} again", again.result, *evidence, field=field, cause="made another"
            )
        elif again.exchange.status == 409:
            yield expect(again.exchange, SUCCESS, because=first.exchange)

    def _is_new(self, first: Attempt, again: Attempt, refusal_counts: bool) -> Iterator[Finding]:
        if again.result is not None:
            evidence = again.exchange, first.exchange
            yield holds(again.result != first.result, "a new result", again.result, *evidence)
        elif refusal_counts and self._is_conflict(again.exchange):
            yield expect(again.exchange, SUCCESS, because=first.exchange)

    def _judge_losers(self, history: History, winner: Attempt, burst: list[Attempt]) -> Iterator[Finding]:
        for attempt in burst:
            reply = attempt.exchange
            if attempt is winner or reply not in self._decided(history):
                continue
            if self._is_busy(reply) or (self._busy is None and reply.status == 409):
                yield expect(reply, because=winner.exchange)
            else:
                yield from self._same_result(winner, attempt)

    # Reading a history.

    def _find_attempts(self, history: History) -> dict[Exchange, Attempt]:
        found = {exchange: self._attempt(exchange) for exchange in history.sent(*self._operations)}
        if history.complete:
            # A refusal uses up no key. Any other use may be the one that a write replays.
            used = (each for each in found.values() if each.key and not each.exchange.refused)
            uses = grouped(used, lambda each: each.scope)
            for attempt in found.values():
                rival = next((other for other in uses[attempt.scope] if other is not attempt), None)
                attempt.fresh |= rival is None or attempt.exchange.before(rival.exchange)
        return found

    def _attempt(self, exchange: Exchange) -> Attempt:
        sent = exchange.request.headers.get(self._header)
        if not exchange.ok:
            return Attempt(exchange, sent, None, fresh=sent is None)
        result = exchange.get(self._result) if isinstance(self._result, str) else self._result(exchange)
        made_up = exchange.get(self._echo) if self._echo else None
        return Attempt(exchange, sent or made_up, result, fresh=sent is None)

    def _find_groups(self, history: History) -> list[list[Attempt]]:
        """The writes that share a key, a credential and a path."""
        attempts = self.attempts(history).values()
        keyed = (
            each
            for each in attempts
            if each.key and (each.exchange.caller or each.exchange.credential == "none")
        )
        groups = grouped(keyed, lambda each: (each.scope, *map(id_text, each.exchange.path.values())))
        return [group for group in groups.values() if len(group) > 1]

    def _find_reuses(self, history: History) -> Iterator[Reuse]:
        for group in self._groups(history):
            first: Attempt | None = None
            last_used = 0.0
            for attempt in group:
                exchange = attempt.exchange
                if first and first.exchange.before(exchange):
                    # A first write that may itself be a replay does not say how old its key is.
                    life = self._lasts - MARGIN if self._lasts and first.fresh else self._brief
                    remembered = exchange.ended - first.exchange.started < life
                    if exchange in self._decided(history):
                        yield Reuse(first, attempt, exchange.started - last_used, remembered)
                    if not remembered and attempt.result not in (None, first.result):
                        first = attempt
                elif not first and attempt.result is not None:
                    first = attempt
                last_used = max(last_used, exchange.ended)

    def _find_commits(self, history: History) -> list[Commit]:
        results = {attempt: attempt.result for attempt in self.attempts(history).values()}
        for group in self._groups(history):
            named = {each.result for each in group} - {None}
            if len(named) == 1:
                results |= dict.fromkeys(group, named.pop())
        possible = (attempt for attempt in results if not attempt.exchange.refused)
        commits = []
        for group in grouped(
            possible, lambda each: each if results[each] is None else results[each]
        ).values():
            ended = min((each.exchange.ended for each in group if each.exchange.ok), default=NEVER)
            cause = group[0].exchange
            commits.append(Commit(started=cause.started, ended=ended, cause=cause, result=results[group[0]]))
        return commits

    # Making traffic.

    def _add_for_each_operation(
        self, verb: str, play: Callable[[Run, str], None], promise: str, needs: str = ""
    ) -> None:
        def add(operation: str) -> None:
            needed = f"{self.effects(operation)} {needs}"
            self.add_scenario(f"{verb}_{operation}", lambda run: play(run, operation), promise, needed)

        for operation in self._operations:
            add(operation)

    def _path_for(self, run: Run, operation: str) -> Mapping[str, Json]:
        found = run.spec.operation(operation)
        if "{" not in found.path:
            return {}
        return self._path(run, operation) if self._path else self.contract.fixtures_for(run, found)

    def _keyed(
        self, run: Run, operation: str, path: Mapping[str, Json], key: str = "", fault: str | None = None
    ) -> PlannedCall:
        if self._call and not fault:
            call = self._call(run, operation, path)
        else:
            call = prepare(run, operation, self._body, path=path, fault=fault)
        return with_header(call, self._header, key or run.uuid())


def _same_request(one: Exchange, other: Exchange) -> bool:
    return one.valid and other.valid and one.sent == other.sent and one.query == other.query


def _apart(one: Exchange, other: Exchange) -> bool:
    return one.operation != other.operation or len({one.account, other.account} - {None}) == 2
