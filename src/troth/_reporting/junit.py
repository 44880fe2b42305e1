"""JUnit XML, as Jenkins's `junit-10.xsd` has it: for each API, a suite of promises and one of operations."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from troth._errors import printable
from troth._reporting.conclusion import NO_RESULT, conclude
from troth._reporting.report import OperationReport, PromiseReport, Report, RunReport
from troth._reporting.wording import REACHES, acceptance, as_text, explain, reason, route, staleness

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def write_junit(report: Report) -> bytes:
    root = Element("testsuites", name="troth")
    for run in report.runs:
        promises = report.promises_of(run)
        suite = SubElement(root, "testsuite", name=run.api, time=f"{run.seconds:.2f}", timestamp=run.started)
        for promise in promises:
            _add_promise(suite, promise)
        if notes := _notes(run, promises):
            SubElement(suite, "system-out").text = _text(notes)
        suite = SubElement(root, "testsuite", name=f"{run.api} operations", timestamp=run.started)
        for operation in run.operations:
            _add_operation(suite, run, operation, promises)
    status, sentence = conclude(report)
    if status == NO_RESULT and root.find(".//error") is None:  # or a CI system would show all green
        case = SubElement(
            SubElement(root, "testsuite", name="troth"), "testcase", classname="troth", name="result"
        )
        _add_outcome(case, "error", sentence)
    for element in [root, *root]:
        for name, tag in _COUNTED.items():
            element.set(name, str(len(element.findall(f".//{tag}"))))
    del root.attrib["skipped"]  # the schema has it on a suite only
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml


def _add_promise(suite: Element, promise: PromiseReport) -> None:
    case = SubElement(suite, "testcase", classname=promise.api, name=printable(promise.id))
    match promise.standing:
        case "broken":
            _add_outcome(case, "failure", promise.sentence, as_text(explain(promise)))
        case "known":  # a skip, as pytest writes an expected failure
            _add_outcome(case, "skipped", f"Known failure: {acceptance(promise)}", as_text(explain(promise)))
        case "stale":
            _add_outcome(case, "failure", staleness(promise), [promise.known])
        case "error":
            _add_outcome(case, "error", "The check failed, not the server.", promise.error.splitlines())
        case "not_exercised":
            _add_outcome(case, "error" if promise.required else "skipped", reason(promise), [promise.remedy])


def _add_operation(
    suite: Element, run: RunReport, operation: OperationReport, promises: list[PromiseReport]
) -> None:
    name = route(operation) if operation.id == route(operation) else f"{route(operation)} ({operation.id})"
    case = SubElement(suite, "testcase", classname=f"{run.api}.operations", name=printable(name))
    broken, lines = [], []
    for promise in promises:
        if breaches := [each for each in promise.new_breaches if operation.id in each.operations]:
            broken.append(promise.id)
            lines += [promise.id, *as_text(explain(promise, breaches)), ""]
    known = [
        each.known for promise in promises for each in promise.breaches if operation.id in each.operations
    ]
    if broken:
        _add_outcome(case, "failure", f"Breaks {', '.join(broken)}", lines)
    elif known:
        _add_outcome(case, "skipped", f"Known failure: {'; '.join(dict.fromkeys(known))}")
    elif operation.reach != "succeeded":
        _add_outcome(case, "skipped", f"{REACHES[operation.reach]}: {operation.reason}", [operation.refusal])


def _notes(run: RunReport, promises: list[PromiseReport]) -> list[str]:
    notes = [f"--only left out {run.deselected} of the promises."] if run.deselected else []
    notes += run.notes
    notes += [f"Flaw in the document: {flaw}" for flaw in run.flaws]
    return notes + [f"{promise.id}: {note}" for promise in promises for note in promise.unjudged]


def _add_outcome(case: Element, tag: str, message: str, lines: Iterable[str] = ()) -> None:
    SubElement(case, tag, message=printable(message)).text = _text(lines)


def _text(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))
