"""From a request's path to the template that it fills."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from posixpath import normpath
from typing import Generic, TypeVar
from urllib.parse import quote, unquote

from troth._json import Json

T = TypeVar("T")

VARIABLE = re.compile(r"\{([^{}]+)\}")
# With a scheme or, as people also write it, without: a first segment that looks like a host or a variable.
_ORIGIN = re.compile(r"^([^/]*//[^/]*|(?![.]|v\d)[^/]*[.:{][^/]*)")
_MOST_SERVER_URLS = 256


@dataclass
class _Node(Generic[T]):
    literals: dict[str, "_Node[T]"] = field(default_factory=dict)
    patterns: dict[re.Pattern[str], "_Node[T]"] = field(default_factory=dict)
    targets: dict[str, tuple[T, list[str]]] = field(default_factory=dict)  # by method, with variable names


class Router(Generic[T]):
    """A tree of path segments, in which a literal wins over a variable."""

    def __init__(self) -> None:
        self._root: _Node[T] = _Node()
        self._matches = lru_cache(maxsize=64)(self._walk)  # clients poll, so the same paths come again

    def add(self, method: str, template: str, target: T) -> None:
        self._matches.cache_clear()
        node, template = self._root, route_of(template)
        for segment in template.split("/"):
            literals = VARIABLE.split(segment)[::2]
            if len(literals) == 1:
                node = node.literals.setdefault(unquote(segment), _Node())
                continue
            parent, pattern = node, _pattern(literals)
            node = parent.patterns.setdefault(pattern, _Node())
            # `{name}.md` must be tried before `{name}`.
            parent.patterns = dict(sorted(parent.patterns.items(), key=lambda item: -len(item[0].pattern)))
        node.targets.setdefault(method, (target, VARIABLE.findall(template)))

    def find(self, method: str, path: str) -> tuple[T, dict[str, str]] | None:
        """The target and its variables, which are still percent-encoded."""
        for node, values in self._matches(path):
            if method in node.targets:
                target, names = node.targets[method]
                return target, dict(zip(names, values, strict=True))
        return None

    def methods(self, path: str) -> list[str]:
        return sorted({method for node, _ in self._matches(path) for method in node.targets})

    def _walk(self, path: str) -> list[tuple[_Node[T], tuple[str, ...]]]:
        reached: list[tuple[_Node[T], tuple[str, ...]]] = [(self._root, ())]
        for segment in path.split("/"):
            literal, parents, reached = unquote(segment), reached, []
            for node, values in parents:
                if literal in node.literals:
                    reached.append((node.literals[literal], values))
                for pattern, child in node.patterns.items():
                    if match := pattern.fullmatch(segment):
                        reached.append((child, values + match.groups()))
        return reached


def route_of(template: str) -> str:
    """Some documents tell operations on one path apart by a query or a fragment, which is no part of it."""
    return re.split(r"[?#]", template, maxsplit=1)[0]


def escaped(literal: str) -> str:
    """The fixed text of a template as it travels."""
    return quote(literal, safe="/%!$&'()*+,;=:@")


def _pattern(literals: list[str]) -> re.Pattern[str]:
    first, *middle, last = (re.escape(escaped(text)) for text in literals)
    # Atomic groups, or a long segment that fails to match `{a}-{b}-{c}.json` would take cubic time.
    return re.compile(first + "".join(f"(?>(.+?){text})" for text in middle) + f"(.+){last}")


def base_paths(servers: list[Json]) -> list[str]:
    """The paths of a document's servers, longest first. The root is always among them."""
    paths = {"", *(path for server in servers for path in server_paths(server))}
    return sorted(paths, key=lambda path: (-len(path), path))


def server_paths(server: Json) -> list[str]:
    """The paths that a server's URL can have, the default first."""
    urls = [server.get("url", "")]
    for name, variable in server.get("variables", {}).items():
        values = [variable.get("default", ""), *variable.get("enum", ())]
        filled = (url.replace(f"{{{name}}}", str(value)) for url in urls for value in values)
        urls = list(islice(dict.fromkeys(filled), _MOST_SERVER_URLS))
    paths = (normpath("/" + _ORIGIN.sub("", route_of(url)).lstrip("/")).rstrip("/") for url in urls)
    return list(dict.fromkeys(paths))
