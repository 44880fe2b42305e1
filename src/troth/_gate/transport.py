"""HTTP and WebSocket for the gate: each request is sent once, within limits, and goes nowhere else."""

import asyncio
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import aiohttp
from yarl import URL

from troth import __version__
from troth._background import Background
from troth.history import Exchange
from troth.history._exchange import Failure

MOST_BYTES = 32 * 2**20  # of one reply once it is decompressed, and of one socket
LONGEST_LINE = 2**16
_KEPT_OF_TOO_LARGE = 2**16  # bytes of a stream: enough to show, and each frame that is kept must be judged

_EPOCH = time.time() - time.monotonic()


def now() -> float:
    """Seconds since the epoch, on a clock that cannot be set back."""
    return _EPOCH + time.monotonic()


class Transport:
    def __init__(self, tls: ssl.SSLContext | bool) -> None:
        self.background = Background("troth check")
        self.session = self.background.run(_open(tls))
        self._flying: set[asyncio.Task[Any]] = set()

    async def send(
        self,
        exchange: Exchange,
        seconds: float,
        clock: Callable[[], float],
        start: asyncio.Barrier | None = None,
    ) -> str:
        """Fill in an exchange's reply. Returns the cause of a failure in words, or nothing."""
        request, chunks, size, cause = exchange.request, [], 0, ""
        task = asyncio.current_task()
        assert task
        self._flying.add(task)
        try:
            async with (
                asyncio.timeout(seconds),
                self.session.request(
                    request.method,
                    URL(exchange.url, encoded=True),
                    headers=request.headers,
                    data=request.body or None,
                    allow_redirects=False,
                    skip_auto_headers=("content-type",),
                    trace_request_ctx={"start": start},
                ) as reply,
            ):
                exchange.status, exchange.headers = reply.status, headers_of(reply)
                async for chunk in reply.content.iter_any():
                    if (size := size + len(chunk)) > MOST_BYTES:
                        exchange.failure = "too-large"
                        break
                    chunks.append(chunk)
        except (TimeoutError, OSError, aiohttp.ClientError, asyncio.CancelledError) as error:
            exchange.failure, cause = failure_of(error), str(error) or f"no reply within {seconds:g} s"
            if start and exchange.status is None:
                await start.abort()
        finally:
            self._flying.discard(task)
        exchange.ended = clock()
        if exchange.status is not None and (not exchange.failure or exchange.streamed):
            body = b"".join(chunks)[: _KEPT_OF_TOO_LARGE if exchange.failure == "too-large" else None]
            # An unfinished line says nothing, and may end inside a secret, which would not be recognised.
            exchange.body = body[: max(map(body.rfind, b"\r\n")) + 1] if exchange.failure else body
        return cause

    def abandon(self) -> None:
        """Give up on the requests that are still waiting for a reply."""
        self.background.loop.call_soon_threadsafe(lambda: [task.cancel() for task in self._flying])

    def close(self) -> None:
        self.background.run(self.session.close())
        self.background.close()


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, asyncio.CancelledError):
        return "abandoned"
    return "timeout" if isinstance(error, TimeoutError) else "dropped"


def headers_of(reply: aiohttp.ClientResponse) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in reply.raw_headers:
        name, value = raw_name.decode(errors="replace").lower(), raw_value.decode(errors="replace")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


async def _open(tls: ssl.SSLContext | bool) -> aiohttp.ClientSession:
    tracing = aiohttp.TraceConfig()
    tracing.on_connection_create_end.append(_wait_for_the_others)
    session = aiohttp.ClientSession(
        # On a connection that was kept alive, a server's tidy close looks the same as a dropped request.
        connector=aiohttp.TCPConnector(ssl=tls, force_close=True, limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        headers={"User-Agent": f"troth/{__version__}", "Accept-Encoding": "gzip"},
        trace_configs=[tracing],
        middlewares=[_refuse_redirects],
        max_line_size=LONGEST_LINE,
        max_field_size=LONGEST_LINE,
    )
    session._retry_connection = False  # aiohttp would send a dropped GET, PUT or DELETE again, unseen
    return session


async def _wait_for_the_others(_: object, context: SimpleNamespace, __: object) -> None:
    """The requests of a burst leave together, once all of their connections are open."""
    if start := (context.trace_request_ctx or {}).get("start"):
        with suppress(asyncio.BrokenBarrierError):
            await start.wait()


async def _refuse_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """`ws_connect` has no switch for redirects, and would carry a credential to wherever one points."""
    reply = await send(request)
    if "upgrade" in request.headers and 300 <= reply.status < 400:
        reply.close()
        raise aiohttp.WSServerHandshakeError(
            reply.request_info, (), status=reply.status, headers=reply.headers
        )
    return reply
