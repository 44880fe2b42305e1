"""Which items of a list a request asks for, going by the names of its parameters."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from troth._inference.names import find, plain, singular, words
from troth._inference.orders import ORDERS
from troth._json import Json, decode_json_or_none
from troth._samples import Moment
from troth._samples.moments import is_moment, read_moment
from troth.inferred._records import key_text
from troth.spec._schema.view import SchemaView

_NOT_FILTERS = {"version", "apiversion", "format", "fields", "include", "expand", "key", "token", *ORDERS}
_BUNDLES = ("filter", "filters", "where")
_SEARCHES = ("search", "q", "query", "text", "keyword", "keywords", "term", "searchterm", "searchtext")
_OPERATOR_WORDS = {
    "eq": "eq in is exact equal equals any",
    "ne": "ne neq not nin exclude",
    "gt": "gt after",
    "ge": "gte ge min minimum since from start",
    "lt": "lt before",
    "le": "lte le max maximum until to end",
    "contains": "contains icontains like pattern",
}
_OPERATORS = {word: name for name, spellings in _OPERATOR_WORDS.items() for word in spellings.split()}
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "gt": operator.gt,
    "ge": operator.ge,
    "lt": operator.lt,
    "le": operator.le,
}
_SIGNS = {">": " gte", "<": " lte"}


@dataclass(frozen=True)
class Filter:
    field: str
    operator: str
    wanted: list[Json]  # any of them will do

    def passes(self, fields: dict[str, Json]) -> bool:
        value = fields.get(self.field)
        if compare := _COMPARISONS.get(self.operator):
            ours = magnitude(value)
            bound = magnitude(self.wanted[0])
            return bound is None or (ours is not None and compare(ours, bound))
        texts = _texts(value)
        wanted = {key_text(each) for each in self.wanted}
        if self.operator == "contains":
            return any(part.strip("%*").lower() in text.lower() for part in wanted for text in texts)
        return bool(texts & wanted) == (self.operator == "eq")


def filters_in(inputs: dict[str, Json], resource: SchemaView, noun: str) -> list[Filter]:
    """The filters among a request's parameters. One that names no field is left alone."""
    found: list[Filter] = []
    for name, value in inputs.items():
        if plain(name) in _BUNDLES:
            bundle = decode_json_or_none(value) if isinstance(value, str) else value
            found += filters_in(bundle, resource, noun) if isinstance(bundle, dict) else []
        elif value is not None and _may_select(name, value, resource):
            found += _read(name, value, resource, noun)
    return found


def search_terms(query: dict[str, Json], resource: SchemaView) -> list[str]:
    """The words of a parameter such as `search`. One in a query language, as `state:open` is, has none."""
    name = find(query, *_SEARCHES)
    text = query[name] if name and not find(resource.properties, name) else None
    if not isinstance(text, str) or any(sign in text for sign in ":=<>~(){}"):
        return []
    return [word.strip("*%\"'") for word in text.lower().split()]


def has_terms(fields: dict[str, Json], terms: list[str]) -> bool:
    """Whether each term is a part of some field's value."""
    texts = " ".join(text for value in fields.values() for text in _texts(value)).lower()
    return all(term in texts for term in terms)


def _may_select(name: str, value: Json, resource: SchemaView) -> bool:
    if plain(name) == "format" and name in resource.properties:
        return value in resource.properties[name].values
    return plain(name) not in _NOT_FILTERS


def magnitude(value: Json) -> float | None:
    """A number, or a time, as something that can be compared."""
    if isinstance(value, Moment):
        return value.seconds
    if isinstance(value, str):
        number = decode_json_or_none(value[:100])
        return number if type(number) in (int, float) else read_moment(value)
    return value if type(value) in (int, float) else None


def _read(name: str, value: Json, resource: SchemaView, noun: str) -> Iterator[Filter]:
    parts = words(name + _SIGNS.get(name[-1:], ""))
    parts = parts[1:] if len(parts) > 1 and parts[0] in _BUNDLES else parts
    field, named = _field_and_operator(parts, resource, noun)
    if field is None:
        return
    view = resource.properties[field]
    if isinstance(value, dict) and value and all(plain(each) in _OPERATORS for each in value):
        yield from (
            Filter(field, _OPERATORS[plain(each)], _values(value[each], view))
            for each in value
            if value[each] != []
        )
    elif isinstance(value, dict):  # a set, or pairs to look for
        yield Filter(
            field, named, [key if each is True else f"{key}={key_text(each)}" for key, each in value.items()]
        )
    elif _selects(value, view):
        yield Filter(field, named, _values(value, view))


def _field_and_operator(parts: tuple[str, ...], resource: SchemaView, noun: str) -> tuple[str | None, str]:
    """For `price`, `price_gte`, `min_price`, `created_after` or `since`."""
    if not parts:
        return None, "eq"
    if field := _field(parts, resource, noun):
        return field, "eq"
    for word, rest in ((parts[-1], parts[:-1]), (parts[0], parts[1:])):
        if word not in _OPERATORS:
            continue
        if rest in (("date",), ("time",)) or (not rest and word in ("since", "until", "from", "to")):
            times = [name for name in resource.properties if is_moment(name)]
            return find(times, "date", "createdat", "created", "createtime", "timestamp"), _OPERATORS[word]
        if rest and (field := _field(rest, resource, noun)):
            return field, _OPERATORS[word]
    return None, "eq"


def _field(parts: tuple[str, ...], resource: SchemaView, noun: str) -> str | None:
    name = "".join(parts)
    one = singular(name)
    own = [singular("".join(parts[1:]))] if len(parts) > 1 and parts[0] == noun else []  # `pet_ids`
    if field := find(
        resource.properties, name, one, f"{name}s", f"{name}at", f"date{name}", f"{name}id", *own
    ):
        return field
    if parts[-1] not in ("id", "name", "slug"):
        return None
    holders = [each for each, view in resource.properties.items() if view.types in ({"array"}, {"object"})]
    stem = "".join(parts[:-1])
    return find(holders, stem, f"{stem}s")  # `tag_name` for `tags`, or `owner_id` for the object `owner`


def _selects(value: Json, view: SchemaView) -> bool:
    """False for `all`, for nothing at all, and for a switch that only shares a field's name."""
    if isinstance(value, bool):
        return "boolean" in view.types or not view.types
    return value not in ([], "") and not (
        value in ("all", "any") and view.values and value not in view.values
    )


def _values(value: Json, view: SchemaView) -> list[Json]:
    if isinstance(value, list):
        return value
    if isinstance(value, str) and not view.first("format"):
        return [value, *value.split(",")]
    return [value]


def _texts(value: Json) -> set[str]:
    """The ways in which a filter may name a value, or a member of it."""
    found = set()
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            pairs = [
                (name, key_text(each)) for name, each in item.items() if isinstance(each, str | int | float)
            ]
            found |= {text for name, each in pairs for text in (each, f"{name}={each}")}
        elif isinstance(item, str | int | float):
            found.add(key_text(item))
    return found
