"""The sliding window. A call is counted at some moment between its start and its end."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

from troth.checking import Exchange, Finding, History, derived, holds

from .api import ERROR, STATUSES
from .contract import RATE_LIMIT, RATE_WINDOW, contract

SLACK = 1  # seconds, for a server that keeps its window in whole ones


@contract.promise("rate-window", cites=f"{STATUSES}/429")
def rate_window(history: History) -> Iterator[Finding]:
    """Each key may make 30 calls in any 60 seconds, no fewer and no more, and then gets 429."""
    for calls in _calls_by_key(history):
        yield from _no_more([each for each in calls if each.ok])
        yield from _no_fewer(history, calls)


@contract.promise("retry-after-is-enough", cites=f"{ERROR}/retryAfter")
def retry_after_is_enough(history: History) -> Iterator[Finding]:
    """A key that rests for `retryAfter` seconds is let in again."""
    for calls in _calls_by_key(history):
        latest_end = list(accumulate((each.ended for each in calls), max, initial=float("-inf")))
        for index, (refusal, retry) in enumerate(pairwise(calls)):
            told = refusal.get("error.retryAfter") if refusal.status == 429 else None
            if not isinstance(told, int) or refusal.faults or retry.started < refusal.ended + told:
                continue
            # Any other call could have taken the place that came free.
            alone = latest_end[index] < refusal.started and all(
                map(retry.before, calls[index + 2 : index + 3])
            )
            if retry.ok or (retry.status == 429 and alone and history.exclusive and not retry.faults):
                yield holds(
                    retry.ok, f"no 429 after {told} s", "status 429", retry, refusal, cause="too soon"
                )


def _no_more(served: list[Exchange]) -> Iterator[Finding]:
    served = sorted(served, key=lambda each: each.ended)
    for index in range(RATE_LIMIT, len(served)):
        crowd = served[index - RATE_LIMIT : index + 1]
        first, last = min(crowd, key=lambda each: each.started), crowd[-1]
        if (seconds := last.ended - first.started) < RATE_WINDOW - SLACK:
            actual = f"{len(crowd)} calls were served within {seconds:.0f} s"
            yield holds(False, f"at most {RATE_LIMIT} in {RATE_WINDOW} s", actual, last, first)


def _no_fewer(history: History, calls: list[Exchange]) -> Iterator[Finding]:
    """Refused calls may count too, and so may those from before the history began."""
    began = min(each.started for each in [*history.exchanges[:1], *history.stagings[:1]])
    starts, ends = [each.started for each in calls], sorted(each.ended for each in calls)
    for refusal in calls:
        if refusal.status != 429 or refusal.faults:
            continue
        opened = refusal.started - RATE_WINDOW - SLACK
        others = bisect_right(starts, refusal.ended) - bisect_left(ends, opened) - 1
        if others >= RATE_LIMIT or (history.exclusive and began < opened):
            actual = f"429 after {others} calls in {RATE_WINDOW} s"
            yield holds(others >= RATE_LIMIT, f"room for {RATE_LIMIT} calls", actual, refusal)


@derived
def _calls_by_key(history: History) -> list[list[Exchange]]:
    keyed = [each for each in history.sent("synthesize") if each.credential == "offered"]
    return list(history.group(lambda each: each.caller, keyed).values())
