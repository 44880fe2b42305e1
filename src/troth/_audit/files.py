"""A recording's file: its size, its encoding, and which of the two kinds it is."""

import json
import re
from pathlib import Path

from troth._errors import TrothError
from troth._json import decode_or_none
from troth.spec._loader.sources import as_text

MOST_BYTES = 2**30

_LOG_SUFFIXES = (".jsonl", ".ndjson")
_PACKED = (b"PK\x03\x04", b"\x1f\x8b", b"\x78\xda")
# An escaped backslash and a whole pair are matched only so that they are passed over.
_SURROGATE = re.compile(rb"\\(?:\\|u(?i:d[89ab]\w\w\\ud[c-f]\w\w|(d[89a-f]\w\w)))")


def read_recording(file: Path) -> bytes:
    """The file's text as UTF-8."""
    too_large = TrothError(f"{file}: is larger than the limit of {MOST_BYTES // 2**30} GiB for a recording.")
    try:
        if file.stat().st_size > MOST_BYTES:
            raise too_large
        with file.open("rb") as stream:
            data = stream.read(-1 if file.is_file() else MOST_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise TrothError(f"{file}: {error.strerror}.") from None
    if len(data) > MOST_BYTES:
        raise too_large
    if data.startswith(_PACKED):
        raise TrothError(f"{file}: is compressed. Unpack it first.")
    if not data.isascii() or json.detect_encoding(data) != "utf-8":
        data = as_text(data, str(file)).encode()
    if not re.search(rb"\S", data):
        raise TrothError(f"{file}: is empty.")
    return data


def is_log(file: Path, data: bytes) -> bool:
    first = decode_or_none(data[: 2**20].lstrip().partition(b"\n")[0])
    keys = first.keys() if isinstance(first, dict) else set()
    return "log" not in keys and (file.suffix in _LOG_SUFFIXES or bool(keys & {"session", "from"}))


def without_surrogates(data: bytes) -> bytes:
    """Recorders spell bytes that were no text as half a surrogate pair, which JSON does not allow."""
    if not re.search(rb"\\u[dD]", data):
        return data
    return _SURROGATE.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)
