"""Text that matches a regular expression."""

import re
import string
import warnings
from functools import lru_cache
from random import Random
from re import _parser  # type: ignore[attr-defined, unused-ignore]
from typing import Any

# Tried in this order, so that text is readable wherever the pattern lets it be.
_ALPHABETS = (string.ascii_letters + string.digits, "-_.", string.punctuation + " ")
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_PROPERTIES = {"Lu": "A-Z", "N": "0-9", "P": ".,", "Z": " ", "S": "+$"}
_PROPERTY = re.compile(r"\\p\{(\w[^}]*)\}|\\.|\[|\]")
LONGEST = 2**16


def matching(pattern: str, chance: Random, stretch: int) -> str:
    """A likely match: lookarounds are passed over. A repeat gets `stretch` more than its least."""
    return _Speller(chance, stretch).spell(_parse(pattern))


class _Speller:
    def __init__(self, chance: Random, stretch: int) -> None:
        self._chance = chance
        self._stretch = stretch
        self._groups: dict[int, str] = {}
        self._room = LONGEST

    def spell(self, nodes: Any) -> str:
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
                return self.spell(self._chance.choice(argument[1]))
            case "SUBPATTERN":
                self._groups[argument[0]] = self.spell(argument[3])
                return self._groups[argument[0]]
            case "GROUPREF":
                return self._groups.get(argument, "")
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, nodes = argument
                single = nodes.getwidth()[1] == 1
                extra = self._stretch if single and most > 1 else self._chance.randint(0, self._stretch // 4)
                count = min(most, least + extra, LONGEST)
                return "".join(self.spell(nodes) for _ in range(count) if self._room > 0)
        return ""


@lru_cache(maxsize=1024)
def _parse(pattern: str) -> Any:
    inside = False

    def respell(found: re.Match[str]) -> str:
        nonlocal inside
        inside = {"[": True, "]": False}.get(found[0], inside)
        if not found[1]:
            return found[0]
        members = _PROPERTIES.get(found[1]) or _PROPERTIES.get(found[1][0], "a-z")
        return members if inside else f"[{members}]"

    # Python lacks ECMAScript's Unicode properties, and spells its named groups differently.
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", _PROPERTY.sub(respell, pattern)).replace(r"\z", "$")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parser.parse(pattern)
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
