"""Header lines as a mapping."""

from collections.abc import Iterable, Mapping
from sys import intern

# RFC 9110 lets repeated lines be joined by commas, but for these. A cookie's date has a comma of its own.
_SEPARATORS = {"cookie": "; ", "set-cookie": "\n"}


def fold_headers(lines: Iterable[tuple[str, str]]) -> dict[str, str]:
    """One value for each name, in lower case. Several `Set-Cookie` lines stay lines of that value."""
    headers: dict[str, str] = {}
    for spelled, value in lines:
        name = intern(spelled.lower())
        if name in headers:
            headers[name] += _SEPARATORS.get(name, ", ") + value
        else:
            headers[name] = value
    return headers


def header_lines(headers: Mapping[str, str]) -> Iterable[tuple[str, str]]:
    """Folded headers, with each `Set-Cookie` on a line of its own again."""
    if "set-cookie" not in headers:
        return headers.items()
    return [(name, line) for name, value in headers.items() for line in value.split("\n")]
