"""A file and a command for each failure, to see whether a fix worked."""

import shlex
from collections.abc import Iterable
from pathlib import Path

import msgspec

from troth._errors import TrothError
from troth._json import pretty
from troth._reporting.files import write_files
from troth._reporting.report import Report
from troth._runner.shrink import task_behind
from troth.checking.judging import Checked
from troth.history._record import Task
from troth.spec._loader.sources import read_file

FORMAT = 1


class Replay(msgspec.Struct):
    """It holds no URL, key or permission: those come from whoever replays it."""

    format: int
    promise: str
    task: Task


def save_replays(folder: Path, report: Report, checked: Checked, command: Iterable[str]) -> None:
    """Write the replays of one API's broken promises, and put their commands in the report."""
    promises = {promise.id: promise for promise in report.promises}
    for verdict in checked.verdicts:
        name = f"{checked.api.name}/{verdict.promise.id}"
        if verdict.result == "broken" and (task := task_behind(checked.record.circumstances, verdict)):
            file = folder / "replays" / f"{name.replace('/', '.')}.json"
            write_files(file.parent, {file.name: pretty(Replay(FORMAT, name, task))})
            promises[name].reproduce = shlex.join([*command, "--replay", str(file)])


def read_replay(file: Path) -> Replay:
    try:
        return msgspec.convert(read_file(file), Replay)
    except msgspec.ValidationError as error:
        raise TrothError(f"{file} is not a replay that troth wrote: {error}.") from None
