"""The base paths under which a document's `servers` put its operations."""

import re
from collections.abc import Iterable
from itertools import islice
from posixpath import normpath

from troth._json import Json
from troth.spec._routing import VARIABLE, route_of, segment_pattern

# With a scheme or, as people also write it, without: a first segment that looks like a host or a variable.
_ORIGIN = re.compile(r"^([^/]*//[^/]*|(?![.]|v\d)[^/]*[.:{][^/]*)")
_MAX_URLS = 256


class BasePath:
    """A server's path, in which a variable that has no `enum` stands for any one segment."""

    def __init__(self, template: str) -> None:
        self.template = template
        self._segments = [segment_pattern(segment) for segment in template.split("/")[1:]]
        self._open = "{" in template

    def rest_of(self, path: str) -> str | None:
        """What follows this base in a path that begins with it."""
        if not self._open:
            begins = (path + "/").startswith(self.template + "/")
            return (path[len(self.template) :] or "/") if begins else None
        segments = path.split("/")[1:]
        count = len(self._segments)
        if not self._fits(segments[:count]):
            return None
        return "/" + "/".join(segments[count:])

    def start_of(self, path: str) -> str | None:
        """What comes before this base in a path that ends with it."""
        segments = path.split("/")
        cut = len(segments) - len(self._segments)
        if cut > 0 and self._fits(segments[cut:]):
            return "/".join(segments[:cut])
        return None

    def _fits(self, segments: list[str]) -> bool:
        if len(segments) != len(self._segments):
            return False
        return all(pattern.fullmatch(each) for pattern, each in zip(self._segments, segments, strict=True))


def in_order(templates: Iterable[str]) -> list[BasePath]:
    """The bases with the most fixed text first. The root is among them, ahead of any that fits every path."""

    def rank(template: str) -> tuple[int, bool, str]:
        return -len(VARIABLE.sub("", template).strip("/")), "{" in template, template

    return [BasePath(template) for template in sorted({"", *templates}, key=rank)]


def default_path(servers: list[Json]) -> str:
    """The path of the first server, with each variable at its default."""
    return _path_of(_urls(servers[0])[0]) if servers else ""


def path_templates(servers: list[Json]) -> frozenset[str]:
    """Each path that the servers can have."""
    urls = (url for server in servers for url in (*_urls(server), *_urls(server, leave_open=True)))
    return frozenset(map(_path_of, urls))


def hosts(servers: list[Json]) -> list[str]:
    """The host and port of each server, or "" for one whose URL is relative."""
    origins = (_ORIGIN.match(_urls(server)[0]) for server in servers)
    return [origin[0].rpartition("//")[2].lower() if origin else "" for origin in origins]


def _urls(server: Json, leave_open: bool = False) -> list[str]:
    """The URLs that a server's variables can make, the default first."""
    urls = [server.get("url", "")]
    for name, variable in server.get("variables", {}).items():
        default = str(variable.get("default", ""))
        listed = variable.get("enum", ())
        if leave_open and not listed and default and "/" not in default:
            continue
        filled = (url.replace(f"{{{name}}}", str(value)) for url in urls for value in [default, *listed])
        urls = list(islice(dict.fromkeys(filled), _MAX_URLS))
    return urls


def _path_of(url: str) -> str:
    return normpath("/" + _ORIGIN.sub("", route_of(url)).lstrip("/")).rstrip("/")
