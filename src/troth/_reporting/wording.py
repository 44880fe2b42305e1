"""Words that several outputs share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from troth._json import shorten
from troth._reporting.coverage import describe_gaps
from troth._reporting.report import Breach, Evidence, OperationReport, PromiseReport, Reach, RunReport

MAX_CAUSES = 5
LONGEST_CURL = 2000
STALE = "It is listed as a known failure, and now holds. Remove it from the list."
REACHES: dict[Reach, str] = {
    "succeeded": "succeeded",
    "refused": "only refused",
    "withheld": "withheld",
    "excluded": "excluded",
    "untried": "not tried",
}

_INCLUDE = re.compile(r"\(--include [^)]*\)")

Line = tuple[str, str]  # a label and a text


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}{'es' if noun.endswith('s') else 's'}"


# A run.


def subject(run: RunReport) -> str:
    """What was checked."""
    if run.mode == "audit" or run.recordings:
        return f"a recording of {run.url or 'the mock'}"
    if run.mode == "proxy":
        return f"traffic to {run.url or 'the mock'}"
    return run.url or "troth's own mock"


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


# Operations.


def operation_counts(runs: Iterable[RunReport]) -> str:
    found = Counter(operation.reach for run in runs for operation in run.operations)
    shown = [reach for reach in REACHES if reach != "untried" or found[reach]]
    parts = ", ".join(f"{found[reach]:,} {REACHES[reach]}" for reach in shown)
    return f"{plural(found.total(), 'operation')}: {parts}"


def unreached(runs: Iterable[RunReport]) -> list[tuple[str, list[OperationReport]]]:
    """The operations that never succeeded, by their reason, with the most common first."""
    groups: dict[str, list[OperationReport]] = {}
    for operation in (each for run in runs for each in run.operations if each.reach != "succeeded"):
        why = _INCLUDE.sub("(--include OPERATION)", operation.reason)
        title = ": ".join(filter(None, [REACHES[operation.reach], why]))
        groups.setdefault(title, []).append(operation)
    return sorted(groups.items(), key=lambda item: -len(item[1]))


def route(operation: OperationReport) -> str:
    return f"{operation.method} {operation.path}"


# Promises.


def counts(promises: list[PromiseReport]) -> str:
    found = Counter(promise.verdict for promise in promises)
    known = sum(promise.verdict == "broken" and bool(promise.known) for promise in promises)
    broken = f"{found['broken']} broken" + (f" ({known} known)" if known else "")
    usual = f"{found['held']} held, {broken}, {found['not_exercised']} not exercised"
    return usual + (f", {found['error']} in error" if found["error"] else "")


def reason(promise: PromiseReport) -> str:
    """Why a promise was not exercised."""
    why = describe_gaps(promise.missing)
    if not promise.blocked_by:
        return why
    return f"{why}; blocked by the broken {' and '.join(promise.blocked_by)}"


def acceptance(promise: PromiseReport) -> str:
    """A known failure's reason. One that accepts the whole promise says how much that is."""
    if not (promise.known_whole and promise.breaches):
        return promise.known
    causes = plural(len({breach.cause for breach in promise.breaches}), "cause")
    operations = {name for breach in promise.breaches for name in breach.operations}
    where = f" on {plural(len(operations), 'operation')}" if operations else ""
    return f"{promise.known} (this entry covers {causes}{where}, and any new one)"


def staleness(promise: PromiseReport) -> str:
    if not promise.stale:
        return STALE
    return f"These known failures no longer show. Remove them from the list: {'; '.join(promise.stale)}."


def explain(promise: PromiseReport, breaches: Sequence[Breach] = ()) -> Iterator[Line]:
    """A broken promise in full, or with some of its `breaches` only."""
    breaches = breaches or promise.new_breaches or promise.breaches
    yield "promise", promise.sentence
    yield "source", ", ".join(promise.cites)
    for breach in breaches[:MAX_CAUSES]:
        yield from _breach(breach)
    if more := breaches[MAX_CAUSES:]:
        names = shorten("; ".join(each.cause for each in more), 300)
        yield "and", f"{plural(len(more), 'more cause')}, in report.html: {names}"
    if promise.reproduce:
        yield "reproduce", promise.reproduce


def as_text(lines: Iterable[Line]) -> list[str]:
    return [f"{label:>9}  {text}" for label, text in lines]


def _breach(breach: Breach) -> Iterator[Line]:
    yield "expected", breach.expected
    yield "actual", breach.actual
    seen = f"{breach.count:,} times" if breach.count > 1 else "once"
    where = f", on {shorten(', '.join(breach.operations), 160)}" if breach.operations else ""
    yield "cause", f"{breach.cause} (seen {seen}{where})"
    for entry in sorted(breach.evidence, key=lambda each: each.started):
        yield from _entry(entry, entry is breach.evidence[0])
    if breach.curl:
        yield "curl", breach.curl if len(breach.curl) <= LONGEST_CURL else "too long to show; see report.html"


def _entry(entry: Evidence, is_culprit: bool) -> Iterator[Line]:
    yield f"#{entry.number}", entry.summary + (f"  ({entry.sender})" if entry.sender else "")
    yield from (("", f"> {fact}") for fact in entry.request_facts)
    if entry.request_body:
        yield "", "> " + shorten(" ".join(entry.request_body.split()), 160)
    yield from (("", f"< {fact}") for fact in entry.reply_facts)
    if entry.body and (is_culprit or entry.staging):
        yield "", "< " + shorten(" ".join(entry.body.split()), 240)
