"""Answering from recorded traffic."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from troth._json import Json, decode_json_or_none
from troth.serving._replies import FRAMING_HEADERS, Reply
from troth.spec import Request, media

# These speak of the recorded connection, moment or site, and would be untrue of the mock.
_NOT_REPLAYED = FRAMING_HEADERS | {
    "content-type",
    "date",
    "set-cookie",
    "alt-svc",
    "strict-transport-security",
}
_BOUNDARY = re.compile(r'boundary="?([^";\s]+)')


@dataclass(frozen=True, eq=False)
class Recorded:
    """One exchange, in which aliases already stand for the secrets."""

    request: Request  # its path is as the document has it
    body_seen: bool  # whether the recording holds the request's body
    api_url: str  # what came before that path
    status: int
    headers: dict[str, str]
    body: bytes

    def reply(self, api_url: str, base_url: str) -> Reply:
        """The recorded reply, with its links to the recorded server leading to the mock instead."""
        parts = urlsplit(self.api_url)
        moves = {f"{parts.scheme}://{parts.netloc}": base_url, self.api_url: api_url}
        moves |= {old.replace("/", r"\/"): new.replace("/", r"\/") for old, new in moves.items()}
        pattern = f"(?:{'|'.join(map(re.escape, sorted(moves, key=len, reverse=True)))})" + r"(?![\w:-]|\.\w)"
        headers = {
            name: re.sub(pattern, lambda found: moves[found[0]], value)
            for name, value in self.headers.items()
            if name not in _NOT_REPLAYED and not name.startswith("access-control-") and value.isprintable()
        }
        body = re.sub(pattern.encode(), lambda found: moves[found[0].decode()].encode(), self.body)
        return Reply(self.status, body or None, headers, self.headers.get("content-type", media.BINARY))


class Recording:
    """Recorded exchanges in their order. A value that starts with `alias` was a secret, and matches any."""

    def __init__(self, exchanges: Iterable[Recorded], alias: str) -> None:
        self.alias = alias
        self.by_route: dict[tuple[str, str], list[Recorded]] = {}
        for exchange in exchanges:
            self.by_route.setdefault((exchange.request.method, exchange.request.path), []).append(exchange)


class Player:
    """One world's progress through a recording."""

    def __init__(self, recording: Recording, credential_names: frozenset[str]) -> None:
        self._recording = recording
        self._credential_names = credential_names
        self._played: set[Recorded] = set()

    def holds(self, request: Request) -> bool:
        """Whether this very request was recorded, body and all."""
        return bool(self._with_body_of(request, self._with_url_of(request)))

    def play(self, request: Request) -> Recorded | None:
        """The next reply to the same request, or the last one again once all have been played.

        Bodies often hold a nonce or a time, so a new body gets an unplayed reply to the same URL.
        """
        same_url = self._with_url_of(request)
        same = self._with_body_of(request, same_url)
        for exchange in same or same_url:
            if exchange not in self._played:
                self._played.add(exchange)
                return exchange
        return same[-1] if same else None

    def _with_url_of(self, request: Request) -> list[Recorded]:
        on_route = self._recording.by_route.get((request.method, request.path), ())
        conditional = "if-none-match" in request.headers or "if-modified-since" in request.headers
        query = self._fields(request.query)
        return [
            exchange
            for exchange in on_route
            if (conditional or exchange.status != 304)
            and self._matches(self._fields(exchange.request.query), query)
        ]

    def _with_body_of(self, request: Request, exchanges: Sequence[Recorded]) -> list[Recorded]:
        body = self._body(request) if exchanges else None
        return [
            each for each in exchanges if not each.body_seen or self._matches(self._body(each.request), body)
        ]

    def _fields(self, encoded: str) -> dict[str, list[str]]:
        fields: dict[str, list[str]] = {}
        for name, value in parse_qsl(encoded, keep_blank_values=True):
            if name.lower() not in self._credential_names:
                fields.setdefault(name, []).append(value)
        return fields

    def _body(self, request: Request) -> Json:
        content_type = request.headers.get("content-type", "")
        if media.essence(content_type) == media.FORM:
            return self._fields(request.body.decode(errors="replace"))
        if boundary := _BOUNDARY.search(content_type):
            return request.body.replace(boundary[1].encode(), b"")
        value = decode_json_or_none(request.body)
        return request.body if value is None else value

    def _matches(self, recorded: Json, sent: Json) -> bool:
        if isinstance(recorded, dict) and isinstance(sent, dict):
            return recorded.keys() == sent.keys() and all(self._matches(recorded[n], sent[n]) for n in sent)
        if isinstance(recorded, list) and isinstance(sent, list):
            return len(recorded) == len(sent) and all(map(self._matches, recorded, sent))
        return bool(recorded == sent) or (isinstance(recorded, str) and self._recording.alias in recorded)
