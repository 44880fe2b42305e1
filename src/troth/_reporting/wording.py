"""Words that several outputs share."""

from collections.abc import Iterator

from troth._json import shorten
from troth._reporting.conclusion import plural
from troth._reporting.report import Breach, Evidence, PromiseReport, RunReport

MOST_CAUSES = 5
STALE = "It is listed as a known failure, and now holds. Remove it from the list."


def subject(run: RunReport) -> str:
    """What was checked."""
    if run.mode == "check":
        return run.url or "troth's own mock"
    return f"{'a recording of' if run.mode == 'audit' else 'traffic to'} {run.url or 'the mock'}"


def allowance(run: RunReport) -> str:
    """What a check of a deployment could do to it. Empty for any other run."""
    if run.mode != "check" or not run.url:
        return ""
    effects = [effect for effect in run.allow if effect != "read"]
    allowed = f"allowed to {', '.join(['read', *effects])}" if effects else "reads only"
    spent = f", {run.spent} of a budget of {run.budget} spent" if "spend" in effects and run.budget else ""
    return allowed + spent


def circumstances(run: RunReport) -> str:
    seed = "" if run.seed is None or run.mode != "check" else f"seed {run.seed}"
    return ", ".join(filter(None, [subject(run), allowance(run), seed]))


def traffic(run: RunReport) -> str:
    reached = [count for each in run.operations for count in each.documented.values()]
    coverage = f"{sum(map(bool, reached))} of {len(reached)} documented statuses"
    return f"{plural(run.exchanges, 'request')} reached {coverage} in {run.seconds:.1f} s"


def explain(promise: PromiseReport) -> Iterator[tuple[str, str]]:
    """A broken promise as pairs of a label and a text."""
    yield "promise", promise.sentence
    yield "source", ", ".join(promise.cites)
    for breach in promise.breaches[:MOST_CAUSES]:
        yield from _breach(breach)
    if more := promise.breaches[MOST_CAUSES:]:
        yield "and", f"{plural(len(more), 'more cause')}, in the reports"
    if promise.reproduce:
        yield "reproduce", promise.reproduce


def _breach(breach: Breach) -> Iterator[tuple[str, str]]:
    yield "expected", breach.expected
    yield "actual", breach.actual
    if breach.count > 1:
        yield (
            "seen",
            f"{breach.count} times, on {shorten(', '.join(breach.operations) or 'no operation', 160)}",
        )
    for entry in sorted(breach.evidence, key=lambda each: each.started):
        yield from _entry(entry, entry is breach.evidence[0])


def _entry(entry: Evidence, culprit: bool) -> Iterator[tuple[str, str]]:
    yield f"#{entry.number}", entry.summary + (f"  (as {entry.caller})" if entry.caller else "")
    if entry.request_body:
        yield "", "> " + shorten(" ".join(entry.request_body.split()), 160)
    if entry.body and (culprit or entry.staging):
        yield "", "< " + shorten(" ".join(entry.body.split()), 240)
