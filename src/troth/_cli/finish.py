"""The end that a check, an audit and the proxy share: from verdicts to reports and an exit status."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from troth._registry import Api, find_api
from troth._reporting.compiling import compile_report
from troth._reporting.conclusion import conclude
from troth._reporting.files import prepare_folder, write_reports
from troth._reporting.report import Report
from troth._reporting.terminal import Terminal
from troth._selection import listed_failures, with_chosen_promises
from troth.checking.judging import Checked
from troth.conduct import Judged, promises_for


@dataclass
class Ending:
    """Its fields are options of the `reporting` group."""

    require: Sequence[str]
    known_failures: Path | None
    report_dir: Path
    verbose: bool

    def __post_init__(self) -> None:
        self.terminal = Terminal(self.verbose)
        self._known: dict[str, str] = {}

    @classmethod
    def take(cls, options: dict[str, Any]) -> "Ending":
        """Remove its own from a command's options."""
        return cls(**{each.name: options.pop(each.name) for each in fields(cls)})

    def read_known(self, apis: Sequence[Api], project: Path) -> dict[str, str]:
        self._known = listed_failures(self.known_failures, apis, project)
        return self._known

    def find(
        self, name: str, project: Path, overlays: Sequence[Path], only: Sequence[str], judged: Judged
    ) -> Api:
        """The one API of an audit or a proxy, once the promises that the options name are known to be its."""
        api = find_api(name, project, overlays)
        with_chosen_promises([api], only, self.require, partial(promises_for, judged=judged))
        self.read_known([api], project)
        return api

    def prepare(self) -> None:
        """Fail before the run, not after it."""
        prepare_folder(self.report_dir)

    def show(self, checked: Checked) -> Report:
        """One API's verdicts, promise by promise."""
        part = compile_report([checked], known=self._known)
        self.terminal.show_run(part.runs[0], part.promises)
        return part

    def show_breaches(self, checked: Checked) -> None:
        for promise in compile_report([checked], known=self._known).having("broken"):
            self.terminal.show_breach(promise)

    def finish(
        self,
        results: Sequence[Checked],
        amend: Callable[[Report], None] = lambda _: None,
        inputs: Sequence[Path] = (),
    ) -> int:
        """Write the reports, but over none of the `inputs`, and return the exit status."""
        report = compile_report(results, self.require, self._known)
        amend(report)
        for kept in write_reports(self.report_dir, report, [each.record for each in results], inputs):
            self.terminal.say(f"A file that troth did not write was in the way. It is now {kept}.")
        self.terminal.show_end(report, str(self.report_dir))
        return conclude(report).status
