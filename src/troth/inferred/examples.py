"""The examples that a document gives for a body or a header."""

from troth._inference import Outline, Outlines
from troth._inference.bodies import main_part, success
from troth._json import Json
from troth.spec import Operation
from troth.spec._operations import Part
from troth.spec._schema import pointers


def named_examples(outlines: Outlines, part: Part) -> dict[str, Json]:
    """Valid or not. A lone `example` has the empty name."""
    found = {"": part.raw["example"]} if "example" in part.raw else {}
    for name, each in part.raw.get("examples", {}).items():
        example = pointers.resolve(outlines.spec.document, each)
        for key in ("serializedValue", "value", "dataValue"):
            if key in example:
                found[name] = example[key]
    return found


def valid_example(outlines: Outlines, part: Part) -> Json:
    outline = outlines.at(part.schema_pointer)
    return next(filter(outline.accepts, named_examples(outlines, part).values()), None)


def schema_example(outline: Outline) -> Json:
    return next(filter(outline.accepts, outline.examples), None)


def example_of(outlines: Outlines, operation: Operation) -> Json:
    """An example of the operation's usual reply, or None."""
    response = success(operation)
    part = main_part(response.content) if response else None
    return valid_example(outlines, part) if part else None
