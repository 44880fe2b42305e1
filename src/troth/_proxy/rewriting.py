"""The proxy's one change: a URL that points at the server comes to point at the proxy."""

import re
from functools import lru_cache

from troth._gate.settings import origin_of


class Rewrites:
    """From each spelling of the server's origin, for HTTP and for sockets, to the proxy's."""

    def __init__(self, server_url: str, proxy_authority: str) -> None:
        secure, host, port = origin_of(server_url)
        host = f"[{host}]" if ":" in host else host
        tls, default_port = ("s", 443) if secure else ("", 80)
        authorities = [f"{host}:{port}"]
        if port == default_port:
            authorities.append(host)
        self._to = {
            f"{scheme}{tls}:{slashes}{each}".encode(): f"{scheme}:{slashes}{proxy_authority}".encode()
            for scheme in ("http", "ws")
            for slashes in ("//", r"\/\/")
            for each in authorities
        }
        # What follows must not make it another host or port. A full stop may end a sentence.
        spelled = b"|".join(map(re.escape, self._to))
        self._origin = re.compile(rb"(?:%b)(?![\w@-]|[.:]\w)" % spelled, re.IGNORECASE)
        undecided = [each + mark for each in self._to for mark in (b".", b":")]
        self._starts = {each[:length] for each in undecided for length in range(1, len(each) + 1)}
        self._longest = max(map(len, undecided))

    def apply(self, text: bytes) -> bytes:
        return self._origin.sub(lambda found: self._to[found[0].lower()], text)

    def split(self, text: bytes) -> tuple[bytes, bytes]:
        """What can be rewritten now, and an end that may be the start of such a URL."""
        end = text[-self._longest :].lower()
        kept = next((len(end) - cut for cut in range(len(end)) if end[cut:] in self._starts), 0)
        return text[: len(text) - kept], text[len(text) - kept :]


rewrites_for = lru_cache(maxsize=16)(Rewrites)
