"""The URLs that an API's replies hand out. A request that follows one is part of the API's traffic."""

import re

from troth.history._exchange import Exchange

_URL = re.compile(rb"://([^\s\"'<>#\\]+)")


class Links:
    def __init__(self, most: int | None) -> None:
        self._most = most
        self._seen: dict[int, None] = {}  # oldest first

    def note(self, exchange: Exchange) -> None:
        body = (exchange.body or b"").replace(b"\\/", b"/").replace(b"\\u0026", b"&")
        for url in _URL.findall(body) + _URL.findall(exchange.headers.get("location", "").encode()):
            self._seen[hash(url)] = None
        if self._most and len(self._seen) > 2 * self._most:
            self._seen = dict.fromkeys(list(self._seen)[-self._most :])

    def __contains__(self, url: str) -> bool:
        return hash(url.partition("://")[2].encode()) in self._seen
