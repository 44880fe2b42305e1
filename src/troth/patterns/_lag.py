"""Eventual consistency: a read that comes soon after a write need not show it yet."""

from collections.abc import Callable, Iterator

from troth.checking import Finding, History, Run
from troth.checking._findings import Doubt
from troth.patterns._pattern import Judgement

LAG = 2.0
"""The seconds for which a replica, a cache or an index may be behind a write."""

_MAY_LAG = Doubt(
    "a read was at odds with a write, but came so soon after it that it may only have lagged",
    "Check again, at a time when nothing else writes.",
)


def unless_lagging(settled: object, finding: Finding) -> Finding:
    """The finding, except that a breach is only a doubt while the writes before it have not `settled`."""
    return finding if finding.held or settled else finding._replace(doubt=_MAY_LAG)


def if_complete(judge: Judgement) -> Judgement:
    """A recording may lack the write that explains a breach, so it gives witnesses only."""

    def guarded(history: History) -> Iterator[Finding]:
        return (finding for finding in judge(history) if finding.held or history.complete)

    return guarded


def looks_wrong(run: Run, judge: Judgement, since: int = 0) -> bool:
    """Whether the task's traffic, from its exchange at index `since`, has a breach or a doubt.

    A scenario asks this only to learn whether it is worth waiting and looking again. So a server that is
    right at once is never waited for.
    """
    recent = set(run.exchanges[since:])
    history = History(run.spec, run.exchanges, complete=True, exclusive=True)
    return any(not each.held and not recent.isdisjoint(each.evidence) for each in judge(history))


def wait_out_lag(run: Run, lag: float) -> None:
    run.sleep(lag + 0.1)


def look_twice(run: Run, look: Callable[[], object], judge: Judgement, lag: float, since: int) -> bool:
    """Look, and if what shows is wrong, look again once the lag is over. Returns whether it had to wait."""
    look()
    if not looks_wrong(run, judge, since):
        return False
    wait_out_lag(run, lag)
    look()
    return True
