"""What `troth mock` and `troth.testing` share: turning a user's options into what a mock is served with."""

import secrets
import socket
import ssl
from collections.abc import Mapping
from pathlib import Path

from troth._errors import TrothError, printable
from troth._json import Json
from troth._registry import Api
from troth.serving._http.listener import is_loopback, tls_context
from troth.serving._journal import Entry
from troth.serving._records import Data, unwrap_records
from troth.serving._replay import Recorded, Recording
from troth.spec._loader.sources import read_file


def is_inferred(api: Api) -> bool:
    from troth.inferred import InferredMock

    return isinstance(api.mock, InferredMock)


def read_data(given: str | Path | Mapping[str, Json]) -> Data:
    """Records from a JSON or YAML file, or from what such a file would hold."""
    if isinstance(given, Mapping):
        source, value = "data", dict(given)
    else:
        source, value = str(given), read_file(Path(given))
    try:
        return Data(unwrap_records(value), source)
    except TrothError as error:
        raise TrothError(f"{source}: {error}") from None


def read_replay(api: Api, file: str | Path) -> Recording:
    """The whole replies in a HAR file, read as an audit reads them, so with aliases in place of secrets."""
    from troth._audit import read_recordings
    from troth.history._redaction import PREFIX

    recorded = []
    for exchange in sorted(
        read_recordings(api, [Path(file)]).record.exchanges, key=lambda each: each.started
    ):
        status = exchange.status or 0
        request = exchange.request
        if not exchange.operation or status < 200 or exchange.body is None:
            continue
        api_url = exchange.url.partition("?")[0].removesuffix(request.path)
        recorded.append(
            Recorded(request, exchange.request_seen, api_url, status, exchange.headers, exchange.body)
        )
    if not recorded:
        raise TrothError(f"{file}: holds no reply of {api.name} with its body. Record it with contents.")
    return Recording(recorded, PREFIX)


def read_tls(certificate: str | Path | None, key: str | Path | None) -> ssl.SSLContext | None:
    if key and not certificate:
        raise TrothError("--tls-key needs --tls-cert.")
    return tls_context(certificate, key) if certificate else None


def control_token_for(listening: socket.socket, given: str | None) -> str | None:
    """Off loopback the control API always has a token."""
    if given or is_loopback(listening.getsockname()[0]):
        return given
    return secrets.token_urlsafe()


def log_entry(prefix: str, entry: Entry) -> None:
    request = entry.request
    notes = [*entry.faults]
    if entry.outgoing:
        line = f"{entry.status or 'failed'} {request.method} {entry.base_url}{request.path[:200]}"
        notes += [f"sent {entry.operation}" if entry.status else f"{entry.operation}: {entry.failure}"]
    else:
        line = f"{entry.status or 'reset'} {request.method} {request.path[:200]}"
    if entry.stub:
        notes.append(f"stub {entry.stub}")
    if entry.replayed:
        notes.append("replayed")
    notes += [f"tolerated {problem}" for problem in entry.tolerated]
    print(printable(prefix + line + (f"  [{', '.join(notes)}]" if notes else "")), flush=True)
