"""What changed between two reports."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from troth._errors import TrothError
from troth._reporting.report import FORMAT, PromiseReport, Report
from troth.spec._loader.sources import read_file


class Difference(NamedTuple):
    """Each promise is as the new report has it, or else as the old one does."""

    newly_broken: list[PromiseReport]
    fixed: list[PromiseReport]
    no_longer_exercised: list[PromiseReport]
    still_broken: list[PromiseReport]


def read_report(path: Path) -> Report:
    """`path` is a report.json, or its folder."""
    file = path / "report.json" if path.is_dir() else path
    written = read_file(file)
    if not isinstance(written, dict) or not {"format", "promises"} <= written.keys():
        raise TrothError(f"{file} is not a report.json that troth wrote.")
    if written["format"] != FORMAT:
        raise TrothError(f"{file} has format {written['format']!r:.20}, and this troth reads {FORMAT}.")
    try:
        return msgspec.convert(written, Report, strict=False)
    except msgspec.ValidationError as error:
        raise TrothError(f"{file} is not a report.json that troth wrote: {error}.") from None


def compare(old: Report, new: Report) -> Difference:
    apis = [sorted(run.api for run in report.runs) for report in (old, new)]
    if set(apis[0]).isdisjoint(apis[1]):
        raise TrothError(f"The reports share no API: {', '.join(apis[0])} against {', '.join(apis[1])}.")
    now = {promise.id: promise for promise in new.promises}
    was_broken = {promise.id for promise in old.promises if promise.verdict == "broken"}
    judged = {promise.id for promise in new.promises if promise.verdict in ("held", "broken")}
    broken = [promise for promise in new.promises if promise.verdict == "broken"]
    return Difference(
        newly_broken=[each for each in broken if each.id not in was_broken],
        fixed=[each for each in new.promises if each.verdict == "held" and each.id in was_broken],
        no_longer_exercised=[
            now.get(each.id, each)
            for each in old.promises
            if each.verdict in ("held", "broken") and each.id not in judged
        ],
        still_broken=[each for each in broken if each.id in was_broken],
    )
