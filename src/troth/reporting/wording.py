"""A broken promise in plain lines, as the terminal and JUnit show it."""

from collections.abc import Iterator

from troth.jsontext import shorten
from troth.reporting.conclusion import plural
from troth.reporting.report import Breach, Evidence, PromiseReport

MOST_CAUSES = 5


def explain(promise: PromiseReport) -> Iterator[tuple[str, str]]:
    """Pairs of a label and a text."""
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
