"""What a run has made and not yet removed, kept on disk so that it outlives a crash."""

import hashlib
import secrets
import threading
from contextlib import suppress
from pathlib import Path
from typing import Protocol, Self

import msgspec
from filelock import BaseFileLock, FileLock, Timeout
from msgspec import Struct
from msgspec.structs import replace

from troth._errors import TrothError
from troth._gate.identifiers import Resource
from troth._json import encode_json


class StoredCall(Struct, frozen=True, omit_defaults=True):
    """A request as it can be kept: with the role of its credential, and no secret."""

    operation: str
    path: str
    query: str = ""
    headers: dict[str, str] = {}
    body: str = ""
    role: str = "key"


class LostCreate(Struct, frozen=True, omit_defaults=True):
    """A create that has not said what it made, and what there is to find that by."""

    operation: str
    scope: tuple[str, ...] = ()
    role: str = "key"
    field: str = ""  # one that was given a mark
    keys_before: list[str] | None = None  # all that the collection had, if that is known


class Leftover(Struct, frozen=True, omit_defaults=True):
    id: str
    description: str = ""  # with its real id, for the user
    resource: Resource | None = None
    parents: tuple[Resource, ...] = ()  # it goes when one of these does
    marks: tuple[str, ...] = ()  # made-up values that it was given, by which it can be recognised
    removal: StoredCall | None = None
    lost: LostCreate | None = None
    listed: bool = False  # the task that made it has ended, and the user was told
    gone: bool = False


class LeftoverStore(Protocol):
    def put(self, leftover: Leftover) -> bool:
        """Add, change or, if it is `gone`, drop an entry. Returns whether that reached the disk."""


class LeftoverLog:
    """One file of JSON lines for each run, in which the last line about an entry counts.

    A run holds a lock on its file while it lives. It takes over the unlocked files that are about the same
    API at the same URL. With no folder, the entries are kept in memory only.
    """

    def __init__(self, folder: Path | None, api: str, url: str) -> None:
        self._folder = folder
        self._prefix = f"{api}-{hashlib.sha256(url.rstrip('/').encode()).hexdigest()[:12]}"
        self._name = f"{self._prefix}-{secrets.token_hex(4)}.jsonl"
        self._entries: dict[str, Leftover] = {}
        self._listed: list[str] = []
        self._file_lock: BaseFileLock | None = None
        self._lock = threading.Lock()
        self.inherited: list[Leftover] = []

    def __enter__(self) -> Self:
        if self._folder:
            for file in sorted(self._folder.glob(f"{self._prefix}-*.jsonl")):
                try:
                    self._take_over(file)
                except Timeout:
                    continue  # its run is still going
                except (OSError, ValueError, msgspec.DecodeError) as error:
                    self.__exit__()
                    advice = "Remove what it lists from the server, and then the file."
                    raise TrothError(f"Cannot read the leftovers in {file}: {error}. {advice}") from None
        self.inherited = self.entries
        self._listed.clear()
        return self

    def __exit__(self, *_: object) -> None:
        if not (self._folder and self._file_lock):
            return
        file = self._folder / self._name
        with suppress(OSError):  # the file as it stands says the same, at more length
            if self._entries:
                shorter = file.with_suffix(".new")
                shorter.write_bytes(b"".join(encode_json(each) + b"\n" for each in self.entries))
                shorter.replace(file)
            else:
                file.unlink()
        _release(self._file_lock)
        with suppress(OSError):
            self._folder.rmdir()  # if it is empty

    @property
    def entries(self) -> list[Leftover]:
        """The oldest first."""
        with self._lock:
            return list(self._entries.values())

    def unremoved(self) -> list[str]:
        """All that has been listed or is still on the books, in words."""
        return [*self._listed, *(each.description for each in self.entries if not each.listed)]

    def put(self, leftover: Leftover) -> bool:
        with self._lock:
            if leftover.listed:
                self._listed.append(leftover.description)
            if leftover.gone:
                self._entries.pop(leftover.id, None)
            else:
                self._entries[leftover.id] = leftover
            try:
                self._append(leftover)
            except OSError:
                return False
            return True

    def _append(self, leftover: Leftover) -> None:
        if self._folder is None:
            return
        file = self._folder / self._name
        if self._file_lock is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file_lock = _acquire(file)
        with file.open("ab") as stream:
            stream.write(encode_json(leftover) + b"\n")

    def _take_over(self, file: Path) -> None:
        lock = _acquire(file)
        try:
            latest: dict[str, Leftover] = {}
            # What follows the last line's end was cut short by a crash.
            for line in file.read_text(encoding="utf-8-sig").split("\n")[:-1]:
                entry = msgspec.json.decode(line, type=Leftover)
                latest[entry.id] = entry
            kept = [self.put(each) for each in latest.values() if not each.gone]
            if all(kept):
                file.unlink()
        finally:
            _release(lock)


def gone(leftover: Leftover) -> Leftover:
    return Leftover(leftover.id, gone=True)


def listed(leftover: Leftover) -> Leftover:
    """What to keep of an entry that the user has been told of: only what a later run could act on."""
    return replace(leftover, listed=True, gone=not (leftover.removal or leftover.lost))


def _acquire(file: Path) -> BaseFileLock:
    lock = FileLock(file.with_suffix(".lock"), thread_local=False)
    lock.acquire(timeout=0)
    return lock


def _release(lock: BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
