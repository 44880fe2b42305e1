"""A vendor's document as hashes of its passages, which no reformatting changes."""

import hashlib
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from markdown_it import MarkdownIt
from markdown_it.token import Token

from troth._json import Json
from troth.spec._loader.grammar import METHODS, operations_of
from troth.spec._loader.load import read_as_written
from troth.spec._loader.sources import is_url, read_text
from troth.spec._schema import pointers

_OPERATION = re.compile(rf"\b({'|'.join(METHODS).upper()}) (/[\w/{{}}:.~-]*[\w}}])")
_TYPEWRITER = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")  # editors curl these


class Document(Protocol):
    def passage(self, cite: str) -> Json:
        """What a citation leads to, without its layout. Raises LookupError if that is nothing."""

    def operations(self, cite: str = "") -> set[str]:
        """All that it describes, as `METHOD /path`, or those that a citation is about."""


def read_document(location: str, root: Path | None = None) -> Document:
    if location.lower().endswith((".md", ".markdown")) and not is_url(location):
        return Page(read_text(Path(location)))
    return OpenApi(read_as_written(location, root))


def hash_of(document: Document, cite: str) -> str | None:
    try:
        text = json.dumps(document.passage(cite), sort_keys=True)
    except LookupError:
        return None
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class OpenApi:
    """Cited by JSON pointer."""

    def __init__(self, document: Json) -> None:
        self._document = document

    def passage(self, cite: str) -> Json:
        if not cite.startswith("#/"):
            raise LookupError(cite)
        node = self._document
        for key in pointers.split(cite):
            own = isinstance(node, dict) and key in node  # it may stand beside a reference
            node = pointers.descend(node if own else self._resolved(node), [key])
        return _plain(self._resolved(node))

    def operations(self, cite: str = "") -> set[str]:
        found, cited = set(), pointers.split(cite)
        for path in self._document.get("paths") or {}:
            try:
                item = self._resolved(self._document["paths"][path])
            except LookupError:
                continue
            if not isinstance(item, dict):
                continue
            for method, keys, _ in operations_of(item):
                place = ["paths", path, *keys]
                if not cite or cited[: len(place)] == place or cited == place[:2]:
                    found.add(f"{method} {path}")
        return found

    def _resolved(self, node: Json) -> Json:
        if not isinstance(node, dict) or not isinstance(node.get("$ref"), str):
            return node
        target = pointers.resolve(self._document, node)
        beside = {key: value for key, value in node.items() if key != "$ref"}
        return target | beside if isinstance(target, dict) else target


class Page:
    """Markdown, cited as `#Heading text`. A section includes those under it, but the title does not."""

    def __init__(self, text: str) -> None:
        self._sections: dict[str, list[str]] = defaultdict(list)
        self._words: list[str] = []
        tokens = MarkdownIt("commonmark").enable("table").parse(text)
        titled = sum(token.type == "heading_open" and token.tag == "h1" for token in tokens) == 1
        within: dict[str, str] = {}  # the headings above this point, by their tags
        for index, token in enumerate(tokens):
            if token.type == "heading_open":
                above = {tag: name for tag, name in within.items() if tag < token.tag}
                within = {tag: name for tag, name in above.items() if not (titled and tag == "h1")}
                within[token.tag] = _plain("".join(_texts([tokens[index + 1]])))
            words = _plain("".join(_texts([token]))).split()
            self._words += words
            for heading in within.values():
                self._sections[heading] += words

    def passage(self, cite: str) -> Json:
        return dict(self._sections)[_plain(cite.lstrip("#"))]

    def operations(self, cite: str = "") -> set[str]:
        text = cite or " ".join(self._words)
        return {f"{method} {path}" for method, path in _OPERATION.findall(text)}


def _texts(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        if token.children:
            yield from _texts(token.children)
        elif token.type in ("fence", "code_block"):
            yield "".join(token.content.split())  # formatters lay out examples anew
        elif token.type == "link_open":
            yield f"<{token.attrs['href']}>"
        else:
            yield " " if token.type.endswith("break") else token.content


def _plain(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_plain(inner) for inner in value]
    if isinstance(value, str):
        return " ".join(unicodedata.normalize("NFC", value).translate(_TYPEWRITER).split())
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
