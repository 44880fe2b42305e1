"""From the files that an auditor was given to one record."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from troth._audit.archive import Archive
from troth._audit.entries import exchanges_of
from troth._audit.files import is_log, read_recording
from troth._audit.left_out import LeftOut
from troth._audit.logs import sockets_of
from troth._audit.masked import Masks
from troth._audit.matching import Base, busiest_origins, find_base, place
from troth._audit.own_history import restore
from troth._errors import TrothError
from troth._json import share_strings, shared
from troth._registry import Api
from troth.history import Exchange
from troth.history._record import Record, RunMetadata
from troth.history._recorder import Recorder
from troth.history._redaction import Redactor


@dataclass
class Reading:
    record: Record
    left_out: LeftOut


def read_recordings(
    api: Api,
    files: Sequence[Path],
    url: str | None = None,
    *,
    secret_names: Iterable[str] = (),
    values: Mapping[str, str] | None = None,
) -> Reading:
    """At most one HAR file, and any number of logs. Without `url`, the API's base is worked out."""
    recorder = Recorder(api.spec, Redactor([*api.contract.secret_fields, *secret_names]))
    public_values = recorder.public_values(values or {})
    record, logs, left_out = None, [], LeftOut()
    for file in dict.fromkeys(files):
        data = read_recording(file)
        if is_log(file, data):
            logs.append((file, data[:]))
        elif record:
            # Nothing says how the clocks of two recorders compare.
            raise TrothError(f"{file}: is a second HAR file. Audit them one at a time.")
        else:
            record = _read_archive(api, Archive(file, data), url, recorder, left_out)
        del data
    record = record or Record(api.name, RunMetadata(mode="audit", url=url or ""))
    for file, text in logs:
        _add_sockets(record, sockets_of(file, text, api.spec, record.metadata.url), recorder)
    if not record.exchanges:
        raise TrothError(f"{files[0]}: holds no traffic of {api.name}.")
    recorder.hide_in_hindsight(record.exchanges)
    known = record.metadata
    known.values = recorder.public_values(known.values) | public_values
    if not all(each.number for each in record.exchanges):
        record.number()
        known.started = min(each.started for each in record.exchanges)
        known.seconds = max(each.started + each.seconds for each in record.exchanges) - known.started
    return Reading(record, left_out)


def _read_archive(
    api: Api, archive: Archive, url: str | None, recorder: Recorder, left_out: LeftOut
) -> Record:
    if archive.own:
        return restore(archive, archive.own, api.name, recorder, left_out)
    if not len(archive):
        raise TrothError(f"{archive.file}: has no entries.")
    base, exchanges = _traffic_of(api, archive, url, left_out)
    masks = Masks(api.spec, exchanges)
    for index, raw in enumerate(exchanges):
        raw.number = 0  # the reports number by time
        exchange = masks.record(recorder, raw)
        _share_request(exchange)
        exchanges[index] = exchange  # in place, so that only one of the two is in memory
    return Record(api.name, RunMetadata(mode="audit", url=str(base)), exchanges)


def _share_request(exchange: Exchange) -> None:
    """A client sends the same path and headers again and again, and one copy of them will do."""
    request = exchange.request
    request.path, request.headers = shared(request.path), _shared_headers(*request.headers.items())
    exchange.caller = exchange.caller and shared(exchange.caller)
    share_strings(exchange.path)


@lru_cache(maxsize=256)
def _shared_headers(*pairs: tuple[str, str]) -> Mapping[str, str]:
    return dict(pairs)


def _traffic_of(
    api: Api, archive: Archive, url: str | None, left_out: LeftOut
) -> tuple[Base, list[Exchange]]:
    everything = exchanges_of(archive, left_out)
    base = Base.of(url) if url else find_base(archive.file, api.spec, everything)
    if base and (placed := place(api.spec, everything, base, left_out)):
        return base, placed
    hosts = ", ".join(busiest_origins(everything)) or "no server"
    where = f" under {base}" if base else ""
    raise TrothError(
        f"{archive.file}: no entry calls an operation of {api.name}{where}. Its requests go to {hosts}."
    )


def _add_sockets(record: Record, logged: list[Exchange], recorder: Recorder) -> None:
    """Where a session has a socket already, the one with the messages stays. Firefox records none."""
    heard = {each.request.path for each in record.exchanges if each.messages and each.path}
    added = [recorder.record(each) for each in logged if each.request.path not in heard]
    paths = {each.request.path for each in added if each.path}
    record.exchanges = [e for e in record.exchanges if e.status != 101 or e.request.path not in paths] + added
    record.metadata.complete = False
