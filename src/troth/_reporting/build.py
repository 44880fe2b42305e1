"""From verdicts to a report."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property

from troth import __version__
from troth._errors import printable
from troth._gate.known import KnownFailure
from troth._gate.settings import matches
from troth._reporting.commands import curl_command
from troth._reporting.coverage import operation_reports
from troth._reporting.errata import rests_on_errata
from troth._reporting.evidence import LONGEST_BODY, LONGEST_EXAMPLE, evidence_of, outline_of
from troth._reporting.highlight import excerpt_of
from troth._reporting.obstacles import obstacle, wrong_url
from troth._reporting.remedies import remedy_for
from troth._reporting.report import CAUSE_NAMING, FORMAT, Breach, Evidence, PromiseReport, Report, RunReport
from troth._runner import judging
from troth._runner.judging import Checked, Verdict, promises_of
from troth._runner.sides import conduct_promises
from troth.history import Exchange, Span

MAX_CONTEXT = 4
MAX_DETAILED = 50  # causes of one promise that keep long bodies and their context
MAX_UNJUDGED = 200  # notes of one promise


def compile_report(
    results: Iterable[Checked],
    require: Iterable[str] = (),
    known: Sequence[KnownFailure] = (),
    min_coverage: float | None = None,
) -> Report:
    """One report for the checks of several APIs. `require` holds globs of promises."""
    runs = []
    promises: list[PromiseReport] = []
    for checked in results:
        runs.append(_run(checked, min_coverage))
        builder = _PromiseBuilder(checked, list(require), known)
        promises += map(builder.report, checked.verdicts)
    return Report(format=FORMAT, troth=__version__, runs=runs, promises=promises, cause_naming=CAUSE_NAMING)


class _PromiseBuilder:
    def __init__(self, checked: Checked, require: list[str], known: Sequence[KnownFailure]) -> None:
        self._checked, self._require, self._known = checked, require, known
        self._api = checked.api

    def report(self, verdict: Verdict) -> PromiseReport:
        promise, tally = verdict.promise, verdict.tally
        name = f"{self._api.name}/{promise.id}"
        listed = [each for each in self._known if each.promise == name]
        example = tally.example.evidence[:3] if tally.example else ()
        report = PromiseReport(
            id=name,
            api=self._api.name,
            topic=promise.topic,
            sentence=promise.sentence,
            cites=list(promise.cites),
            verdict=verdict.result,
            witnesses=tally.witnesses,
            witnessed={operation: count for operation, count in tally.witnessed.items() if operation},
            example=evidence_of(self._api.spec, example, LONGEST_EXAMPLE),
            breaches=self._breaches(verdict, listed),
            missing=verdict.gaps,
            unjudged=sorted(doubt.reason for doubt in tally.doubts)[:MAX_UNJUDGED],
            blocked_by=[f"{self._api.name}/{each}" for each in verdict.blocked_by],
            error=tally.error,
            required=matches(self._require, promise.id, name),
        )
        if verdict.result == "not_exercised":
            report.remedy = remedy_for(report, self._checked.record.metadata.allow, verdict.remedy)
        _apply_known(report, listed)
        return report

    def _breaches(self, verdict: Verdict, listed: list[KnownFailure]) -> list[Breach]:
        """One for each cause, or two where it is known on some operations only. New ones come first."""
        parts = []
        for cause, breach in verdict.tally.ranked():
            by_reason = defaultdict(list)
            for operation in breach.counts:
                reasons = (each.reason for each in listed if each.accepts(operation, printable(cause)))
                by_reason[next(reasons, "")].append(operation)
            parts += [(reason, printable(cause), breach.on(own)) for reason, own in by_reason.items()]
        parts.sort(key=lambda part: bool(part[0]))
        return [
            self._breach(verdict.promise.id, cause, breach, reason, detailed=index < MAX_DETAILED)
            for index, (reason, cause, breach) in enumerate(parts)
        ]

    def _breach(self, promise: str, cause: str, found: judging.Breach, known: str, detailed: bool) -> Breach:
        spec, finding = self._api.spec, found.finding
        breach = Breach(
            cause=cause,
            count=found.count,
            operations=sorted(found.operations),
            expected=finding.expected,
            actual=finding.actual,
            field=finding.field,
            evidence=evidence_of(spec, finding.evidence, LONGEST_BODY if detailed else LONGEST_EXAMPLE),
            excerpt=excerpt_of(finding) if detailed else None,
            context=self._context(finding.evidence) if detailed else [],
            known=known,
            errata=rests_on_errata(spec, promise, finding),
        )
        if breach.errata:
            breach.expected += " (by the errata, not by the vendor's own schema)"
        request = _sole_request(finding.evidence)
        if request and (curl := curl_command(spec, request, self._checked.record.metadata)):
            breach.curl, breach.variables = str(curl), curl.variables
        return breach

    def _context(self, evidence: Sequence[Span]) -> list[Evidence]:
        """The last other exchanges of the same task, up to the end of the evidence."""
        if not evidence:
            return []
        end = max(each.ended for each in evidence)
        task = self._by_task.get(_task_of(evidence[0]), [])
        others = [each for each in task if each.started < end and each not in evidence]
        return [outline_of(each) for each in others[-MAX_CONTEXT:]]

    @cached_property
    def _by_task(self) -> dict[object, list[Exchange]]:
        tasks = defaultdict(list)
        for exchange in self._checked.record.exchanges:
            tasks[_task_of(exchange)].append(exchange)
        return tasks


def _task_of(entry: Span) -> object:
    return entry.world, entry.source, entry.case if isinstance(entry, Exchange) else None


def _sole_request(evidence: Sequence[Span]) -> Exchange | None:
    """The one request that a breach rests on, however often it was sent."""
    first = evidence[0] if evidence else None
    if not isinstance(first, Exchange):
        return None
    for other in evidence[1:]:
        if not isinstance(other, Exchange) or other.request != first.request or other.ok:
            return None
    return first


def _apply_known(report: PromiseReport, listed: list[KnownFailure]) -> None:
    """Say whether the promise's breaches are all accepted, and which entries are out of date."""
    whole = next((each for each in listed if each.is_whole), None)
    if whole:
        report.known, report.known_whole = whole.reason, True
    elif report.breaches and all(breach.known for breach in report.breaches):
        report.known = "; ".join(dict.fromkeys(breach.known for breach in report.breaches))
    if report.verdict not in ("held", "broken"):
        return
    shown = [(operation, each.cause) for each in report.breaches for operation in each.operations or [""]]
    for entry in listed:
        # An operation that this run did not put to the test may still be broken.
        tested = entry.operation in report.operations if entry.operation else report.verdict == "held"
        if tested and not entry.is_whole and not any(entry.accepts(*each) for each in shown):
            report.stale.append(str(entry))


def _run(checked: Checked, min_coverage: float | None) -> RunReport:
    spec, metadata = checked.api.spec, checked.record.metadata
    misdirected = wrong_url(checked)
    return RunReport(
        api=checked.api.name,
        title=spec.title,
        document_version=spec.version,
        document_sha256=spec.digest,
        mode=metadata.mode,
        url=metadata.url,
        started=datetime.fromtimestamp(metadata.started, UTC).isoformat(timespec="seconds"),
        seconds=round(metadata.seconds, 2),
        seed=metadata.seed,
        allow=metadata.allow,
        budget=metadata.budget,
        spent=metadata.spent,
        disposable=metadata.disposable,
        control=metadata.control,
        interrupted=metadata.interrupted,
        exchanges=len(checked.record.exchanges),
        operations=operation_reports(checked),
        left=list(dict.fromkeys(what for outcome in metadata.outcomes for what in outcome.left)),
        only=metadata.only,
        deselected=_deselected(checked),
        min_coverage=min_coverage,
        flaws=[str(flaw) for flaw in spec.flaws],
        obstacle=misdirected or obstacle(checked),
        wrong_url=bool(misdirected),
    )


def _deselected(checked: Checked) -> int:
    """How many promises `--only` left out, of the sides that were judged: the server, the client or both."""
    if not checked.record.metadata.only:
        return 0
    chosen = {verdict.promise.id for verdict in checked.verdicts}
    sides = [{each.id for each in promises_of(checked.api)}]
    if chosen - sides[0]:
        sides.append({each.id for each in conduct_promises(checked.api)})
    return sum(len(side - chosen) for side in sides if side & chosen)
