"""Samples for objects and arrays."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from troth._inference.choices import tag_for
from troth._inference.drafts import ANY, BLANK, FAIL, Draft, Spot, Walk
from troth._inference.names import plain
from troth._json import Json, encode
from troth.spec._schema.view import Outline

_MOST_MEMBERS = 2000
# A container is valid if its members are, unless it has one of these.
_HARD = {"not", "if", "enum", "const", "contains", "propertyNames", "dependentSchemas", "patternProperties"}
_HARD |= {"unevaluatedProperties", "unevaluatedItems", "minProperties", "maxProperties", "uniqueItems"}
# These are left blank unless asked for: all is well in a sample.
_UNLUCKY = {"error", "errors", "lasterror", "errormessage", "errorcode", "deletedat", "archivedat", "refusal"}


def container(walk: Walk, outline: Outline, kind: str, wanted: Json, spot: Spot) -> Json:
    build = _object if kind == "object" else _array
    if not _HARD & outline.keywords:
        return build(walk, outline, wanted, spot)
    spots = (spot, *(replace(spot, lean=True, seed=spot.seed + "'" * again) for again in range(3)))
    built = (build(walk, outline, wanted, each) for each in spots)
    candidates = chain(built, outline.values if isinstance(wanted, Draft) else ())
    return next((each for each in candidates if each is not FAIL and outline.accepts(each, walk.role)), FAIL)


def _object(walk: Walk, outline: Outline, wanted: Json, spot: Spot) -> Json:
    drafted = wanted is ANY or isinstance(wanted, Draft)
    given = _assumed(walk, outline, wanted, spot) if drafted else wanted
    if wanted is ANY:
        spot = replace(spot, trail=(*spot.trail, outline))
    least = min(int(max(outline.stated("minProperties"), default=0)), _MOST_MEMBERS)
    names = [*outline.own, *outline.required, *(given if outline.free_form or not drafted else ())]
    if wanted is ANY and not names and not spot.lean and outline.field("").schemas:  # a map
        least = max(least, min(outline.stated("maxProperties"), default=1) > 0)
    value: dict[str, Json] = {}

    def add(name: str, needed: bool) -> bool:
        inner = outline.own.get(name) or outline.field(name)
        if inner.write_only if walk.role == "reply" else inner.read_only:
            return True
        each, made = given.get(name, BLANK if plain(name) in _UNLUCKY and not spot.lean else ANY), FAIL
        if each is BLANK and not needed:
            made = next((usual for usual in inner.stated("default") if inner.accepts(usual, walk.role)), FAIL)
        elif each is not ANY or needed or (drafted and not spot.lean):
            made = walk.value(inner, each, spot.into(name))
        if made is FAIL and needed and each is not ANY:
            made = walk.value(inner, ANY, spot.into(name))
        if made is not FAIL:
            value[name] = made
        return made is not FAIL or not needed

    if not all(add(name, name in outline.required) for name in dict.fromkeys(names)):
        return FAIL
    for needs in outline.stated("dependentRequired"):
        if not all(
            other in value or add(other, True) for name in list(value) for other in needs.get(name, ())
        ):
            return FAIL
    for name in chain(outline.own, _new_names(walk, outline, least, spot)) if len(value) < least else ():
        if len(value) < least and name not in value:
            add(name, True)
    return value


def _assumed(walk: Walk, outline: Outline, wanted: Json, spot: Spot) -> dict[str, Json]:
    """What a draft asks for, over the schema's example and the name that its discriminator gives it."""
    tag = tag_for(outline, outline.names[0] if outline.names else None)
    given: dict[str, Json] = {tag[0]: tag[1]} if tag and not outline.keywords & {"oneOf", "anyOf"} else {}
    if wanted is ANY:
        return given
    examples = [each for each in walk.examples(outline, spot) if isinstance(each, dict)]
    return {**given, **next(iter(examples), {}), **wanted}


def _new_names(walk: Walk, outline: Outline, count: int, spot: Spot) -> Iterator[str]:
    for index in range(2 * count + 2):
        name = walk.value(outline.keys, ANY, replace(spot.into(index), name="slug", examples=False))
        if isinstance(name, str):
            yield name


def _array(walk: Walk, outline: Outline, wanted: Json, spot: Spot) -> Json:
    least = int(max(outline.stated("minItems"), default=0))
    most = min(outline.stated("maxItems"), default=float("inf"))
    contained = outline.stated("contains") if wanted is ANY else []
    holding = int(max(outline.stated("minContains"), default=1)) if contained else 0
    unique, items, seen = any(outline.stated("uniqueItems")), list[Json](), set[bytes]()

    def add(each: Json, own: Spot) -> None:
        inner = outline.item(len(items))
        if len(items) < holding:
            inner = outline.outlines.of(*inner.schemas, *contained)
        item = walk.value(inner, each, own)
        if item is not FAIL and len(items) < most and not (unique and encode(item) in seen):
            items.append(item)
            seen.update([encode(item)] if unique else ())

    count = max(least, holding)
    if wanted is not ANY:
        for index, each in enumerate(wanted):
            add(each, spot.into(index))
    elif not spot.lean:
        count = max(count, 2 if spot.depth < 2 else 1, *map(len, outline.stated("prefixItems")))
    for index in range(min(count + (20 * least if unique else 0), _MOST_MEMBERS)):
        if len(items) < count:  # an example would make every item the same
            add(ANY, replace(spot.into(index), examples=spot.examples and index == 0))
    return items if len(items) >= least else FAIL
