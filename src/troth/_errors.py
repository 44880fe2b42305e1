"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class TrothError(Exception):
    """troth could not do what was asked. The message names the cause, and the exit status is 2."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> TrothError:
    """The error for a mistyped name, with the nearest right one or else all of them."""
    names = sorted(known)
    if close := get_close_matches(name, names, n=1):
        return TrothError(f"Unknown {kind} {name!r}. Did you mean {close[0]!r}?")
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return TrothError(
        f"Unknown {kind} {name!r}. " + (f"Choose from: {listed}." if names else "There are none.")
    )


def explain_error(error: BaseException) -> str:
    """What to tell the user. For a bug of ours, that includes where it is."""
    if isinstance(error, TrothError | OSError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    from traceback import extract_tb

    place = extract_tb(error.__traceback__)[-1]
    return f"troth failed at {place.filename}:{place.lineno}: {type(error).__name__}: {error}"


def printable(text: str) -> str:
    """One line of text from a user or a server, with its control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
