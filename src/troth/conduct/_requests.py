"""The rules on what a request holds."""

from collections.abc import Iterator, Mapping

from troth._json import Json
from troth.checking import Contract, Finding, holds
from troth.conduct._hooks import Deprecation
from troth.history import Exchange, History
from troth.history.aliases import PREFIX
from troth.spec import Operation, Problem, Spec
from troth.spec._wire import media
from troth.spec._wire.replies import message_problems
from troth.spec.shapes import Shape


def valid_requests(contract: Contract, history: History) -> Iterator[Finding]:
    """The client's requests, and its messages on a socket, satisfy the document's schemas."""
    for exchange in (each for each in history if each.operation):
        problems = [each for each in exchange.inputs.problems if not contract.tolerates(exchange, each)]
        said = [each.text for each in exchange.messages if each.sender == "client" and each.text is not None]
        operation = history.spec.operation(exchange.operation)
        for text in said:
            # An alias says nothing of the secret that it stands for.
            found = message_problems(history.spec, operation, "client", text)
            problems += [each for each in found if PREFIX not in each.message][:1]
        for problem in problems[:5]:
            yield holds(
                False, "what the schema allows", str(problem), exchange, cause=_cause(exchange, problem)
            )
        if not problems and (exchange.request_seen or said):
            yield holds(True, "", "", exchange)


def nothing_deprecated(in_prose: Mapping[str, Deprecation], history: History) -> Iterator[Finding]:
    """The client uses no operation, parameter or field that is deprecated."""
    for exchange in (each for each in history if each.operation and not each.logged):
        used = list(_deprecated(history.spec, history.spec.operation(exchange.operation), exchange))
        if exchange.operation in in_prose and (name := in_prose[exchange.operation](exchange)):
            used.append(name)
        if not used and exchange.headers.get("deprecation", "false").lower() != "false":
            used.append(f"{exchange.operation}, whose reply has a Deprecation header")
        for name in dict.fromkeys(used):
            yield holds(False, "nothing deprecated", name, exchange, cause=name)
        if not used and exchange.request_seen:
            yield holds(True, "", "", exchange)


def _cause(exchange: Exchange, problem: Problem) -> str:
    names = [name for name in problem.field if isinstance(name, str)]
    return " ".join([exchange.operation, problem.where, *names[-1:], problem.kind])


def _deprecated(spec: Spec, operation: Operation, exchange: Exchange) -> Iterator[str]:
    if operation.raw.get("deprecated"):
        yield f"the operation {operation.id}"
    for each in operation.parameters:
        if each.raw.get("deprecated") and each.name in getattr(exchange.inputs, each.where, exchange.query):
            yield f"the {each.where} parameter {each.name}"
    if part := media.select(operation.body, media.essence(exchange.request.headers.get("content-type", ""))):
        yield from _deprecated_fields(spec.schemas.shape(part.schema_pointer), exchange.sent)


def _deprecated_fields(shape: Shape, body: Json) -> Iterator[str]:
    waiting = [(shape, body)]
    while waiting:
        shape, value = waiting.pop()
        if isinstance(value, list):
            waiting += [(shape.items, each) for each in value]
        for name, inner in value.items() if isinstance(value, dict) else ():
            if (own := shape.property(name)).deprecated and inner is not None:
                yield f"the field {name}"
            waiting.append((own, inner))
