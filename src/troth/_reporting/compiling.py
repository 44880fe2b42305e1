"""From verdicts to a report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from troth import __version__
from troth._gate.settings import matches
from troth._json import encode, shorten
from troth._reporting.highlight import excerpt_of
from troth._reporting.report import (
    FORMAT,
    Breach,
    Evidence,
    Message,
    OperationReport,
    PromiseReport,
    Report,
    RunReport,
)
from troth.checking.judging import Checked, Verdict
from troth.history import Exchange, Span, Staged

MOST_EVIDENCE = 8
MOST_CONTEXT = 4
MOST_MESSAGES = 100
LONGEST_BODY = 12_000  # of a breach's exchanges
LONGEST_EXAMPLE = 1500
STAGINGS = {
    "view": "read the account",
    "stage": "changed the account",
    "account": "opened the account",
    "key": "issued a key for",
    "clock": "moved the clock",
}

ByTask = Mapping[tuple[str, str], list[Exchange]]  # by world and source


def compile_report(
    results: Iterable[Checked], require: Iterable[str] = (), known: Mapping[str, str] | None = None
) -> Report:
    """`known` gives the reason for each known failure, by the promise's full id."""
    results, promises = list(results), []
    for checked in results:
        tasks = defaultdict(list)
        for exchange in checked.record.exchanges:
            tasks[exchange.world, exchange.source].append(exchange)
        promises += [_promise(checked.api.name, verdict, require, tasks) for verdict in checked.verdicts]
    for promise in promises:
        promise.known = (known or {}).get(promise.id, "")
    return Report(format=FORMAT, troth=__version__, runs=[_run(each) for each in results], promises=promises)


def _promise(api: str, verdict: Verdict, require: Iterable[str], tasks: ByTask) -> PromiseReport:
    promise, tally = verdict.promise, verdict.tally
    breaches = [
        Breach(
            cause=cause,
            count=breach.count,
            operations=sorted(filter(None, breach.operations)),
            expected=breach.finding.expected,
            actual=breach.finding.actual,
            field=breach.finding.field,
            evidence=_evidence(breach.finding.evidence, LONGEST_BODY),
            excerpt=excerpt_of(breach.finding),
            context=_context(breach.finding.evidence, tasks),
        )
        for cause, breach in tally.ranked()
    ]
    return PromiseReport(
        id=f"{api}/{promise.id}",
        api=api,
        topic=promise.topic,
        sentence=promise.sentence,
        cites=list(promise.cites),
        verdict=verdict.result,
        witnesses=tally.witnesses,
        example=_evidence(tally.example.evidence[:3], LONGEST_EXAMPLE) if tally.example else [],
        breaches=breaches,
        missing=verdict.gaps,
        error=tally.error,
        required=matches(require, promise.id, f"{api}/{promise.id}"),
    )


def _evidence(entries: Iterable[Span], longest: int) -> list[Evidence]:
    distinct = list(dict.fromkeys(entries))[:MOST_EVIDENCE]
    return [_exchange(e, longest) if isinstance(e, Exchange) else _staging(e) for e in distinct]


def _context(evidence: Sequence[Span], tasks: ByTask) -> list[Evidence]:
    """The last other exchanges of the same task, up to the end of the evidence."""
    if not evidence:
        return []
    end = max(each.ended for each in evidence)
    task = tasks.get((evidence[0].world, evidence[0].source), [])
    return [
        Evidence(number=e.number, summary=shorten(str(e), 300), started=e.started, ended=e.ended)
        for e in [each for each in task if each.started < end and each not in evidence][-MOST_CONTEXT:]
    ]


def _exchange(exchange: Exchange, longest: int) -> Evidence:
    request = exchange.request
    messages = [
        Message(
            each.at, each.sender, shorten(each.text or f"({each.size} bytes of binary data)", longest // 12)
        )
        for each in exchange.messages[: MOST_MESSAGES * longest // LONGEST_BODY]
    ]
    return Evidence(
        number=exchange.number,
        summary=shorten(str(exchange), 300),
        started=exchange.started,
        ended=exchange.ended,
        operation=exchange.operation,
        caller=exchange.caller,
        method=request.method,
        url=shorten(exchange.url, 2000),
        request_headers={name: shorten(value, 500) for name, value in request.headers.items()},
        request_body=shorten(request.body.decode(errors="replace"), min(longest, 4000)),
        status=exchange.status,
        headers={name: shorten(value, 500) for name, value in exchange.headers.items()},
        body=shorten((exchange.body or b"").decode(errors="replace"), longest),
        messages=messages,
    )


def _staging(staged: Span) -> Evidence:
    assert isinstance(staged, Staged)
    asked = encode(staged.asked).decode() if staged.asked else ""
    summary = f"staging hook: {STAGINGS[staged.action]} {staged.account} {asked}"
    return Evidence(
        number=staged.number,
        summary=shorten(" ".join(summary.split()), 300),
        started=staged.started,
        ended=staged.ended,
        staging=True,
        body=shorten(encode(staged.shown).decode(), 4000) if staged.shown else "",
    )


def _run(checked: Checked) -> RunReport:
    spec, known = checked.api.spec, checked.record.circumstances
    return RunReport(
        api=checked.api.name,
        title=spec.title,
        document_version=spec.version,
        document_sha256=spec.digest,
        mode=known.mode,
        url=known.url,
        started=datetime.fromtimestamp(known.started, UTC).isoformat(timespec="seconds"),
        seconds=round(known.seconds, 2),
        seed=known.seed,
        allow=known.allow,
        budget=known.budget,
        spent=known.spent,
        disposable=known.disposable,
        control=known.control,
        interrupted=known.interrupted,
        exchanges=len(checked.record.exchanges),
        operations=_coverage(checked),
        left=list(dict.fromkeys(what for outcome in known.outcomes for what in outcome.left)),
        only=known.only,
    )


def _coverage(checked: Checked) -> list[OperationReport]:
    reports = {
        name: OperationReport(
            id=name,
            method=each.method,
            path=each.path,
            documented=dict.fromkeys(each.responses, 0),
            undocumented={},
        )
        for name, each in checked.api.spec.operations.items()
    }
    seen = Counter((e.operation, str(e.status)) for e in checked.record.exchanges if e.operation and e.status)
    for (name, status), count in sorted(seen.items()):
        report = reports[name]
        if listed := next((s for s in (status, f"{status[0]}XX", "default") if s in report.documented), None):
            report.documented[listed] += count
        else:
            report.undocumented[status] = count
    return list(reports.values())
