"""A recording's file: its size, its encoding, and which of the two kinds it is."""

import json
import mmap
import re
import sys
from pathlib import Path
from typing import TypeAlias

from troth._errors import TrothError
from troth._json import decode_json_or_none
from troth.spec._loader.sources import as_text

MAX_BYTES = 2**30

_MAPPED_FROM = 2**24
_LOG_SUFFIXES = (".jsonl", ".ndjson")
_PACKED = (b"PK\x03\x04", b"\x1f\x8b", b"\x78\xda")


Text: TypeAlias = bytes | mmap.mmap


def read_recording(file: Path) -> Text:
    """The file's text as UTF-8. A large one is mapped, so that it need not stay in memory."""
    too_large = TrothError(f"{file}: is larger than the limit of {MAX_BYTES // 2**30} GiB for a recording.")
    data: Text
    try:
        size = file.stat().st_size
        if size > MAX_BYTES:
            raise too_large
        with file.open("rb") as stream:
            if size > _MAPPED_FROM:
                data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            else:
                data = stream.read(-1 if file.is_file() else MAX_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise TrothError(f"{file}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise too_large
    if data[:4].startswith(_PACKED):
        raise TrothError(f"{file}: is compressed. Unpack it first.")
    if isinstance(data, bytes) or json.detect_encoding(data[:4]) != "utf-8":
        data = as_text(data[:], str(file)).encode()
    if not re.search(rb"\S", data):
        raise TrothError(f"{file}: is empty.")
    return data


def release(data: Text) -> None:
    """Give back the memory of a mapped file. What is needed again is read again."""
    if isinstance(data, mmap.mmap) and sys.platform != "win32":
        data.madvise(mmap.MADV_DONTNEED)


def not_text(file: Path, data: Text) -> TrothError:
    """Why a mapped file, which nobody has read through as text, cannot be decoded."""
    try:
        as_text(data[:], str(file))
    except TrothError as error:
        return error
    return TrothError(f"{file}: is not in UTF-8.")


def is_log(file: Path, data: Text) -> bool:
    first = decode_json_or_none(data[: 2**20].lstrip().partition(b"\n")[0])
    keys = first.keys() if isinstance(first, dict) else set()
    return "log" not in keys and (file.suffix in _LOG_SUFFIXES or bool(keys & {"session", "from"}))
