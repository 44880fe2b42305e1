"""Tours: related operations that one task calls in turn, so that they share what is made for them."""

from collections import defaultdict
from collections.abc import Iterable

from troth._gate.effects import Kind, guess_effects, kind_of
from troth._gate.slots import slots_of
from troth._inference.routes import Route, route
from troth.spec import Operation, Spec

USUAL_LENGTH = 20  # operations. Those of one collection stay together, however many they are.


def tours(spec: Spec, operations: Iterable[Operation]) -> list[list[Operation]]:
    """Each has its creates first, then its reads, its changes and its deletes. The longest comes first."""
    by_root: dict[Route, dict[Route, list[Operation]]] = defaultdict(lambda: defaultdict(list))
    for operation in operations:
        own_route, slots = route(operation.path), slots_of(spec).of(operation)
        root = slots[0].base if slots else own_route[:1]
        branch = own_route[len(slots[0].route) :][:1] if slots else ()
        by_root[root][branch].append(operation)
    found: list[list[Operation]] = []
    for branches in by_root.values():
        found.append([])
        for group in branches.values():
            if found[-1] and len(found[-1]) + len(group) > USUAL_LENGTH:
                found.append([])
            found[-1] += group
    ordered = [sorted(each, key=lambda operation: _turn(spec, operation)) for each in found]
    return sorted(ordered, key=len, reverse=True)


def _turn(spec: Spec, operation: Operation) -> tuple[int, int]:
    """A parent is made before its children, and changed or deleted after them."""
    effects, depth = guess_effects(operation), len(route(operation.path))
    if effects == {"read"}:
        return 1, depth
    if "delete" in effects:
        return 3, -depth
    if kind_of(spec, operation) is Kind.CREATE:
        return 0, depth
    return 2, -len(slots_of(spec).of(operation))
