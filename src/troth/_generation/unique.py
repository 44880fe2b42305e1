"""Keys and names that nothing on the server has yet, so that no write lands on what is someone else's."""

import re
from contextlib import suppress
from uuid import UUID, uuid4

from troth._inference import Outline, Unsatisfiable, sample
from troth._inference.names import words
from troth._json import Json
from troth.checking import Run

PREFIX = "troth"
_SAMPLED = re.compile(r"[A-Za-z]{3,}[ .-][A-Za-z]{3,}(@example\.com)?")
_NAMING = {"name", "title", "label", "tag", "slug", "key", "username", "login", "handle", "email"}


def fresh(run: Run, outline: Outline, name: str = "") -> Json:
    """None if the schema leaves too little room to be sure."""
    # Only in a world of its own can a run use the same keys whenever it has the same seed.
    unique = UUID(int=run.random.getrandbits(128), version=4) if run.has_own_world else uuid4()
    number, letters = 10**9 + unique.int % 10**9, "".join(chr(97 + int(each, 16)) for each in unique.hex[:12])
    texts = [PREFIX + unique.hex[:10], str(unique), letters, letters.upper(), unique.hex, str(number)]
    if (outline.first("format") or "").endswith("email") or name.lower().endswith("email"):
        texts.insert(0, f"{texts[0]}@example.com")
    candidates: list[Json] = [*texts, number]
    with suppress(Unsatisfiable):
        made = sample(outline, str(unique), role="request", name="id", examples=False)
        candidates += [made] if len(str(made)) >= 16 and not outline.values else []
    return next((each for each in candidates if outline.accepts(each, "request")), None)


def is_long(key: Json) -> bool:
    """Whether it is too unlikely to be the key of something else by accident."""
    return len(str(key)) >= (15 if str(key).isdecimal() else 8)


def made_unique(run: Run, outline: Outline, name: str, value: Json) -> Json:
    """A server may refuse a name that is taken, or answer with the thing that has it."""
    if not isinstance(value, str) or outline.values:
        return value
    sampled = _SAMPLED.fullmatch(value)
    on_a_bound = len(value) in (outline.first("minLength"), outline.first("maxLength"))
    other = fresh(run, outline, name) if sampled or _NAMING.intersection(words(name)[-1:]) else None
    if not isinstance(other, str):
        return value
    if on_a_bound:
        other = other.ljust(len(value), "x") if len(value) >= len(other) else value
    elif not sampled and not value.isalpha():
        other += value  # what is odd in a random name stays
    return other if outline.accepts(other, "request") else value
