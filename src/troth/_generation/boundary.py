"""Requests that differ from a plain one in one value, which sits on a bound or breaks one constraint."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from troth._generation.constraints import STATED, TYPED, Change, presence_changes, value_changes
from troth._inference.bodies import main_part
from troth._json import Json
from troth._samples import sample
from troth.checking._contract import Draft
from troth.spec import Operation, Upload
from troth.spec._places import Place
from troth.spec._schema.view import SchemaView, SchemaViews, type_of
from troth.spec._wire import media
from troth.spec._wire.styles import ABSENT

MAX_SPOTS = 400  # values of one operation, the shallowest first
MAX_ALTERNATIVES = 24
BROKEN_JSON = b'{"cut": "sho'
_PARTS = {"header": "headers", "cookie": "cookies", "querystring": "query"}  # as a draft names them


@dataclass(frozen=True)
class Location:
    """A value in a request, whether or not a plain request has it."""

    where: str
    place: Place  # which begins with the name, for a parameter
    trail: tuple[SchemaView, ...]  # of each value on the way there, and of the value itself
    required: bool


@dataclass(frozen=True)
class BoundaryCase:
    spot: Location
    change: Change

    def reach(self, draft: Draft, seed: str) -> None:
        """Give the draft a valid value at the spot."""
        replace(self, change=self.change._replace(apply=lambda value, _: value)).apply(draft, seed)

    def apply(self, draft: Draft, seed: str) -> None:
        """Raises Unsatisfiable."""
        if self.spot.where == "body":
            body = self._changed(ABSENT if draft.body is None else draft.body, self.spot.place, "", seed)
            if body is None:
                body = b"null"  # in a draft, None means no body
            draft.body = None if body is ABSENT else body
        else:
            values = getattr(draft, _PARTS.get(self.spot.where, self.spot.where))
            name = str(self.spot.place[0])
            values[name] = self._changed(values.get(name, ABSENT), self.spot.place[1:], name, seed)
            if values[name] is ABSENT:
                del values[name]

    def _changed(self, value: Json, rest: Place, name: str, seed: str) -> Json:
        outline = self.spot.trail[-1 - len(rest)]
        if not _fits(outline, value):
            value = sample(outline, f"{seed}/{name}", role="request", name=name, lean=True, examples=False)
        if not rest:
            return self.change.apply(value, seed)
        if isinstance(key := rest[0], int):
            return [self._changed(value[0] if value else ABSENT, rest[1:], name, seed), *value[1:]]
        changed = value | {key: self._changed(value.get(key, ABSENT), rest[1:], key, seed)}
        return {key: each for key, each in changed.items() if each is not ABSENT}


def find_edges(outlines: SchemaViews, operation: Operation) -> list[BoundaryCase]:
    """The most telling first. The list is the same for every seed."""
    waiting = deque(
        Location(each.where, (each.name,), (outlines.at(each.schema_pointer),), each.required)
        for each in operation.parameters
    )
    edges: list[BoundaryCase] = []
    if part := main_part(operation.body):
        waiting.appendleft(Location("body", (), (outlines.at(part.schema_pointer),), operation.body_required))
        if media.is_json(part.media_type):
            edges.append(BoundaryCase(waiting[0], Change(False, TYPED, lambda *_: BROKEN_JSON)))
    seen: set[object] = set()
    while waiting and len(seen) < MAX_SPOTS:
        spot = waiting.popleft()
        outline = spot.trail[-1]
        if (mark := (spot.where, spot.place[-1:], *map(id, outline.schemas))) in seen:
            continue
        seen.add(mark)
        presence = presence_changes(outline, spot.required, spot.where)
        edges += [
            BoundaryCase(spot, each) for each in presence if spot.where != "path" or each.rank != STATED
        ]
        for branch in islice(_alternatives(outline), MAX_ALTERNATIVES):
            settled = replace(spot, trail=(*spot.trail[:-1], branch))
            edges += [BoundaryCase(settled, each) for each in value_changes(branch, spot.where)]
            waiting += _members(settled)
    return sorted(edges, key=lambda edge: edge.change.rank)


def _alternatives(outline: SchemaView, depth: int = 0) -> Iterator[SchemaView]:
    if not outline.choice:
        yield from [outline] * (outline.allowed not in (("null",), ()))
    elif depth < MAX_ALTERNATIVES:
        for branch in outline.choice[1]:
            yield from _alternatives(branch, depth + 1) if branch.allowed != () else ()


def _members(spot: Location) -> Iterator[Location]:
    def into(key: str | int, inner: SchemaView) -> Location:
        return Location(spot.where, (*spot.place, key), (*spot.trail, inner), key in outline.required)

    outline = spot.trail[-1]
    kinds = [kind for kind in outline.allowed or outline.implied if kind != "null"]
    if kinds == ["array"]:
        yield into(0, outline.item(0))
    elif kinds == ["object"]:
        names = [*outline.own, *outline.required]
        names += ["extra"] * any(
            isinstance(s, dict) and bool(s) for s in outline.stated("additionalProperties")
        )
        fields = {name: outline.field(name) for name in names}
        yield from (into(name, inner) for name, inner in fields.items() if not inner.read_only)


def _fits(outline: SchemaView, value: Json) -> bool:
    """Whether a value is of the alternative that is being tried."""
    if value is ABSENT or value is None:
        return False
    kinds = outline.allowed or outline.implied
    if kinds and type_of(value) not in {*kinds, *(["integer"] if "number" in kinds else [])}:
        return False
    # A value with a file in it is no JSON, and so cannot be asked about.
    return len(outline.schemas) < 2 or outline.accepts(value, "request") or _has_file(value)


def _has_file(value: Json) -> bool:
    if isinstance(value, dict):
        return any(map(_has_file, value.values()))
    if isinstance(value, list):
        return any(map(_has_file, value))
    return isinstance(value, bytes | Upload)
