"""Places inside a JSON value."""

from typing import TypeAlias

from troth._json import Json

# The keys that lead to a value. The index 0 stands for the items of a list, and () is the whole.
Place: TypeAlias = tuple[str | int, ...]


def pluck(value: Json, place: Place | None) -> Json:
    """What is at a place, or None."""
    if place is None:
        return None
    for key in place:
        if isinstance(key, int):
            if not isinstance(value, list) or key >= len(value):
                return None
            value = value[key]
        elif isinstance(value, dict):
            value = value.get(key)
        else:
            return None
    return value


def put(whole: Json, place: Place, value: Json, kind: type[dict[str, Json]] = dict) -> Json:
    """A copy of the whole with a value at a place. The objects on the way there are of the given kind."""
    if not place:
        return value
    key = place[0]
    inner = put(pluck(whole, place[:1]), place[1:], value, kind)
    if isinstance(key, int):
        return [inner]
    return kind({**whole, key: inner} if isinstance(whole, dict) else {key: inner})


def format_place(place: Place) -> str:
    return "".join("[]" if isinstance(key, int) else f".{key}" for key in place).lstrip(".") or "the body"
