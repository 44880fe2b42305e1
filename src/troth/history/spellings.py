"""Finding any of many byte strings in a text, at a cost that does not grow with their number.

The text is read as machine words of one width. A string of at least twice that width, less one, covers a
whole word wherever it starts, so it is enough to know each string by a few of its own words.
"""

import sys
import threading
from collections.abc import Iterator
from typing import Literal

_FORMATS: dict[int, Literal["Q", "I", "H", "B"]] = {8: "Q", 4: "I", 2: "H", 1: "B"}
_FEW = 6  # up to this many, looking for each is quicker


class Spellings:
    def __init__(self) -> None:
        self.meanings: dict[bytes, bytes] = {}
        self._few: tuple[bytes, ...] = ()
        # By width and by word: where in a string the word stands, and how long that string is.
        self._words: dict[int, dict[int, tuple[tuple[int, int], ...]]] = {width: {} for width in _FORMATS}
        self._lock = threading.Lock()

    def add(self, spelling: bytes, meaning: bytes) -> None:
        with self._lock:
            if not spelling or spelling in self.meanings:
                return
            self.meanings[spelling] = meaning
            self._few += (spelling,)
            if len(self._few) > _FEW:
                # The narrow words of a short string are common in any text, so a few such stay as they are.
                short = tuple(each for each in self._few if len(each) < 15)[: _FEW // 2]
                for each in set(self._few) - set(short):
                    self._index(each)
                self._few = short

    def find(self, text: bytes) -> list[tuple[int, bytes]]:
        """Each occurrence with its start, in order, and of those with one start the longest first."""
        found = {(start, each) for each in self._few if each in text for start in _starts(each, text)}
        for width, words in self._words.items():
            if not words:
                continue
            aligned = memoryview(text)[: len(text) - len(text) % width].cast(_FORMATS[width])
            if words.keys().isdisjoint(aligned):
                continue
            for index, word in enumerate(aligned):
                for offset, length in words.get(word, ()):
                    start = index * width - offset
                    if start >= 0 and (candidate := text[start : start + length]) in self.meanings:
                        found.add((start, candidate))
        return sorted(found, key=lambda each: (each[0], -len(each[1]))) if found else []

    def _index(self, spelling: bytes) -> None:
        width = next(width for width in _FORMATS if 2 * width - 1 <= len(spelling))
        words, last = self._words[width], len(spelling) - width
        # From its end: keys and tokens tend to begin alike, and like ordinary text.
        for offset in range(last - width + 1, last + 1):
            word = int.from_bytes(spelling[offset : offset + width], sys.byteorder)
            if (place := (offset, len(spelling))) not in (places := words.get(word, ())):
                words[word] = (*places, place)


def _starts(part: bytes, text: bytes) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + 1)
