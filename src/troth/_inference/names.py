"""Names as authors spell them: `petId`, `pet_id` and `Pet-ID` are one name."""

import re
from collections.abc import Iterable
from functools import lru_cache

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_PLURALS = (
    (r"people$", "person"),
    (r"children$", "child"),
    (r"ies$", "y"),
    (r"(ss|x|ch|sh|tus|ias)es$", r"\1"),
    (r"(?<!s)(?<!tu)(?<!ia)s$", ""),
)


@lru_cache(maxsize=2**14)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=2**14)
def plain(name: str) -> str:
    return "".join(words(name)) or name


@lru_cache(maxsize=2**12)
def singular(name: str) -> str:
    for plural, ending in _PLURALS:
        if re.search(plural, plain(name)):
            return re.sub(plural, ending, plain(name))
    return plain(name)


def mentions(text: str, name: str) -> bool:
    """Whether a text has a name's words in a row, in any spelling."""
    return f" {' '.join(words(name))} " in f" {' '.join(words(text))} "


def find(names: Iterable[str], *wanted: str) -> str | None:
    """The name that spells the earliest of the wanted ones."""
    spelled = {plain(name): name for name in reversed(list(names))}
    return next((spelled[plain(each)] for each in wanted if plain(each) in spelled), None)
