"""Parameter styles: from the text in a URL, header, cookie or form to a typed value, and back."""

import re
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, unquote, unquote_plus

from troth._json import Json, decode_json, encode_json
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media

Pairs = dict[str, list[str]]  # by decoded name, the values as they travel

ABSENT: Json = object()
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|"}
_BRACKETS = re.compile(r"(\[[^][]*\]){1,32}")


def split_pairs(text: str, separator: str = "&") -> Pairs:
    pairs: Pairs = {}
    for pair in text.split(separator):
        name, _, value = pair.partition("=")
        if name:
            pairs.setdefault(unquote_plus(name) if separator == "&" else unquote(name), []).append(value)
    return pairs


def text_of(value: Json) -> str:
    if isinstance(value, str):
        return value
    return encode_json(value).decode()


def _escape(text: str) -> str:
    return quote(text, safe="")


def _escape_unreserved(text: str) -> str:
    """For `allowReserved`. What would end the value, or be read as something else, is still escaped."""
    return quote(text, safe=":/?@!$'()*,;")


_UNESCAPE: dict[str, Callable[[str], str]] = {
    "path": lambda text: unquote(text, errors="strict"),
    "query": lambda text: unquote_plus(text, errors="strict"),
    "header": lambda text: text.strip(" \t"),
    "cookie": unquote,
}


@dataclass(frozen=True, slots=True)
class Style:
    """How one value is spelled. Reading raises ValueError for text that is not in the style."""

    name: str
    style: str
    explode: bool
    delimiter: str
    content: str | None  # the media type, where that takes the place of a style
    unescape: Callable[[str], str]
    escape: Callable[[str], str]

    @classmethod
    def of(cls, name: str, where: str, raw: dict[str, Json]) -> "Style":
        """The style of a Parameter, Header or Encoding Object."""
        if where == "querystring":
            where = "query"
        style = raw.get("style", "simple" if where in ("path", "header") else "form")
        explode = raw.get("explode", style in ("form", "cookie"))
        delimiter = str(raw.get("x-troth-delimiter") or _DELIMITERS.get(style, ","))
        content = next(map(media.essence, raw.get("content", ())), None)
        unescape = str if style == "cookie" else _UNESCAPE[where]
        escape = str if style == "cookie" or where == "header" else _escape
        if where == "query" and raw.get("allowReserved") is True:
            escape = _escape_unreserved
        return cls(name, style, explode, delimiter, content, unescape, escape)

    def read_text(self, view: SchemaView, text: str) -> Json:
        """Read a path variable or a header."""
        if self.content or self.style not in ("label", "matrix"):
            return self._read(view, text, self.delimiter)
        if self.style == "label":
            dot = "%2E" if text[:3].upper() == "%2E" else "."  # a segment of dots alone travels escaped
            if not text.upper().startswith(dot):
                raise ValueError("must begin with a dot")
            return self._read(view, text[len(dot) :], "." if self.explode else ",")
        value = self.read_pairs(view, split_pairs(text, ";")) if text.startswith(";") else ABSENT
        if value is ABSENT:
            raise ValueError(f"must begin with ;{self.name}")
        return value

    def read_pairs(self, view: SchemaView, pairs: Pairs, taken: Container[str] = ()) -> Json:
        """Read from a query, a form or cookies. The `taken` names are other values'. May give ABSENT."""
        texts = pairs.get(self.name)
        if self.style == "deepObject" and (nested := self.read_brackets(view, pairs)) is not ABSENT:
            return nested
        if self.spreads(view) and (texts is None or self.name in view.properties):
            own = view.properties
            names = [name for name in pairs if name in own or (view.free_form and name not in taken)]
            return {name: self._repeated(view.property(name), pairs[name]) for name in names} or ABSENT
        if texts is None:
            return ABSENT
        if self.explode and not self.content:
            return self._repeated(view, texts)
        return self._read(view, self.delimiter.join(texts) if view.array else texts[-1], self.delimiter)

    def spreads(self, view: SchemaView) -> bool:
        """Whether the value is an object whose properties stand under their own names."""
        return view.object and self.explode and not self.content and self.style != "deepObject"

    def read_brackets(self, view: SchemaView, pairs: Pairs) -> Json:
        """Read `name[a][b]=1`, with lists as `name[]=1` or `name[0]=1`. May give ABSENT."""
        tree: dict[str, Json] = {}
        start = len(self.name)
        for name, texts in pairs.items():
            if name.startswith(self.name) and _BRACKETS.fullmatch(name, start):
                *path, last = name[start + 1 : -1].split("][")
                node = tree
                for key in path:
                    node = node.setdefault(key, {})
                    if isinstance(node, list):
                        break
                if isinstance(node, list) or last in node:
                    raise ValueError("gives one property both a value and properties")
                node[last] = texts
        return self._typed(view, tree) if tree else ABSENT

    def write_text(self, value: Json) -> str:
        if self.content:
            return self.escape(self._serialised(value))
        if self.style == "matrix":
            return "".join(f";{pair.removesuffix('=')}" for pair in self.write_pairs(value) or [self.name])
        if self.style == "label":
            return "." + self._joined(value, "." if self.explode else ",")
        return self._joined(value, self.delimiter)

    def write_pairs(self, value: Json) -> list[str]:
        """Each `name=value`, escaped. A value of None is left out."""
        return [f"{self.escape(name)}={text}" for name, text in self.write_fields(value)]

    def write_fields(self, value: Json) -> list[tuple[str, str]]:
        if value is None:
            return []
        if self.content:
            return [(self.name, self.escape(self._serialised(value)))]
        if self.style == "deepObject":
            fields = list(_bracketed(self.name, value))
        elif not self.explode:
            return [(self.name, self._joined(value, self.delimiter))]
        else:
            named = value.items() if isinstance(value, dict) else [(self.name, value)]
            fields = [
                (name, item) for name, own in named for item in (own if isinstance(own, list) else [own])
            ]
        return [(name, self.escape(text_of(item))) for name, item in fields if item is not None]

    def _serialised(self, value: Json) -> str:
        if not media.is_json(self.content or ""):
            return text_of(value)
        return encode_json(value).decode()

    def _joined(self, value: Json, delimiter: str) -> str:
        def serialize_item(item: Json) -> str:
            text = self.escape(text_of(item))
            if self.escape is str or delimiter not in ",.":
                return text
            return text.replace(delimiter, f"%{ord(delimiter):X}")

        if isinstance(value, dict):
            inner = "=" if self.explode else self._spelled(delimiter)
            items = [f"{serialize_item(name)}{inner}{serialize_item(own)}" for name, own in value.items()]
        elif isinstance(value, list):
            items = [serialize_item(item) for item in value]
        else:
            items = [self.escape(text_of(value))]
        return self._spelled(delimiter).join(items)

    def _spelled(self, delimiter: str) -> str:
        return delimiter if delimiter in ",." else self.escape(delimiter)

    def _read(self, view: SchemaView, text: str, delimiter: str) -> Json:
        whole = self.unescape(text)
        if self.content:
            if media.is_json(self.content):
                return decode_json(whole)
            return view.convert(whole)
        if not (view.array or view.object):
            return view.convert(whole)
        readings = [view.convert(whole)] if view.scalar else []
        # An escaped comma is data, but many clients escape the delimiter too: that is the second reading.
        splits = [whole.split(delimiter)]
        if delimiter in ",." and (exact := list(map(self.unescape, text.split(delimiter)))) != splits[0]:
            splits.insert(0, exact)
        if not text:
            splits.insert(0, [])
        for items in splits:
            if view.array:
                readings.append([view.items.convert(item) for item in items])
            if view.object:
                with suppress(ValueError):
                    named = _assignments(items) if self.explode else zip(items[::2], items[1::2], strict=True)
                    readings.append({name: view.property(name).convert(own) for name, own in named})
        if view.object:
            readings.append(view.convert(whole))
        return view.choose(readings)

    def _repeated(self, view: SchemaView, texts: list[str]) -> Json:
        if not view.array:
            return view.convert(self.unescape(texts[-1]))
        items = [view.items.convert(self.unescape(text)) for text in texts]
        if len(texts) == 1 and (view.scalar or view.object):
            return view.choose([view.convert(self.unescape(texts[0])), items])
        return items

    def _typed(self, view: SchemaView, node: Json) -> Json:
        if isinstance(node, list):
            return self._repeated(view, node)
        if isinstance(node.get(""), list) and len(node) == 1:
            return [view.items.convert(self.unescape(text)) for text in node[""]]
        if view.array and all(key.isdecimal() or not key for key in node):
            return [self._typed(view.items, node[key]) for key in sorted(node, key=lambda k: (len(k), k))]
        return {name: self._typed(view.property(name), own) for name, own in node.items()}


def _assignments(items: list[str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in (item.split("=", 1) for item in items)]


def _bracketed(name: str, value: Json) -> Iterable[tuple[str, Json]]:
    if isinstance(value, dict | list):
        for key, own in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", own)
    else:
        yield name, value
