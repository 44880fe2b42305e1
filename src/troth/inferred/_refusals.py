"""Refusals in the document's own error schema."""

from collections import Counter
from http import HTTPStatus

from troth._inference.bodies import main_part
from troth._inference.names import plain, words
from troth._json import Json
from troth._samples import ANY, BLANK
from troth.serving import Refusal
from troth.spec import Operation, Problem, Spec
from troth.spec._operations import Part
from troth.spec._schema import pointers
from troth.spec._schema.view import SchemaView

_MESSAGES = {"message", "msg", "detail", "description", "errordescription", "errormessage", "text", "body"}
_LESSER_MESSAGES = {"error", "reason", "details", "title", "summary"}
_CODES = {"code", "errorcode", "type", "errortype", "error", "reason", "name"}
_STATUSES = {"status", "statuscode", "httpstatus", "code", "errorcode"}
_FIELDS = {"field", "fieldname", "param", "parameter", "property", "attribute", "target", "loc", "pointer"}
_HOLDERS = {
    "error",
    "errors",
    "detail",
    "details",
    "violations",
    "invalidparams",
    "status",
    "source",
    "issues",
}
_DEEPEST = 3


class Invalid(Refusal):
    """A request that breaks the document."""

    def __init__(self, status: int, problems: list[Problem]) -> None:
        super().__init__(status, "invalid_request", "; ".join(map(str, problems)))
        self.problems = problems


def documented(operation: Operation | None, *statuses: int) -> int:
    """The first of some statuses that the operation lists, or else the first."""
    listed = operation.responses if operation else {}
    return next((status for status in statuses if str(status) in listed), statuses[0])


def phrase(status: int) -> str:
    if status not in list(HTTPStatus):
        return "Error"
    return HTTPStatus(status).phrase


def usual_error(spec: Spec) -> Part | None:
    """The error body that most operations give, for the refusals that the document does not list."""
    parts = [
        part
        for operation in spec.operations.values()
        for status, response in operation.responses.items()
        if status[0] in "4d" and (part := main_part(response.content)) and part.schema_pointer
    ]
    kinds = [part.view.names[:1] or part.pointer for part in parts]
    if not parts:
        return None
    return parts[kinds.index(Counter(kinds).most_common(1)[0][0])]


def error_for(view: SchemaView, refusal: Refusal) -> Json:
    """What the error should say, placed by the names of the schema's fields."""
    problems = refusal.problems if isinstance(refusal, Invalid) else []
    if view.types <= {"object"} and not view.properties and not view.field("message").schemas:
        return {"error": refusal.code, "message": refusal.message, **refusal.extras}
    body = _say(view, refusal, refusal.message, problems, 0)
    return body | refusal.extras if isinstance(body, dict) else body


def _say(view: SchemaView, refusal: Refusal, message: str, problems: list[Problem], depth: int) -> Json:
    structured = view.properties or (problems and "array" in view.types)
    if not view.types or ("string" in view.types and not structured):
        return message
    if "array" in view.types:
        each = [(str(problem), [problem]) for problem in problems] or [(message, [])]
        return [_say(view.items, refusal, text, own, depth + 1) for text, own in each]
    if depth > _DEEPEST or "object" not in view.types:
        return ANY
    if not view.properties:  # messages by field
        about = {_field(problem): str(problem) for problem in problems} or {"message": message}
        return {name: _say(view.field(name), refusal, text, [], depth + 1) for name, text in about.items()}
    carrier = _carrier(view)
    body = {}
    for name, inner in view.properties.items():
        own = plain(name)
        nested = inner.types & {"object", "array"}
        if name == carrier or (own in _HOLDERS and nested and (problems or name in view.required)):
            body[name] = _say(inner, refusal, message, problems, depth + 1)
        elif (value := _fact(own, inner, refusal, problems)) is not ANY:
            body[name] = value
    return body


def _carrier(view: SchemaView) -> str | None:
    """The field for the message: one that is named for it, or else any that takes free text."""
    free = [
        name for name, each in view.properties.items() if "string" in each.types and each.accepts("A text.")
    ]
    nested = [name for name, each in view.properties.items() if each.types & {"object", "array"}]
    ranked = (
        [name for name in free + nested if plain(name) in _MESSAGES],
        [name for name in nested if plain(name) in _HOLDERS and name in view.required],
        [name for name in free if plain(name) in _LESSER_MESSAGES],
        [name for name in nested if plain(name) in _HOLDERS],
        [name for name in free if name in view.required and plain(name) not in _CODES],
        [name for name in free + nested if not {"id", "code", "type"} & {*words(name)}],
    )
    return next((names[0] for names in ranked if names), None)


def _fact(name: str, view: SchemaView, refusal: Refusal, problems: list[Problem]) -> Json:
    if name in _FIELDS or (name == "name" and problems):
        if not problems:
            return BLANK
        if "array" in view.types:
            return [problems[0].where, *problems[0].field]
        if name != "pointer":
            return _field(problems[0])
        return pointers.join("", *problems[0].field)
    if name in ("ok", "success"):
        return False
    if view.values:
        return _nearest(view.values, refusal)
    if name in _STATUSES and view.types & {"integer", "number"}:
        return refusal.status
    if name == "type" and str(view.first("format")).startswith("uri"):
        return "about:blank"
    if name in _CODES or (name == "id" and any(map(_is_code, view.examples))):
        return refusal.code
    return {"title": phrase(refusal.status), "status": "error"}.get(name, ANY)


def _is_code(example: Json) -> bool:
    """Whether it is such as `not_found`, and not the id of one occurrence."""
    return isinstance(example, str) and example.replace("_", "").isalpha()


def _nearest(values: list[Json], refusal: Refusal) -> Json:
    meant = {*words(refusal.code), *words(phrase(refusal.status)), str(refusal.status), "error"}
    meant |= {"validation"} if isinstance(refusal, Invalid) else set()

    def closeness(value: Json) -> float:
        own = {*words(str(value))}
        return len(own & meant) - len(own - meant) / 10 - len(own & {"no", "ok", "success"})

    return max(values, key=closeness)


def _field(problem: Problem) -> str:
    return ".".join(map(str, problem.field)) or problem.where
