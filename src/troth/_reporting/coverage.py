"""How far a run got with each operation, and why it got no further."""

import re
from collections import Counter, defaultdict

from troth._gate.slots import slots_of
from troth._json import shorten
from troth._reporting.report import OperationReport, Reach
from troth._runner.judging import Checked
from troth._runner.refusals import is_accepted, message_in
from troth.checking._leniency import retry_after
from troth.history import Exchange
from troth.history._record import SkipReason
from troth.spec import Operation

MAX_COMPARED = 200  # refusals of one operation whose messages are read

_LOGIN_PAGE = re.compile(r"(?i)/(log[_-]?[io]n|sign[_-]?in|sso)\b")
_LIKELY_MEANINGS = {
    200: "the body said that it failed",
    400: "it took no request as valid",
    401: "it took no credential",
    403: "the credential lacks access",
    404: "it had nothing under the ids that troth knew (--set NAME=VALUE)",
    405: "it does not allow this method here",
    422: "it took no request as valid",
    429: "it limited the rate",
}


def operation_reports(checked: Checked) -> list[OperationReport]:
    """One for each operation of the document."""
    sent = defaultdict(list)
    for exchange in checked.record.exchanges:
        sent[exchange.operation].append(exchange)
    stopped: dict[str, list[SkipReason]] = {}
    for outcome in checked.record.metadata.outcomes:
        if outcome.task.kind == "generated" and outcome.gaps:
            stopped.setdefault(outcome.task.name, outcome.gaps)
    reports = []
    for name, operation in checked.api.spec.operations.items():
        report = _count_statuses(operation, sent[name])
        report.reach, report.reason = _reach(checked, operation, sent[name], stopped.get(name, []))
        if report.reach != "succeeded" and (refusal := _usual_refusal(_earnest(sent[name]))):
            report.refusal = _describe(refusal)
        reports.append(report)
    _name_failed_creates(checked, {each.id: each for each in reports}, sent)
    return reports


def _name_failed_creates(
    checked: Checked, reports: dict[str, OperationReport], sent: dict[str, list[Exchange]]
) -> None:
    """An operation may have got only 404s because the one that makes its resource never succeeded."""
    spec = checked.api.spec
    if checked.record.metadata.mode != "check":
        return
    for name, report in reports.items():
        refusal = _usual_refusal(_earnest(sent[name])) if report.reach == "refused" else None
        if refusal is None or refusal.status not in (404, 410):
            continue
        for slot in slots_of(spec).of(spec.operation(name)):
            creates = [each.operation.id for each in slots_of(spec).sources(slot) if each.creates]
            if (
                creates
                and name not in creates
                and all(reports[each].reach != "succeeded" for each in creates)
            ):
                report.reason = (
                    f"the server answered {refusal.status}: no {slot.noun} could be made, "
                    f"as {creates[0]} never succeeded"
                )
                break


def is_success(operation: Operation, exchange: Exchange) -> bool:
    """A 2xx, or a redirect or an upgrade that the document names as the operation's answer."""
    if exchange.ok:
        return is_accepted(exchange)
    if exchange.status in (101, 304):
        return True
    has_own_answer = any(status.startswith("2") for status in operation.responses)
    if has_own_answer and _LOGIN_PAGE.search(exchange.headers.get("location", "")):
        return False
    listed = operation.responses.keys() & {str(exchange.status), "3XX"}
    return 300 <= (exchange.status or 0) < 400 and bool(listed)


def _count_statuses(operation: Operation, sent: list[Exchange]) -> OperationReport:
    documented = dict.fromkeys(operation.responses, 0)
    undocumented = {}
    for status, count in sorted(Counter(str(each.status) for each in sent if each.status).items()):
        listed = next((each for each in (status, f"{status[0]}XX", "default") if each in documented), None)
        if listed:
            documented[listed] += count
        else:
            undocumented[status] = count
    return OperationReport(
        id=operation.id,
        method=operation.method,
        path=operation.path,
        documented=documented,
        undocumented=undocumented,
    )


def _reach(
    checked: Checked, operation: Operation, sent: list[Exchange], stopped: list[SkipReason]
) -> tuple[Reach, str]:
    """`stopped` is what ended or prevented the operation's generated requests."""
    metadata = checked.record.metadata
    if any(is_success(operation, each) for each in sent):
        return "succeeded", ""
    if operation.id in metadata.excluded:
        return "excluded", "it was left out with --exclude"
    if operation.id in checked.api.contract.optional:
        return "excluded", "a deployment need not have it"
    refusal = _usual_refusal(_earnest(sent))
    # A 404 for a made-up id is no refusal of the request that was held back.
    gaps = metadata.withheld.get(operation.id)
    if gaps and (not refusal or refusal.status in (404, 410) or refusal.credential != "offered"):
        return "withheld", describe_gaps(gaps)
    if refusal:
        return "refused", _explain_refusal(operation, refusal)
    if stopped:
        return "withheld" if any(gap.flag == "--allow" for gap in stopped) else "untried", describe_gaps(
            stopped
        )
    if metadata.mode != "check":
        return "untried", "the traffic holds no request for it"
    if metadata.only:
        return "untried", "no selected promise called for it"
    return "untried", "the run ended before it"


def describe_gaps(gaps: list[SkipReason]) -> str:
    """All that was missing, in one phrase, with the option that supplies each."""
    effects = [gap.argument for gap in gaps if gap.flag == "--allow"]
    controls = [gap.missing for gap in gaps if gap.flag == "--control"]
    needs = [str(gap) for gap in gaps if gap.flag not in ("", "--allow", "--control")]
    if effects:
        needs.insert(0, f"permission to {' and '.join(effects)} (--allow {','.join(effects)})")
    if controls:
        needs.append(f"{' and '.join(controls)} from a control API (--control URL)")
    phrases = [gap.missing for gap in gaps if not gap.flag]
    if needs:
        phrases.insert(0, f"needs {', '.join(needs)}")
    return "; ".join(phrases)


def _earnest(sent: list[Exchange]) -> list[Exchange]:
    """The requests that were meant to succeed, or else those that came nearest to it."""
    credentialed = [each for each in sent if each.credential not in ("none", "bogus")]
    candidates = credentialed or [each for each in sent if each.credential == "none"] or sent
    return [each for each in candidates if each.valid and not each.faults] or candidates


def _usual_refusal(refusals: list[Exchange]) -> Exchange | None:
    """One with the most common status, and the most common message for that status."""
    if not refusals:
        return None
    [(status, _)] = Counter(each.status for each in refusals).most_common(1)
    alike = [each for each in refusals if each.status == status][:MAX_COMPARED]
    counts = Counter(map(_describe, alike))
    return max(alike, key=lambda each: counts[_describe(each)])


def _explain_refusal(operation: Operation, refusal: Exchange) -> str:
    if refusal.status is None:
        return "the server gave no reply"
    meaning = _LIKELY_MEANINGS.get(refusal.status)
    if refusal.status in (401, 403) and refusal.credential in ("none", "bogus"):
        meaning = "no key was given (TROTH_KEY)"
    elif refusal.status == 404 and "{" not in operation.path:
        meaning = "it has nothing at this path"
    elif refusal.status in (400, 422) and operation.body:
        meaning = f"{meaning} (--body OPERATION=JSON)"
    elif refusal.status >= 500:
        meaning = "it failed"
    return f"the server answered {refusal.status}" + (f": {meaning}" if meaning else "")


def _describe(refusal: Exchange) -> str:
    if refusal.status is None:
        return {"timeout": "no reply in time", "dropped": "the connection dropped"}.get(refusal.failure, "")
    message = message_in(refusal.json) or (refusal.body or b"")[:2000].decode(errors="replace")
    wait = retry_after(refusal)
    parts = [
        str(refusal.status),
        shorten(" ".join(message.split()), 160),
        f"(wait {wait:,.0f} s)" if wait else "",
    ]
    return " ".join(filter(None, parts))
