"""A sliding window of calls. A call is counted at some moment between its start and its end."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from troth.checking import Contract, Exchange, Finding, History, PlannedCall, Run, Skip, derived, holds
from troth.checking._leniency import retry_after
from troth.history import Span
from troth.patterns._order import Series
from troth.patterns._pattern import Cites, Pattern, names
from troth.patterns._traffic import Body, accounts, pass_time, prepare, succeeded
from troth.patterns._witnesses import breach, only_breach

SLACK = 1  # seconds, for a server that keeps its window in whole ones
OVER = 3  # calls by which a burst goes past the limit


def wait_fits(refusal: Exchange, wait: float | None, window: float) -> Iterator[Finding]:
    """Yield a breach if a refusal tells its caller to wait for longer than the window that it belongs to."""
    if wait is not None and not refusal.faults:
        fits = wait <= window + 2 * SLACK
        wanted = f"a wait of at most {window:g} s"
        yield from only_breach(holds(fits, wanted, f"{wait:g} s", refusal, cause="the wait is too long"))


class RateLimit(Pattern):
    """Promises about a limit on the calls of one key in any window of time.

    Its scenarios fill the window, so they need accounts that nobody else uses. One burst crosses the limit,
    and one is the first use of a new key.

    Args:
        contract: The contract to add to.
        operations: The ids of the operations that count. The scenarios call the first.
        calls: How many calls a window holds.
        per: The window's length in seconds.
        wait: The dotted path of the seconds to wait in a 429. By default they are in Retry-After.
        body: The body to send, or a function that makes it.
        look: Takes a run and a key, and is called before and after a call that gets 429.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        operations: str | Sequence[str],
        *,
        calls: int,
        per: float,
        wait: str = "",
        body: Body = None,
        look: Callable[[Run, str], object] = lambda run, key: None,
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self._operations = names(operations)
        self._limit = calls
        self._window = per
        self._wait = wait
        self._body = body
        self._look = look
        self._by_key = derived(self._find_calls)

    def exact(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """Each key may make just so many calls in any window, and then gets 429."""

        def judge(history: History) -> Iterator[Finding]:
            for calls in self._by_key(history):
                yield from self._no_more([call for call in calls if call.ok])
                yield from self._no_fewer(history, calls)

        def burst_on_a_new_key(run: Run) -> None:
            run.together(*[self._call(run, run.add_key())] * (self._limit + OVER))

        sentence = (
            f"Each key may make {self._limit} calls in any {self._window:g} seconds, and then gets 429."
        )
        self.add_promise(promise, judge, sentence, cites, says)
        self.add_scenario("fill_the_rate_window", self._fill, promise, self._needs)
        self.add_scenario("burst_on_a_new_key", burst_on_a_new_key, promise, f"{self._needs} keys")

    def wait_is_enough(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """The wait that a 429 names is within the window, and a key that rests so long is let in again."""

        def judge(history: History) -> Iterator[Finding]:
            for calls in self._by_key(history):
                for call in calls:
                    yield from wait_fits(call, self._told(call), self._window)
                yield from self._retries(history, calls)

        sentence = "The wait that a 429 names is no longer than the window, and is enough."
        self.add_promise(promise, judge, sentence, cites, says)
        self.add_scenario("fill_the_rate_window", self._fill, promise, self._needs)

    def _no_more(self, served: list[Exchange]) -> Iterator[Finding]:
        served = sorted(served, key=lambda call: call.ended)
        for index in range(self._limit, len(served)):
            crowd = served[index - self._limit : index + 1]
            first = min(crowd, key=lambda call: call.started)
            last = crowd[-1]
            seconds = last.ended - first.started
            if seconds < self._window - SLACK:
                actual = f"{len(crowd)} calls were served within {seconds:.0f} s"
                yield breach(f"at most {self._limit} in {self._window:g} s", actual, last, first)

    def _no_fewer(self, history: History, calls: list[Exchange]) -> Iterator[Finding]:
        """Refused calls may count too, and so may calls from before the history began."""
        began = min(entry.started for entry in [*history.exchanges[:1], *history.stagings[:1]])
        every_call = Series(calls)
        # Refusals that overlap cannot explain one another, since one of them was the first.
        for burst in Series(call for call in calls if call.status == 429 and not call.faults).bursts():
            window = Span(
                started=burst[0].started - self._window - SLACK, ended=max(each.ended for each in burst)
            )
            others = every_call.touching(window) - len(burst)
            if others >= self._limit or (history.exclusive and began < window.started):
                actual = f"429 after {others} calls in {self._window:g} s"
                yield holds(others >= self._limit, f"room for {self._limit} calls", actual, burst[0])

    def _retries(self, history: History, calls: list[Exchange]) -> Iterator[Finding]:
        latest_end = list(accumulate((call.ended for call in calls), max, initial=float("-inf")))
        for index, (refusal, retry) in enumerate(pairwise(calls)):
            told = self._told(refusal)
            if told is None or refusal.faults or retry.started < refusal.ended + told:
                continue
            # Any other call could have taken the place that came free.
            alone = latest_end[index] < refusal.started and all(
                map(retry.before, calls[index + 2 : index + 3])
            )
            if retry.ok or (retry.status == 429 and alone and history.exclusive and not retry.faults):
                yield holds(
                    retry.ok, f"no 429 after {told:g} s", "status 429", retry, refusal, cause="too soon"
                )

    def _told(self, reply: Exchange) -> float | None:
        if reply.status != 429:
            return None
        told = reply.get(self._wait) if self._wait else retry_after(reply)
        return told if isinstance(told, int | float) else None

    def _find_calls(self, history: History) -> list[list[Exchange]]:
        keyed = [call for call in history.sent(*self._operations) if call.credential == "offered"]
        return list(history.group(lambda call: call.caller, keyed).values())

    @property
    def _needs(self) -> str:
        return f"{self.effects(self._operations[0])} exclusive"

    def _call(self, run: Run, key: str) -> PlannedCall:
        return replace(prepare(run, self._operations[0], self._body, key=key), retry=False)

    def _fill(self, run: Run) -> None:
        """One call, and the rest a while later: a window that slides then frees a single place."""
        key = accounts(run)[-1]
        call = self._call(run, key)
        head_start = self._window / 3
        # Whatever the key did before the run must have left the window by the time that it is full.
        succeeded(run.send(replace(call, retry=True)))
        pass_time(run, self._window + 2 * SLACK - head_start)
        run.send(call)
        pass_time(run, head_start)
        last_places = min(2, self._limit - 1)
        if (filling := self._limit - 1 - last_places) > 0:
            run.together(*[call] * filling)
        run.together(*[call] * (last_places + OVER))
        self._look(run, key)
        told = self._told(run.send(call))
        self._look(run, key)
        if run.can("keys"):
            run.send(replace(call, key=run.add_key("other" if key == "other" else "test")))
        elif key != "key":
            run.send(replace(call, key="key"))
        pass_time(run, self._window + SLACK - head_start if told is None else min(told, self._window + SLACK))
        run.send(call)
        run.send(call)
        # A window that restarts on the minute is likely to have done so by now.
        pass_time(run, head_start / 2)
        run.send(call)
        if told is None:
            raise Skip("a 429 that names a wait, which a server may leave out")
