"""What a request means under its operation, and whether it is valid."""

from troth._json import Json
from troth.spec._messages import Inputs, Problem, Request
from troth.spec._operations import Operation, Parameter, Spec
from troth.spec._security import cookie_pairs
from troth.spec._wire import forms, media
from troth.spec._wire.bodies import read_body
from troth.spec._wire.styles import ABSENT, Pairs, split_pairs
from troth.spec.shapes import Shape


def read_request(spec: Spec, operation: Operation, request: Request, variables: dict[str, str]) -> Inputs:
    """Decode and check a request. `variables` are the path's, as the router found them."""
    inputs = Inputs()
    query = split_pairs(request.query) if request.query else {}
    for parameter in operation.parameters:
        name, pointer = parameter.name, parameter.schema_pointer
        where = "query" if parameter.where == "querystring" else parameter.where
        try:
            value = _read(operation, parameter, spec.schemas.shape(pointer), request, variables, query)
        except ValueError as error:
            inputs.problems.append(Problem(where, "syntax", (name,), f"cannot be read: {error}"))
            continue
        if value is ABSENT:
            if parameter.required:
                inputs.problems.append(Problem(where, "required", (name,), "is required but missing"))
        elif not (parameter.raw.get("allowEmptyValue") and query.get(name) == [""]):
            getattr(inputs, where)[name] = value
            if pointer:
                inputs.problems += spec.schemas.problems(pointer, value, where, name, role="request")
    inputs.body, problems = read_body(spec, operation, request)
    inputs.problems += problems
    return inputs


def _read(
    operation: Operation,
    parameter: Parameter,
    shape: Shape,
    request: Request,
    variables: dict[str, str],
    query: Pairs,
) -> Json:
    style, where = parameter.style, parameter.where
    if where == "query":
        value = style.read_pairs(shape, query, operation.query_names)
        # An exploded object with nothing in it leaves no trace.
        empty = value is ABSENT and parameter.required and style.spreads(shape) and shape.accepts({})
        return {} if empty else value
    if where == "cookie":
        return style.read_pairs(shape, cookie_pairs(request))
    if where == "querystring":
        if not request.query:
            return ABSENT
        if style.content == media.FORM:
            return forms.read_form(shape, parameter.encoding, request.query)
        return style.read_text(shape, request.query)
    text = variables.get(parameter.name) if where == "path" else request.headers.get(parameter.name.lower())
    return ABSENT if text is None else style.read_text(shape, text)
