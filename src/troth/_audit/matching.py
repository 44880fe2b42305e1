"""Which entries of a recording are the API's, and where its base URL ends."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from troth._audit.left_out import LeftOut
from troth._errors import TrothError
from troth._gate.settings import origin_of
from troth.history import Exchange
from troth.history._links import Links
from troth.spec import Operation, Spec
from troth.spec._wire.replies import MESSAGES

_DEEPEST_BASE = 8  # segments
_MAX_VOTERS = 2000


@dataclass(frozen=True, order=True)
class Base:
    origin: str
    path: str

    @classmethod
    def of(cls, url: str) -> "Base":
        return cls(_origin(url), urlsplit(url).path.rstrip("/"))

    def __str__(self) -> str:
        return self.origin + self.path


def find_base(file: Path, spec: Spec, exchanges: list[Exchange]) -> Base | None:
    """The base under which the recording shows most of the API."""
    by_origin = defaultdict(list)
    for exchange in exchanges:
        by_origin[_origin(exchange.url)].append(exchange)
    seen: dict[Base, set[Operation]] = defaultdict(set)
    for origin, own in by_origin.items():
        for exchange in own[:: len(own) // _MAX_VOTERS + 1]:
            if _is_page(exchange):
                continue
            for prefix, operation in _readings(spec, exchange):
                seen[Base(origin, spec.split_base(prefix))].add(operation)
    documented = {urlsplit(server.get("url", "")).netloc for server in spec.document.get("servers", ())}

    def weight(base: Base) -> tuple[bool, int, bool]:
        # A template such as `/{id}` fits any site, so only fixed segments count.
        fixed = sum(bool(part) and "{" not in part for each in seen[base] for part in each.path.split("/"))
        sockets_alone = all(MESSAGES in each.raw for each in seen[base])
        return bool(fixed) and not sockets_alone, fixed, urlsplit(base.origin).netloc in documented

    if not seen:
        return None
    best = max(sorted(seen), key=weight)
    if rivals := [b for b in sorted(seen) if weight(b) == weight(best) and b.origin != best.origin]:
        names = ", ".join(map(str, [best, *rivals[:4]]))
        raise TrothError(f"{file}: the API seems to be at several URLs: {names}. Choose one with --url.")
    return best


def place(spec: Spec, exchanges: list[Exchange], base: Base, left_out: LeftOut) -> list[Exchange]:
    """Keep the API's exchanges, with their operations, and the URLs in their replies that were followed.

    The rest of a browser's traffic is none of an audit's business, and may hold secrets of any shape.
    """
    kept, others = [], []
    for exchange in exchanges:
        request = exchange.request
        found = spec.route(request.method, request.path, request.query, base.path)
        if found and _is_served_at(exchange, found.operation, base) and not _is_page(exchange):
            exchange.operation, request.path = found.operation.id, found.path
            kept.append(exchange)
        else:
            others.append(exchange)
    if not others:
        return kept
    links = Links(most=None)
    for exchange in kept:
        links.note(exchange)
    for exchange in others:
        if exchange.request.method == "GET" and exchange.url in links:
            _match_followed_link(spec, exchange, base)
            kept.append(exchange)
        elif _origin(exchange.url) == base.origin:
            left_out.note(exchange.number, "to the API's host but no operation")
        else:
            left_out.note(exchange.number, "to other hosts")
    return kept


def _match_followed_link(spec: Spec, exchange: Exchange, base: Base) -> None:
    """A link has no operation, unless it opens a socket. That is often served from a host of its own."""
    for prefix, operation in _readings(spec, exchange):
        if MESSAGES in operation.raw:
            exchange.operation = operation.id
            exchange.request.path = exchange.request.path.removeprefix(prefix)
            return
    exchange.operation = ""
    if _origin(exchange.url) == base.origin:
        exchange.request.path = exchange.request.path.removeprefix(base.path)


def busiest_origins(exchanges: list[Exchange]) -> list[str]:
    return [origin for origin, _ in Counter(_origin(each.url) for each in exchanges).most_common(4)]


def _is_served_at(exchange: Exchange, operation: Operation, base: Base) -> bool:
    """An operation may have a server of its own, on another host."""
    origin = _origin(exchange.url)
    return origin == base.origin or urlsplit(origin).netloc == operation.other_host


def _readings(spec: Spec, exchange: Exchange) -> Iterator[tuple[str, Operation]]:
    """Each start of the path that leaves an operation's path."""
    path = exchange.request.path
    for cut in [index for index, mark in enumerate(path) if mark == "/"][: _DEEPEST_BASE + 1]:
        if found := spec.router.find(exchange.request.method, path[cut:], exchange.request.query):
            yield path[:cut], found[0]


def _is_page(exchange: Exchange) -> bool:
    """A site's own page may have a path that the API has too."""
    return exchange.request.headers.get("sec-fetch-dest") == "document" and exchange.media_type == "text/html"


def _origin(url: str) -> str:
    return _normalized("/".join(url.partition("?")[0].split("/", 3)[:3]))


@lru_cache(maxsize=1024)
def _normalized(origin: str) -> str:
    """One spelling for an origin, whatever its case, and for its WebSocket twin."""
    secure, host, port = origin_of(origin)
    host = f"[{host}]" if ":" in host else host
    scheme, default_port = ("https", 443) if secure else ("http", 80)
    if port == default_port:
        return f"{scheme}://{host}"
    return f"{scheme}://{host}:{port}"
