"""A file and a command for each failure, to see whether a fix worked."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from troth._errors import TrothError, printable
from troth._json import encode_json, pretty_json
from troth._reporting.commands import KEY_ALIASES, KEY_MEANINGS, check_command
from troth._reporting.files import write_files
from troth._reporting.report import PromiseReport, Report
from troth._runner.judging import Checked, Tally, Verdict
from troth._runner.shrink import task_behind
from troth.history._record import Task
from troth.spec._loader.sources import read_file

FORMAT = 2


class Replay(msgspec.Struct):
    """It holds no URL, key or permission: those come from whoever replays it."""

    format: int
    promise: str
    task: Task


def save_replays(folder: Path, report: Report, checked: Checked, command: Sequence[str]) -> None:
    """Write the replays of one API's broken promises, and put their commands in the report."""
    promises = {promise.id: promise for promise in report.promises}
    for verdict in checked.verdicts:
        promise = promises[f"{checked.api.name}/{verdict.promise.id}"]
        if not promise.breaches:
            continue
        if task := task_behind(checked.record.metadata, _first_breach(verdict, promise)):
            replay = Replay(FORMAT, promise.id, task)
            file = folder / "replays" / f"{promise.id.replace('/', '.')}.json"
            write_files(file.parent, {file.name: pretty_json(replay)})
            again = check_command([*command, "--replay", str(file)])
            promise.reproduce, promise.variables = str(again), _keys_used(checked) | again.variables
            promise.replay = _writing_command(file, replay)


def _first_breach(verdict: Verdict, promise: PromiseReport) -> Verdict:
    """The verdict with only the breach that the report leads with, which is a new one if there is any."""
    first = promise.breaches[0]
    cause, breach = next(item for item in verdict.tally.breaches.items() if printable(item[0]) == first.cause)
    return Verdict(verdict.promise, Tally(breaches={cause: breach.on(first.operations or [""])}), [])


def _keys_used(checked: Checked) -> dict[str, str]:
    if not checked.record.metadata.url:
        return {}
    callers = {exchange.caller for exchange in checked.record.exchanges}
    return {name: KEY_MEANINGS[name] for alias, name in KEY_ALIASES.items() if alias in callers}


def _writing_command(file: Path, replay: Replay) -> str:
    """For someone who has the report alone."""
    folder = check_command(["mkdir", "-p", str(file.parent)])
    content = check_command(["printf", "%s", encode_json(replay).decode()])
    return f"{folder} && {content} > {check_command([str(file)])}"


def read_replay(file: Path) -> Replay:
    try:
        saved = msgspec.convert(read_file(file), Replay)
    except msgspec.ValidationError as error:
        raise TrothError(f"{file} is not a replay that troth wrote: {error}.") from None
    if saved.format > FORMAT:
        raise TrothError(f"{file} has format {saved.format}, and this troth reads up to {FORMAT}.")
    if saved.format == 1 and saved.task.kind == "generated":
        saved.task = replace(saved.task, round=saved.task.seed % 1000)  # format 1 kept it in the seed
    return saved
