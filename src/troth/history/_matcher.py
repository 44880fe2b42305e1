"""Finding any of a growing set of byte strings in a text."""

import threading
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick

_ENDING = 12  # bytes by which a string is indexed. Automata of whole tokens would take gigabytes.
_GROWTH = 16  # how many times larger each automaton is than the next


class _Automaton(NamedTuple):
    endings: list[bytes]
    search: BytesAhoCorasick


class MultiMatcher:
    """An automaton cannot grow. So new strings get a small one, which is merged with others as it fills."""

    def __init__(self) -> None:
        self.meanings: dict[bytes, bytes] = {}
        self._lengths: dict[bytes, frozenset[int]] = {}  # of the strings with each ending
        self._unindexed: list[bytes] = []
        self._automata: list[_Automaton] = []  # the largest first
        self._lock = threading.Lock()

    def add(self, spelling: bytes, meaning: bytes) -> None:
        with self._lock:
            if not spelling or spelling in self.meanings:
                return
            self.meanings[spelling] = meaning
            ending = spelling[-_ENDING:]
            if ending not in self._lengths:
                self._unindexed.append(ending)
            self._lengths[ending] = self._lengths.get(ending, frozenset()) | {len(spelling)}

    def find(self, text: bytes) -> list[tuple[int, bytes]]:
        """Each occurrence with its start, in order, and of those with one start the longest first."""
        found = []
        for endings, search in self._current():
            for index, _, end in search.find_matches_as_indexes(text, overlapping=True):
                for length in self._lengths[endings[index]]:
                    if length <= end and (candidate := text[end - length : end]) in self.meanings:
                        found.append((end - length, candidate))
        found.sort(key=lambda each: (each[0], -len(each[1])))
        return found

    def _current(self) -> list[_Automaton]:
        with self._lock:
            if self._unindexed:
                endings, self._unindexed = self._unindexed, []
                kept = list(self._automata)
                while kept and len(kept[-1].endings) < _GROWTH * len(endings):
                    endings = kept.pop().endings + endings
                self._automata = [*kept, _Automaton(endings, BytesAhoCorasick(endings))]
            return self._automata
