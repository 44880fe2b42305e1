"""A document's patterns, which are ECMA-262 regular expressions, run at a bounded cost.

The validator's engine takes linear time where it can and limits its backtracking elsewhere, but it has a
syntax of its own. So a pattern is translated, with every class and escape written out. Text is read by code
point, as under the `u` flag, and the lenient syntax of Annex B is accepted too.
"""

import re
from contextlib import suppress
from functools import lru_cache
from typing import TypeAlias

import jsonschema_rs

# A lookaround may read the whole text again at each position, so longer text is taken to match.
LONGEST_FOR_LOOKAROUND = 10_000
_LONGEST_CHECKED = 10_000
_MAX_UNROLLED = 1000  # the engine copies what is repeated, once for each count

_Ranges: TypeAlias = list[tuple[int, int]]

_LAST = 0x10FFFF
_HIGH, _LOW, _PAST_SURROGATES = 0xD800, 0xDC00, 0xE000
_SPACES = [0x20, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000, 0xFEFF]
_CLASSES: dict[str, _Ranges] = {
    "d": [(0x30, 0x39)],
    "w": [(0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)],
    "s": sorted([(0x9, 0xD), (0x2000, 0x200A), *((code, code) for code in _SPACES)]),
}
_CONTROLS = {"t": 0x9, "n": 0xA, "v": 0xB, "f": 0xC, "r": 0xD}
_ANY = r"[\u0000-\U0010ffff]"
_TOO_LONG = f"^(?:{_ANY}(?=)){{{LONGEST_FOR_LOOKAROUND + 1}}}|"
_NOTHING = r"[^\u0000-\U0010ffff]"
_DOT = r"[^\n\r\u2028\u2029]"
_WORD = "[0-9A-Z_a-z]"
_BOUNDARIES = {
    "b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    "B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
# Other languages' anchors. No author means the letters, which is all that Annex B would make of them.
_ANCHORS = {"A": "^", "z": "$", "Z": "$"}
# Python has no Unicode properties, so a few members stand for each, by its name or its first letter.
_SOME_MEMBERS = {"Lu": "A-Z", "Upper": "A-Z", "Digit": "0-9", "N": "0-9", "P": ".,", "Z": " ", "S": "+$"}
_LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")

_GROUPS = re.compile(r"\\.|\[(?:\\.|[^]\\])*+]?|(\((?:\?P?<([\w$]++)>|(?!\?)))", re.DOTALL)
_GROUP_START = re.compile(r"\((?:\?(?:<?[=!]|>|P?<[\w$]++>|[imsx]*(?:-[imsx]+)?[:)]))?")
_QUANTIFIER = re.compile(r"(?:[*+?]|\{([0-9]+)(?:,([0-9]*))?\})[?+]?")
_CODE = re.compile(r"[ux]\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})")
_LOW_SURROGATE = re.compile(r"\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_OCTAL = re.compile(r"[0-3][0-7]{0,2}|[4-7][0-7]?")
_CONTROL = re.compile(r"c([A-Za-z])")
_PROPERTY = re.compile(r"[pP]\{([\w= -]+)\}|[pP]([CLMNPSZ])")
_REFERENCE = re.compile(r"([1-9][0-9]{0,3})|k<([\w$]++)>")


def pattern_matches(pattern: str, text: str) -> bool:
    """Whether a document's pattern is found in a text, as JSON Schema's `pattern` has it.

    Unlike Python's `re`, it cannot run without end. A pattern that is not valid matches nothing.
    """
    translated = for_validator(pattern)
    if translated is None:
        return False
    try:
        return _matcher(translated).is_valid(text)
    except ValueError:  # a lone surrogate
        return False


def has_length_limit(pattern: str) -> bool:
    """Whether any text of more than `LONGEST_FOR_LOOKAROUND` characters is taken to match it."""
    return (for_validator(pattern) or "").startswith(_TOO_LONG)


def is_pattern(text: str) -> bool:
    """Whether a value has the syntax of a pattern. It is not compiled, since anyone may have sent it."""
    return len(text) > _LONGEST_CHECKED or bool(for_python(f"{text}|"))


@lru_cache(maxsize=4096)
def for_validator(pattern: str) -> str | None:
    """The pattern in the syntax of the schema validator, or None if it is not valid."""
    # Even a short repeat of a large class, such as `\p{L}{1,256}`, is too much to copy.
    for max_unrolled in (_MAX_UNROLLED, 1):
        with suppress(ValueError, RecursionError):
            translated = _Translator(pattern, max_unrolled=max_unrolled).translate()
            jsonschema_rs.Draft202012Validator({"pattern": translated})
            return translated
    return None


def for_python(pattern: str) -> str:
    """The pattern in Python's syntax, to be parsed and never run. One that is not valid is empty."""
    try:
        return _Translator(pattern, python=True).translate()
    except (ValueError, RecursionError):
        return ""


@lru_cache(maxsize=256)
def _matcher(translated: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator({"pattern": translated})


class _Translator:
    """Reads a pattern from left to right. Raises ValueError for one that is not valid."""

    def __init__(self, pattern: str, *, python: bool = False, max_unrolled: int = _MAX_UNROLLED) -> None:
        self._pattern = pattern
        self._python = python
        self._max_unrolled = max_unrolled
        self._at = 0
        self._groups = [found[2] for found in _GROUPS.finditer(pattern) if found[1]]  # each one's name
        self._opened = 0
        self._closed: set[int] = set()
        self._dot = _DOT
        self._looks_around = False

    def translate(self) -> str:
        translated = self._sequence()
        if self._at < len(self._pattern):
            raise ValueError("a parenthesis closes nothing")
        if self._looks_around and not self._python:
            return _TOO_LONG + translated
        return translated

    def _peek(self) -> str:
        return self._pattern[self._at : self._at + 1]

    def _next(self) -> str:
        if not (character := self._peek()):
            raise ValueError("the pattern ends too early")
        self._at += 1
        return character

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self._pattern, self._at):
            self._at = found.end()
        return found

    def _sequence(self) -> str:
        terms = []
        while self._peek() not in ("", ")"):
            if self._peek() == "|":
                terms.append(self._next())
            else:
                terms.append(self._quantified(self._atom()))
        return "".join(terms)

    def _quantified(self, atom: str) -> str:
        quantifier = self._take(_QUANTIFIER)
        if not quantifier:
            return atom
        counts = [int(count) for count in quantifier.groups() if count]
        if counts != sorted(counts):
            raise ValueError("the counts of a repeat are out of order")
        if atom in ("", "^", "$") or atom.startswith(_LOOKAROUNDS):  # it takes no text, so once is enough
            optional = quantifier[0][0] in "*?" or counts[:1] == [0]
            return "" if optional else atom
        if max(counts, default=0) > self._max_unrolled and not self._python:
            return f"(?:{atom}(?=)){quantifier[0]}"  # with a lookahead in it, the engine counts instead
        return atom + quantifier[0]

    def _atom(self) -> str:
        if start := self._take(_GROUP_START):
            return self._group(start[0])
        if self._take(_QUANTIFIER):
            raise ValueError("there is nothing to repeat")
        character = self._next()
        if character in "^$":
            return character
        if character == ".":
            return self._dot
        if character == "[":
            return self._class()
        if character == "\\":
            return self._escape()
        return _one_of([(ord(character), ord(character))])

    def _group(self, start: str) -> str:
        number = 0
        if start == "(" or (start.endswith(">") and start != "(?>"):
            self._opened += 1
            start, number = "(", self._opened
        self._looks_around |= start in _LOOKAROUNDS
        outer_dot = self._dot
        if "s" in start:
            self._dot = _ANY if "s" in start.partition("-")[0] else _DOT
        if start.endswith(")"):  # flags, as other languages set them
            return start
        inner = self._sequence()
        self._next()
        self._dot = outer_dot
        self._closed.add(number)
        return f"{start}{inner})"

    def _escape(self) -> str:
        if self._peek() in _ANCHORS:
            return _ANCHORS[self._next()]
        if self._peek() in _BOUNDARIES:
            self._looks_around = True
            return _BOUNDARIES[self._next()]
        if (reference := self._reference()) is not None:
            return reference
        member = self._escaped_member()
        return f"[{member}]" if isinstance(member, str) else _one_of(member)

    def _reference(self) -> str | None:
        found = _REFERENCE.match(self._pattern, self._at)
        if not found:
            return None
        if found[2] in filter(None, self._groups):
            number = self._groups.index(found[2]) + 1
        elif found[1] and int(found[1]) <= len(self._groups):
            number = int(found[1])
        else:
            return None
        self._at = found.end()
        if number not in self._closed:  # a group that has matched nothing yet counts as empty
            return ""
        self._looks_around = True
        return f"(?:\\{number})" if self._python else f"(?:(?({number})\\{number}))"

    def _class(self) -> str:
        negated = self._peek() == "^"
        self._at += negated
        members: list[_Ranges | str] = []
        while self._peek() != "]":
            members += self._class_range()
        self._next()
        ranges = [each for member in members if not isinstance(member, str) for each in member]
        properties = "".join(member for member in members if isinstance(member, str))
        if not negated and not properties:
            return _one_of(ranges)
        if inner := _spell_ranges(ranges) + properties:
            return f"[^{inner}]" if negated else f"[{inner}]"
        return _ANY

    def _class_range(self) -> list[_Ranges | str]:
        first = self._class_member()
        if self._peek() != "-" or self._pattern.startswith("-]", self._at):
            return [first]
        self._next()
        last = self._class_member()
        low, high = _single(first), _single(last)
        if low is None or high is None:  # as in `[\w-.]`, the dash is then itself
            return [first, [(ord("-"), ord("-"))], last]
        if low > high:
            raise ValueError("a range is out of order")
        return [[(low, high)]]

    def _class_member(self) -> _Ranges | str:
        character = self._next()
        return self._escaped_member() if character == "\\" else [(ord(character), ord(character))]

    def _escaped_member(self) -> _Ranges | str:
        """What follows a backslash: code points, or else a Unicode property as it stands in a class."""
        if found := self._take(_PROPERTY):
            name = found[1] or found[2]
            if not self._python:
                return f"\\{found[0][0]}{{{name}}}"
            if found[0][0] == "P":
                return "0-9" if name[0] == "L" else "a-z"
            return _SOME_MEMBERS.get(name) or _SOME_MEMBERS.get(name[0], "a-z")
        if ranges := _CLASSES.get(self._peek().lower()):
            return ranges if self._next().islower() else _complement(ranges)
        code = self._escaped_code()
        return [(code, code)]

    def _escaped_code(self) -> int:
        if found := self._take(_CODE):
            code = int(found[1] or found[2] or found[3], 16)
            if _HIGH <= code < _LOW and (low := self._take(_LOW_SURROGATE)):
                return _paired(code, int(low[1], 16))
            return code
        if found := self._take(_OCTAL):
            return int(found[0], 8)
        if found := self._take(_CONTROL):
            return ord(found[1]) % 32
        if self._peek() == "c":
            return ord("\\")
        character = self._next()
        return 0x8 if character == "b" else _CONTROLS.get(character, ord(character))


def _single(member: _Ranges | str) -> int | None:
    return member[0][0] if isinstance(member, list) and len(member) == 1 and len({*member[0]}) == 1 else None


def _paired(high: int, low: int) -> int:
    return 0x10000 + (high - _HIGH) * 0x400 + (low - _LOW)


def _complement(ranges: _Ranges) -> _Ranges:
    starts = [0, *(high + 1 for _, high in ranges)]
    ends = [*(low - 1 for low, _ in ranges), _LAST]
    return list(zip(starts, ends, strict=True))


def _one_of(ranges: _Ranges) -> str:
    """A class. In `[\\uD800-\\uDBFF][\\uDC00-\\uDFFF]`, the first half takes the whole character."""
    if ranges and all(low >= _LOW and high < _PAST_SURROGATES for low, high in ranges):
        return ""
    led = [
        (_paired(low, _LOW), _paired(min(high, _LOW - 1), _PAST_SURROGATES - 1))
        for low, high in ranges
        if _HIGH <= low < _LOW
    ]
    inner = _spell_ranges(ranges + led)
    if not inner:
        return _NOTHING
    return inner if _single(ranges + led) is not None else f"[{inner}]"


def _spell_ranges(ranges: _Ranges) -> str:
    """The inside of a class, without the surrogates, which no text holds."""
    pieces = [
        piece
        for low, high in ranges
        for piece in ((low, min(high, _HIGH - 1)), (max(low, _PAST_SURROGATES), high))
        if piece[0] <= piece[1]
    ]
    return "".join(_spell(low) if low == high else f"{_spell(low)}-{_spell(high)}" for low, high in pieces)


def _spell(code: int) -> str:
    character = chr(code)
    if character.isascii() and character.isalnum():
        return character
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
