"""The requests that an API sends to its clients: callbacks and webhooks."""

import asyncio
import heapq
import itertools
import logging
import re
import ssl
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import aiohttp
from yarl import URL

from troth._errors import TrothError
from troth._json import Json, encode_json
from troth.serving._clock import Clock
from troth.serving._fitting import with_required
from troth.serving._http.listener import is_loopback
from troth.serving._journal import Entry, Journal
from troth.spec import Request, Spec, media
from troth.spec._operations import Callback, Part
from troth.spec._wire.serialize import write_body

log = logging.getLogger("troth.mock")

# On all that a mock sends. No control API obeys such a request, and no mock answers it with another.
MARK = "x-troth-callback"
TIMEOUT = 5  # seconds of real time for the receiver to answer
MAX_WAITING = 10_000
MAX_REPLY = 2**16  # bytes of the receiver's reply that are kept

# Gives the body when the request falls due, or raises Cancelled.
Payload: TypeAlias = Callable[[], Json]


class Cancelled(Exception):
    """What a callback was to tell of is no longer so."""


def webhooks_of(spec: Spec) -> list[Callback]:
    """The document's webhooks, as callbacks with no URL."""
    return [Callback(name, "", request) for name, requests in spec.webhooks.items() for request in requests]


def callback_names(spec: Spec) -> set[str]:
    """The names of all callbacks and webhooks."""
    return {
        *spec.webhooks,
        *(each.name for operation in spec.operations.values() for each in operation.callbacks),
    }


def body_of(callback: Callback) -> Part | None:
    """The description of what it carries: JSON, if there is a choice."""
    parts = callback.operation.body.values()
    return min(parts, key=lambda part: not media.is_json(part.media_type), default=None)


def origin_of(url: str) -> str | None:
    """A URL's scheme, host and port in one spelling, or None if it is no HTTP URL."""
    try:
        parsed = URL(url)
        if parsed.scheme not in ("http", "https") or not parsed.host or re.search(r"[\s\\]", url):
            return None
        return str(parsed.origin().with_port(None if parsed.is_default_port() else parsed.port))
    except ValueError:
        return None


def require_origin(url: str) -> str:
    """As `origin_of`, for a URL that the user gave."""
    if origin := origin_of(url):
        return origin
    raise TrothError(f"{url!r} is not a URL such as http://app.test:3000.")


@dataclass(order=True)
class _Waiting:
    due: float
    number: int
    callback: Callback = field(compare=False)
    url: str = field(compare=False)
    payload: Payload = field(compare=False)


class Outbox:
    """Sends one world's callbacks and webhooks, one at a time and in the order in which they fall due.

    They go to loopback and to the `allowed` origins, never through a proxy and never after a redirect.
    """

    def __init__(self, clock: Clock, journal: Journal, allowed: Iterable[str]) -> None:
        self._clock = clock
        self._journal = journal
        self._allowed = {require_origin(url) for url in allowed}
        self._waiting: list[_Waiting] = []
        self._numbers = itertools.count()
        self._timers: set[asyncio.Task[None]] = set()
        self._sending = asyncio.Lock()
        self.on_entry: Callable[[Entry], None] | None = None  # told of each scheduled request once it is over

    @property
    def is_idle(self) -> bool:
        return not self._timers

    def schedule(self, callback: Callback, url: str, payload: Payload, at: float) -> None:
        """Send a request once the world's clock reaches a moment."""
        if len(self._waiting) >= MAX_WAITING:
            self._note(callback, url).failure = f"Not sent: {MAX_WAITING:,} others are waiting."
            return
        heapq.heappush(self._waiting, _Waiting(at, next(self._numbers), callback, url, payload))
        timer = asyncio.create_task(self._flush_at(at))
        self._timers.add(timer)
        timer.add_done_callback(self._timers.discard)

    async def flush(self) -> None:
        """Return once all that is due has been sent and answered."""
        async with self._sending:
            while self._waiting and self._waiting[0].due <= self._clock.now():
                waiting = heapq.heappop(self._waiting)
                try:
                    entry = await self.send(waiting.callback, waiting.url, waiting.payload())
                except Cancelled:
                    continue
                except TrothError as error:
                    entry = self._note(waiting.callback, waiting.url)
                    entry.failure = f"Not sent: {error}"
                except Exception:
                    log.exception("The mock failed to send %s", waiting.callback.name)
                    continue
                if self.on_entry:
                    self.on_entry(entry)

    def close(self) -> None:
        self._waiting.clear()
        for timer in list(self._timers):
            timer.cancel()

    def refusal(self, url: str) -> str:
        """Why nothing may be sent to a URL, or nothing if it may."""
        origin = origin_of(url)
        if origin is None:
            return "it is not an HTTP URL"
        if origin in self._allowed or is_loopback(URL(origin).host or ""):
            return ""
        return f"{origin} is not on loopback. Allow it with --callback-origin or `callback_origins`"

    async def send(self, callback: Callback, url: str, body: Json) -> Entry:
        """Send a request now, and return its entry in the journal."""
        if refusal := self.refusal(url):
            entry = self._note(callback, url)
            entry.failure = f"Not sent: {refusal}."
            return entry
        declared = {each.name: each for each in callback.operation.parameters if each.where == "header"}
        headers = with_required(declared, {MARK: "1", "user-agent": "troth"})
        content = b""
        if part := body_of(callback):
            media_type = media.concrete(part.media_type)
            is_json = media.is_json(media_type)
            headers["content-type"], content = (
                (media_type, encode_json(body)) if is_json else write_body(media_type, body)
            )
        entry = self._note(callback, url, headers, content)
        entry.ended = None
        try:
            await self._exchange(entry, URL(url))
        except TimeoutError:
            entry.failure = f"No reply within {TIMEOUT} s."
        except (aiohttp.ClientError, OSError, ValueError) as error:
            entry.failure = f"No reply: {error}"
        finally:
            entry.ended = self._clock.now()
        return entry

    async def _flush_at(self, moment: float) -> None:
        await self._clock.sleep_until(moment)
        await self.flush()

    async def _exchange(self, entry: Entry, url: URL) -> None:
        request = entry.request
        async with (
            asyncio.timeout(TIMEOUT),
            aiohttp.ClientSession() as session,
            session.request(
                request.method,
                url,
                headers=request.headers,
                data=request.body or None,
                allow_redirects=False,
                ssl=ssl.create_default_context() if url.scheme == "https" else True,
            ) as reply,
        ):
            entry.headers = dict(reply.headers)
            entry.body = await reply.content.read(MAX_REPLY)
            entry.status = reply.status
        self._journal.grow(entry, len(entry.body))

    def _note(
        self, callback: Callback, url: str, headers: dict[str, str] | None = None, content: bytes = b""
    ) -> Entry:
        origin, now = origin_of(url), self._clock.now()
        path, query = (URL(url).raw_path, URL(url).raw_query_string) if origin else (url, "")
        lowered = {name.lower(): value for name, value in (headers or {}).items()}
        request = Request(callback.operation.method, path, query, lowered, content)
        entry = Entry(request, callback.name, now, ended=now, base_url=origin or "", outgoing=True)
        self._journal.add(entry)
        return entry
