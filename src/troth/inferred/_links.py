"""URLs in replies. One that names a route of the API leads to the mock."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from urllib.parse import quote, urlsplit

from troth._inference import Collection
from troth._inference.names import plain, singular, words
from troth._inference.routes import ANY, Route, route
from troth._json import Json
from troth.spec import Operation, Spec
from troth.spec._routing import VARIABLE, route_of

# What stored links begin with, since clients may know one mock by several names.
STORED_BASE = "http://mock.invalid"
_SELF = {"self", "selflink", "selfurl", "href", "url", "uri", "resourceuri", "apiurl"}
_NOBODYS_HOSTS = (
    ".example.com",
    ".example.org",
    ".example.net",
    ".example",
    ".test",
    ".localhost",
    ".127.0.0.1",
)
_INVENTED = "https://example.com/"
_DEEPEST = 8


def rebased(value: Json, old: str, new: str) -> Json:
    """A value whose URLs under one base are under another."""
    return _each_text(value, lambda text: new + text[len(old) :] if text.startswith(f"{old}/") else text)


def path_to(operation: Operation, keys: Sequence[str]) -> str:
    """An operation's path, with some keys for its variables in order."""
    remaining = iter(keys)
    filled = VARIABLE.sub(lambda _: quote(next(remaining, "json"), safe=""), route_of(operation.path))
    return quote(filled, safe="/%:@")


class Links:
    """The URLs of one document."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._target = lru_cache(maxsize=4096)(self._find_target)

    def localised(self, value: Json, base: str, keep: Callable[[str], bool] = lambda url: False) -> Json:
        """A value in which each absolute URL of a route begins with `base`, unless it is one to `keep`."""

        def localise(text: str) -> str:
            target = self._target(text) if text.startswith("http") and not keep(text) else None
            return base + target[1] if target else text

        return _each_text(value, localise)

    def of_resource(
        self, collection: Collection, keys: Sequence[str], fields: dict[str, Json]
    ) -> dict[str, Json]:
        """Those of a resource's fields that hold links, with the links leading to it and to its parts.

        `keys` are those of its parents, and then its own.
        """
        links = {}
        for name, value in fields.items():
            linked = self._linked(collection, keys, (name,), value)
            if linked != value and collection.resource.inside((name,)).accepts(linked):
                links[name] = linked
        return links

    def _linked(
        self, collection: Collection, keys: Sequence[str], names: tuple[str, ...], value: Json
    ) -> Json:
        if isinstance(value, dict) and plain(names[0]) in ("links", "self") and len(names) < 3:
            return {
                name: self._linked(collection, keys, (*names, name), each) for name, each in value.items()
            }
        if not isinstance(value, str):
            return self.localised(value, STORED_BASE)
        if value.startswith(_INVENTED) and not self._target(value):
            path = self._named_path(collection, keys, names)
            return STORED_BASE + path if path else value
        target = self._target(value) if value.startswith(("http", "/")) else None
        if target is None:
            return value
        operation, rest = target
        start = STORED_BASE if value.startswith("http") else value.removesuffix(rest)
        return start + (self._own_path(collection, keys, operation) or rest)

    def _named_path(self, collection: Collection, keys: Sequence[str], names: tuple[str, ...]) -> str | None:
        """The route that a field is named after: `self`, or `comments_url` for `/posts/{id}/comments`."""
        name = names[-2] if len(names) > 1 and plain(names[-1]) == "href" else names[-1]
        if plain(name) in _SELF or plain(name) == "links":
            read = collection.first("read")
            if not read:
                return None
            return self._own_path(collection, keys, read.operation)
        part = singular("".join(word for word in words(name) if word not in ("url", "uri", "link")))
        for each in (part, "content") if part == "download" else (part,):
            if operation := self._reads.get((*collection.route, ANY, each)):
                return self._own_path(collection, keys, operation)
        return None

    def _own_path(self, collection: Collection, keys: Sequence[str], operation: Operation) -> str | None:
        """The path of an operation on this very resource, if it is one."""
        own = route(operation.path)
        for owner, known in ((collection, keys), (collection.home, keys[-1:])):
            if owner and own[: len(owner.route) + 1] == (*owner.route, ANY) and own.count(ANY) == len(known):
                return path_to(operation, known)
        return None

    @cached_property
    def _reads(self) -> dict[Route, Operation]:
        return {route(each.path): each for each in self._spec.operations.values() if each.method == "GET"}

    @cached_property
    def _hosts(self) -> set[str]:
        """Those of the servers. With none, any host may be the API."""
        owners = [self._spec.document, *self._spec.document.get("paths", {}).values()]
        urls = [server.get("url", "") for owner in owners for server in owner.get("servers", ())]
        hosts = [url.partition("://")[2].partition("/")[0] for url in urls if "://" in url]
        return {host.partition(":")[0].lower() for host in hosts if "{" not in host}

    def _find_target(self, url: str) -> tuple[Operation, str] | None:
        """The operation that a URL names, and the rest of the URL after the base path."""
        try:
            parts = urlsplit(url)
        except ValueError:
            return None
        host = parts.hostname
        if host and self._hosts and host not in self._hosts and not f".{host}".endswith(_NOBODYS_HOSTS):
            return None
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            found = self._spec.route(method, parts.path)
            # Any URL at all would match `/` or `/{name}`.
            if found and set(route(found.operation.path)) - {ANY}:
                return found.operation, found.path + (f"?{parts.query}" if parts.query else "")
        return None


def _each_text(value: Json, change: Callable[[str], str], depth: int = 0) -> Json:
    if isinstance(value, str):
        return change(value)
    if depth < _DEEPEST and type(value) is dict:
        return {name: _each_text(each, change, depth + 1) for name, each in value.items()}
    if depth < _DEEPEST and isinstance(value, list):
        return [_each_text(each, change, depth + 1) for each in value]
    return value
