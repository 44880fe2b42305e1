"""Keys for new resources: ones that both the resource and the path that reads it can hold."""

import re
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from troth._inference import Collection
from troth._inference.names import words
from troth._json import Json
from troth._samples import Unsatisfiable, sample
from troth._samples.vocabulary import Field, text_for
from troth.inferred._examples import example_of
from troth.inferred._records import key_text
from troth.spec._operations import Parameter
from troth.spec._places import pluck
from troth.spec._schema.view import SchemaView

_ATTEMPTS = 30
_PREFIXED = re.compile(r"([a-z]+[_-])\w{3,}")
_UUID = re.compile(r"\w{8}(-\w{4}){3}-\w{12}")
# Forms of id that clients check: the part of an example that stays, and the alphabet of the rest.
_FORMS = (
    (re.compile(r"([0-7])[0-9A-HJKMNP-TV-Z]{25}"), "0123456789ABCDEFGHJKMNPQRSTVWXYZ"),  # ULID
    (re.compile(r"([1-9])[0-9]{8,}"), "0123456789"),
    (re.compile(r"([A-Z]{0,4})[0-9a-f]{12,}"), "0123456789abcdef"),
)


def is_usable(collection: Collection, key: Json) -> bool:
    """Whether a path can name a resource by this key."""
    text, view = key_text(key), _path_view(collection)
    if text in ("", ".", "..") or isinstance(key, dict):
        return False
    return view.accepts(key if view.array else view.convert(text), "request")


def _key_view(collection: Collection) -> SchemaView:
    """The schema of the key's field if that has a type, and otherwise that of the path variable."""
    if collection.key and (own := collection.resource.inside(collection.key)).types:
        return own
    return _path_view(collection)


def typed(collection: Collection, text: str) -> Json:
    """The key that some text spells."""
    if collection.single:
        return None
    view = _key_view(collection)
    key = text.split(",") if view.types == {"array"} else view.convert(text)
    return key if key_text(key) == text else text


def parameter_name(collection: Collection) -> str | None:
    parameter = _parameter(collection)
    return parameter.name if parameter else None


def new_keys(collection: Collection, serial: int, seed: str) -> Iterator[Json]:
    """Candidates, the most believable first. Some may be taken."""
    in_path = _path_view(collection)
    own = collection.resource.inside(collection.key) if collection.key else in_path
    name = str(collection.key[-1]) if collection.key else parameter_name(collection) or "id"
    examples = [*own.examples, *in_path.examples, *_keys_in_examples(collection)]
    example = str(next(filter(None, examples), ""))
    for attempt in range(_ATTEMPTS):
        candidates = _candidates(own, in_path, name, example, serial + attempt, f"{seed}/{attempt}")
        yield from (key for key in candidates if own.accepts(key) and is_usable(collection, key))
    # The schemas allow no more keys, and a resource must still have one.
    yield from (str(serial + attempt) for attempt in range(_ATTEMPTS * 4))


def _candidates(
    own: SchemaView, in_path: SchemaView, name: str, example: str, serial: int, seed: str
) -> Iterator[Json]:
    if own.types & {"integer", "number"}:
        yield serial
    chance = Random(seed)
    yield from _like(example, chance)
    if words(name)[-1:] in (("name",), ("key",), ("slug",)) and not own.first("format"):
        yield f"{text_for(Field('slug', '', chance))}-{serial}"
    for view in (own, in_path) if own.types else (in_path,):
        with suppress(Unsatisfiable):
            yield sample(view if view.types else view.outlines.text, seed, name=name, examples=False)
    yield str(serial)


def _keys_in_examples(collection: Collection) -> Iterator[Json]:
    for action in collection.all("create") + collection.all("read"):
        yield pluck(example_of(action.operation), action.key_shown)
    yield from (pluck(example, collection.key) for example in collection.resource.examples)


def _like(example: str, chance: Random) -> Iterator[str]:
    """A new key in the form of an example, if that is a usual form of id."""
    if prefixed := _PREFIXED.fullmatch(example):  # such as `job_4f1c`
        yield prefixed[1] + text_for(Field("id", "", chance))
    elif _UUID.fullmatch(example):
        yield text_for(Field("uuid", "", chance))
    for form, alphabet in _FORMS:
        if found := form.fullmatch(example):
            yield found[1] + "".join(chance.choices(alphabet, k=len(example) - len(found[1])))


def _parameter(collection: Collection) -> Parameter | None:
    """The path variable that takes the key."""
    actions = filter(None, [collection.first("read"), collection.first("delete"), collection.first("update")])
    declared = (p for a in actions for p in a.operation.parameters if p.key == ("path", a.key_parameter))
    return next(declared, None)


def _path_view(collection: Collection) -> SchemaView:
    parameter = _parameter(collection)
    if parameter:
        return parameter.view
    return collection.resource.outlines.of()
