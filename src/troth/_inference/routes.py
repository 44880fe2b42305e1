"""Paths with their spelling taken out, so that they can be compared."""

import re
from typing import TypeAlias

from troth._inference.names import singular
from troth.spec._routing import VARIABLE, route_of

# A path's segments with the spelling taken out: `/Pets/{petId}/` and `/pet/{id}` are both ("pet", "{}").
Route: TypeAlias = tuple[str, ...]
ANY = "{}"


def route(path: str) -> Route:
    bare = re.sub(r"\.(json|\{format\})$", "", route_of(path))
    segments = re.split(r"/|(?<=.):(?=\w+$)", bare)  # `/jobs/{id}:cancel` is like `/jobs/{id}/cancel`
    return tuple(ANY if VARIABLE.search(each) else singular(each) for each in segments if each)


def variables(path: str) -> list[str]:
    """One name for each variable segment of the route."""
    bare = route_of(path).removesuffix(".{format}")
    return [found[0] for segment in bare.split("/") if (found := VARIABLE.findall(segment))]


def noun_of(own: Route) -> str:
    """What the things at a route are called, in the singular."""
    return next((segment for segment in reversed(own) if segment != ANY), "item")
