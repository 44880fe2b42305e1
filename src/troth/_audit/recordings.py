"""From the files that an auditor was given to one record."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from troth._audit.archive import Archive, read_archive
from troth._audit.entries import exchanges_of
from troth._audit.files import is_log, read_recording
from troth._audit.logs import sockets_of
from troth._audit.matching import Base, busiest_origins, find_base, place
from troth._audit.own_history import restore
from troth._audit.redaction import Redactions
from troth._errors import TrothError
from troth._registry import Api
from troth.history import Exchange
from troth.history._record import Circumstances, Record
from troth.history.aliases import Aliases
from troth.history.recorder import Recorder


@dataclass
class Reading:
    record: Record
    left_out: int = 0  # entries of other sites, preflights, and replies from a cache


def read_recordings(api: Api, files: Sequence[Path], url: str | None = None) -> Reading:
    """At most one HAR file, and any number of logs. Without `url`, the API's base is worked out."""
    recorder = Recorder(api.spec, Aliases(api.contract.secret_fields))
    reading, logs = None, []
    for file in dict.fromkeys(files):
        data = read_recording(file)
        if is_log(file, data):
            logs.append((file, data))
        elif reading:
            # Nothing says how the clocks of two recorders compare.
            raise TrothError(f"{file}: is a second HAR file. Audit them one at a time.")
        else:
            archive = read_archive(file, data)
            del data
            reading = _read_archive(api, file, archive, url, recorder)
            del archive
    reading = reading or Reading(Record(api.name, Circumstances(mode="audit", url=url or "")))
    record = reading.record
    for file, data in logs:
        _add_sockets(record, sockets_of(file, data, api.spec, record.circumstances.url), recorder)
    if not record.exchanges:
        raise TrothError(f"{files[0]}: holds no traffic of {api.name}.")
    for exchange in record.exchanges:
        recorder.hide_late_secrets(exchange)
    if not all(each.number for each in record.exchanges):
        record.number()
        known = record.circumstances
        known.started = min(each.started for each in record.exchanges)
        known.seconds = max(each.started + each.seconds for each in record.exchanges) - known.started
    return reading


def _read_archive(api: Api, file: Path, archive: Archive, url: str | None, recorder: Recorder) -> Reading:
    if archive.own:
        return Reading(restore(file, archive, archive.own, api.name, recorder))
    if not archive.entries:
        raise TrothError(f"{file}: has no entries.")
    everything = exchanges_of(file, archive)
    base = Base.of(url) if url else find_base(file, api.spec, everything)
    placed = place(api.spec, everything, base) if base else []
    if not placed:
        hosts = ", ".join(busiest_origins(everything)) or "no server"
        where = f" under {base}" if base else ""
        raise TrothError(
            f"{file}: no entry calls an operation of {api.name}{where}. Its requests go to {hosts}."
        )
    redactions = Redactions(api.spec, placed)
    exchanges = [redactions.record(recorder, each) for each in placed]
    record = Record(api.name, Circumstances(mode="audit", url=str(base)), exchanges)
    return Reading(record, len(archive.entries) - len(placed))


def _add_sockets(record: Record, logged: list[Exchange], recorder: Recorder) -> None:
    """Where a session has a socket already, the one with the messages stays. Firefox records none."""
    heard = {each.request.path for each in record.exchanges if each.messages and each.path}
    added = [recorder.record(each) for each in logged if each.request.path not in heard]
    paths = {each.request.path for each in added if each.path}
    record.exchanges = [e for e in record.exchanges if e.status != 101 or e.request.path not in paths] + added
    record.circumstances.complete = False
