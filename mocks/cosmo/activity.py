"""What was said in a session, how long it took and what it used."""

from collections import Counter
from random import Random

from troth.spec import Json

from .audio import BLOCK_SECONDS, Role, blocks_for

MAX_CHARACTERS = 4_000_000
_TURN_OVERHEAD = 400  # counted as characters, so that empty turns fill it too

INPUTS = ("input_text_tokens", "input_audio_tokens", "input_image_tokens")
OUTPUTS = ("output_text_tokens", "output_audio_tokens")


class Activity:
    def __init__(self, opened: float, keeps_text: bool) -> None:
        self.lines: list[dict[str, Json]] = []
        self.turns: list[dict[str, Json]] = []
        self.speech: list[tuple[Role, int]] = []  # who was audible, and for how many blocks
        self.tokens: Counter[str] = Counter()
        self.replies = 0
        self.greeted = False
        self._keeps_text = keeps_text
        self._latest = self._listening_since = opened
        self._size = 0

    @property
    def empty(self) -> bool:
        return not self._size

    @property
    def full(self) -> bool:
        return self._size > MAX_CHARACTERS

    def read(self, text: str) -> None:
        """Count text that the model is given."""
        self.tokens["input_text_tokens"] += _tokens_in(text)

    def user(self, at: float, text: str, blocks: int, random: Random) -> None:
        """A turn of no blocks was typed."""
        at = self._note(at, "user", text, blocks)
        if not blocks:
            self.read(text)
            return
        self.tokens["input_audio_tokens"] += 3 * blocks
        self.turns.append(
            {
                "at": at,
                "source": "pipeline_eou",
                "end_of_utterance_delay_ms": random.randint(300, 600),
                "transcription_delay_ms": random.randint(80, 250),
            }
        )

    def agent(self, at: float, text: str, audible: bool, random: Random) -> None:
        blocks = blocks_for(text) if audible else 0
        at = self._note(at, "assistant", text, blocks)
        self.tokens["output_text_tokens"] += _tokens_in(text)
        self.tokens["output_audio_tokens"] += 3 * blocks
        if self.replies:
            self.tokens["input_cached_tokens"] = self.tokens["input_text_tokens"] // 2
        self.replies += 1
        first_token = random.randint(250, 700)
        turn = {
            "at": at,
            "source": "realtime_model",
            "index": self.replies,
            "ttft_ms": first_token,
            "response_duration_ms": first_token + 30 * blocks_for(text),
            "listening_to_generation_ms": round(1000 * (at - self._listening_since)) + first_token,
        }
        if audible:
            turn["generation_to_playout_ms"] = random.randint(20, 90)
            turn["playout_duration_ms"] = round(1000 * BLOCK_SECONDS * blocks)
        self.turns.append(turn)
        self._listening_since = at

    def counters(self) -> dict[str, int]:
        counted = {name: self.tokens[name] for name in (*INPUTS, *OUTPUTS)}
        return counted | {
            "input_cached_tokens": self.tokens["input_cached_tokens"],
            "total_tokens": sum(counted.values()),
        }

    def speaking_seconds(self, role: Role) -> float:
        return round(BLOCK_SECONDS * sum(blocks for speaker, blocks in self.speech if speaker == role), 1)

    def _note(self, at: float, role: Role, text: str, blocks: int) -> float:
        """Returns the turn's time, which is never before the last one's."""
        self._latest = max(self._latest, at)
        self._size += len(text) + _TURN_OVERHEAD
        if text and self._keeps_text:
            self.lines.append({"ts": self._latest, "role": role, "text": text})
        if blocks:
            self.speech.append((role, blocks))
        return self._latest


def _tokens_in(text: str) -> int:
    return (len(text) + 3) // 4
