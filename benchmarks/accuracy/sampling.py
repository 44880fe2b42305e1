import hashlib
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def sample(things: Iterable[T], size: int | None, seed: int = 0) -> list[T]:
    """Each thing draws a lot of its own, so adding or removing one leaves the rest of a sample alone."""
    return sorted(things, key=lambda each: hashlib.sha256(f"{seed} {each}".encode()).digest())[:size]
