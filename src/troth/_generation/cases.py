"""An operation's generated requests. Each has a number, and is the same whenever it has the same seed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from troth._generation.boundary import BoundaryCase, find_edges
from troth._generation.excerpts import excerpt
from troth._generation.prune import trimmed
from troth._inference.bodies import main_part
from troth._samples import body_type, sample_inputs
from troth.checking._contract import Draft
from troth.spec import Inputs, Operation, Spec
from troth.spec._schema.view import SchemaViews
from troth.spec._wire import media

LEAST_TIME = 2  # seconds, or the drawing could outlast the run


def outlines_of(spec: Spec) -> SchemaViews:
    return spec.views


@cache
def edges_of(spec: Spec, operation: Operation) -> list[BoundaryCase]:
    return find_edges(outlines_of(spec), operation)


def plain_draft(
    spec: Spec, operation: Operation, seed: str, lean: bool = True, with_files: bool = True
) -> Draft:
    """A believable request, with only what is required if it is `lean`. Raises Unsatisfiable.

    Without files its body is JSON throughout, and `attach_files` is left to the caller.
    """
    return _draft(spec, operation, sample_inputs(outlines_of(spec), operation, seed, lean=lean), with_files)


def random_drafts(
    spec: Spec, operation: Operation, seed: int, count: int, time_left: Callable[[], float]
) -> list[Draft]:
    if not (operation.parameters or operation.body) or time_left() < LEAST_TIME:
        return []
    from troth._generation.schemathesis_adapter import random_values

    schema = trimmed(outlines_of(spec), operation, f"{seed} {operation.id}")
    values = random_values(schema, seed, count, time_left)
    for path in (each.get("path", {}) for each in values):
        # Servers and proxies disagree on whether an escaped slash divides a path.
        path |= {name: each.replace("/", "-") for name, each in path.items() if isinstance(each, str)}
    return [replace(_draft(spec, operation, Inputs(**each)), random=True) for each in values]


def drawn_drafts(
    spec: Spec, operation: Operation, seed: int, count: int, valid: bool, time_left: Callable[[], float]
) -> list[Draft]:
    """What Schemathesis makes of the operation itself, in its positive or its negative mode, with no path."""
    document = excerpt(spec, operation)
    if document is None or time_left() < LEAST_TIME:
        return []
    from troth._generation.schemathesis_adapter import random_requests

    drawn = random_requests(document, seed, count, valid, time_left)
    # A header that the operation does not declare could mean anything to a proxy.
    declared = {each.name for each in operation.parameters}
    for inputs in drawn:
        inputs.header = {name: value for name, value in inputs.header.items() if name in declared}
    return [replace(_draft(spec, operation, inputs), valid=valid, random=True) for inputs in drawn]


def attach_files(spec: Spec, draft: Draft) -> None:
    """A schema describes a file as a string, but a form must send it as a file."""
    part = main_part(draft.operation.body)
    if not (part and draft.media_type == media.MULTIPART and isinstance(draft.body, dict)):
        return
    for name, shape in spec.views.at(part.schema_pointer).properties.items():
        value, file = draft.body.get(name), shape.items if shape.array else shape
        if file.binary and not file.json_text and isinstance(value, str):
            draft.body[name] = value.encode()
        elif file.binary and isinstance(value, list):
            draft.body[name] = [each.encode() if isinstance(each, str) else each for each in value]


def _draft(spec: Spec, operation: Operation, inputs: Inputs, with_files: bool = True) -> Draft:
    parts = (inputs.path, inputs.query, inputs.header, inputs.cookie)
    draft = Draft(operation, True, *parts, inputs.body, body_type(operation))
    if with_files:
        attach_files(spec, draft)
    return draft
