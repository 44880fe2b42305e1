"""The end that a check, an audit and the proxy share: from verdicts to reports and an exit status."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from troth._errors import TrothError
from troth._gate.known import KnownFailure
from troth._registry import Api, find_api
from troth._reporting.build import compile_report
from troth._reporting.conclusion import conclude
from troth._reporting.files import prepare_folder, withdraw_reports, write_reports
from troth._reporting.known import add_known_failures
from troth._reporting.report import Report
from troth._reporting.terminal import Terminal
from troth._reporting.wording import plural
from troth._runner.judging import Checked
from troth._runner.sides import Judged, promises_for
from troth._selection import listed_failures, with_chosen_promises
from troth.spec import Access

REPLAYED = "replayed"  # the folder of a replay's reports, inside the usual one


def replay_folder(report_dir: Path, replay: Path, named: bool) -> Path:
    """A replay judges one promise, so it never writes over a whole run's reports.

    Only a folder that is `named` on the command line, and that the replay is not from, is used as it is.
    """
    if named and not replay.resolve().is_relative_to(report_dir.resolve()):
        return report_dir
    return report_dir / REPLAYED


@contextmanager
def no_stale_reports(report_dir: Path) -> Iterator[None]:
    """If the command ends in an error, the reports say so, and not what the last run found."""
    try:
        yield
    except (TrothError, OSError) as error:
        withdraw_reports(report_dir, str(error))
        raise


@dataclass
class Ending:
    """Its fields are options of the `reporting` group, and `--min-coverage`."""

    require: Sequence[str]
    known_failures: Path | None
    write_known_failures: Path | None
    report_dir: Path
    verbose: bool
    min_coverage: float | None

    def __post_init__(self) -> None:
        self.terminal = Terminal(self.verbose)
        self._known: list[KnownFailure] = []
        self._written: list[KnownFailure] = []  # what the file to be written holds already

    @classmethod
    def take(cls, options: dict[str, Any]) -> "Ending":
        """Remove its own from a command's options. The coverage stays, since a check has a use for it too."""
        own = ("require", "known_failures", "write_known_failures", "report_dir", "verbose")
        return cls(**{name: options.pop(name) for name in own}, min_coverage=options.get("min_coverage"))

    def read_known(self, apis: Sequence[Api], project: Path) -> list[KnownFailure]:
        """Read the known failures before anything is sent."""
        written = self.write_known_failures
        if written and written.exists():
            self._written = listed_failures(written, apis, project)
        self._known = listed_failures(self.known_failures, apis, project)
        return self._known

    def find(
        self,
        name: str,
        project: Path,
        overlays: Sequence[Path],
        only: Sequence[str],
        judged: Judged,
        root: Path | None = None,
        access: Access | None = None,
    ) -> Api:
        """The one API of an audit or a proxy, once the promises that the options name are known to be its."""
        api = find_api(name, project, overlays, root=root, access=access)
        with_chosen_promises([api], only, self.require, partial(promises_for, judged=judged))
        self.read_known([api], project)
        return api

    def prepare(self) -> None:
        """Fail before the run, not after it."""
        prepare_folder(self.report_dir)
        withdraw_reports(self.report_dir, "the run was stopped, or has not ended yet.")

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
        notes: Sequence[str] = (),
    ) -> int:
        """Write the reports, but over none of the `inputs`, and return the exit status.

        `notes` say what was left out of the traffic.
        """
        if len(results) > 1:  # they share one history.har
            first = 1
            for checked in results:
                first = checked.record.number(first)
        report = compile_report(results, self.require, self._known, self.min_coverage)
        for run in report.runs:
            run.recordings = [file.name for file in inputs]
            run.notes = list(notes)
        amend(report)
        for kept in write_reports(self.report_dir, report, [each.record for each in results], inputs):
            self.terminal.say(f"A file that troth did not write was in the way. It is now {kept}.")
        if self.write_known_failures:
            self._write_known(self.write_known_failures, report)
        self.terminal.show_end(report, str(self.report_dir))
        return conclude(report).status

    def _write_known(self, file: Path, report: Report) -> None:
        if any(run.wrong_url for run in report.runs):
            self.terminal.say(f"Nothing was added to {file}, since the replies were not the API's.")
            return
        added = plural(add_known_failures(file, self._written, report), "known failure")
        self.terminal.say(f"Added {added} to {file}. Accept them with --known-failures {file}.")
