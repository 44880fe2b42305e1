"""From a request's path and query to the template that they fill."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Generic, TypeVar
from urllib.parse import parse_qsl, quote, unquote

from troth.spec._schema.regex import pattern_matches

T = TypeVar("T")

VARIABLE = re.compile(r"\{([^{}]+)\}")
_MAX_SPANNED = 24  # segments in one variable
_NEVER_SENT = "_overload"  # TypeSpec's name for a query that only makes a path key unique


@dataclass
class _Entry(Generic[T]):
    """One template, and what it asks of a request beyond the segments of its path."""

    target: T
    names: list[str]
    spans: Mapping[str, str]
    query: dict[str, str]
    needed: dict[str, str]  # the part of that query without which a request is for something else

    def spans_fit(self, values: tuple[str, ...]) -> bool:
        return all(
            pattern_matches(self.spans[name], unquote(value))
            for name, value in zip(self.names, values, strict=True)
            if name in self.spans
        )


@dataclass
class _Node(Generic[T]):
    literals: dict[str, "_Node[T]"] = field(default_factory=dict)
    patterns: dict[re.Pattern[str], "_Node[T]"] = field(default_factory=dict)
    spanning: dict[re.Pattern[str], "_Node[T]"] = field(default_factory=dict)
    entries: dict[str, list[_Entry[T]]] = field(default_factory=dict)  # by method


class Router(Generic[T]):
    """A tree of path segments, in which a literal wins over a variable."""

    def __init__(self) -> None:
        self._root: _Node[T] = _Node()
        self._matches = lru_cache(maxsize=64)(self._match)  # clients poll, so the same paths come again

    def add(
        self,
        method: str,
        template: str,
        target: T,
        *,
        spans: Mapping[str, str] | None = None,
        parameters: Container[str] = (),
    ) -> None:
        """Add a path key.

        `spans` has a pattern for each variable that may hold slashes. `parameters` are the declared names
        of the query, which a request may set otherwise than the key does.
        """
        self._matches.cache_clear()
        node, spans = self._root, spans or {}
        for segment in route_of(template).split("/"):
            names = VARIABLE.findall(segment)
            if not names:
                node = node.literals.setdefault(unquote(segment), _Node())
            elif spans.keys() & names:
                node = _child(node.spanning, segment_pattern(segment))
            else:
                node = _child(node.patterns, segment_pattern(segment))
        query = fixed_query(template)
        needed = {name: value for name, value in query.items() if name not in parameters}
        entries = node.entries.setdefault(method, [])
        entries.append(_Entry(target, VARIABLE.findall(route_of(template)), spans, query, needed))
        entries.sort(key=lambda entry: -len(entry.query))

    def find(self, method: str, path: str, query: str | None = None) -> tuple[T, dict[str, str]] | None:
        """The target and its variables, which are still percent-encoded. A query of None fits any key."""
        nearest = None  # it gets a request that fits no template, so as to say what is wrong with it
        for node, values in self._matches(path):
            for entry in node.entries.get(method, ()):
                if not _holds(query, entry.needed):
                    continue
                found = entry.target, dict(zip(entry.names, values, strict=True))
                if not entry.spans or entry.spans_fit(values):
                    if _holds(query, entry.query):
                        return found
                elif "/" in "".join(values):
                    continue
                nearest = nearest or found
        return nearest

    def methods(self, path: str) -> list[str]:
        known = {method for node, _ in self._matches(path) for method in node.entries}
        return sorted(method for method in known if self.find(method, path))

    def _match(self, path: str) -> list[tuple[_Node[T], tuple[str, ...]]]:
        return list(_walk(self._root, path.split("/"), 0, ()))


def _child(children: dict[re.Pattern[str], _Node[T]], pattern: re.Pattern[str]) -> _Node[T]:
    if pattern not in children:
        children[pattern] = _Node()
        # `{name}.md` must be tried before `{name}`.
        for each in sorted(children, key=lambda each: -len(each.pattern)):
            children[each] = children.pop(each)
    return children[pattern]


def _walk(
    node: _Node[T], segments: list[str], index: int, values: tuple[str, ...]
) -> Iterator[tuple[_Node[T], tuple[str, ...]]]:
    """Each node that the segments from `index` on lead to, the most literal first, with its variables."""
    if index == len(segments):
        yield node, values
        return
    if child := node.literals.get(unquote(segments[index])):
        yield from _walk(child, segments, index + 1, values)
    for pattern, child in node.patterns.items():
        if match := pattern.fullmatch(segments[index]):
            yield from _walk(child, segments, index + 1, values + match.groups())
    for pattern, child in node.spanning.items():
        for end in range(index + 1, min(len(segments), index + _MAX_SPANNED) + 1):
            if match := pattern.fullmatch("/".join(segments[index:end])):
                yield from _walk(child, segments, end, values + match.groups())


def _holds(query: str | None, fixed: dict[str, str]) -> bool:
    """Whether a query has the fixed pairs. A name that is fixed without a value may have any."""
    if query is None or not fixed:
        return True
    pairs = parse_qsl(query, keep_blank_values=True)
    return all(
        any(name == wanted and value in ("", sent) for name, sent in pairs) for wanted, value in fixed.items()
    )


def route_of(template: str) -> str:
    """A path key without the query or the fragment by which some tell operations on one path apart."""
    return re.split(r"[?#]", template, maxsplit=1)[0]


def fixed_query(template: str) -> dict[str, str]:
    """The pairs that a path key such as `/bins/{name}?comp=acl` fixes."""
    query = template.partition("#")[0].partition("?")[2]
    if not query or "{?" in template:
        return {}
    pairs = parse_qsl(query, keep_blank_values=True)
    return {name: value for name, value in pairs if name != _NEVER_SENT and "{" not in name + value}


def escaped(literal: str) -> str:
    """The fixed text of a template as it travels."""
    return quote(literal, safe="/%!$&'()*+,;=:@")


def segment_pattern(segment: str) -> re.Pattern[str]:
    """What matches one segment of a template, with a group for each variable."""
    first, *rest = map(escaped, VARIABLE.split(segment)[::2])
    if not rest:
        return re.compile(_however_encoded(first))
    # Atomic groups, or a long segment that fails to match `{a}-{b}-{c}.json` would take cubic time.
    between = "".join(f"(?>(.+?){re.escape(text)})" for text in rest[:-1])
    return re.compile(f"{_however_encoded(first)}{between}(.+){_however_encoded(rest[-1])}")


def _however_encoded(literal: str) -> str:
    """Clients differ on `Items(1)` and `1:stop`. Between two variables, an encoded sign is data."""

    def either(piece: re.Match[str]) -> str:
        if piece["code"]:
            return f"(?i:{piece[0]})"
        if piece[0] in "$'(),:=@":
            return f"(?:{re.escape(piece[0])}|(?i:%{ord(piece[0]):x}))"
        return re.escape(piece[0])

    return re.sub(r"(?P<code>%[0-9A-Fa-f]{2})|.", either, literal)
