"""HTTP's content codings, piece by piece, so that neither a stream nor a bomb is ever held whole."""

import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PIECE = 2**18
CORRUPT = (zlib.error, brotli.error, zstd.ZstdError)


class Coding:
    """No coding at all. Each of the others serves one body."""

    def unpack(self, data: bytes) -> Iterator[bytes]:
        yield data

    def pack(self, data: bytes, last: bool = False) -> bytes:
        """All that is given comes out at once."""
        return data


class _Zlib(Coding):
    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._in = zlib.decompressobj(bits)
        self._out = zlib.compressobj(1, wbits=bits)

    def unpack(self, data: bytes) -> Iterator[bytes]:
        while (piece := self._in.decompress(data, PIECE)) or self._in.unused_data:
            yield piece
            data = self._in.unused_data or self._in.unconsumed_tail
            if self._in.eof:  # another member may follow
                self._in = zlib.decompressobj(self._bits)

    def pack(self, data: bytes, last: bool = False) -> bytes:
        return self._out.compress(data) + self._out.flush(zlib.Z_FINISH if last else zlib.Z_SYNC_FLUSH)


class _Brotli(Coding):
    def __init__(self) -> None:
        self._in = brotli.Decompressor()
        self._out = brotli.Compressor(quality=1)

    def unpack(self, data: bytes) -> Iterator[bytes]:
        while piece := self._in.process(data, output_buffer_limit=PIECE):
            yield piece
            data = b""

    def pack(self, data: bytes, last: bool = False) -> bytes:
        return bytes(self._out.process(data) + (self._out.finish() if last else self._out.flush()))


class _Zstd(Coding):
    def __init__(self) -> None:
        self._in = zstd.ZstdDecompressor()
        self._out = zstd.ZstdCompressor()

    def unpack(self, data: bytes) -> Iterator[bytes]:
        while True:
            yield self._in.decompress(data, PIECE)
            data = self._in.unused_data
            if self._in.eof:  # another frame may follow
                self._in = zstd.ZstdDecompressor()
            if self._in.needs_input and not data:
                return

    def pack(self, data: bytes, last: bool = False) -> bytes:
        mode: Any = self._out.FLUSH_FRAME if last else self._out.FLUSH_BLOCK
        return self._out.compress(data, mode)


_CODINGS: dict[str, Callable[[], Coding]] = {
    "": Coding,
    "identity": Coding,
    "gzip": lambda: _Zlib(16 + zlib.MAX_WBITS),
    "deflate": lambda: _Zlib(zlib.MAX_WBITS),
    "br": _Brotli,
    "zstd": _Zstd,
}


def coding_of(content_encoding: str) -> Coding | None:
    make = _CODINGS.get(content_encoding.strip().lower())
    return make() if make else None


def unpacked(content_encoding: str, data: bytes, most: int) -> bytes | None:
    """None if it cannot be read, or is larger than `most`."""
    if not (coding := coding_of(content_encoding)):
        return None
    whole = bytearray()
    try:
        for piece in coding.unpack(data):
            whole += piece
            if len(whole) > most:
                return None
    except CORRUPT:
        return None
    return bytes(whole)
