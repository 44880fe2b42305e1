"""Messages that travel in chunks, in either direction."""

import itertools
from base64 import b64decode, b64encode
from dataclasses import dataclass, field

from troth.spec import Json

MAX_WHOLE_BYTES = 15_000  # bytes of a server message
CHUNK_BYTES = 10_000  # bytes, which fit under that limit as base64
TIMEOUT_SECONDS = 30  # seconds that a client has to complete an envelope
MAX_HELD = 8 * 2**20  # bytes in one socket's unfinished envelopes
_CHUNK_OVERHEAD = 400


def chunks_of(message: bytes, envelope_id: str) -> list[Json]:
    """At least two, with a cut inside the first wide character if there is one."""
    awkward = next(
        (index + 1 for index, byte in enumerate(message[:CHUNK_BYTES]) if byte >= 0xC0), len(message) // 2
    )
    cuts = sorted({*range(0, len(message), CHUNK_BYTES), awkward, len(message)})
    return [
        {
            "type": "server-envelope-chunk",
            "envelope_id": envelope_id,
            "seq": seq,
            "total": len(cuts) - 1,
            "data": b64encode(message[start:end]).decode(),
        }
        for seq, (start, end) in enumerate(itertools.pairwise(cuts))
    ]


@dataclass(slots=True)
class _Envelope:
    total: int
    due: float
    pieces: dict[int, bytes] = field(default_factory=dict)
    size: int = 0


class Assembler:
    """Puts a client's messages back together."""

    def __init__(self) -> None:
        self._open: dict[str, _Envelope] = {}  # oldest first
        self._held = 0

    @property
    def due(self) -> float | None:
        """When the oldest unfinished envelope is given up."""
        return next((envelope.due for envelope in self._open.values()), None)

    def give_up_oldest(self) -> None:
        self._drop(next(iter(self._open)))

    def add(self, chunk: Json, now: float) -> bytes | None:
        """The whole message, once there is one. A bad chunk raises ValueError and drops its envelope."""
        name, seq = chunk["envelope_id"], int(chunk["seq"])
        envelope = self._open.setdefault(name, _Envelope(int(chunk["total"]), now + TIMEOUT_SECONDS))
        try:
            if chunk["total"] != envelope.total or not 0 <= seq < envelope.total or seq in envelope.pieces:
                raise ValueError("`seq` must run from 0 to `total` - 1, once each, under one `total`")
            envelope.pieces[seq] = b64decode(chunk["data"], validate=True)
            size = len(envelope.pieces[seq]) + len(name) + _CHUNK_OVERHEAD
            envelope.size += size
            self._held += size
            if self._held > MAX_HELD:
                raise ValueError(f"unfinished envelopes may hold {MAX_HELD} bytes")
        except ValueError:
            self._drop(name)
            raise
        if len(envelope.pieces) < envelope.total:
            return None
        self._drop(name)
        return b"".join(piece for _, piece in sorted(envelope.pieces.items()))

    def _drop(self, name: str) -> None:
        self._held -= self._open.pop(name).size
