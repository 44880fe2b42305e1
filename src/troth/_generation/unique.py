"""Keys and names that nothing on the server has yet, so that no write lands on what is someone else's."""

import math
import re
import secrets
import string
from contextlib import suppress
from uuid import UUID, uuid4

from troth._gate.addresses import NOWHERE
from troth._gate.identifiers import NAMING
from troth._inference.names import words
from troth._json import Json
from troth._samples import Unsatisfiable, sample
from troth.checking._run import Run
from troth.spec._schema.view import SchemaView

PREFIX = "troth"
MARK = re.compile(PREFIX + "[0-9a-f]{10}")
_SAMPLED = re.compile(r"[A-Za-z]{3,}[ .-][A-Za-z]{3,}(@[a-z.]+)?")
_ALPHABETS = (string.digits, string.ascii_uppercase, string.ascii_lowercase)
_CODE = re.compile(r"(?=.*\d)[\w./-]+|[A-Z][A-Z_-]{3,}")
# Bits of chance in a value: enough that a server seldom has it, and enough that none has.
RARE, UNHEARD_OF = 20, 32
# The top of what a 32-bit column holds, which no counter that began at 1 is likely to have reached.
_NUMBERS = range(2_000_000_000, 2**31)


def fresh(run: Run, outline: SchemaView, name: str = "") -> Json:
    """A value that nothing has, noted as made up. None if the schema leaves too little room for one."""
    # Only in a world of its own can a run use the same keys whenever it has the same seed.
    unique = UUID(int=run.random.getrandbits(128), version=4) if run.has_own_world else uuid4()
    number = _NUMBERS[unique.int % len(_NUMBERS)]
    letters = "".join(chr(ord("a") + int(each, 16)) for each in unique.hex[:12])
    word = PREFIX + unique.hex[:10]
    candidates: list[Json] = [word, str(unique), letters, letters.upper(), unique.hex, str(number), number]
    if (outline.first("format") or "").endswith("email") or name.lower().endswith(("email", "emails")):
        candidates.insert(0, f"{word}@mail{NOWHERE}")
    with suppress(Unsatisfiable):
        made = sample(outline, str(unique), role="request", name="id", examples=False)
        if isinstance(made, str | int) and len(str(made)) >= 16 and not outline.values:
            candidates.append(made)
    candidates += [letters[:8], letters[:8].upper()]
    chosen = next((each for each in candidates if outline.accepts(each, "request")), None)
    if chosen is not None:
        run.own(word if str(chosen).startswith(word) else chosen)
    return chosen


def is_long(key: Json) -> bool:
    """Whether it is too unlikely to be the key of something else by accident."""
    return len(str(key)) >= (15 if str(key).isdecimal() else 8)


def made_unique(run: Run, outline: SchemaView, name: str, value: Json) -> Json:
    """A server may refuse a name that is taken, or answer with the thing that has it."""
    if not isinstance(value, str) or outline.values:
        return value
    sampled = _SAMPLED.fullmatch(value)
    on_a_bound = len(value) in (outline.first("minLength"), outline.first("maxLength"))
    other = fresh(run, outline, name) if sampled or NAMING.intersection(words(name)[-1:]) else None
    if not isinstance(other, str):
        return value
    if on_a_bound:
        other = other.ljust(len(value), "x") if len(value) >= len(other) else value
    elif not sampled and not value.isalpha() and "@" not in other:
        other += value  # what is odd in a random name stays
    return other if outline.accepts(other, "request") else value


def is_code(text: str) -> bool:
    """Whether it looks as if it follows a rule, as `AB-1234` does."""
    return bool(_CODE.fullmatch(text))


def look_alike(run: Run, text: str, least_bits: float, keep_letters: bool = False) -> str | None:
    """A text with the same pattern of digits, letters and signs. None if too few texts have that pattern."""
    chance = run.random if run.has_own_world else secrets.SystemRandom()
    alphabets = _ALPHABETS[:1] if keep_letters else _ALPHABETS
    choices = [next((each for each in alphabets if sign in each), sign) for sign in text]
    bits = sum(math.log2(len(each)) for each in choices)
    if bits < least_bits:
        return None
    other = "".join(map(chance.choice, choices))
    if bits >= UNHEARD_OF:
        run.own(other)
    return other
