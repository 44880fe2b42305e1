"""Departures from a document that real SDKs make and real servers accept. Each is noted on the call.

Nothing here runs for a request that is right as it stands.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from troth._json import Json
from troth.serving._mock import Call
from troth.spec import Operation, Problem, Spec, media
from troth.spec._document import Route
from troth.spec._schema.view import SchemaView
from troth.spec._wire.forms import without_uploads
from troth.spec._wire.requests import read_request

_VERSION = re.compile(r"v\d[\w.-]*|\d+(\.\d+)+|\d{4}-\d\d(-\d\d)?", re.ASCII | re.IGNORECASE)
_BOOLEANS = {"1": True, "0": False, "true": True, "false": False}
_DEEPEST = 32


def loose_route(call: Call, method: str) -> Route | None:
    """Route a path that has a trailing slash too many or too few, or another version in its base path."""
    spec, request = call.world.spec, call.request
    for path, problems in _other_paths(spec, request.path):
        if found := spec.route(method, path, request.query):
            return found if all(map(call.tolerate, problems)) else None
    return None


def mend_inputs(call: Call, operation: Operation, variables: dict[str, str]) -> None:
    """Excuse a missing Content-Type, the spelling of a boolean, and whatever a read-only field holds."""
    if call.world.conditions.strict:
        return
    if call.request.body and not call.header("content-type"):
        _guess_content_type(call, operation, variables)
    if call.inputs.problems:
        _mend_parameters(call, operation)
        _mend_form(call, operation)
        _excuse_read_only(call, operation)


def _other_paths(spec: Spec, path: str) -> Iterator[tuple[str, list[Problem]]]:
    for versioned, problems in [(path, []), *_other_versions(spec, path)]:
        if problems:
            yield versioned, problems
        if versioned.endswith("/"):
            other, message = versioned[:-1], "has a trailing slash that the document's path lacks"
        else:
            other, message = versioned + "/", "lacks the trailing slash of the document's path"
        yield other, [*problems, Problem("path", "trailing-slash", (), message)]


def _other_versions(spec: Spec, path: str) -> Iterator[tuple[str, list[Problem]]]:
    sent = path.split("/")
    for base in spec.base_paths:
        documented = base.split("/")
        differing = [pair for pair in zip(sent, documented, strict=False) if pair[0] != pair[1]]
        if len(differing) == 1 and all(map(_VERSION.fullmatch, differing[0])):
            message = "has the version {}, and the document has {}".format(*differing[0])
            yield "/".join(documented + sent[len(documented) :]), [Problem("path", "version", (), message)]


def _guess_content_type(call: Call, operation: Operation, variables: dict[str, str]) -> None:
    if not any(problem.kind == "media-type" for problem in call.inputs.problems):
        return
    for media_type in sorted(map(media.concrete, operation.body), key=lambda name: not media.is_json(name)):
        request = replace(call.request, headers={**call.request.headers, "content-type": media_type})
        inputs = read_request(call.world.spec, operation, request, variables)
        if not any(problem.where == "body" and problem.kind == "syntax" for problem in inputs.problems):
            call.tolerate(
                Problem("body", "media-type", (), f"has no Content-Type, and was read as {media_type}")
            )
            call.request, call.inputs = request, inputs
            return


def _mend_parameters(call: Call, operation: Operation) -> None:
    spec, inputs = call.world.spec, call.inputs
    for parameter in operation.parameters:
        where, name, pointer = parameter.where, parameter.name, parameter.schema_pointer
        others = [each for each in inputs.problems if (each.where, each.field[:1]) != (where, (name,))]
        if not pointer or len(others) == len(inputs.problems) or name not in getattr(inputs, where):
            continue
        values = getattr(inputs, where)
        values[name] = _with_booleans(call, spec.views.at(pointer), values[name], where, (name,))
        inputs.problems = others + spec.schemas.problems(pointer, values[name], where, name, role="request")


def _mend_form(call: Call, operation: Operation) -> None:
    """Only in a form: JSON has booleans of its own."""
    spec, inputs = call.world.spec, call.inputs
    media_type = media.essence(call.header("content-type") or "")
    part = media.select(operation.body, media_type) if media_type in (media.FORM, media.MULTIPART) else None
    if not (part and part.schema_pointer and isinstance(inputs.body, dict)):
        return
    before = call.tolerated
    inputs.body = _with_booleans(call, spec.views.at(part.schema_pointer), inputs.body, "body", ())
    if call.tolerated is not before:
        inputs.problems = [each for each in inputs.problems if each.where != "body"]
        inputs.problems += spec.schemas.problems(
            part.schema_pointer, without_uploads(inputs.body), role="request"
        )


def _excuse_read_only(call: Call, operation: Operation) -> None:
    """Servers do not look at such a field, and documents often give it the type that it has in replies."""
    part = media.select(operation.body, media.essence(call.header("content-type") or ""))
    for problem in list(call.inputs.problems):
        if part and problem.where == "body" and part.view.is_read_only_at(problem.field):
            call.tolerate(problem)
            call.inputs.problems.remove(problem)


def _with_booleans(
    call: Call, view: SchemaView, value: Json, where: str, field: tuple[str | int, ...]
) -> Json:
    if len(field) > _DEEPEST:
        return value
    if isinstance(value, dict):
        return {
            name: _with_booleans(call, view.property(name), inner, where, (*field, name))
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [_with_booleans(call, view.items, item, where, (*field, at)) for at, item in enumerate(value)]
    meant = _BOOLEANS.get(str(value).lower()) if type(value) in (str, int) else None
    if meant is None or view.accepts(value, "request") or not view.accepts(meant, "request"):
        return value
    call.tolerate(Problem(where, "type", field, f"is {value}, and was read as {str(meant).lower()}"))
    return meant
