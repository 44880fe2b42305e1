"""OpenAPI Overlays: corrections to a document, each with its reason."""

from __future__ import annotations

from copy import deepcopy
from typing import TYPE_CHECKING

from troth.errors import TrothError
from troth.jsontext import Json

if TYPE_CHECKING:
    import jsonpath


def apply_overlay(document: Json, overlay: Json, source: str) -> None:
    """Change the document in place. An action that matches nothing is stale, and so an error."""
    actions = overlay.get("actions") if isinstance(overlay, dict) else None
    if not isinstance(actions, list):
        raise TrothError(f"{source}: an overlay needs a list of `actions`.")
    import jsonpath  # only a document with overlays should pay for it

    for number, action in enumerate(actions, start=1):
        place = f"{source}: action {number}"
        if not isinstance(action, dict) or not isinstance(action.get("target"), str):
            raise TrothError(f"{place} has no `target`.")
        try:
            matches = list(jsonpath.finditer(action["target"], document, strict=True))
            copied = jsonpath.findall(str(action["copy"]), document, strict=True) if "copy" in action else []
        except jsonpath.JSONPathError as error:
            raise TrothError(f"{place} has a target that is not JSONPath: {error.message}") from None
        if not matches:
            raise TrothError(f"{place} matches nothing: {action['target']}")
        matches = list({match.parts: match for match in matches}.values())
        if action.get("remove"):
            _remove(matches, place)
        elif "update" in action:
            _update(matches, action["update"], place)
        elif len(copied) == 1:
            _update(matches, deepcopy(copied[0]), place)
        elif "copy" in action:
            raise TrothError(f"{place} must copy one value, and matches {len(copied)}.")
        else:
            raise TrothError(f"{place} has no `update`, `copy` or `remove`.")


def _remove(matches: list[jsonpath.JSONPathMatch], place: str) -> None:
    # Backwards, so that removing one item of a list does not move the next.
    for match in sorted(matches, key=lambda m: [(isinstance(p, str), p) for p in m.parts], reverse=True):
        owner: Json = match.parent
        if owner is None:
            raise TrothError(f"{place} would remove the whole document.")
        del owner.obj[match.parts[-1]]


def _update(matches: list[jsonpath.JSONPathMatch], update: Json, place: str) -> None:
    for match in matches:
        owner: Json = match.parent
        if isinstance(match.obj, list):
            match.obj.extend(deepcopy(update if isinstance(update, list) else [update]))
        elif not isinstance(match.obj, dict):
            owner.obj[match.parts[-1]] = deepcopy(update)
        elif isinstance(update, dict):
            _merge(match.obj, update)
        else:
            raise TrothError(f"{place} must update an object with an object.")


def _merge(target: dict[str, Json], update: dict[str, Json]) -> None:
    for key, value in update.items():
        present = target.get(key)
        if isinstance(present, dict) and isinstance(value, dict):
            _merge(present, value)
        elif isinstance(present, list) and isinstance(value, list):
            present.extend(deepcopy(value))
        else:
            target[key] = deepcopy(value)
