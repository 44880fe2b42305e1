"""Paths as a tree of collections, their items and what hangs below those."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeAlias

from troth._inference import corrections
from troth._inference.names import singular
from troth.spec import Operation, Spec
from troth.spec.routing import VARIABLE, route_of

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


@dataclass
class Group:
    """The operations that may belong to one collection."""

    base: Route
    on_base: list[Operation] = field(default_factory=list)  # /pets
    on_item: list[Operation] = field(default_factory=list)  # /pets/{id}
    beside: list[Operation] = field(default_factory=list)  # /pets/search
    below: list[Operation] = field(default_factory=list)  # /pets/{id}/adopt
    stated: list[Operation] = field(default_factory=list)  # given their role by an extension

    @property
    def noun(self) -> str:
        return next((segment for segment in reversed(self.base) if segment != ANY), "item")


def group_operations(spec: Spec) -> list[Group]:
    """An operation may be in several groups. The likelier owner comes first: the one with the longer path."""
    found: dict[Route, dict[str, list[Operation]]] = defaultdict(lambda: defaultdict(list))
    for operation in spec.operations.values():
        stated = corrections.correction(operation, corrections.STATE, corrections.State)
        if stated is False:
            continue
        own = route(operation.path)
        if stated and (stated.role or stated.collection):
            if not stated.role:
                raise corrections.wrong(operation, corrections.STATE, "a `collection` needs a `role`")
            base = route(stated.collection) if stated.collection else own[:-1] if own[-1:] == (ANY,) else own
            found[base]["stated"].append(operation)
        elif own[-1:] == (ANY,):
            found[own[:-1]]["on_item"].append(operation)
        else:
            found[own]["on_base"].append(operation)
            if own[-2:-1] == (ANY,):
                found[own[:-2]]["below"].append(operation)
            elif own:
                found[own[:-1]]["beside"].append(operation)
    groups = [Group(base, **lists) for base, lists in found.items()]
    return sorted(groups, key=lambda group: (not (group.on_item or group.stated), -len(group.base)))
