"""Which entries of a recording are the API's, and where its base URL ends."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from troth._errors import TrothError
from troth._gate.settings import origin_of
from troth.history import Exchange
from troth.history._links import Links
from troth.spec import Operation, Spec
from troth.spec._wire.replies import MESSAGES

_DEEPEST_BASE = 8  # segments
_MOST_VOTERS = 2000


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
        for exchange in own[:: len(own) // _MOST_VOTERS + 1]:
            for prefix, operation in _readings(spec, exchange) if not _is_page(exchange) else ():
                root = next(prefix.removesuffix(base) for base in spec.base_paths if prefix.endswith(base))
                seen[Base(origin, root)].add(operation)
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


def place(spec: Spec, exchanges: list[Exchange], base: Base) -> list[Exchange]:
    """Keep the API's exchanges, with their operations, and the URLs in their replies that were followed.

    The rest of a browser's traffic is none of an audit's business, and may hold secrets of any shape.
    """
    kept, others = [], []
    for exchange in exchanges:
        at_home = _origin(exchange.url) == base.origin and not _is_page(exchange)
        if at_home and (found := spec.locate(exchange.request.method, exchange.request.path, base.path)):
            exchange.operation, exchange.request.path = found[0].id, found[1]
            kept.append(exchange)
        elif exchange.request.method == "GET":
            others.append(exchange)
    links = Links(most=None)
    for exchange in kept if others else ():
        links.note(exchange)
    for exchange in (each for each in others if each.url in links):
        # A socket is often served from a host of its own.
        sockets = ((p, o) for p, o in _readings(spec, exchange) if MESSAGES in o.raw)
        prefix, operation = next(sockets, (base.path if _origin(exchange.url) == base.origin else "", None))
        exchange.operation = operation.id if operation else ""
        exchange.request.path = exchange.request.path.removeprefix(prefix)
        kept.append(exchange)
    return kept


def busiest_origins(exchanges: list[Exchange]) -> list[str]:
    return [origin for origin, _ in Counter(_origin(each.url) for each in exchanges).most_common(4)]


def _readings(spec: Spec, exchange: Exchange) -> Iterator[tuple[str, Operation]]:
    """Each start of the path that leaves an operation's path."""
    path = exchange.request.path
    for cut in [index for index, mark in enumerate(path) if mark == "/"][: _DEEPEST_BASE + 1]:
        if found := spec.router.find(exchange.request.method, path[cut:]):
            yield path[:cut], found[0]


def _is_page(exchange: Exchange) -> bool:
    """A site's own page may have a path that the API has too."""
    return exchange.request.headers.get("sec-fetch-dest") == "document" and exchange.media_type == "text/html"


def _origin(url: str) -> str:
    return _spelled("/".join(url.partition("?")[0].split("/", 3)[:3]))


@lru_cache(maxsize=1024)
def _spelled(origin: str) -> str:
    """One spelling for an origin, whatever its case, and for its WebSocket twin."""
    secure, host, port = origin_of(origin)
    host = f"[{host}]" if ":" in host else host
    return f"{'https' if secure else 'http'}://{host}" + (
        "" if port == (443 if secure else 80) else f":{port}"
    )
