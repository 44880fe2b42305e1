"""Naming what went wrong, so that one fault is one finding and different faults stay apart."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from troth._json import Json
from troth.history import Exchange, History
from troth.spec import Problem, Spec, media
from troth.spec._schema import pointers

MAX_BRANCHES = 200  # of one schema, that are searched for a property


def reply_cause(spec: Spec, exchange: Exchange, problem: Problem, schema: str | None) -> str:
    """One field that is wrong in one way, such as `body Pet.name null`, in however many replies."""
    is_null = problem.kind == "type" and problem.message.startswith("null ")
    name = _field_name(spec, schema if problem.where == "body" else None, problem)
    # A body of the wrong kind altogether has no field to tell it from another operation's.
    return " ".join([problem.where, name or f"of {exchange.operation}", "null" if is_null else problem.kind])


def request_cause(spec: Spec, exchange: Exchange, problem: Problem) -> str:
    """One input, such as `query limit`, whichever of its constraints the request broke."""
    if not problem.field:
        return f"{problem.where} {problem.kind}"
    if problem.where != "body":
        return f"{problem.where} {problem.field[0]}"
    sent_as = media.essence(exchange.request.headers.get("content-type", ""))
    part = media.select(spec.operation(exchange.operation).body, sent_as)
    return f"body {_field_name(spec, part.schema_pointer if part else None, problem) or 'item'}"


def blame(history: History) -> Callable[[Exchange], str]:
    """Gives what brings a 5xx on: an input that did so all by itself, or else the operation."""
    crashed = (each for each in history.unsettled() if each.operation and each.status)
    suspects = {each: _unusual_inputs(history.spec, each) for each in crashed}
    # An operation that fails on a plain request, and never works, needs no input to blame.
    working = {each.operation for each in history if each.ok}
    hopeless = {each.operation for each, inputs in suspects.items() if not inputs} - working
    proven = {
        inputs[0] for each, inputs in suspects.items() if len(inputs) == 1 and each.operation not in hopeless
    }

    def culprit(exchange: Exchange) -> str:
        if exchange.status in (502, 503, 504):
            return "from the deployment"  # these speak of its health, whatever was asked
        if exchange.operation not in hopeless:
            for name in suspects.get(exchange, ()):
                if name in proven:
                    return f"for {name}"
        return f"from {exchange.operation}"

    return culprit


def _unusual_inputs(spec: Spec, exchange: Exchange) -> list[str]:
    """Those that are invalid, then the optional parameters that were given."""
    invalid = [request_cause(spec, exchange, problem) for problem in exchange.inputs.problems]
    optional = [
        f"{each.where} {each.name}"
        for each in spec.operation(exchange.operation).parameters
        if not each.required and each.name in getattr(exchange.inputs, each.where, ())
    ]
    return list(dict.fromkeys([*invalid, *optional]))


def _field_name(spec: Spec, schema: str | None, problem: Problem) -> str:
    keys = tuple(key if isinstance(key, str) else None for key in problem.field)
    if schema is None or (keys and str(keys[0]).startswith("<")):  # a frame or a message, by its name
        return ".".join(filter(None, keys))
    return _declared_as(spec, schema, keys)


@lru_cache(maxsize=4096)
def _declared_as(spec: Spec, pointer: str, keys: tuple[str | None, ...]) -> str:
    """A field's name from the nearest named schema on, such as `Pet.name`. None stands for an item."""
    schema = pointers.look_up(spec.document, pointer)
    name: tuple[str, ...] = ()
    for key in keys:
        schema, name = _member(list(_branches(spec, schema, name)), key, name)
    return ".".join(name)


Named = tuple[Json, tuple[str, ...]]  # a schema, and the parts of its name


def _member(branches: list[Named], key: str | None, outer: tuple[str, ...]) -> Named:
    if key is None:
        return next(((each["items"], name) for each, name in branches if "items" in each), ({}, outer))
    for schema, name in branches:
        if key in schema.get("properties", ()):
            return schema["properties"][key], (*name, key)
    for schema, name in branches:
        others = [*schema.get("patternProperties", {}).values(), schema.get("additionalProperties")]
        if isinstance(others[0], dict):
            return others[0], (*name, "*")  # the keys of a map are data
    owner = next((name for _, name in branches if name != outer), outer)
    return {}, (*owner, key)


def _branches(spec: Spec, schema: Json, name: tuple[str, ...]) -> Iterator[Named]:
    """A schema and all that it refers to or combines."""
    waiting: list[Named] = [(schema, name)]
    for _ in range(MAX_BRANCHES):
        if not waiting:
            return
        schema, name = waiting.pop(0)
        if not isinstance(schema, dict):
            continue
        yield schema, name
        if reference := schema.get("$ref"):
            waiting.append((pointers.look_up(spec.document, reference), (pointers.split(reference)[-1],)))
        for keyword in ("allOf", "oneOf", "anyOf"):
            waiting += [(each, name) for each in schema.get(keyword, ())]
