"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class TrothError(Exception):
    """troth could not do what was asked. The message names the cause, and the exit status is 2."""


def unknown(kind: str, name: str, known: Iterable[str]) -> TrothError:
    """The error for a mistyped name, with the nearest right one or else all of them."""
    names = sorted(known)
    if close := get_close_matches(name, names, n=1):
        return TrothError(f"Unknown {kind} {name!r}. Did you mean {close[0]!r}?")
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return TrothError(
        f"Unknown {kind} {name!r}. " + (f"Choose from: {listed}." if names else "There are none.")
    )


def printable(text: str) -> str:
    """One line of text from a user or a server, with its control characters spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
