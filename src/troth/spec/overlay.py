"""OpenAPI Overlays: corrections to a document, each with its reason."""

from __future__ import annotations

from copy import deepcopy
from typing import TYPE_CHECKING

from troth.errors import TrothError
from troth.jsontext import Json, encode
from troth.spec import limits, parsing

if TYPE_CHECKING:
    import jsonpath


def apply_overlay(document: Json, overlay: Json, source: str, text: str = "") -> None:
    """Change the document in place. The overlay's `text` serves to give an error its line."""
    actions = overlay.get("actions") if isinstance(overlay, dict) else None
    if not isinstance(actions, list):
        raise TrothError(f"{source}:1: an overlay needs a list of `actions`.")
    budget = limits.MOST_REPEATED
    for index, action in enumerate(actions):
        try:
            budget -= _apply(document, action, budget)
        except TrothError as error:
            keys = ("actions", str(index))
            line = parsing.lines_of(text, [keys]).get(keys)
            place = f"{source}:{line}" if line else source
            raise TrothError(f"{place}: action {index + 1} {error}") from None


def _apply(document: Json, action: Json, budget: int) -> int:
    """Gives how many values it added."""
    if not isinstance(action, dict) or not isinstance(action.get("target"), str):
        raise TrothError("has no `target`.")
    matches = _find(action["target"], document)
    if not matches:  # the document has changed, and the correction is stale
        raise TrothError(f"matches nothing: {action['target']}")
    if action.get("remove") is True:
        _remove(matches)
        return 0
    if "update" in action:
        update = action["update"]
    elif "copy" not in action:
        raise TrothError("has no `update`, `copy` or `remove`.")
    elif len(copied := _find(str(action["copy"]), document)) == 1:
        update = copied[0].obj
    else:
        raise TrothError(f"must copy one value, and matches {len(copied)}.")
    if (added := limits.values_in(encode(update)) * len(matches)) > budget:
        raise TrothError(f"makes the overlay add more than {limits.MOST_REPEATED:,} values.")
    _update(matches, deepcopy(update))  # a copy may be part of its own target
    return added


def _find(path: str, document: Json) -> list[jsonpath.JSONPathMatch]:
    import jsonpath  # only a document with overlays should pay for it

    try:
        found = {match.parts: match for match in jsonpath.finditer(path, document, strict=True)}
    except jsonpath.JSONPathError as error:
        raise TrothError(f"has a target that is not JSONPath: {error.message}") from None
    except (ValueError, OverflowError, RecursionError):
        raise TrothError("has a target that is too long, or holds a number that cannot be used.") from None
    # The library slices text too, which JSONPath does not.
    return [match for match in found.values() if not (match.parent and isinstance(match.parent.obj, str))]


def _remove(matches: list[jsonpath.JSONPathMatch]) -> None:
    # Backwards, so that removing one item of a list does not move the next.
    for match in sorted(matches, key=lambda m: [(isinstance(p, str), p) for p in m.parts], reverse=True):
        owner: Json = match.parent
        if owner is None:
            raise TrothError("would remove the whole document.")
        del owner.obj[match.parts[-1]]


def _update(matches: list[jsonpath.JSONPathMatch], update: Json) -> None:
    for match in matches:
        owner: Json = match.parent
        if isinstance(match.obj, list):
            match.obj.extend(deepcopy(update if isinstance(update, list) else [update]))
        elif not isinstance(match.obj, dict):
            owner.obj[match.parts[-1]] = deepcopy(update)
        elif isinstance(update, dict):
            _merge(match.obj, update)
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
