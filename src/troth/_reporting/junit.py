"""JUnit XML: a suite for each API, and a case for each promise."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from troth._errors import printable
from troth._reporting.conclusion import reason
from troth._reporting.report import PromiseReport, Report
from troth._reporting.wording import STALE, explain


def write_junit(report: Report) -> bytes:
    root = Element("testsuites", name="troth")
    for run in report.runs:
        suite = SubElement(root, "testsuite", name=run.api, time=str(run.seconds), timestamp=run.started)
        for promise in report.promises_of(run):
            _add_case(suite, promise)
        _count(suite)
    _count(root)
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml


def _add_case(suite: Element, promise: PromiseReport) -> None:
    case = SubElement(suite, "testcase", classname=promise.api, name=promise.id)
    if promise.verdict == "broken":
        # A known failure is a skip, as pytest writes an expected failure.
        tag = "skipped" if promise.known else "failure"
        message = f"Known failure: {promise.known}" if promise.known else promise.sentence
        lines = [printable(f"{label:>9}  {text}") for label, text in explain(promise)]
        SubElement(case, tag, message=printable(message)).text = "\n".join(lines)
    elif promise.standing == "stale":
        SubElement(case, "failure", message=STALE).text = printable(promise.known)
    elif promise.verdict == "error":
        lines = [printable(line) for line in promise.error.splitlines()]
        SubElement(case, "error", message="The check failed, not the server.").text = "\n".join(lines)
    elif promise.verdict == "not_exercised":
        SubElement(case, "error" if promise.required else "skipped", message=printable(reason(promise)))


def _count(element: Element) -> None:
    for name, tag in {
        "tests": "testcase",
        "failures": "failure",
        "errors": "error",
        "skipped": "skipped",
    }.items():
        element.set(name, str(len(element.findall(f".//{tag}"))))
