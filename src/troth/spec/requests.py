"""What a request means under its operation, and whether it is valid."""

from urllib.parse import parse_qs, unquote

from troth.spec.bodies import read_body
from troth.spec.document import Operation, Spec
from troth.spec.messages import Inputs, Problem, Request
from troth.spec.security import cookies
from troth.spec.values import convert


def read_request(spec: Spec, operation: Operation, request: Request, variables: dict[str, str]) -> Inputs:
    """Decode and check a request. `variables` are the path's, as the router found them."""
    inputs = Inputs()
    query = parse_qs(request.query, keep_blank_values=True) if request.query else {}
    for parameter in operation.parameters:
        name, where = parameter.name, parameter.where
        text: str | None
        if where == "path":
            text = unquote(variables[name])
        elif where == "query":
            text = query[name][-1] if name in query else None
        else:
            text = request.headers.get(name.lower()) if where == "header" else cookies(request).get(name)
        if text is None:
            if parameter.required:
                inputs.problems.append(Problem(where, "required", (name,), "is required but missing"))
            continue
        value = getattr(inputs, where)[name] = convert(spec.schemas, parameter.schema, text)
        if parameter.schema_pointer:
            inputs.problems += spec.schemas.problems(parameter.schema_pointer, value, where, name)
    inputs.body, problems = read_body(spec, operation, request)
    inputs.problems += problems
    return inputs
