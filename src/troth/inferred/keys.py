"""Keys for new resources: ones that both the resource and the path that reads it can hold."""

import re
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from troth._inference import Collection, Outline, Unsatisfiable, sample
from troth._inference.names import words
from troth._inference.vocabulary import text_for
from troth._json import Json
from troth.inferred.store import key_text

_ATTEMPTS = 30


def is_usable(collection: Collection, key: Json) -> bool:
    """Whether a path can name a resource by this key."""
    text, parameter = key_text(key), _parameter(collection)
    if text in ("", ".", "..") or isinstance(key, dict):
        return False
    shape = parameter.outlines.spec.schemas.shape_of(*parameter.schemas)
    return shape.accepts(key if shape.array else shape.convert(text))


def new_keys(collection: Collection, number: int, seed: str) -> Iterator[Json]:
    """Candidates, the most believable first. Some may be taken."""
    parameter = _parameter(collection)
    own = collection.resource.inside(collection.key) if collection.key else parameter
    name = str(collection.key[-1]) if collection.key else "id"
    is_id = words(name)[-1:] not in (("name",), ("key",), ("slug",))
    for attempt in range(_ATTEMPTS):
        chance = Random(f"{seed}/{attempt}")
        count = number + attempt
        candidates: list[Json] = [count] if own.types & {"integer", "number"} else []
        candidates += _like_example(next(iter(own.examples + parameter.examples), None), chance)
        if not is_id and not own.first("format"):
            candidates.append(f"{text_for('slug', '', '', chance, 0)}-{count}")
        for outline in (own, parameter) if own.types else (parameter,):
            with suppress(Unsatisfiable):
                typed = outline if outline.types else outline.outlines.text
                candidates.append(sample(typed, f"{seed}/{attempt}", name=name, examples=False))
        candidates.append(str(count))
        yield from (key for key in candidates if own.accepts(key) and is_usable(collection, key))
    yield str(number)


def _like_example(example: Json, chance: Random) -> list[str]:
    """Keys such as `job_4f1c` keep their prefix."""
    if prefixed := re.fullmatch(r"([a-z]+[_-])\w{3,}", str(example)):
        return [prefixed[1] + text_for("id", "", "", chance, 0)]
    return (
        [text_for("", "", "uuid", chance, 0)]
        if re.fullmatch(r"\w{8}(-\w{4}){3}-\w{12}", str(example))
        else []
    )


def _parameter(collection: Collection) -> Outline:
    outlines = collection.resource.outlines
    for role in ("read", "delete", "update"):
        action = collection.first(role)
        for parameter in action.operation.parameters if action else ():
            if action and parameter.key == ("path", action.key_parameter):
                return outlines.at(parameter.schema_pointer)
    return outlines.of()
