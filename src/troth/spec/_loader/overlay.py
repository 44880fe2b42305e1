"""OpenAPI Overlays: corrections to a document, each with its reason."""

from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import NamedTuple

from troth._errors import TrothError
from troth._json import Json, encode
from troth.spec._loader import limits
from troth.spec._loader import parse as parsing


def apply_overlay(document: Json, overlay: Json, source: str, text: str = "") -> None:
    """Change the document in place. The overlay's `text` serves to give an error its line."""
    actions = overlay.get("actions") if isinstance(overlay, dict) else None
    if not isinstance(actions, list):
        raise TrothError(f"{source}:1: an overlay needs a list of `actions`.")
    budget = limits.MOST_REPEATED
    steps = limits.MOST_STEPS + limits.STEPS_PER_VALUE * limits.values_in(encode(document))
    for index, action in enumerate(actions):
        try:
            budget -= _apply(document, action, budget, steps)
        except TrothError as error:
            keys = ("actions", str(index))
            line = parsing.lines_of(text, [keys]).get(keys)
            place = f"{source}:{line}" if line else source
            raise TrothError(f"{place}: action {index + 1} {error}") from None


def _apply(document: Json, action: Json, budget: int, steps: int) -> int:
    """Gives how many values it added."""
    if not isinstance(action, dict) or not isinstance(action.get("target"), str):
        raise TrothError("has no `target`.")
    matches = _find(action["target"], document, steps)
    if not matches:  # the document has changed, and the correction is stale
        raise TrothError(f"matches nothing: {action['target']}")
    if action.get("remove") is True:
        _remove(matches)
        return 0
    if "update" in action:
        update = action["update"]
    elif "copy" not in action:
        raise TrothError("has no `update`, `copy` or `remove`.")
    elif len(copied := _find(str(action["copy"]), document, steps)) == 1:
        update = copied[0].value
    else:
        raise TrothError(f"must copy one value, and matches {len(copied)}.")
    if (added := limits.values_in(encode(update)) * len(matches)) > budget:
        raise TrothError(f"makes the overlay add more than {limits.MOST_REPEATED:,} values.")
    _update(matches, deepcopy(update))  # a copy may be part of its own target
    return added


class _Match(NamedTuple):
    keys: tuple[str | int, ...]
    owner: Json  # None for the whole document
    value: Json


def _find(path: str, document: Json, steps: int) -> list[_Match]:
    from troth.spec._loader.jsonpath import select  # only a document with overlays should pay for the library

    return [
        _Match(keys, reduce(getitem, keys[:-1], document) if keys else None, reduce(getitem, keys, document))
        for keys in select(path, document, steps)
    ]


def _remove(matches: list[_Match]) -> None:
    # Backwards, so that removing one item of a list does not move the next.
    for match in sorted(matches, key=lambda m: [(isinstance(key, str), key) for key in m.keys], reverse=True):
        if match.owner is None:
            raise TrothError("would remove the whole document.")
        del match.owner[match.keys[-1]]


def _update(matches: list[_Match], update: Json) -> None:
    for keys, owner, value in matches:
        if isinstance(value, list):
            value.extend(deepcopy(update if isinstance(update, list) else [update]))
        elif not isinstance(value, dict):
            owner[keys[-1]] = deepcopy(update)
        elif isinstance(update, dict):
            _merge(value, update)
        else:
            raise TrothError("must update an object with an object.")


def _merge(target: dict[str, Json], update: dict[str, Json]) -> None:
    for key, value in update.items():
        present = target.get(key)
        if isinstance(present, dict) and isinstance(value, dict):
            _merge(present, value)
        elif isinstance(present, list) and isinstance(value, list):
            present.extend(deepcopy(value))
        else:
            target[key] = deepcopy(value)
