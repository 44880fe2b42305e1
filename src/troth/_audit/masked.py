"""Values that a recording lacks: those that somebody took out of it, and those that the server masked.

The two cannot be told apart. So a mask never counts against the server, and all around it is still judged.
"""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

from ahocorasick_rs import BytesAhoCorasick

from troth._json import Json, decode_json_or_none
from troth.history import Exchange
from troth.history._exchange import without_body
from troth.history._recorder import Recorder
from troth.history._redaction import MASK, MASK_WORDS, PREFIX
from troth.history._secret_names import Secrecy, secrecy_by_words
from troth.spec import Operation, Problem, Spec
from troth.spec._places import pluck

# In a credential's place, anything that no real key looks like.
_MASKED_KEY = re.compile(rf"{MASK_WORDS}|\*|x{{4}}|\.\.\.|[\[<{{…•█]", re.IGNORECASE)
_MASKED_VALUE = re.compile(MASK)
_MASKED_IN_JSON = re.compile(rf'"{MASK}"'.encode())
_MASK_STARTS = BytesAhoCorasick(
    [f'"{start}'.encode() for start in ("[", "<", "***", "•", "REDACTED", "redacted", "obf")]
)
_QUOTES_MASK = re.compile(rf'"{MASK}"')

# A promise follows things by such fields, and would take two masks for one id or for a state.
_STRUCTURAL = re.compile(r"(?i)(?:ids?|key|slug|ref|number|status|state|phase|type|kind|code|cursor|url)$")
_OF_PRESENCE = ("additionalProperties", "unevaluatedProperties", "writeOnly", "required")
_OF_MEMBERS = ("oneOf", "anyOf", "not", "uniqueItems", "contains", "schema", "const", "enum")
_TAG = re.compile(r"(?i)(?:type|kind|object|event|role|method|provider)$")


class Masks:
    def __init__(self, spec: Spec, exchanges: list[Exchange]) -> None:
        self._spec = spec
        requests = [each.request for each in exchanges]
        # A browser's export drops these two headers by default, and leaves all others.
        has_keys = any("authorization" in each.headers or "cookie" in each.headers for each in requests)
        is_sanitized = not has_keys and any("sec-fetch-mode" in each.headers for each in requests)
        schemes = () if is_sanitized else spec.schemes.values()
        self._shown = {scheme for scheme in schemes if any(scheme.offered(each) for each in requests)}

    def record(self, recorder: Recorder, raw: Exchange) -> Exchange:
        offered = (scheme.offered(raw.request) or "" for scheme in self._spec.schemes.values())
        is_key_masked = any(map(_MASKED_KEY.search, offered))
        if raw.operation:
            exchange = self._record_call(recorder, raw, self._spec.operation(raw.operation))
        else:
            exchange = recorder.record(raw, routed=False)
        if is_key_masked:
            exchange.credential, exchange.caller = "unknown", None
        return exchange

    def _record_call(self, recorder: Recorder, raw: Exchange, operation: Operation) -> Exchange:
        if _holds_mask(raw.request.body):
            raw.request.body, raw.request_seen = b"", False
        if _is_mask(raw.body):
            raw.body = None
        if any(_holds_mask((each.text or "").encode()) for each in raw.messages if each.sender == "client"):
            raw.messages = []
        _forget_doubtful_reply(raw, operation)
        if self._came_without_key(recorder, raw, operation):
            raw.credential = "none"
        is_request_in_doubt = _forget_masked_parameters(raw, operation) or not raw.request.headers
        exchange = recorder.record(raw)
        if is_request_in_doubt:
            exchange.request_seen = False
            exchange.inputs.problems.clear()
        return _judged_around_masks(exchange)

    def _came_without_key(self, recorder: Recorder, raw: Exchange, operation: Operation) -> bool:
        """A missing key was really missing only if the recording shows that such keys were left in."""
        if not (self._shown and raw.request.headers and recorder.is_anonymous(raw.request)):
            return False
        return all(scheme in self._shown for schemes in operation.security for scheme in schemes)


def _forget_doubtful_reply(raw: Exchange, operation: Operation) -> None:
    """A reply whose declared headers were taken out or masked is as good as none, unless they are secrets."""
    response = operation.response(raw.status) if raw.status else None
    if not (response and response.headers):
        return
    values = (raw.headers.get(name.lower(), "") for name in response.headers if not secrecy_by_words(name))
    if raw.headers.keys() <= {"content-type"} or any(map(_MASKED_VALUE.fullmatch, values)):
        raw.status, raw.body, raw.headers, raw.failure = None, None, {}, "abandoned"


def _forget_masked_parameters(raw: Exchange, operation: Operation) -> bool:
    """Whether it had any. Two masked idempotency keys, for one, must not be taken for the same."""
    headers = raw.request.headers
    in_headers = (each.name.lower() for each in operation.parameters if each.where == "header")
    if masked := {name for name in in_headers if _MASKED_VALUE.fullmatch(headers.get(name, ""))}:
        raw.request.headers = {name: value for name, value in headers.items() if name not in masked}
        return True
    if not raw.request.query:
        return False
    in_query = {each.name for each in operation.parameters if each.where == "query"}
    pairs = parse_qsl(raw.request.query)
    return any(name in in_query and _MASKED_VALUE.fullmatch(value) for name, value in pairs)


def _judged_around_masks(exchange: Exchange) -> Exchange:
    """Leave out the problems that a mask may have caused, and a body in which a mask would mislead."""
    real = exchange.original.content if exchange.original else exchange  # an alias would look like a mask
    texts = [real.body or b"", *((each.text or "").encode() for each in real.messages)]
    if not (exchange.problems or any(map(_holds_mask, texts))):
        return exchange
    documents = list(_documents(exchange.revealed()))
    excused = [
        each for each in exchange.problems if _may_be_due_to_mask(each, exchange.revealed(), documents)
    ]
    names = [name for document in documents for name in _masked_names(document)]
    if not (excused or names):
        return exchange
    exchange.masked = True
    # A masked tag hides which alternative an object is, and so what its other fields should be.
    untagged = [each.field[:-1] for each in excused if _is_of_tag(each)]
    exchange.problems = [
        each
        for each in exchange.problems
        if each not in excused and not (each.where == "body" and _is_under(each, untagged))
    ]
    # A mask that breaks its schema has taken the place of something that a promise may count on.
    telling = [name for name in names if _STRUCTURAL.search(name)]
    telling += [str(each.field[-1]) for each in excused if each.field and each.where == "body"]
    if all(secrecy_by_words(name) >= Secrecy.TEXT for name in telling):
        return exchange
    exchange = without_body(exchange) if exchange.body else exchange
    exchange.messages = []
    return exchange


def _documents(exchange: Exchange) -> Iterator[Json]:
    """The JSON values in a reply. The lines of a stream count as one list."""
    if exchange.frames or exchange.messages:
        yield from (each.json for each in exchange.frames)
        yield from (each.json for each in exchange.messages)
    elif exchange.streamed:
        yield [decode_json_or_none(line) for line in (exchange.body or b"").splitlines() if line.strip()]
    else:
        yield exchange.json


def _may_be_due_to_mask(problem: Problem, exchange: Exchange, documents: list[Json]) -> bool:
    if problem.kind in _OF_PRESENCE:
        return False
    if problem.where == "header":
        return bool(_MASKED_VALUE.fullmatch(exchange.headers.get(str(problem.field[0]).lower(), "")))
    if problem.where != "body":
        return False
    if documents == [None]:  # XML or a form
        return bool(_QUOTES_MASK.match(problem.message)) and PREFIX not in problem.message
    in_parts = bool(exchange.frames or exchange.messages)  # where a field begins with the part's name
    values = [pluck(each, problem.field[1:] if in_parts else problem.field) for each in documents]
    if any(isinstance(each, str) and _MASKED_VALUE.fullmatch(each) for each in values):
        return True
    return problem.kind in _OF_MEMBERS and any(True for _ in _masked_names(values))


def _masked_names(document: Json) -> Iterator[str]:
    """The name that each mask in a JSON value stands under."""
    waiting = [("", document)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += [(name, each) for each in value]
        elif isinstance(value, str) and _MASKED_VALUE.fullmatch(value):
            yield name


def _is_of_tag(problem: Problem) -> bool:
    name = str(problem.field[-1]) if problem.field else ""
    return problem.kind in ("const", "discriminator") or (problem.kind == "enum" and bool(_TAG.search(name)))


def _is_under(problem: Problem, places: list[tuple[str | int, ...]]) -> bool:
    return any(problem.field[: len(place)] == place for place in places)


def _is_mask(body: bytes | None) -> bool:
    return (
        body is not None and len(body) < 100 and bool(_MASKED_VALUE.fullmatch(body.decode(errors="replace")))
    )


def _holds_mask(body: bytes) -> bool:
    if not body or _is_mask(body):
        return bool(body)
    starts = _MASK_STARTS.find_matches_as_indexes(body)
    return any(_MASKED_IN_JSON.match(body, start) for _, start, _ in starts)
