"""Sockets that a mock listens on."""

import asyncio
import os
import socket
import ssl
import struct
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from aiohttp import web

from troth._errors import TrothError

BACKLOG = 2048
_FILES_WANTED = 10_240  # the most that macOS gives


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        raise TrothError(
            f"Cannot listen on {host} port {port}: {os.strerror(number) if number > 0 else error}."
        ) from None


def url_of(listening: socket.socket, tls: bool = False) -> str:
    host, port = listening.getsockname()[:2]
    return origin({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port, tls)


def origin(host: str, port: int, tls: bool) -> str:
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def tls_context(certificate: Path | str, key: Path | str | None = None) -> ssl.SSLContext:
    """What serves TLS with a PEM certificate and its key, which may share one file."""

    def no_password() -> str:
        raise TrothError(f"The key in {key or certificate} is encrypted. Give one that has no password.")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    files = " and ".join(str(file) for file in (certificate, key) if file)
    try:
        context.load_cert_chain(certificate, key, no_password)
    except ssl.SSLError:
        raise TrothError(
            f"Cannot serve TLS with {files}: it takes a PEM certificate and its own key."
        ) from None
    except OSError as error:
        raise TrothError(f"Cannot serve TLS with {files}: {error.strerror}.") from None
    return context


def raise_file_limit() -> None:
    """Many systems let a process open only 256 or 1,024 connections until it asks for more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, _FILES_WANTED)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def reset_connection(transport: asyncio.WriteTransport) -> None:
    # Without a linger time of zero, the other end would see an ordinary close.
    with suppress(OSError):
        linger = struct.pack("ii", 1, 0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    transport.abort()


class Listener:
    def __init__(self, server: asyncio.Server, handlers: web.Server) -> None:
        self._server = server
        self._handlers = handlers

    async def close(self, spare: asyncio.BaseTransport | None = None) -> None:
        """Stop at once, open streams and sockets included, but for one that has yet to get its reply."""
        # A connection that was just accepted takes three turns of the loop to show, and would be missed.
        with suppress(NotImplementedError):  # on Windows
            for listening in self._server.sockets:
                self._server.get_loop().remove_reader(listening)
        for _ in range(3):
            await asyncio.sleep(0)
        self._server.close()
        spared = False
        for connection in self._handlers.connections:
            if spare and connection.transport is spare:
                connection.close()  # after the request that it is on
                spared = True
            elif connection.transport:
                connection.transport.abort()
        if self._handlers.connections and not spared:
            await asyncio.sleep(0)  # lets them notice, which cancels their handlers
            await self._handlers.shutdown(0.2)
