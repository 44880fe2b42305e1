"""Writing the reports, so that a good one is never replaced by half of another."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from troth._errors import TrothError
from troth._json import pretty
from troth._reporting.junit import write_junit
from troth._reporting.page import write_page
from troth._reporting.report import Report
from troth._reporting.summary import write_summary
from troth.history._har import write_har
from troth.history._record import Record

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
    contents = {
        "report.json": pretty(report),
        "report.html": write_page(report),
        "summary.md": write_summary(report),
        "junit.xml": write_junit(report),
        "history.har": write_har(records),
    }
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
    return kept


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
            for name, content in contents.items():
                Path(scratch, name).write_bytes(content)
            for name in contents:
                Path(scratch, name).replace(folder / name)
    except OSError as error:
        raise _unwritable(folder, error) from None


def _is_ours(file: Path) -> bool:
    with file.open("rb") as stream:
        return bool(_OURS.search(stream.read(200)))


def _unwritable(folder: Path, error: OSError) -> TrothError:
    return TrothError(f"Cannot write reports to {folder}: {error.strerror}.")
