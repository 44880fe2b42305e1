"""How a request asks for a list in some order."""

import re
from collections.abc import Iterable

from troth._inference.names import find, plain, words

# The parameters that name a field, a direction or both, as `plain` spells them.
_FIELDS = ("sort", "sortby", "orderby", "ordering", "sortfield", "sortkey", "sorting", "order")
_TURNS = ("direction", "dir", "sortorder", "sortdirection", "sortdir", "orderdirection", "orderdir")
ORDERS = (*_FIELDS, *_TURNS)
_DIRECTIONS = {"asc": False, "ascending": False, "desc": True, "descending": True}


def is_ordering(parameter: str) -> bool:
    return plain(parameter) in ORDERS


def direction_of(text: str) -> bool | None:
    """Whether `-name`, `name:desc`, `NAME_DESC` or `desc` says descending. None if it says neither."""
    first = re.split(r",(?!\s*(?i:asc|desc)(?:ending)?\b)", text)[0].strip()
    if first[:1] in ("-", "+"):
        return first[0] == "-"
    parts = words(first)
    return next((_DIRECTIONS[word] for word in (*parts[-1:], *parts[:1]) if word in _DIRECTIONS), None)


def field_of(text: str, fields: Iterable[str]) -> str | None:
    """The first field that a value of such a parameter names."""
    parts = words(text.partition(",")[0])
    name = "".join(word for word in parts if word not in _DIRECTIONS)
    return find(fields, "".join(parts), name, f"{name}at") if name else None
