"""Where a sound server may depart from its document: in the requests that it takes, and as HTTP allows."""

from collections.abc import Iterator
from email.utils import parsedate_to_datetime

from troth._json import Json
from troth.history import Exchange
from troth.spec import Problem, Spec
from troth.spec._places import Place, pluck
from troth.spec._wire import media

_FLAGS = {"true", "false", "1", "0", "yes", "no", "on", "off"}
_EXACT = 2**53  # JSON promises no more of a reader


def retry_after(exchange: Exchange) -> float | None:
    """The seconds that a reply's Retry-After header asks for, as a number or as a date."""
    told = exchange.headers.get("retry-after", "").strip()
    try:
        if told.isdecimal():
            return float(told)
        until = parsedate_to_datetime(told).timestamp()
    except (ValueError, OverflowError):
        return None
    # The date is on the server's clock, which may be far from ours.
    return max(0.0, until - (exchange.date or exchange.ended))


def is_outage(exchange: Exchange) -> bool:
    """Whether the server said that it is down for now, and for how long."""
    return exchange.status == 503 and retry_after(exchange) is not None


def needs_no_listing(exchange: Exchange) -> bool:
    """Whether HTTP itself provides for this reply, which a cache or a gateway may give for any API."""
    if exchange.status == 304:
        conditions = exchange.request.headers.keys() & {"if-none-match", "if-modified-since"}
        # A recording may have left the request's headers out.
        return exchange.request.method in ("GET", "HEAD") and bool(conditions or not exchange.request.headers)
    return exchange.status == 429 or is_outage(exchange)


def may_accept(spec: Spec, exchange: Exchange, problem: Problem) -> bool:
    """Whether a server may overlook this breach of the request's schema."""
    if problem.kind in ("format", "contentEncoding", "contentMediaType", "contentType"):
        return True  # the standards leave it free whether these are asserted
    if problem.kind in ("required", "syntax", "media-type"):
        return False
    if problem.where == "body" and _is_read_only(spec, exchange, problem.field):
        return True  # a server may ignore it unseen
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


def _is_read_only(spec: Spec, exchange: Exchange, place: Place) -> bool:
    sent_as = media.essence(exchange.request.headers.get("content-type", ""))
    part = media.select(spec.operation(exchange.operation).body, sent_as)
    return part is not None and part.view.is_read_only_at(place)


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
        each = waiting.pop()
        if isinstance(each, dict):
            waiting += each.values()
        elif isinstance(each, list):
            waiting += each
        else:
            yield each
