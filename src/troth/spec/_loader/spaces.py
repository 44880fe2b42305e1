"""No-break spaces, which come with text that was copied from a page, and look like any other space."""

import re

_NO_BREAK = re.compile("[\u00a0\u2007\u202f]")
# Where YAML needs a real space: in the indent, after a dash, and on either side of a key's colon.
_IN_LAYOUT = re.compile(rf"[ -]*+(?:[^\s:#]++:?)?{_NO_BREAK.pattern}")
_IN_KEY = re.compile(rf"-?{_NO_BREAK.pattern}|[^\s:]++(?::{_NO_BREAK.pattern}|{_NO_BREAK.pattern}$)")


def blame_space(text: str) -> str | None:
    """The cause to give for an error, if the text at fault holds a no-break space."""
    if found := _NO_BREAK.search(text):
        return f"has a no-break space (U+{ord(found[0]):04X}); type an ordinary space in its place"
    return None


def blame_yaml_line(line: str) -> str | None:
    """The same for a line of YAML near an error, whose values may rightly hold such spaces."""
    return blame_space(line) if _IN_LAYOUT.match(line) else None


def blame_yaml_scalar(text: str) -> str | None:
    """The same for unquoted text that begins a line, which YAML would quietly take for a name or a value."""
    return blame_space(text) if _IN_KEY.match(text) else None
