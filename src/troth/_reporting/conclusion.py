"""What a report comes to: the exit status, and the sentence that every output ends with."""

from math import floor
from typing import NamedTuple

from troth._reporting.report import PromiseReport, Report, RunReport
from troth._reporting.wording import plural

PASSED, FAILED, NO_RESULT = 0, 1, 2


class Conclusion(NamedTuple):
    status: int  # the exit status
    sentence: str


def conclude(report: Report) -> Conclusion:
    """A breach outweighs all else, unless the replies were not the API's at all."""
    if report.stopped:
        return Conclusion(NO_RESULT, f"No result: {report.stopped}")
    obstacle = next((run.obstacle for run in report.runs if run.obstacle), "")
    broken = report.having("broken")
    if broken and not any(run.wrong_url for run in report.runs):
        also = f" Besides, {obstacle}" if obstacle else ""
        return Conclusion(FAILED, f"Failed: {plural(len(broken), 'promise')} broken.{also}")
    if any(run.interrupted for run in report.runs):
        return Conclusion(NO_RESULT, "No result: the run was interrupted.")
    if obstacle:
        return Conclusion(NO_RESULT, f"No result: {obstacle}")
    if stale := report.having("stale"):
        return Conclusion(FAILED, f"Failed: remove from the known failures what now holds: {_named(stale)}.")
    if shortfall := _shortfall(report):
        return Conclusion(NO_RESULT, f"No result: {shortfall}")
    return Conclusion(PASSED, _pass_sentence(report))


def coverage_shortfall(run: RunReport) -> str:
    """Empty if the run met `--min-coverage`, or was given none."""
    if run.min_coverage is None or run.coverage >= run.min_coverage:
        return ""
    return (
        f"{floor(run.coverage * 10) / 10:g}% of the selected operations of {run.api} got a success, "
        f"and --min-coverage asks for {run.min_coverage:g}%."
    )


def _shortfall(report: Report) -> str:
    if errors := report.having("error"):
        return f"troth could not judge {_named(errors)}."
    if required := [promise for promise in report.having("not_exercised") if promise.required]:
        return f"required, and not exercised: {_named(required)}."
    judged = {promise.api for promise in report.having("held", "known")}
    if idle := sorted({run.api for run in report.runs} - judged):
        return f"no promise of {', '.join(idle)} was exercised."
    return next(filter(None, map(coverage_shortfall, report.runs)), "")


def _pass_sentence(report: Report) -> str:
    """It names all that the pass does not rest on."""
    unjudged = []
    if promises := report.having("not_exercised"):
        unjudged.append(f"{len(promises)} of {plural(len(report.promises), 'promise')}")
    operations = [operation for run in report.runs for operation in run.operations]
    if missed := sum(operation.reach != "succeeded" for operation in operations):
        unjudged.append(f"{missed} of {plural(len(operations), 'operation')}")
    if any(promise.unjudged for promise in report.having("held", "known")):
        unjudged.append("some replies")
    caveats = []
    if known := report.having("known"):
        caveats.append(plural(len(known), "known failure"))
    flaws = sum(len(run.flaws) for run in report.runs)
    if flaws:
        caveats.append(f"{plural(flaws, 'flaw')} in the document")
    deselected = sum(run.deselected for run in report.runs)
    if unjudged:
        caveats.append(f"{_listed(unjudged)} left unjudged")
    elif not (deselected or flaws):
        caveats.append("nothing left unjudged")
    ending = f", with {_listed(caveats)}." if caveats else "."
    if deselected:
        available = plural(len(report.promises) + deselected, "promise")
        return f"Passed in part: {len(report.promises)} of {available} selected{ending}"
    return f"Passed{ending}"


def _listed(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def _named(promises: list[PromiseReport]) -> str:
    names = ", ".join(each.id for each in promises[:5])
    if not promises[5:]:
        return names
    return f"{names} and {len(promises) - 5} more"
