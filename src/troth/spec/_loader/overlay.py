"""OpenAPI Overlays: corrections to a document, each with its reason."""

from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import NamedTuple

from troth._errors import TrothError
from troth._json import Json, encode_json
from troth.spec._flaws import Place
from troth.spec._loader import limits, parse


class _Match(NamedTuple):
    keys: tuple[str | int, ...]
    owner: Json  # None for the whole document
    value: Json


def apply_overlay(document: Json, overlay: Json, source: str, text: str = "") -> list[tuple[Place, str]]:
    """Change the document in place, as Overlay 1.1 says. Gives a flaw for each target that matches nothing.

    The overlay's `text` serves to give an error its line.
    """
    actions = overlay.get("actions") if isinstance(overlay, dict) else None
    if not isinstance(actions, list):
        raise TrothError(f"{source}:1: an overlay needs a list of `actions`.")
    budget = limits.MAX_REPEATED
    steps = limits.MAX_STEPS + limits.STEPS_PER_VALUE * limits.values_in(encode_json(document))
    # Version 1.0 leaves such merges open, and `type: [string, "null"]` in place of `type: string` is usual.
    lists_replace = str(overlay.get("overlay")).startswith("1.0")
    flaws: list[tuple[Place, str]] = []
    for index, action in enumerate(actions):
        keys = ("actions", str(index))
        try:
            if not isinstance(action, dict) or not isinstance(action.get("target"), str):
                raise TrothError("has no `target`.")
            if matches := _find(action["target"], document, steps):
                budget -= _apply(document, action, matches, budget, steps, lists_replace)
            else:
                flaws.append(((source, *keys), f"the target matches nothing: {action['target']}"))
        except TrothError as error:
            line = parse.lines_of(text, [keys]).get(keys)
            place = f"{source}:{line}" if line else source
            raise TrothError(f"{place}: action {index + 1} {error}") from None
    return flaws


def _apply(
    document: Json, action: Json, matches: list[_Match], budget: int, steps: int, lists_replace: bool
) -> int:
    """Gives how many values it added."""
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
    if (added := limits.values_in(encode_json(update)) * len(matches)) > budget:
        raise TrothError(f"makes the overlay add more than {limits.MAX_REPEATED:,} values.")
    _update(matches, deepcopy(update), lists_replace)  # a copy may be part of its own target
    return added


def _find(path: str, document: Json, steps: int) -> list[_Match]:
    from troth.spec._loader.jsonpath import select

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


def _update(matches: list[_Match], update: Json, lists_replace: bool) -> None:
    if len({_kind(match.value) for match in matches}) > 1:
        raise TrothError("must match only objects, only lists or only plain values.")
    for keys, owner, value in matches:
        if isinstance(value, list):
            value.extend(deepcopy(update if isinstance(update, list) else [update]))
        elif _kind(value) != _kind(update):
            raise TrothError(f"must update {_kind(value)} with {_kind(value)}.")
        elif isinstance(value, dict):
            _merge(value, update, lists_replace)
        else:
            owner[keys[-1]] = update


def _merge(target: dict[str, Json], update: dict[str, Json], lists_replace: bool) -> None:
    for key, value in update.items():
        present = target.get(key)
        replaces = lists_replace and isinstance(value, list) and not isinstance(present, dict)
        if key in target and _kind(present) != _kind(value) and not replaces:
            raise TrothError(
                f"cannot merge {_kind(value)} into {key!r}, which is {_kind(present)}. Remove that first."
            )
        if isinstance(present, dict):
            _merge(present, value, lists_replace)
        elif isinstance(present, list):
            present.extend(deepcopy(value))
        else:
            target[key] = deepcopy(value)


def _kind(value: Json) -> str:
    if isinstance(value, dict):
        return "an object"
    return "a list" if isinstance(value, list) else "a plain value"
