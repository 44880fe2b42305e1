"""The rules on what a client puts in its requests."""

from collections.abc import Iterator, Mapping

from troth._json import Json
from troth._livekit.events import EVENT_PREFIX
from troth.checking import Contract, Finding, holds, witness
from troth.conduct._hooks import Deprecation
from troth.history import Exchange, History
from troth.history._redaction import PREFIX
from troth.spec import Operation, Problem
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media
from troth.spec._wire.replies import MESSAGES, message_problems


def valid_requests(contract: Contract, history: History) -> Iterator[Finding]:
    """The client's requests, and its messages on a socket or in a room, satisfy the document's schemas."""
    socket = next((each for each in history.spec.operations.values() if MESSAGES in each.raw), None)
    for exchange in history:
        if exchange.operation:
            operation = history.spec.operation(exchange.operation)
        elif exchange.is_room and socket and any(each.text for each in exchange.messages):
            operation = socket
        else:
            continue
        problems = _request_problems(contract, exchange)
        said = list(_client_messages(exchange))
        for text in said:
            # An alias says nothing of the secret that it stands for.
            found = message_problems(history.spec, operation, "client", text)
            problems += [each for each in found if PREFIX not in each.message][:1]
        for problem in problems[:5]:
            yield holds(
                False, "what the schema allows", str(problem), exchange, cause=_cause(exchange, problem)
            )
        if not problems and (exchange.request_seen or said):
            yield witness(exchange)


def _request_problems(contract: Contract, exchange: Exchange) -> list[Problem]:
    """What a server may let pass is held against the client only if the server refused the request for it."""
    problems = exchange.inputs.problems
    intolerable = [each for each in problems if not contract.tolerates(exchange, each)]
    if not intolerable and exchange.status in (400, 422):
        return list(problems)
    return intolerable


def _client_messages(exchange: Exchange) -> Iterator[str]:
    for message in exchange.messages:
        is_event = exchange.is_room and str(message.get("type")).startswith(EVENT_PREFIX)
        if message.sender == "client" and message.text is not None and not is_event:
            yield message.text


def nothing_deprecated(in_prose: Mapping[str, Deprecation], history: History) -> Iterator[Finding]:
    """The client uses no operation, parameter or field that is deprecated."""
    for exchange in (each for each in history if each.operation and not each.logged):
        used = list(_deprecated(history.spec.operation(exchange.operation), exchange))
        if exchange.operation in in_prose and (name := in_prose[exchange.operation](exchange)):
            used.append(name)
        if not used and exchange.headers.get("deprecation", "false").lower() != "false":
            used.append(f"{exchange.operation}, whose reply has a Deprecation header")
        for name in dict.fromkeys(used):
            yield holds(False, "nothing deprecated", name, exchange, cause=name)
        if not used and exchange.request_seen:
            yield witness(exchange)


def _cause(exchange: Exchange, problem: Problem) -> str:
    names = [name for name in problem.field if isinstance(name, str)]
    return " ".join([exchange.operation, problem.where, *names[-1:], problem.kind])


def _deprecated(operation: Operation, exchange: Exchange) -> Iterator[str]:
    if operation.raw.get("deprecated"):
        yield f"the operation {operation.id}"
    for each in operation.parameters:
        if each.raw.get("deprecated") and each.name in getattr(exchange.inputs, each.where, exchange.query):
            yield f"the {each.where} parameter {each.name}"
    if part := media.select(operation.body, media.essence(exchange.request.headers.get("content-type", ""))):
        yield from _deprecated_fields(part.view, exchange.sent)


def _deprecated_fields(view: SchemaView, body: Json) -> Iterator[str]:
    waiting = [(view, body)]
    while waiting:
        view, value = waiting.pop()
        if isinstance(value, list):
            waiting += [(view.items, each) for each in value]
        if not isinstance(value, dict):
            continue
        for name, inner in value.items():
            if (own := view.property(name)).deprecated and inner is not None:
                yield f"the field {name}"
            waiting.append((own, inner))
