"""What a job says of its own output."""

from troth._inference.names import singular, words

_COUNTING = {"count", "total", "num", "number", "of"}
_UNITS = {"rows", "records", "items", "lines"}
_OTHERS = {"max", "min", "limit", "failed", "error", "retry", "attempt", "id", "version", "last", "page"}
ENVELOPES = ("data", "result")
ROWS = ("row", "record", "line")  # of an output that is a bare list or a table


def counted_by(field: str) -> str | None:
    """What a number such as `row_count` counts, in the singular. It is empty if the name does not say."""
    parts = words(field)
    if _OTHERS.intersection(parts) or ({"count", "total"} | _UNITS).isdisjoint(parts):
        return None
    return singular("_".join(word for word in parts if word not in _COUNTING))
