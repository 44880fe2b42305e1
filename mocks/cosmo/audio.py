"""Sound: the tones that stand in for speech, and the detector that hears a caller."""

import io
import math
import struct
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal

Role = Literal["user", "assistant"]

INPUT_RATE, OUTPUT_RATE = 16_000, 24_000
BLOCK_SECONDS = 0.1  # the length of a block, in which all audio is made and counted
MAX_BLOCKS = 20  # of one turn
MAX_RECORDED_BLOCKS = 3000

_PITCH = {"user": 330, "assistant": 220}  # whole cycles in a block, so that blocks join without a click
_WINDOW = INPUT_RATE // 50  # samples that are judged loud or quiet together
_LOUD = 500
_PAUSE = INPUT_RATE // 2  # quiet samples that end a turn


def blocks_for(text: str) -> int:
    return min(1 + len(text) // 16, MAX_BLOCKS)


@cache
def tone(role: Role, stereo: bool = False) -> bytes:
    """One block of a speaker. In stereo the user is on the left and the agent on the right."""
    step = math.tau * _PITCH[role] / OUTPUT_RATE
    samples = [round(6000 * math.sin(step * index)) for index in range(round(OUTPUT_RATE * BLOCK_SECONDS))]
    if stereo:
        samples = [side for sample in samples for side in ((sample, 0) if role == "user" else (0, sample))]
    return struct.pack(f"<{len(samples)}h", *samples)


def recording(speech: Sequence[tuple[Role, int]], stereo: bool) -> bytes:
    """A WAV file of who spoke for how many blocks, with a pause after each turn."""
    import wave

    blocks: list[bytes] = []
    for role, count in speech:
        block = tone(role, stereo)
        blocks += ([block] * min(count, MAX_RECORDED_BLOCKS) + [bytes(len(block))] * 2)[
            : MAX_RECORDED_BLOCKS - len(blocks)
        ]
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((2 if stereo else 1, 2, OUTPUT_RATE, 0, "NONE", ""))
        writer.writeframes(b"".join(blocks))
    return file.getvalue()


class Detector:
    """Finds a caller's turns by loudness. Its time is the audio's own, however fast that arrives."""

    def __init__(self) -> None:
        self._loud = self._quiet = 0  # samples

    @property
    def speaking(self) -> bool:
        return self._loud > 0

    def hear(self, pcm: bytes) -> Iterator[Literal["started", "speaking", "paused"]]:
        """Answer `paused` with `finish`."""
        for start in range(0, len(pcm), 2 * _WINDOW):
            window = pcm[start : start + 2 * _WINDOW]
            samples = struct.unpack(f"<{len(window) // 2}h", window)
            if max(samples) > _LOUD or min(samples) < -_LOUD:
                started = not self.speaking
                self._loud, self._quiet = self._loud + len(samples), 0
                yield "started" if started else "speaking"
            elif self.speaking:
                self._quiet += len(samples)
                if self._quiet >= _PAUSE:
                    yield "paused"

    def finish(self) -> int:
        """End the turn, and return its length in blocks."""
        blocks = math.ceil(self._loud / round(INPUT_RATE * BLOCK_SECONDS))
        self._loud = self._quiet = 0
        return blocks
