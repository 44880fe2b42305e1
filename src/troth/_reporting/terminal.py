"""What a person sees: a live display on a terminal, and plain lines anywhere else."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, SpinnerColumn, TextColumn
from rich.progress import Progress as Display
from rich.text import Text

from troth._errors import printable
from troth._json import shorten
from troth._reporting.conclusion import conclude
from troth._reporting.remedies import advice
from troth._reporting.report import PromiseReport, Report, RunReport
from troth._reporting.wording import (
    acceptance,
    circumstances,
    counts,
    explain,
    operation_counts,
    plural,
    reason,
    route,
    staleness,
    traffic,
    unreached,
)
from troth.checking.runner import Progress, Watcher

T = TypeVar("T")

STYLES = {
    "held": "green",
    "broken": "bold red",
    "known": "red",
    "stale": "bold red",
    "not_exercised": "yellow",
    "error": "bold magenta",
}
MAX_LEFT = 20
MAX_NOTES = 5  # flaws, unjudged replies, and reasons why operations never succeeded


class Terminal:
    def __init__(self, verbose: bool = False) -> None:
        self._console = Console(highlight=False, soft_wrap=True)
        self._verbose = verbose

    def say(self, *parts: str | tuple[str, str]) -> None:
        """Each part is a text, or a text with its style. None is taken for markup or for a control code."""
        pairs = [(part, "") if isinstance(part, str) else part for part in parts]
        self._console.print(Text.assemble(*((self._safe(text), style) for text, style in pairs)))

    @contextmanager
    def watching(self) -> Iterator[Watcher]:
        if not self._console.is_terminal:
            yield self._plain_watcher()
            return
        words = TextColumn("{task.description}", markup=False)
        tally = TextColumn("{task.fields[tally]}", markup=False)
        columns = (SpinnerColumn(), words, BarColumn(20), MofNCompleteColumn(), tally)
        with Display(*columns, console=self._console, transient=True, refresh_per_second=5) as display:
            bar = display.add_task("starting", tally="")

            def watch(now: Progress) -> None:
                tally = f"{now.requests} requests, {now.held} held, {now.broken} broken"
                doing = f"{now.api}: {now.doing}"
                display.update(bar, description=doing, total=now.tasks + 1, completed=now.done, tally=tally)

            yield watch

    def show_run(self, run: RunReport, promises: list[PromiseReport]) -> None:
        """One API's verdicts, promise by promise."""
        self.say((run.api, "bold"), f" ({run.title}), ", circumstances(run))
        for promise in promises:
            if promise.verdict != "not_exercised":
                self._show_line(promise)
        self._show_unexercised(promises)
        self._show_unreached(run)
        judged = (promise for promise in promises if promise.verdict != "not_exercised")
        notes: dict[str, list[str]] = {}
        for promise in judged:
            for note in promise.unjudged:
                notes.setdefault(note, []).append(promise.id.partition("/")[2])
        self._show_notes("not judged:", [f"{note} ({', '.join(names)})" for note, names in notes.items()])
        self._show_notes(f"{plural(len(run.flaws), 'flaw')} in the document:", run.flaws)
        self.say(f"  {counts(promises)}. {traffic(run)}.")
        self.say()

    def show_end(self, report: Report, folder: str) -> None:
        if not any(run.wrong_url for run in report.runs):  # or the evidence would be of another server
            for promise in report.having("broken"):
                self.show_breach(promise)
        for promise in report.having("stale"):
            self.say(("STALE ", STYLES["stale"]), (promise.id, "bold"), f": {staleness(promise)}")
            self.say()
        for promise in report.having("error"):
            self.say(("ERROR ", STYLES["error"]), (promise.id, "bold"), ": the check failed, not the server")
            for line in promise.error.splitlines():
                self.say(f"  {line}")
            self.say()
        for run in report.runs:
            if run.left:
                more = f", and {len(run.left) - MAX_LEFT} more in report.json" if run.left[MAX_LEFT:] else ""
                self.say(f"Left on {run.url}: {', '.join(run.left[:MAX_LEFT])}{more}.")
        self.say(f"{operation_counts(report.runs)}.")
        self.say(f"{counts(report.promises)}. Reports are in {folder}.")
        if hint := advice(report):
            self.say(hint)
        status, sentence = conclude(report)
        self.say((sentence, ("bold green", "bold red", "bold yellow")[status]))

    def show_breach(self, promise: PromiseReport) -> None:
        self.say(("BROKEN ", STYLES["broken"]), (promise.id, "bold"))
        for label, text in explain(promise):
            self.say(
                (f"  {label:>9}  ", "dim"), (text, {"expected": "green", "actual": "red"}.get(label, ""))
            )
        self.say()

    def _safe(self, text: str) -> str:
        encoding = self._console.encoding  # of a pipe, it need not be UTF-8
        return printable(text).encode(encoding, "backslashreplace").decode(encoding)

    def _show_line(self, promise: PromiseReport) -> None:
        detail = plural(promise.witnesses, "witness")
        if new := promise.new_breaches:
            detail = shorten(new[0].actual, 60) if len(new) == 1 else plural(len(new), "cause")
            if known := len(promise.breaches) - len(new):
                detail += f", and {known} known"
        elif promise.breaches:
            detail = acceptance(promise)
        standing = promise.standing
        self.say((f"  {standing:<8}", STYLES[standing]), f"{promise.id:<46} ", (detail, "dim"))
        if self._verbose:
            self.say((f"          {promise.sentence}", "dim"))

    def _show_unexercised(self, promises: list[PromiseReport]) -> None:
        by_reason = defaultdict(list)
        for promise in promises:
            if promise.verdict == "not_exercised":
                by_reason[reason(promise)].append(promise)
        for why, alike in by_reason.items():
            self.say(("  not exercised", STYLES["not_exercised"]), f": {why}")
            for promise in alike:
                self.say(f"          {promise.id}")
            # A reason that names an option is its own remedy.
            if alike[0].remedy and not any(gap.flag for gap in alike[0].missing):
                self.say((f"          {alike[0].remedy}", "dim"))

    def _show_unreached(self, run: RunReport) -> None:
        groups = unreached([run])
        for why, operations in self._some(groups):
            self.say((f"  {plural(len(operations), 'operation')} ", STYLES["not_exercised"]), why)
            shown = operations if self._verbose else operations[:2]
            for operation in shown:
                self.say(f"          {route(operation)}  ", (operation.refusal, "dim"))
            self._say_rest(len(operations) - len(shown))
        if rest := groups[len(self._some(groups)) :]:
            self.say((f"  and {plural(len(rest), 'more reason')}, in report.html or with -v", "dim"))

    def _show_notes(self, title: str, notes: list[str]) -> None:
        if notes:
            self.say((f"  {title}", STYLES["not_exercised"]))
        for note in self._some(notes):
            self.say(f"          {note}")
        self._say_rest(len(notes) - len(self._some(notes)))

    def _some(self, items: list[T]) -> list[T]:
        return items if self._verbose else items[:MAX_NOTES]

    def _say_rest(self, count: int) -> None:
        if count:
            self.say((f"          and {count:,} more", "dim"))

    def _plain_watcher(self) -> Watcher:
        said: set[str] = set()

        def watch(now: Progress) -> None:
            if (line := f"{now.api}: {now.doing}") not in said:
                said.add(line)
                self.say(line, "...")

        return watch
