"""From a request's path to the template that it fills."""

import re
from dataclasses import dataclass, field
from typing import Generic, TypeVar
from urllib.parse import unquote, urlsplit

from troth.jsontext import Json

T = TypeVar("T")

VARIABLE = re.compile(r"\{([^{}]+)\}")


@dataclass
class _Node(Generic[T]):
    literals: dict[str, "_Node[T]"] = field(default_factory=dict)
    patterns: dict[re.Pattern[str], "_Node[T]"] = field(default_factory=dict)
    targets: dict[str, tuple[T, list[str]]] = field(default_factory=dict)  # by method, with variable names


class Router(Generic[T]):
    """A tree of path segments, in which a literal wins over a variable."""

    def __init__(self) -> None:
        self._root: _Node[T] = _Node()

    def add(self, method: str, template: str, target: T) -> None:
        node = self._root
        for segment in template.split("/"):
            literals = VARIABLE.split(segment)[::2]
            if len(literals) == 1:
                node = node.literals.setdefault(unquote(segment), _Node())
                continue
            parent, pattern = node, re.compile("(.+?)".join(map(re.escape, literals)))
            node = parent.patterns.setdefault(pattern, _Node())
            # `{name}.md` must be tried before `{name}`.
            parent.patterns = dict(sorted(parent.patterns.items(), key=lambda item: -len(item[0].pattern)))
        node.targets[method] = (target, VARIABLE.findall(template))

    def find(self, method: str, path: str) -> tuple[T, dict[str, str]] | None:
        """The target and its variables, which are still percent-encoded."""
        for node, values in self._matches(path):
            if method in node.targets:
                target, names = node.targets[method]
                return target, dict(zip(names, values, strict=True))
        return None

    def methods(self, path: str) -> list[str]:
        return sorted({method for node, _ in self._matches(path) for method in node.targets})

    def _matches(self, path: str) -> list[tuple[_Node[T], tuple[str, ...]]]:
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


def base_paths(servers: list[Json]) -> list[str]:
    """The paths of a document's servers, longest first. The root is always among them."""
    paths = {""}
    for server in servers:
        url = server.get("url", "")
        for name, variable in server.get("variables", {}).items():
            url = url.replace(f"{{{name}}}", str(variable.get("default", "")))
        paths.add(urlsplit(url).path.rstrip("/"))
    return sorted(paths, key=len, reverse=True)
