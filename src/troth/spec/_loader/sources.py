"""The files of a document, read under one policy: only the user's own folders, or only its own origin."""

import json
import os
import re
import time
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote, urljoin, urlsplit

from troth._errors import TrothError
from troth._json import Json, encode_json
from troth.spec._flaws import Origins
from troth.spec._loader import limits
from troth.spec._loader.access import Access
from troth.spec._loader.limits import LimitError
from troth.spec._loader.parse import parse
from troth.spec._loader.spaces import blame_space

Location: TypeAlias = str | os.PathLike[str] | Mapping[str, Json]

_ENTRY_NAMES = [f"{stem}.{suffix}" for stem in ("openapi", "swagger") for suffix in ("json", "yaml", "yml")]
_TOO_LARGE = f"larger than the limit of {limits.MAX_BYTES // 2**20} MiB for a document"
_GIVEN = "<document>"  # the name of one that was given as a dict


class OutOfReach(TrothError):
    """A reference leads out of the folders that may be read."""


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def read_file(path: Path) -> Json:
    """One JSON or YAML file, as it stands."""
    return parse(read_text(path), str(path))


def read_toml(path: Path) -> dict[str, Json]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if place := re.search(r"at line (\d+), column (\d+)", str(error)):
            line, column = int(place[1]), int(place[2])
            if cause := blame_space(text.split("\n")[line - 1][column - 1 : column]):
                raise TrothError(f"{path}:{line}: {cause}.") from None
        raise TrothError(f"{path}: {error}.") from None


def read_text(path: Path) -> str:
    return as_text(_read(str(path), limits.MAX_BYTES), str(path))


class Sources:
    """Reads each file of one document once."""

    def __init__(self, location: Location, root: Path | None = None, access: Access | None = None) -> None:
        self.files: list[Path] = []
        self._values: dict[str, Json | TrothError] = {}
        self._moved: dict[str, str] = {}  # where each URL led, after redirects
        self._room = limits.MAX_BYTES
        self._deadline = time.monotonic() + limits.FETCH_SECONDS
        self._access = access or Access()
        self.url = location if isinstance(location, str) and is_url(location) else None
        self._folders = [Path(os.path.realpath(folder)) for folder in (".", root) if folder]
        if isinstance(location, Mapping):
            self.entry = _GIVEN
            self._values[_GIVEN] = _plain_copy(location)
        elif self.url:
            # A query may hold a token, and names end up in reports.
            self.entry = self.url.partition("#")[0].partition("?")[0]
        else:
            self.entry = self._open_folders_for(Path(location))
        self.origins = Origins(self.entry)
        self._location = location if self.url or self.entry == _GIVEN else Path(str(location)).absolute()
        self._root = root

    def again(self) -> "Sources":
        """The same sources, to be read afresh."""
        return Sources(self._location, self._root, self._access)

    def _open_folders_for(self, location: Path) -> str:
        """Let references reach the document's folder and its repository. Gives the name of its entry file."""
        is_folder = os.path.isdir(location)  # noqa: PTH112 (Path's raises on a name that is too long)
        entry = _entry_of(location) if is_folder else location
        name = os.path.realpath(entry)
        folder = Path(os.path.realpath(location)) if is_folder else Path(name).parent
        repositories = (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git"))
        self._folders += [folder, next(repositories, folder)]
        if not self._within_reach(name):
            raise TrothError(f"{entry}: is a link that leads out of the folder. Allow that with --root.")
        return name

    def _within_reach(self, name: str) -> bool:
        return any(Path(name).is_relative_to(folder) for folder in self._folders)

    def uri_of(self, name: str) -> str:
        """Where a file that has been read was found."""
        if self.url:
            return self._moved[name]
        return Path(name).absolute().as_uri()

    def address(self, base: str, reference: str) -> str:
        """The name of the file that a reference in `base` points to, if it may be read."""
        if self.url:
            from troth.spec._loader.fetch import origin

            address = urljoin(self._moved[base], reference)
            if origin(address) != origin(self.url):
                raise TrothError("it is on another origin than the document")
            return address
        if urlsplit(reference).scheme or reference.startswith("//"):
            raise TrothError("troth fetches nothing for a document on disk")
        address = os.path.realpath(Path(base).parent / unquote(reference).replace("\\", "/"))
        if not self._within_reach(address):
            raise OutOfReach(
                "it leads out of the document's folder, its git repository and the working folder. "
                "Name a folder that holds the file with --root"
            )
        return address

    def read_example(self, base: str, reference: str) -> Json:
        """The value in the file that an `externalValue` names: JSON or YAML by its name, or else text."""
        name = self.address(base, reference)
        # An example is sent to servers and clients, and files such as `.env` are not meant for them.
        own = Path(os.path.relpath(name, Path(self.entry).parent)).parts if not self.url else ()
        if any(part.startswith(".") and part != ".." for part in own):
            raise TrothError("it is a hidden file")
        if name.lower().endswith((".json", ".yaml", ".yml")):
            return self.read(name)
        return self._text_of(name)

    def read(self, name: str) -> Json:
        if name not in self._values:
            if len(self._values) >= limits.MAX_FILES:
                raise LimitError(f"{self.entry}: refers to more than {limits.MAX_FILES:,} files")
            try:
                self._values[name] = self._load(name)
            except TrothError as error:
                self._values[name] = error
        value = self._values[name]
        if isinstance(value, TrothError):
            raise value
        return value

    def _text_of(self, name: str) -> str:
        if self.url:
            from troth.spec._loader.fetch import fetch

            url = self.url if name == self.entry else name
            self._moved[name], data = fetch(url, name, self._room + 1, self._deadline, self._access)
        else:
            data = _read(name, self._room)
            self.files.append(Path(name))
        self._room -= len(data)
        if self._room < 0:
            raise LimitError(f"{name}: {_TOO_LARGE}")
        return as_text(data, name)

    def _load(self, name: str) -> Json:
        text = self._text_of(name)
        if name.endswith((".md", ".txt")) and name != self.entry:
            return text
        self.origins.texts[name] = text
        return parse(
            text, name, lambda keys: self.origins.note((name, *keys), "the key is repeated; the last is used")
        )


def _plain_copy(document: Mapping[str, Json]) -> Json:
    """As if it had been saved: a status of 200 becomes "200", and the caller's objects stay untouched."""
    try:
        text = encode_json(dict(document))
    except (TypeError, ValueError, RecursionError) as error:
        raise TrothError(f"The document is not JSON: {error}.") from None
    return parse(text.decode(), _GIVEN)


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
