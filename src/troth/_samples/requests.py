"""A valid request for an operation, made of sample values."""

from troth._inference.bodies import main_part
from troth._json import Json
from troth._samples.sampler import sample
from troth.spec import Inputs, Operation
from troth.spec._schema.view import SchemaViews
from troth.spec._wire import media


def sample_inputs(outlines: SchemaViews, operation: Operation, seed: str, *, lean: bool = False) -> Inputs:
    """The required parameters and a body. No example is used, so another seed gives other names and keys."""

    def value(pointer: str | None, name: str) -> Json:
        return sample(
            outlines.at(pointer), f"{seed}/{name}", role="request", name=name, lean=lean, examples=False
        )

    inputs = Inputs()
    for parameter in operation.parameters:
        if parameter.required or parameter.where == "path":
            where = "query" if parameter.where == "querystring" else parameter.where
            made = value(parameter.schema_pointer, parameter.name)
            getattr(inputs, where)[parameter.name] = "1" if made == {} and where != "query" else made
    if part := main_part(operation.body):
        inputs.body = value(part.schema_pointer, "")
    return inputs


def body_type(operation: Operation) -> str | None:
    """The media type in which to send the body of `sample_inputs`."""
    part = main_part(operation.body)
    return media.concrete(part.media_type) if part else None
