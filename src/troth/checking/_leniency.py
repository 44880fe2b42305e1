"""Where a schema's verdict on a request is stricter, or laxer, than a sound server need be."""

from collections.abc import Iterator

from troth._inference import Place, pluck
from troth._json import Json
from troth.history import Exchange
from troth.spec import Problem, Spec
from troth.spec._wire import media

_FLAGS = {"true", "false", "1", "0", "yes", "no", "on", "off"}
_EXACT = 2**53  # JSON promises no more of a reader


def may_accept(spec: Spec, exchange: Exchange, problem: Problem) -> bool:
    """Whether a server may overlook this breach of the request's schema."""
    if problem.kind in ("format", "contentEncoding", "contentMediaType"):
        return True  # JSON Schema leaves it free whether these are asserted
    if problem.kind in ("required", "syntax", "media-type"):
        return False
    value = pluck(getattr(exchange.inputs, problem.where), problem.field)
    sent_as = media.essence(exchange.request.headers.get("content-type", ""))
    if problem.where == "body" and media.is_json(sent_as):
        return value is None and _valid_without(spec, exchange, sent_as, problem.field)
    # Outside JSON all is text. Frameworks take an empty value for none, and spell flags and numbers freely.
    text = str(value).strip().lower()
    if not text:
        return not _required(spec, exchange, problem)
    spelled_flag = text in _FLAGS and "boolean" in problem.message
    return problem.kind == "type" and (spelled_flag or (text[0] == "+" and text[1:].isdecimal()))


def may_refuse(exchange: Exchange) -> bool:
    """Whether a request that satisfies the schema holds something that a server may still turn down."""
    inputs = exchange.inputs
    if isinstance(inputs.body, bytes):
        return True  # nobody looked inside it
    texts = list(_scalars([inputs.path, inputs.query, inputs.header, inputs.cookie]))
    huge = (type(each) in (int, float) and abs(each) > _EXACT for each in [*texts, *_scalars(inputs.body)])
    return any(huge) or any(isinstance(each, str) and not each.strip() for each in texts)


def _required(spec: Spec, exchange: Exchange, problem: Problem) -> bool:
    parameters = spec.operation(exchange.operation).parameters
    return any(
        each.required and (each.where, each.name) == (problem.where, *problem.field) for each in parameters
    )


def _valid_without(spec: Spec, exchange: Exchange, media_type: str, place: Place) -> bool:
    """Most languages cannot tell a null from a property that was left out."""
    operation = spec.operation(exchange.operation)
    if not place:
        return not operation.body_required
    part = media.select(operation.body, media_type)
    if isinstance(place[-1], int) or not (part and part.schema_pointer):
        return False
    problems = spec.schemas.problems(part.schema_pointer, _without(exchange.sent, place), role="request")
    return all(problem.field != place for problem in problems)


def _without(value: Json, place: Place) -> Json:
    if not isinstance(value, dict | list):
        return value
    if len(place) == 1 and isinstance(value, dict):
        return {name: each for name, each in value.items() if name != place[0]}
    copy: Json = value.copy()
    if pluck(value, place[:1]) is not None:
        copy[place[0]] = _without(copy[place[0]], place[1:])
    return copy


def _scalars(value: Json) -> Iterator[Json]:
    waiting = [value]
    while waiting:
        if isinstance(each := waiting.pop(), dict | list):
            waiting += each.values() if isinstance(each, dict) else each
        else:
            yield each
