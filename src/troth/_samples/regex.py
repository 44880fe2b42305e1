"""Text that matches a regular expression."""

import re
import string
import warnings
from functools import lru_cache
from random import Random
from re import _parser  # type: ignore[attr-defined, unused-ignore]
from typing import Any

from troth.spec._schema.regex import for_python

# Tried in this order, so that text is readable wherever the pattern lets it be.
_ALPHABETS = (string.ascii_letters + string.digits, "-_.", string.punctuation + " ")
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
LONGEST = 2**20
_MAX_VARIED = 256  # beyond this many, a repeat goes on with its last piece


def matching(pattern: str, chance: Random, stretch: int) -> str:
    """A likely match: lookarounds are passed over. A repeat gets `stretch` more than its least."""
    return _Generator(chance, stretch).generate(_parse(pattern))


class _Generator:
    def __init__(self, chance: Random, stretch: int) -> None:
        self._chance = chance
        self._stretch = stretch
        self._groups: dict[int, str] = {}
        self._room = LONGEST

    def generate(self, nodes: Any) -> str:
        return "".join(self._node(code.name, argument) for code, argument in nodes)

    def _node(self, code: str, argument: Any) -> str:
        self._room -= 1
        match code:
            case "LITERAL":
                return chr(argument)
            case "ANY" | "NOT_LITERAL":
                return self._chance.choice([c for c in _ALPHABETS[0] if ord(c) != argument])
            case "IN":
                return self._chance.choice(_members(tuple(argument)))
            case "BRANCH":
                return self.generate(self._chance.choice(argument[1]))
            case "SUBPATTERN":
                self._groups[argument[0]] = self.generate(argument[3])
                return self._groups[argument[0]]
            case "GROUPREF":
                return self._groups.get(argument, "")
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(*argument)
        return ""

    def _repeat(self, least: int, most: int, nodes: Any) -> str:
        single = nodes.getwidth()[1] == 1
        extra = self._stretch if single and most > 1 else self._chance.randint(0, self._stretch // 4)
        count = min(most, least + extra)
        pieces = [self.generate(nodes) for _ in range(min(count, _MAX_VARIED)) if self._room > 0]
        if count <= len(pieces) or not pieces:
            return "".join(pieces)
        length = (count - len(pieces)) * len(pieces[-1])
        self._room -= length
        return "".join(pieces) + (pieces[-1] * (count - len(pieces)) if self._room >= 0 and length else "")


@lru_cache(maxsize=1024)
def _parse(pattern: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parser.parse(for_python(pattern))
    except (re.error, OverflowError):
        return []


@lru_cache(maxsize=1024)
def _members(items: tuple[Any, ...]) -> list[str]:
    negated = items[0][0].name == "NEGATE"
    named = [
        chr(a if code.name == "LITERAL" else a[0]) for code, a in items if code.name in ("LITERAL", "RANGE")
    ]
    for alphabet in (*_ALPHABETS, named, "\t\u00e9"):
        if found := [c for c in alphabet if any(_holds(code.name, a, c) for code, a in items) != negated]:
            return found
    return ["a"]


def _holds(code: str, argument: Any, character: str) -> bool:
    if code == "CATEGORY":
        inside = bool(re.match(_CATEGORIES[argument.name.rpartition("_")[2]], character))
        return inside != ("NOT" in argument.name)
    if code == "RANGE":
        return bool(argument[0] <= ord(character) <= argument[1])
    return code == "LITERAL" and argument == ord(character)
