"""The examples that a document gives for a body or a header."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from troth._inference import Action
from troth._inference.bodies import main_part, success, usual_status
from troth._json import Json
from troth.inferred._records import key_text
from troth.serving import Call
from troth.spec import Operation
from troth.spec._operations import Part
from troth.spec._places import pluck
from troth.spec._schema.view import SchemaView


@dataclass(frozen=True)
class ReplyExample:
    status: int
    part: Part
    value: Json


def named_examples(part: Part) -> dict[str, Json]:
    """Valid or not. A lone `example` has the empty name."""
    return ({"": part.raw["example"]} if "example" in part.raw else {}) | part.examples


def valid_example(part: Part) -> Json:
    # In no role, since the sampler takes out any write-only fields.
    examples = named_examples(part).values()
    return next((each for each in examples if part.view.accepts(each) or part.view.accepts(each, None)), None)


def schema_example(view: SchemaView) -> Json:
    return next(filter(view.accepts, view.examples), None)


def usual_part(operation: Operation) -> Part | None:
    """The body of an operation's usual reply."""
    response = success(operation)
    return main_part(response.content) if response else None


@lru_cache(maxsize=256)
def example_of(operation: Operation) -> Json:
    """An example of the operation's usual reply, or None."""
    part = usual_part(operation)
    return valid_example(part) if part else None


def reply_examples(operation: Operation, only: int | None = None) -> dict[str, ReplyExample]:
    """By name. Of two with one name, the usual status has it. `only` asks for those of one status."""
    listed = [500 if each == "default" else int(each.replace("XX", "00")) for each in operation.responses]
    found: dict[str, ReplyExample] = {}
    for status in [only] if only else [usual_status(operation), *listed]:
        response = operation.response(status)
        if not response:
            continue
        for part in response.content.values():
            for name, value in named_examples(part).items():
                found.setdefault(name, ReplyExample(status, part, value))
    return found


def paired_example(call: Call, operation: Operation) -> ReplyExample | None:
    """The reply example that has the name of the request examples which this request equals."""
    verdicts: dict[str, bool] = {}
    for part, sent in _request_parts(call, operation):
        for name, example in part.examples.items():
            is_scalar = not isinstance(example, dict | list)
            equal = key_text(sent) == key_text(example) if is_scalar else sent == example
            verdicts[name] = verdicts.get(name, True) and equal
    if not any(verdicts.values()):
        return None
    replies = reply_examples(operation)
    paired = (replies[name] for name, equal in verdicts.items() if equal and name in replies)
    return next((each for each in paired if each.part.view.accepts(each.value)), None)


def example_for_key(read: Action | None, key: str) -> Json:
    """The resource in the reply example that is paired with this key, if there is one."""
    part = usual_part(read.operation) if read else None
    if read is None or part is None:
        return None
    for parameter in read.operation.parameters:
        if parameter.key != ("path", read.key_parameter):
            continue
        for name, example in parameter.examples.items():
            if key_text(example) == key and name in part.examples and part.view.accepts(part.examples[name]):
                return pluck(part.examples[name], read.shown)
    return None


def _request_parts(call: Call, operation: Operation) -> Iterator[tuple[Part, Json]]:
    """Each part of the operation that has named examples, with what the request has there."""
    for parameter in operation.parameters:
        if parameter.examples and parameter.where != "querystring":
            yield parameter, getattr(call.inputs, parameter.where).get(parameter.name)
    if part := main_part(operation.body):
        yield part, call.body
