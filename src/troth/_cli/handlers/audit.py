"""`troth audit`: what it does."""

import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from troth._audit import read_recordings
from troth._cli.finish import Ending
from troth._gate.settings import check_url
from troth._runner.judging import judge
from troth._runner.sides import Judged, promises_for


def run_audit(
    *,
    api: str,
    project: Path,
    overlays: Sequence[Path],
    root: Path | None,
    files: Sequence[Path],
    base_url: str | None,
    judged: Judged,
    only: Sequence[str],
    values: Sequence[tuple[str, str]],
    secret_names: Sequence[str],
    **options: Any,
) -> int:
    ending = Ending.take(options)
    found = ending.find(api, project, overlays, only, judged, root)
    if base_url is not None:
        check_url(base_url)
    gc.disable()  # nearly all that is made here stays to the end, and would be walked again and again
    reading = read_recordings(found, files, base_url, secret_names=secret_names, values=dict(values))
    ending.prepare()
    known = reading.record.metadata
    # A run's own history remembers which of the server's promises it was for.
    if only or judged != "server" or not promises_for(found, known.only, judged):
        known.only = list(only)
    checked = judge(found, reading.record, promises_for(found, known.only, judged))
    gc.freeze()  # or the interpreter would walk it all once more as it exits
    ending.show(checked)
    notes = list(reading.left_out.lines())
    for note in notes:
        ending.terminal.say(note)
    return ending.finish([checked], inputs=files, notes=notes)
