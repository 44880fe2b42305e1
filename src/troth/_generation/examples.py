"""The requests that a document gives as examples."""

from dataclasses import dataclass, field
from functools import cache

from troth._inference.bodies import main_part
from troth._json import Json
from troth.spec import Operation
from troth.spec._operations import Part
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media

MAX_EXAMPLES = 8  # of one operation
_DEEPEST = 3


@dataclass(frozen=True)
class Example:
    """The values that the document shows for one request. Its body may lack fields that are required."""

    body: Json = None
    parameters: dict[tuple[str, str], Json] = field(default_factory=dict)  # by where each goes, and its name


@cache
def examples_of(operation: Operation) -> list[Example]:
    """Those that satisfy their schemas. The first has each parameter's first example, and so on."""
    bodies = _bodies(operation)
    by_parameter = {(each.where, each.name): _stated(each) for each in operation.parameters}
    count = min(max(map(len, [bodies, *by_parameter.values()])), MAX_EXAMPLES)

    def at(values: list[Json], index: int) -> Json:
        return values[min(index, len(values) - 1)] if values else None

    return [
        Example(at(bodies, index), {key: at(some, index) for key, some in by_parameter.items() if some})
        for index in range(count)
    ]


def _bodies(operation: Operation) -> list[Json]:
    part = main_part(operation.body)
    if part is None:
        return []
    is_data = media.is_json(part.media_type) or part.view.object
    whole = [each for each in _stated(part) if is_data or isinstance(each, str)]
    composed = None if whole else _composed(part.view, 0)
    return whole if composed is None else [composed]


def _stated(part: Part) -> list[Json]:
    listed = [*([part.raw["example"]] if "example" in part.raw else []), *part.examples.values()]
    values = (_without_read_only(part.view, each) for each in [*listed, *part.view.examples])
    return [each for each in values if each is not None and part.view.accepts(each, "request")]


def _composed(view: SchemaView, depth: int) -> Json:
    """A value made of the examples that its parts have, or None if they have none."""
    values = (_without_read_only(view, each) for each in view.examples)
    if valid := [each for each in values if view.accepts(each, "request")]:
        return valid[0]
    if depth == _DEEPEST:
        return None
    if view.types == {"array"}:
        item = _composed(view.items, depth + 1)
        return None if item is None else [item]
    fields = {name: _composed(inner, depth + 1) for name, inner in view.own.items() if not inner.read_only}
    return {name: value for name, value in fields.items() if value is not None} or None


def _without_read_only(view: SchemaView, value: Json) -> Json:
    """One example often serves both the request and the reply."""
    if not isinstance(value, dict):
        return value
    return {name: each for name, each in value.items() if not view.inside((name,)).read_only}
