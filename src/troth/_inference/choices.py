"""Samples for `oneOf`, `anyOf` and `if`: the branch that keeps the most of what is wanted."""

from troth._inference.drafts import ANY, FAIL, Draft, Spot, Walk
from troth._json import Json
from troth.spec._schema.view import Outline


def choose(walk: Walk, outline: Outline, wanted: Json, spot: Spot) -> Json:
    assert outline.choice
    keyword, branches = outline.choice
    real = [branch for branch in branches if branch.allowed not in (("null",), ())]
    spare = wanted is ANY and spot.lean and len(real) < len(branches)
    if spare and outline.types & {"object", "array"} and outline.accepts(None, walk.role):
        return None
    invented = wanted is ANY or isinstance(wanted, Draft)
    if len(real) > 1 and not invented and isinstance(wanted, dict | list):
        real = [branch for branch in real if branch.accepts(wanted, walk.role)] or real
    exclusive = keyword == "oneOf" and len(real) > 1
    rivals = [outline.outlines.of(branch.schemas[-1]) for branch in real] if exclusive else []

    def matched(value: Json) -> list[Outline]:
        return [rival for rival in rivals if rival.accepts(value, walk.role)]

    # The rank is 2 if a value fits one branch alone, 1 if it was made to, and 0 if its overlap is excused.
    best, best_score = FAIL, (-1, -1)
    for attempt in (spot, spot.leaner()) if exclusive and not spot.lean else (spot,):
        for branch in real:
            steps = spot.steps[0]
            if (value := walk.value(branch, wanted, attempt)) is FAIL:
                if not spot.depth:  # a hopeless branch must not use up the others' steps
                    spot.steps[0] = steps
                continue
            value, rank = _tagged(walk, outline, branch, value, wanted), 2
            if len(overlap := matched(value)) > 1:
                apart = _set_apart(value, branch, overlap) if invented and walk.role == "reply" else value
                if len(matched(apart)) == 1 and outline.accepts(apart, walk.role):
                    value, rank = apart, 1
                elif outline.accepts(value, walk.role):
                    rank = 0
                else:
                    continue
            if rank == 2 and (wanted is ANY or value == wanted):
                return value
            if (score := (_kept(wanted, value), rank)) > best_score:
                best, best_score = value, score
        if best_score[1] == 2:
            break
    return None if best is FAIL and wanted is ANY and outline.accepts(None, walk.role) else best


def tag_for(outline: Outline, reference: str | None) -> tuple[str, str] | None:
    """The discriminator's property, and the value by which it names a schema."""
    discriminator = next(iter(outline.stated("discriminator")), None)
    if not (isinstance(discriminator, dict) and reference and "propertyName" in discriminator):
        return None
    own, mapping = reference.rpartition("/")[2], discriminator.get("mapping") or {}
    return discriminator["propertyName"], next((t for t in mapping if mapping[t] in (reference, own)), own)


def _tagged(walk: Walk, outline: Outline, branch: Outline, value: Json, wanted: Json) -> Json:
    tag = tag_for(outline, branch.schemas[-1].get("$ref"))
    if not (tag and isinstance(value, dict) and tag[0] in value):
        return value
    if isinstance(wanted, dict) and wanted.get(tag[0]) == value[tag[0]]:
        return value
    tagged = value | {tag[0]: tag[1]}
    return tagged if branch.accepts(tagged, walk.role) else value


def _set_apart(value: Json, branch: Outline, overlap: list[Outline]) -> Json:
    """Open objects overlap. A null in a property that only another branch names can rule that one out."""
    if not isinstance(value, dict):
        return value
    foreign = (
        [name for name, each in rival.own.items() if name not in branch.own and not each.accepts(None)]
        for rival in overlap
    )
    return value | {names[0]: None for names in foreign if names}


def _kept(wanted: Json, value: Json) -> int:
    if isinstance(wanted, dict) and isinstance(value, dict):
        return sum(_kept(each, value[name]) for name, each in wanted.items() if name in value)
    if isinstance(wanted, list) and isinstance(value, list):
        return sum(map(_kept, wanted, value))
    return int(wanted == value)
