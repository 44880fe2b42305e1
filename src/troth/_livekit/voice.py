"""The agent's audio track."""

import asyncio
import time
from fractions import Fraction

from aiortc import MediaStreamTrack
from av import AudioFrame

from troth._livekit.events import SAMPLE_BYTES

FRAME_SECONDS = 0.02
MAX_QUEUED_SECONDS = 30
_TRAILING_FRAMES = 5  # of silence, which push the last sound through the encoder and the jitter buffer


class Voice(MediaStreamTrack):
    """Plays PCM in real time. Between sounds it sends nothing, so that an idle room costs nothing."""

    kind = "audio"

    def __init__(self, rate: int) -> None:
        super().__init__()
        self._rate = rate
        self._frame_samples = round(rate * FRAME_SECONDS)
        self._queued = bytearray()
        self._trailing = 0
        self._busy = asyncio.Event()
        self.idle = asyncio.Event()
        self.idle.set()
        self._origin = time.monotonic()
        self._position = 0  # in samples since the origin

    def play(self, pcm: bytes) -> None:
        """Queue sound. If too much is waiting, the oldest is dropped."""
        self._queued += pcm
        del self._queued[: -MAX_QUEUED_SECONDS * self._rate * SAMPLE_BYTES]
        self._trailing = _TRAILING_FRAMES
        self.idle.clear()
        self._busy.set()

    async def recv(self) -> AudioFrame:
        if not self._queued and not self._trailing:
            self._busy.clear()
            self.idle.set()
            await self._busy.wait()
            self._position = max(self._position, round((time.monotonic() - self._origin) * self._rate))
        await asyncio.sleep(self._origin + self._position / self._rate - time.monotonic())
        size = self._frame_samples * SAMPLE_BYTES
        if not self._queued:
            self._trailing -= 1
        frame = AudioFrame(format="s16", layout="mono", samples=self._frame_samples)
        frame.planes[0].update(bytes(self._queued[:size]).ljust(size, b"\0"))
        del self._queued[:size]
        frame.sample_rate, frame.time_base, frame.pts = self._rate, Fraction(1, self._rate), self._position
        self._position += self._frame_samples
        return frame
