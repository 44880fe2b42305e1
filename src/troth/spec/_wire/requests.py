"""What a request means under its operation, and whether it is valid."""

from troth._json import Json
from troth.spec._document import Operation, Parameter, Spec
from troth.spec._messages import Inputs, Problem, Request
from troth.spec._schema.view import SchemaView
from troth.spec._security import cookie_pairs
from troth.spec._wire import forms, media
from troth.spec._wire.bodies import read_body
from troth.spec._wire.styles import ABSENT, Pairs, split_pairs


def read_request(spec: Spec, operation: Operation, request: Request, variables: dict[str, str]) -> Inputs:
    """Decode and check a request. `variables` are the path's, as the router found them."""
    inputs = Inputs()
    query = split_pairs(request.query) if request.query else {}
    for parameter in operation.parameters:
        if not parameter.required and _is_left_out(parameter, request):
            continue
        name, pointer = parameter.name, parameter.schema_pointer
        where = "query" if parameter.where == "querystring" else parameter.where
        try:
            value = _read(operation, parameter, parameter.view, request, variables, query)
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


def _is_left_out(parameter: Parameter, request: Request) -> bool:
    """Whether that shows at a glance. Most requests leave out most parameters."""
    if parameter.where == "header":
        return parameter.name.lower() not in request.headers
    return parameter.where == "query" and not request.query


def _read(
    operation: Operation,
    parameter: Parameter,
    view: SchemaView,
    request: Request,
    variables: dict[str, str],
    query: Pairs,
) -> Json:
    style, where = parameter.style, parameter.where
    if where == "query":
        value = style.read_pairs(view, query, operation.query_names)
        # An exploded object with nothing in it leaves no trace.
        empty = value is ABSENT and parameter.required and style.spreads(view) and view.accepts({}, "request")
        return {} if empty else value
    if where == "cookie":
        return style.read_pairs(view, cookie_pairs(request))
    if where == "querystring":
        if not request.query:
            return ABSENT
        if style.content == media.FORM:
            return forms.read_form(view, parameter.encoding, request.query)
        return style.read_text(view, request.query)
    text = variables.get(parameter.name) if where == "path" else request.headers.get(parameter.name.lower())
    return ABSENT if text is None else style.read_text(view, text)
