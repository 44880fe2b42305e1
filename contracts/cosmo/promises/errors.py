import re
from collections.abc import Iterator
from functools import cache

from troth._json import Json, encode
from troth.checking import Exchange, Finding, History, dig, expect, holds
from troth.spec import Problem, Spec

from ..api import CONNECT, NO_ROUTE, WS_START, objects, schema
from ..contract import contract
from ..views.configs import broken_rules

FAMILIES = ("api_error", "validation_error", "internal_error")
_TAGS = ("type", "kind", "provider")


@contract.promise("error-shapes", cites=[schema("ErrorEnvelope"), schema("ErrorBody", "type")])
def error_shapes(history: History) -> Iterator[Finding]:
    """A 401 has a bare `detail`, and any other failure has `error` with the type that fits it, of three."""
    for each in history.of():
        status = each.status or 0
        unrouted = each.operation in ("", CONNECT) or (each.operation == WS_START and status in NO_ROUTE)
        from_a_gateway = status in (408, 413, 414, 429, 502, 503, 504) and each.json is None
        if status < 400 or each.body is None or each.failure or unrouted or from_a_gateway:
            continue
        if status == 401:
            bare = isinstance(each.get("detail"), str) and each.get("error") is None
            yield holds(bare, "`detail` and no `error`", each.json, each)
        else:
            enveloped = each.get("error.type") in FAMILIES and isinstance(each.get("error.message"), str)
            yield holds(
                enveloped, f"`error` with a message and a type among {', '.join(FAMILIES)}", each.json, each
            )
            if each.get("error.errors"):
                yield expect(each, error__type="validation_error")
            elif each.refused and each.get("error.type") == "internal_error":
                yield holds(False, "a type that lays the fault with the request", "internal_error", each)


@contract.promise(
    "validation-points-at-field", cites=[schema("FieldError", "loc"), schema("ErrorBody", "errors")]
)
def validation_points_at_field(history: History) -> Iterator[Finding]:
    """A validation error carries a list of violations, and one of them gives the path of what was wrong."""
    for each in _validation_errors(history):
        places = [error.get("loc") for error in objects(each.get("error.errors"))]
        problems = each.inputs.problems
        # A rule about two fields may be laid at either, or at the object that holds them.
        plain = broken_rules(history).get(each, {"schema"}) == {"schema"}
        if not places:
            yield holds(False, "a list of violations", each.get("error.errors"), each, field="error.errors")
        elif problems and plain and all(problem.field for problem in problems):
            found = any(_leads_to(place, problem) for place in places for problem in problems)
            wanted = f"a `loc` that leads to {'.'.join(map(str, problems[0].field))}"
            yield holds(found, wanted, places, each, field="error.errors")


@contract.promise("validation-echoes-nothing", cites=schema("FieldError"))
def validation_echoes_nothing(history: History) -> Iterator[Finding]:
    """The offending value appears nowhere in a validation error."""
    for each in _validation_errors(history):
        said = "\n".join(_texts(each.json))
        for problem in each.inputs.problems:
            part = each.sent if problem.where == "body" else getattr(each.inputs, problem.where, None)
            values = _texts(dig(part, ".".join(map(str, problem.field))))
            for value in (text[:24] for text in values if _is_telling(history.spec, text[:24])):
                yield holds(value not in said, "no value from the request", value, each, field="error")


@contract.promise("unknown-fields-refused", cites=[schema("SessionConfig"), schema("ImportedTranscriptTurn")])
def unknown_fields_refused(history: History) -> Iterator[Finding]:
    """A key that a request's object does not define is refused, however deep it lies."""
    for each in history.decided():
        problems = each.inputs.problems
        unknown = [
            p for p in problems if p.kind == "additionalProperties" and "parameters" not in p.field[:-1]
        ]
        if unknown and (each.ok or (contract.refused_as_invalid(each) and unknown == problems)):
            where = ".".join(map(str, unknown[0].field))
            yield holds(
                not each.ok, f"a refusal of {where}", f"status {each.status}", each, cause=each.operation
            )


def _validation_errors(history: History) -> Iterator[Exchange]:
    refusals = (
        each for each in history.decided() if each.status == 422 and each.operation not in ("", CONNECT)
    )
    return (each for each in refusals if each.get("error.type") == "validation_error")


def _leads_to(place: Json, problem: Problem) -> bool:
    """A path may also name the request's part and a union's member. A bad tag is laid at its union."""
    wanted = problem.field[:-1] if problem.field[-1] in _TAGS else problem.field
    steps = map(str, place if isinstance(place, list) else ())
    return all(str(step) in steps for step in wanted)


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _is_telling(spec: Spec, text: str) -> bool:
    """Whether a message could hold this text only by copying it from the request."""
    mixed = len(text) >= 10 and re.search(r"[0-9]{3}", text) and re.search(r"[A-Za-z]", text)
    return bool(mixed) and text not in _vocabulary(spec)


@cache
def _vocabulary(spec: Spec) -> str:
    return encode(spec.document).decode()
