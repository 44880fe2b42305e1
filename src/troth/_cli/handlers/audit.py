"""`troth audit`: what it does."""

import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from troth._audit import read_recordings
from troth._cli.finish import Ending
from troth._gate.settings import check_url, without_secrets
from troth._reporting.conclusion import plural
from troth.checking.judging import judge
from troth.conduct import Judged, promises_for


def run_audit(
    *,
    api: str,
    project: Path,
    overlays: Sequence[Path],
    files: Sequence[Path],
    base_url: str | None,
    judged: Judged,
    only: Sequence[str],
    values: Sequence[tuple[str, str]],
    **options: Any,
) -> int:
    ending = Ending.take(options)
    found = ending.find(api, project, overlays, only, judged)
    if base_url is not None:
        check_url(base_url)
    gc.disable()  # nearly all that is made here stays to the end, and would be walked again and again
    reading = read_recordings(found, files, base_url)
    ending.prepare()
    known = reading.record.circumstances
    known.values |= without_secrets(dict(values))
    # A run's own history remembers which of the server's promises it was for.
    if only or judged != "server" or not promises_for(found, known.only, judged):
        known.only = list(only)
    checked = judge(found, reading.record, promises_for(found, known.only, judged))
    ending.show(checked)
    if reading.left_out:
        more = plural(reading.left_out, "request")
        ending.terminal.say(f"Left out: {more} to other URLs, or of the browser's own making.")
    return ending.finish([checked], inputs=files)
