"""For each constraint of a schema, the changes to a valid value that just keep it and that just break it."""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

from troth._generation.unique import MARK
from troth._json import Json
from troth._samples import sample
from troth.spec._schema.view import SchemaView
from troth.spec._wire.styles import ABSENT

# The order in which they are tried, where there is no room for all.
STATED, TYPED, OTHER = range(3)
MAX_MEMBERS = 6  # of an enum
_LONGEST = {"body": 200_000, "query": 1500}  # and 500 elsewhere: servers limit URLs and headers as they like
_MAX_ITEMS = {"body": 1000}  # and 100 elsewhere
# No lenient server could take these for what it wanted, as it might take "1" for 1.
# They are short, since a longer text in a field such as `password` would be hidden wherever it is sent.
_MISFITS = {"string": "misfit", "object": {"not": "this"}, "integer": 7}


class Change(NamedTuple):
    valid: bool  # what is meant. The whole request decides, once it is written.
    rank: int
    apply: Callable[[Json, str], Json]  # from a valid value and a seed. It may give ABSENT.


def presence_changes(outline: SchemaView, required: bool, where: str) -> Iterator[Change]:
    """Those that do not depend on which of its alternatives a value takes."""
    yield _to(False, STATED, ABSENT) if required else Change(True, OTHER, lambda value, _: value)
    kinds = outline.types | ({"integer"} if "number" in outline.types else set())
    if misfits := [value for kind, value in _MISFITS.items() if kinds and kind not in kinds]:
        yield _to(False, TYPED, misfits[0])
    if where == "body":
        yield _to(outline.accepts(None, "request"), OTHER, None)
    elif where == "query" and "string" not in kinds:
        yield _to(False, OTHER, "")


def value_changes(outline: SchemaView, where: str) -> Iterator[Change]:
    """Those of an outline that has no choice left."""
    kinds = outline.allowed or outline.implied
    if listed := [value for value in outline.values if value is not None]:
        yield _to(False, STATED, _outsider(listed))
        ends = listed if len(listed) <= MAX_MEMBERS else [*listed[: MAX_MEMBERS - 1], listed[-1]]
        yield from (_to(True, OTHER, value) for value in ends if len(listed) > 1)
        return
    yield from _unstated_edges(outline, kinds, where)
    if "integer" in kinds or "number" in kinds:
        yield from _numbers(outline, whole="number" not in kinds)
    if "boolean" in kinds:
        yield Change(True, OTHER, lambda value, _: not value)
    if "string" in kinds:
        yield from _texts(outline, where)
    if "array" in kinds:
        yield from _lists(outline, where)
    if "object" in kinds:
        yield from _objects(outline)


def _to(valid: bool, rank: int, value: Json) -> Change:
    return Change(valid, rank, lambda *_: value)


def _unstated_edges(outline: SchemaView, kinds: tuple[str, ...], where: str) -> Iterator[Change]:
    """Code trips over zero, a negative number and emptiness, where no constraint marks them as a bound."""
    edges: list[Json] = []
    if "integer" in kinds or "number" in kinds:
        edges += [each for each in (0, -1) if each not in outline.stated("minimum")]
    if where == "body":
        edges += [empty for kind, empty in (("string", ""), ("array", [])) if kind in kinds]
    return (_to(True, OTHER, each) for each in edges if where != "path" and outline.accepts(each, "request"))


def _outsider(listed: list[Json]) -> Json:
    if numbers := [value for value in listed if type(value) in (int, float)]:
        return max(numbers) + 1
    return not listed[0] if isinstance(listed[0], bool) else "not-in-the-list"


def _numbers(outline: SchemaView, whole: bool) -> Iterator[Change]:
    def number(value: Decimal) -> int | float:
        return int(value) if value == int(value) else float(value)

    stated = [Decimal(str(each)) for each in outline.stated("multipleOf")]
    usual_step = Decimal(1 if whole else "0.001")
    step = stated[0] if stated else usual_step
    for keyword, outward in (("minimum", -1), ("maximum", 1)):
        for name in (keyword, f"exclusive{keyword.title()}"):
            for bound in (Decimal(str(each)) for each in outline.stated(name)):
                inside = (math.floor if outward > 0 else math.ceil)(bound / step) * step
                inside -= outward * step if inside == bound and name != keyword else 0
                yield _to(True, STATED, number(inside))
                yield _to(False, STATED, number(inside + outward * step))
    if stated or whole:
        part = 1 if whole and step > 1 else number(step / 2)
        yield Change(False, STATED if stated else OTHER, lambda value, _: value + part)


def _sizes(
    outline: SchemaView, what: str, most: int, resize: Callable[[Json, int, str], Json]
) -> Iterator[Change]:
    def change(valid: bool, size: int) -> Change:
        return Change(valid, STATED, lambda value, seed: resize(value, size, seed))

    for keyword, outward in ((f"min{what}", -1), (f"max{what}", 1)):
        for bound in map(int, outline.stated(keyword)):
            if 0 <= bound + outward <= most + 1:
                yield from (change(True, bound), change(False, bound + outward))


def _texts(outline: SchemaView, where: str) -> Iterator[Change]:
    def resize(text: str, size: int, _: str) -> str:
        # Filled from the inside, since a pattern or a format most often fixes the ends.
        middle = mark.end() if (mark := MARK.match(text)) else len(text) // 2  # a made-up name stays whole
        at = min(middle, text.find("@") if "@" in text else len(text))
        filler = next((each for each in text[at::-1] if each.isalnum()), "a")
        return text[:at] + filler * (size - len(text)) + text[at:] if size > len(text) else text[:size]

    def unmatched(text: str, _: str) -> str:
        tries = (text[:-1] + "!", "!" + text[1:], "!" * len(text), "a" * len(text), text[:-1] + " a", "!")
        return next((each for each in tries if not outline.accepts(each, "request")), text)

    yield from _sizes(outline, "Length", _LONGEST.get(where, 500), resize)
    if "pattern" in outline.keywords:
        yield Change(False, STATED, unmatched)
    elif "format" in outline.keywords:
        yield _to(False, OTHER, "not-in-the-format")


def _lists(outline: SchemaView, where: str) -> Iterator[Change]:
    def resize(items: list[Json], size: int, seed: str) -> list[Json]:
        items = items[:size]
        for index in range(3 * size):
            if len(items) < size:
                new = sample(
                    outline.item(len(items)), f"{seed}/{index}", role="request", lean=True, examples=False
                )
                items += [new] if new not in items or index >= 2 * size or not unique else []
        return items

    def repeat(items: list[Json], seed: str) -> list[Json]:
        items = resize(items, max(len(items), 2), seed)
        return [*items[:-1], items[0]]

    unique = any(outline.stated("uniqueItems"))
    yield from _sizes(outline, "Items", _MAX_ITEMS.get(where, 100), resize)
    if unique:
        yield Change(False, STATED, repeat)


def _objects(outline: SchemaView) -> Iterator[Change]:
    def resize(members: dict[str, Json], size: int, seed: str) -> dict[str, Json]:
        names = [*outline.required, *members, *outline.own, *(f"extra{index}" for index in range(size))]
        return {
            name: members[name]
            if name in members
            else sample(outline.field(name), seed, role="request", name=name, lean=True)
            for name in list(dict.fromkeys(names))[:size]
        }

    yield from _sizes(outline, "Properties", 100, resize)
    if False in outline.stated("additionalProperties") + outline.stated("unevaluatedProperties"):
        yield Change(False, STATED, lambda members, _: members | {"not_in_the_schema": "text"})
