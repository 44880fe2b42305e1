"""Writing the reports, so that a good one is never replaced by half of another."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from troth import __version__
from troth._errors import TrothError
from troth._json import pretty_json
from troth._reporting.junit import write_junit
from troth._reporting.page import write_page
from troth._reporting.report import FORMAT, Report
from troth._reporting.summary import write_summary
from troth.history._har import har_pieces
from troth.history._record import Record

Content = bytes | Iterator[bytes]

PREVIOUS = "report.previous.json"

# How each of the reports says, near its start, who wrote it.
_OURS = re.compile(rb'"troth"|\A## troth\s')


def prepare_folder(folder: Path) -> None:
    """Fail before the run, not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _unwritable(folder, error) from None


def write_reports(
    folder: Path, report: Report, records: Iterable[Record], inputs: Sequence[Path] = ()
) -> list[Path]:
    """Give the new names of any files of the user's own that were in the way.

    None of the `inputs` is touched: a history that is being audited may lie in this folder.
    """
    unbroken = {
        run.api: [each.id.partition("/")[2] for each in report.promises_of(run) if each.verdict != "broken"]
        for run in report.runs
    }
    contents: dict[str, Content] = {**_verdict_files(report), "history.har": har_pieces(records, unbroken)}
    kept = []
    try:
        for file in [folder / name for name in contents if (folder / name).is_file()]:
            if any(each.exists() and each.samefile(file) for each in inputs):
                del contents[file.name]
            elif not _is_ours(file):
                names = (file.with_stem(f"{file.stem}.kept-{number}") for number in count(1))
                kept.append(file.rename(next(name for name in names if not name.exists())))
    except OSError as error:
        raise _unwritable(folder, error) from None
    write_files(folder, contents)
    with suppress(OSError):
        if _is_ours(folder / PREVIOUS):
            (folder / PREVIOUS).unlink()
    return kept


def withdraw_reports(folder: Path, why: str) -> None:
    """Replace an earlier run's verdicts with "No result", so that nobody takes them for this run's.

    Its report.json is kept under another name until a run ends, and its history stays as it is.
    """
    report = Report(format=FORMAT, troth=__version__, runs=[], promises=[], stopped=why)
    if not folder.is_dir():
        return
    with suppress(OSError, TrothError):  # what stopped the run matters more
        contents = _verdict_files(report)
        earlier = [name for name in contents if (folder / name).is_file() and _is_ours(folder / name)]
        if "report.json" in earlier and not (folder / PREVIOUS).exists():
            (folder / "report.json").rename(folder / PREVIOUS)
        for name in earlier:  # first, as that works on a full disk too
            (folder / name).unlink(missing_ok=True)
        if earlier:
            write_files(folder, {name: contents[name] for name in earlier})


def _verdict_files(report: Report) -> dict[str, bytes]:
    return {
        "report.json": pretty_json(report),
        "report.html": write_page(report),
        "summary.md": write_summary(report),
        "junit.xml": write_junit(report),
    }


def write_files(folder: Path, contents: Mapping[str, Content]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
            for name, content in contents.items():
                if isinstance(content, bytes):
                    Path(scratch, name).write_bytes(content)
                    continue
                with Path(scratch, name).open("wb") as file:
                    file.writelines(content)
            for name in contents:
                Path(scratch, name).replace(folder / name)
    except OSError as error:
        raise _unwritable(folder, error) from None


def _is_ours(file: Path) -> bool:
    with file.open("rb") as stream:
        return bool(_OURS.search(stream.read(200)))


def _unwritable(folder: Path, error: OSError) -> TrothError:
    return TrothError(f"Cannot write reports to {folder}: {error.strerror}.")
