"""The files of a document, read under one policy: only its own folder tree, or only its own origin."""

import json
import os
import time
import tomllib
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from troth._errors import TrothError
from troth._json import Json
from troth.spec._flaws import Origins
from troth.spec._loader import limits
from troth.spec._loader.limits import LimitError
from troth.spec._loader.parse import parse

_ENTRY_NAMES = [f"{stem}.{suffix}" for stem in ("openapi", "swagger") for suffix in ("json", "yaml", "yml")]
_TOO_LARGE = f"larger than the limit of {limits.MOST_BYTES // 2**20} MiB for a document"


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def read_file(path: Path) -> Json:
    """One JSON or YAML file, as it stands."""
    return parse(read_text(path), str(path))


def read_toml(path: Path) -> dict[str, Json]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise TrothError(f"{path}: {error}.") from None


def read_text(path: Path) -> str:
    return as_text(_read(str(path), limits.MOST_BYTES), str(path))


class Sources:
    def __init__(self, location: str) -> None:
        self.files: list[Path] = []
        self._values: dict[str, Json | TrothError] = {}
        self._moved: dict[str, str] = {}  # where each URL led, after redirects
        self._room = limits.MOST_BYTES
        self._deadline = time.monotonic() + limits.FETCH_SECONDS
        self._url = location if is_url(location) else None
        if self._url:
            # A query may hold a token, and names end up in reports.
            self.entry = location.partition("#")[0].partition("?")[0]
        else:
            folder = os.path.isdir(location)  # noqa: PTH112 (Path's raises on a name that is too long)
            entry = _entry_of(Path(location)) if folder else Path(location)
            self.entry = os.path.realpath(entry)
            self._root = Path(os.path.realpath(location)) if folder else Path(self.entry).parent
            if not Path(self.entry).is_relative_to(self._root):
                raise TrothError(f"{entry}: is a link that leads out of the folder.")
        self.origins = Origins(self.entry)

    def address(self, base: str, reference: str) -> str:
        """The name of the file that a reference in `base` points to, if it may be read."""
        if self._url:
            from troth.spec._loader.fetch import origin

            address = urljoin(self._moved[base], reference)
            if origin(address) != origin(self._url):
                raise TrothError("it is on another origin than the document")
            return address
        if urlsplit(reference).scheme or reference.startswith("//"):
            raise TrothError("troth fetches nothing for a document on disk")
        address = os.path.realpath(Path(base).parent / unquote(reference).replace("\\", "/"))
        if not Path(address).is_relative_to(self._root):
            raise TrothError("it is outside the document's folder")
        return address

    def read(self, name: str) -> Json:
        if name not in self._values:
            if len(self._values) >= limits.MOST_FILES:
                raise LimitError(f"{self.entry}: refers to more than {limits.MOST_FILES:,} files")
            try:
                self._values[name] = self._load(name)
            except TrothError as error:
                self._values[name] = error
        value = self._values[name]
        if isinstance(value, TrothError):
            raise value
        return value

    def _load(self, name: str) -> Json:
        if self._url:
            from troth.spec._loader.fetch import fetch

            url = self._url if name == self.entry else name
            self._moved[name], data = fetch(url, name, self._room + 1, self._deadline)
        else:
            data = _read(name, self._room)
            self.files.append(Path(name))
        self._room -= len(data)
        if self._room < 0:
            raise LimitError(f"{name}: {_TOO_LARGE}")
        text = as_text(data, name)
        if name.endswith((".md", ".txt")) and name != self.entry:
            return text
        self.origins.texts[name] = text
        return parse(
            text, name, lambda keys: self.origins.note((name, *keys), "the key is repeated; the last is used")
        )


def _entry_of(folder: Path) -> Path:
    for name in _ENTRY_NAMES:
        if (folder / name).is_file():
            return folder / name
    raise TrothError(f"{folder}: has no openapi.json, openapi.yaml or swagger.json. Name the entry file.")


def _read(name: str, most: int) -> bytes:
    path = Path(name)
    try:
        if path.stat().st_size > most:
            raise LimitError(f"{name}: {_TOO_LARGE}")
        if not path.is_file():
            raise TrothError(f"{name}: is not a regular file")
        return path.read_bytes()
    except OSError as error:
        raise TrothError(f"{name}: {error.strerror}") from None


def as_text(data: bytes, name: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise TrothError(f"{name}:{line}: is not valid {error.encoding.upper()}. Save it as UTF-8.") from None
