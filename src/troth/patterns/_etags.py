"""Conditional requests: an ETag stands for one state of a resource."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from troth._json import Json
from troth.checking import Contract, Exchange, Finding, History, Run, Skip, derived, expect, holds, witness
from troth.history import Span
from troth.patterns._lag import LAG, wait_out_lag
from troth.patterns._observations import id_text
from troth.patterns._order import Series, firsts, repeats, series
from troth.patterns._pattern import Cites, Pattern
from troth.patterns._traffic import Body, prepare, succeeded
from troth.patterns._witnesses import breach

Outdated = Callable[[History, Exchange, str], Sequence[Exchange]]


def strong_body(read: Exchange) -> Hashable:
    """A weak ETag may cover bodies that differ, so only a strong one says anything about them."""
    return None if _tag(read).startswith("W/") else read.body


class ETags(Pattern):
    """Promises about ETag, If-None-Match and If-Match.

    Args:
        contract: The contract to add to.
        read: The id of the operation whose replies have an ETag.
        state: Gives what a read's ETag must cover, or None if that is not known. By default it is the body
            under a strong tag.
        at_rest: Says whether a read shows a thing whose tag must stay the same for as long as its state does.
        reverts: Whether a write can put a thing back into an earlier state, and so under an earlier tag.
        outdated: Takes a history, a request and a tag, and gives the exchanges that prove the tag was out of
            date by then. By default they are a read with the tag and a later one with another state.
        path: Makes or finds a thing at rest, and gives the values for the path of `read`.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        read: str,
        *,
        state: Callable[[Exchange], Hashable] = strong_body,
        at_rest: Callable[[Exchange], object] | None = None,
        reverts: bool = True,
        outdated: Outdated | None = None,
        path: Callable[[Run], Mapping[str, Json]] | None = None,
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self._read = read
        self._state = state
        self._at_rest = at_rest
        self._reverts = reverts
        self._outdated = outdated or self._seen_to_change
        self._path = path or (lambda run: contract.fixtures_for(run, run.spec.operation(read)))
        self._tagged = derived(
            lambda history: [each for each in history.ok(read) if _tag(each) and each.body]
        )
        self._reads = derived(lambda history: series(self._tagged(history), _resource))
        self._issued = derived(
            lambda history: firsts(self._tagged(history), lambda each: (_resource(each), _tag(each)))
        )

    def not_modified(self, promise: str, *, needs: str = "", cites: Cites = (), says: str = "") -> None:
        """A read with the current tag gets an empty 304, and one with any other tag does not.

        `needs` is what `path` needs in order to make a thing.
        """

        def judge(history: History) -> Iterator[Finding]:
            for read in self._tagged(history):
                if _offered(read) == _tag(read) and not read.faults:
                    yield expect(read, 304)._replace(cause="200 for the current ETag")
            resting = [read for read in self._tagged(history) if self._at_rest and self._at_rest(read)]
            for first, later in repeats(resting, lambda read: (_resource(read), self._state(read))):
                same = _tag(later) == _tag(first)
                yield holds(same, f"the ETag {_tag(first)}", _tag(later), later, first, cause="unstable")
            steady = series(resting, _resource)
            for reply in _not_modified(history, self._read):
                yield holds(not reply.body, "no body", "a body", reply)
                yield _was_offered(reply, steady[_resource(reply)])

        def play(run: Run) -> None:
            path = self._path(run)
            first = succeeded(run.send(prepare(run, self._read, path=path)))
            if not _tag(first):
                raise Skip(f"{self._read} gave no ETag")
            for tag, pause in ((_tag(first), 0), (f'W/"{run.uuid()}"', 5.5), (_tag(first), 0), (None, 0)):
                run.send(prepare(run, self._read, path=path, headers={"If-None-Match": tag}))
                if pause and self._at_rest:
                    run.sleep(pause)  # a tag that follows the clock shows only after a while

        sentence = "A read gets an empty 304 if it sends the current ETag, and only then."
        self.add_promise(promise, judge, sentence, cites, says)
        self.add_scenario(f"revalidate_{self._read}", play, promise, needs)

    def tracks_change(
        self,
        promise: str,
        *,
        lifetime: Callable[[Exchange], float | None] = lambda read: None,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """A tag stands for one state only, so an outdated one never gets 304.

        `lifetime` gives the seconds after which a read's tag must have changed, if there is such a limit.
        The traffic is that of `guards_writes`, or of your own scenarios.
        """

        def judge(history: History) -> Iterator[Finding]:
            for read in self._tagged(history):
                if _offered(read) and (proof := self._outdated(history, read, _offered(read))):
                    yield witness(read, *proof)
            for reply in (*self._tagged(history), *_not_modified(history, self._read)):
                tag = _tag(reply) if reply.ok else _offered(reply)
                first = self._issued(history).get((_resource(reply), tag))
                if first is None:
                    continue
                if reply.ok and self._differ(first, reply):
                    yield breach("a new ETag for a new state", f"still {tag}", reply, first)
                elif not reply.ok and (proof := self._outdated(history, reply, tag)):
                    yield breach("200, since it has changed", "status 304", reply, *proof)
                elif reply is first:
                    last = self._reads(history)[_resource(reply)].before(reply)
                    if last and self._differ(last, reply):
                        yield witness(reply, last)
                elif (seconds := lifetime(first)) is not None and reply.started > first.ended + seconds:
                    yield breach(f"a new ETag after {seconds:g} s", f"still {tag}", reply, first)

        self.add_promise(promise, judge, "An ETag stands for one state only.", cites, says)

    def guards_writes(
        self,
        promise: str,
        write: str,
        *,
        body: Body = None,
        traffic: bool = True,
        cites: Cites = (),
        says: str = "",
    ) -> None:
        """A write with If-Match gets 412 for an outdated tag, and not for the current one.

        `write` is the id of an operation on the path of `read`, and `body` should be new each time.
        Without `traffic`, the requests are left to your own scenarios, as those for a delete must be.
        """

        def judge(history: History) -> Iterator[Finding]:
            for attempt in history.decided(write):
                tag = attempt.request.headers.get("if-match", "")
                if not tag.endswith('"') or "," in tag or not (attempt.ok or attempt.status == 412):
                    continue
                if proof := self._outdated(history, attempt, tag):
                    yield expect(attempt, 412, because=proof)._replace(cause="an outdated ETag is accepted")
                    continue
                around = self._reads(history)[_resource(attempt)].around(attempt)
                current = around and {_tag(read) for read in around} == {tag} and not tag.startswith("W/")
                if around and current and not attempt.ok and _is_undisturbed(history, attempt, *around):
                    yield breach("no 412, since the ETag is current", "status 412", attempt, *around)

        def play(run: Run) -> None:
            path = self._path(run)
            tag = _tag(succeeded(run.send(prepare(run, self._read, path=path))))
            if not tag:
                raise Skip(f"{self._read} gave no ETag")
            for turn in range(2):
                reply = run.send(prepare(run, write, body, path=path, headers={"If-Match": tag}))
                if reply.status == 412 and not turn:
                    wait_out_lag(run, LAG)  # the read that gave the tag may have lagged
                run.send(prepare(run, self._read, path=path))
                run.send(prepare(run, self._read, path=path, headers={"If-None-Match": tag}))

        sentence = "A write with If-Match gets 412 for an outdated ETag, and not for the current one."
        self.add_promise(promise, judge, sentence, cites, says)
        if traffic:
            self.add_scenario(f"{write}_with_an_old_etag", play, promise, self.effects(write))

    def _differ(self, one: Exchange, other: Exchange) -> bool:
        if one is other:
            return False
        states = {self._state(one), self._state(other)}
        return len(states) == 2 and None not in states

    def _seen_to_change(self, history: History, request: Exchange, tag: str) -> Sequence[Exchange]:
        reads = self._reads(history)[_resource(request)]
        first = self._issued(history).get((_resource(request), tag))
        last = reads.before(request)
        if not (first and last and first.before(last) and self._differ(first, last)):
            return ()
        if not self._reverts:
            return first, last
        during = history.during(last, request)
        restored = any(each is not request and each.request.method not in ("GET", "HEAD") for each in during)
        return () if restored or not history.complete else (first, last)


def _tag(reply: Exchange) -> str:
    return reply.headers.get("etag", "")


def _offered(read: Exchange) -> str:
    return read.request.headers.get("if-none-match", "")


def _resource(exchange: Exchange) -> Hashable:
    """A tag belongs to one representation, which may depend on the caller and the query."""
    caller = exchange if exchange.credential == "unknown" else exchange.caller
    return caller, *map(id_text, exchange.path.values()), exchange.request.query


def _is_undisturbed(history: History, attempt: Exchange, before: Exchange, after: Exchange) -> bool:
    """Whether no write can have changed a thing between two reads, nor so lately that the second lags."""
    window = Span(started=min(before.started, after.started - LAG), ended=after.ended)
    lost = (each for each in history.unsettled() if each.started < after.ended)
    writes = (e for e in (*history.during(window, window), *lost) if e.request.method not in ("GET", "HEAD"))
    keys = set(map(id_text, attempt.path.values()))
    return history.complete and not any(
        keys.intersection(map(id_text, each.path.values()))
        or not (each.path or each.request.method == "POST")
        for each in writes
        if not each.refused
    )


def _not_modified(history: History, read: str) -> list[Exchange]:
    return [reply for reply in history.of(read) if reply.status == 304]


def _was_offered(reply: Exchange, resting: Series[Exchange]) -> Finding:
    tags = {_tag(reply)}
    around = resting.around(reply)
    if around and _tag(around[0]) == _tag(around[1]):
        tags.add(_tag(around[0]))
    # HTTP also lets a list of tags, the other strength, a star or a date match.
    offered = _offered(reply)
    by_tag = offered == "*" or (offered and all(tag.removeprefix("W/") in offered for tag in tags))
    by_date = not offered and "if-modified-since" in reply.request.headers
    wanted = f"200, as the ETag is {' or '.join(sorted(tags))}"
    return holds(
        by_tag or by_date, wanted, f"304 for {offered or 'no tag'}", reply, cause="304 for another ETag"
    )
