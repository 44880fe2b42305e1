"""What changed between two reports, by promise, operation and cause."""

from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from troth._errors import TrothError
from troth._reporting.report import FORMAT, Breach, PromiseReport, Report
from troth.spec._loader.sources import read_file


class Change(NamedTuple):
    """A promise as the new report has it, or else as the old one does, and the breach that changed."""

    promise: PromiseReport
    breach: Breach | None = None  # with only the operations that changed. None stands for the whole promise.


class Difference(NamedTuple):
    newly_broken: list[Change]
    fixed: list[Change]
    no_longer_exercised: list[Change]
    still_broken: list[Change]


def read_report(path: Path) -> Report:
    """`path` is a report.json, or its folder."""
    file = path / "report.json" if path.is_dir() else path
    written = read_file(file)
    if not isinstance(written, dict) or not {"format", "promises"} <= written.keys():
        raise TrothError(f"{file} is not a report.json that troth wrote.")
    if written["format"] != FORMAT:
        raise TrothError(f"{file} has format {written['format']!r:.20}, and this troth reads {FORMAT}.")
    try:
        report = msgspec.convert(written, Report, strict=False)
    except msgspec.ValidationError as error:
        raise TrothError(f"{file} is not a report.json that troth wrote: {error}.") from None
    if report.stopped:
        raise TrothError(f"{file} is of a run with no result: {report.stopped}")
    _fill_in_reach(report)
    return report


def compare(old: Report, new: Report) -> Difference:
    old_apis, new_apis = (sorted(run.api for run in report.runs) for report in (old, new))
    if set(old_apis).isdisjoint(new_apis):
        raise TrothError(f"The reports share no API: {', '.join(old_apis)} against {', '.join(new_apis)}.")
    by_cause = old.cause_naming == new.cause_naming
    before, now = ({promise.id: promise for promise in report.promises} for report in (old, new))
    difference = Difference([], [], [], [])
    for promise in new.promises:
        for breach in promise.breaches:
            unseen = _absent_from(before.get(promise.id), breach, by_cause)
            _note(difference.newly_broken, promise, breach, unseen)
            _note(difference.still_broken, promise, breach, _places(breach) - unseen)
    for earlier in (each for each in old.promises if each.verdict in ("held", "broken")):
        later = now.get(earlier.id)
        if later is None or later.verdict not in ("held", "broken"):
            difference.no_longer_exercised.append(Change(later or earlier))
            continue
        for breach in earlier.breaches:
            gone = _absent_from(later, breach, by_cause)
            tested = {operation for operation in gone if _was_tested(later, operation)}
            _note(difference.fixed, later, breach, tested)
            _note(difference.no_longer_exercised, later, breach, gone - tested)
    return difference


def _was_tested(promise: PromiseReport, operation: str) -> bool:
    if promise.witnesses and not promise.witnessed:  # the first reports did not count them by operation
        return True
    return not operation or operation in promise.operations


def _places(breach: Breach) -> set[str]:
    return set(breach.operations or [""])


def _absent_from(promise: PromiseReport | None, breach: Breach, by_cause: bool) -> set[str]:
    """The operations of a breach on which the same promise in another report does not have it."""
    alike = (
        [each for each in promise.breaches if each.cause == breach.cause or not by_cause] if promise else []
    )
    return _places(breach).difference(*map(_places, alike))


def _note(changes: list[Change], promise: PromiseReport, breach: Breach, operations: set[str]) -> None:
    if operations:
        changes.append(Change(promise, replace(breach, operations=sorted(filter(None, operations)))))


def _fill_in_reach(report: Report) -> None:
    """The first reports had only each operation's statuses."""
    for operation in (each for run in report.runs for each in run.reaching("untried") if not each.reason):
        seen = [status for status, count in (operation.documented | operation.undocumented).items() if count]
        if seen:
            operation.reach = "succeeded" if any(status[0] in "123" for status in seen) else "refused"
