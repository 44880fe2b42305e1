"""HTTP and WebSocket for the gate: each request is sent once, within limits, and goes nowhere else."""

import asyncio
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import aiohttp
from yarl import URL

from troth import __version__
from troth._background import Background
from troth._env_proxy import proxy_for
from troth.history import Exchange
from troth.history._exchange import Failure
from troth.history._headers import fold_headers

MAX_BYTES = 32 * 2**20  # of one reply once it is decompressed, and of one socket
LONGEST_LINE = 2**16
MAX_HEADERS = 2000  # HTTP sets no limit, but memory needs one
_KEPT_OF_TOO_LARGE = 2**16  # bytes of a stream: enough to show, and each frame that is kept must be judged

_TICK = 1e-6  # seconds: the finest step that a float still shows in a time since the epoch

# The headers of the last reply in this task. A socket does not show those of its handshake.
_reply_headers: ContextVar[dict[str, str]] = ContextVar("reply_headers")


class _Clock:
    """Each reading is later than the last, so what happened in order has times in that order."""

    def __init__(self) -> None:
        # Not `monotonic`, which on Windows before Python 3.13 moves only every 15.6 ms.
        self._epoch = time.time() - time.perf_counter()
        self._last = 0.0
        self._lock = threading.Lock()

    def now(self) -> float:
        """Seconds since the epoch, on a clock that cannot be set back."""
        with self._lock:
            self._last = max(self._epoch + time.perf_counter(), self._last + _TICK)
            return self._last


now = _Clock().now


class Transport:
    def __init__(self, tls: ssl.SSLContext | bool) -> None:
        self.background = Background("troth check")
        # On a connection that was kept alive, a server's tidy close looks the same as a dropped request.
        self.session = self.background.run(_open(tls, keep_alive=False))
        self._lasting = self.background.run(_open(tls, keep_alive=True))
        self._flying: set[asyncio.Task[Any]] = set()

    async def send(
        self,
        exchange: Exchange,
        seconds: float,
        clock: Callable[[], float],
        start: asyncio.Barrier | None = None,
        *,
        keep_alive: bool = False,
    ) -> str:
        """Fill in an exchange's reply. Returns the cause of a failure in words, or nothing."""
        session = self._lasting if keep_alive else self.session
        request = exchange.request
        chunks = []
        size = 0
        cause = ""
        task = asyncio.current_task()
        assert task
        self._flying.add(task)
        try:
            async with (
                asyncio.timeout(seconds),
                session.request(
                    request.method,
                    URL(exchange.url, encoded=True),
                    headers=request.headers,
                    data=request.body or None,
                    allow_redirects=False,
                    proxy=proxy_for(exchange.url),
                    skip_auto_headers=("content-type",),
                    trace_request_ctx={"start": start},
                ) as reply,
            ):
                exchange.status, exchange.headers = reply.status, headers_of(reply)
                async for chunk in reply.content.iter_any():
                    if (size := size + len(chunk)) > MAX_BYTES:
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

    async def open_socket(self, exchange: Exchange, subprotocol: str = "") -> aiohttp.ClientWebSocketResponse:
        """Shake hands and fill in the exchange's reply. Raises as aiohttp's `ws_connect` does."""
        connection = await self.session.ws_connect(
            URL(exchange.url, encoded=True),
            headers=exchange.request.headers,
            protocols=[subprotocol] if subprotocol else [],
            max_msg_size=MAX_BYTES,
            proxy=proxy_for(exchange.url),
        )
        exchange.status, exchange.headers, exchange.body = 101, _reply_headers.get(), b""
        return connection

    def abandon(self) -> None:
        """Give up on the requests that are still waiting for a reply."""
        self.background.loop.call_soon_threadsafe(lambda: [task.cancel() for task in self._flying])

    def close(self) -> None:
        self.background.run(self.session.close())
        self.background.run(self._lasting.close())
        self.background.close()


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, asyncio.CancelledError):
        return "abandoned"
    return "timeout" if isinstance(error, TimeoutError) else "dropped"


def headers_of(reply: aiohttp.ClientResponse) -> dict[str, str]:
    return fold_headers(
        (name.decode(errors="replace"), value.decode(errors="replace")) for name, value in reply.raw_headers
    )


async def _open(tls: ssl.SSLContext | bool, keep_alive: bool) -> aiohttp.ClientSession:
    tracing = aiohttp.TraceConfig()
    tracing.on_connection_create_end.append(_wait_for_the_others)
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=tls, force_close=not keep_alive, limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        headers={"User-Agent": f"troth/{__version__}", "Accept-Encoding": "gzip"},
        trace_configs=[tracing],
        middlewares=[_send_once, _watch_handshake],
        max_line_size=LONGEST_LINE,
        max_field_size=LONGEST_LINE,
        max_headers=MAX_HEADERS,
    )


async def _wait_for_the_others(_: object, context: SimpleNamespace, __: object) -> None:
    """The requests of a burst leave together, once all of their connections are open."""
    if start := (context.trace_request_ctx or {}).get("start"):
        with suppress(asyncio.BrokenBarrierError):
            await start.wait()


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After either of these errors aiohttp would send a GET, PUT or DELETE again, unseen."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise  # nothing was sent, and aiohttp does not try again
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError(str(error)) from error


async def _watch_handshake(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """`ws_connect` has no switch for redirects, and would carry a credential to wherever one points."""
    reply = await send(request)
    if "upgrade" not in request.headers:
        return reply
    if 300 <= reply.status < 400:
        reply.close()
        raise aiohttp.WSServerHandshakeError(
            reply.request_info, (), status=reply.status, headers=reply.headers
        )
    _reply_headers.set(headers_of(reply))
    return reply
