"""The promises that every API makes by having a document."""

from collections.abc import Callable, Iterator
from functools import partial, update_wrapper

from troth.checking._contract import Contract, Promise
from troth.checking._findings import Finding, holds
from troth.checking._leniency import may_accept, may_refuse
from troth.checking.causes import blame, cause_of
from troth.history import Exchange, History
from troth.spec import Problem, Spec
from troth.spec._operations import Part
from troth.spec._wire import media
from troth.spec._wire.replies import BODILESS

RECURS = 3  # failures of one request, before bad luck is ruled out


def general_promises(spec: Spec, contract: Contract) -> list[Promise]:
    """Those that have something to apply to."""
    operations = spec.operations.values()
    responses = [response for operation in operations for response in operation.responses.values()]
    applying = {
        status_documented: True,
        content_type_documented: any(response.content for response in responses),
        body_matches_schema: any(response.content for response in responses),
        headers_match_schema: any(response.headers for response in responses),
        no_server_error: True,
        invalid_input_refused: any(operation.parameters or operation.body for operation in operations),
        valid_input_accepted: True,
        auth_enforced: any(operation.secured for operation in operations),
    }
    return [
        Promise.of(
            judge.__name__.replace("_", "-"),
            update_wrapper(partial(_without_optional, judge, contract), judge),
            "#/paths",
            "General",
        )
        for judge, applies in applying.items()
        if applies
    ]


def status_documented(contract: Contract, history: History) -> Iterator[Finding]:
    """The status is one that the operation lists."""
    for exchange in _answered(history):
        problems = _problems(exchange, "status")
        if not (problems and _is_excused(contract, history, exchange)):
            listed = ", ".join(history.spec.operation(exchange.operation).responses) if problems else ""
            actual = f"status {exchange.status}"
            yield holds(not problems, f"one of {listed}", actual, exchange, cause=actual)


def content_type_documented(contract: Contract, history: History) -> Iterator[Finding]:
    """The media type is one that the document lists for that status."""
    for exchange in _answered(history):
        if listed := _content(history, exchange):
            actual = exchange.media_type or "no content type"
            yield holds(
                not _problems(exchange, "content-type"), " or ".join(listed), actual, exchange, cause=actual
            )


def body_matches_schema(contract: Contract, history: History) -> Iterator[Finding]:
    """The body, and each frame of a stream or message on a socket, satisfies its schema."""
    for exchange in _answered(history, logged=True):
        described = media.select(_content(history, exchange), exchange.media_type)
        checked = described and described.raw and exchange.body is not None and not exchange.failure
        yield from _shape_findings(exchange, _problems(exchange, "body"), bool(checked or exchange.messages))


def headers_match_schema(contract: Contract, history: History) -> Iterator[Finding]:
    """The declared response headers are there and well formed."""
    for exchange in _answered(history):
        response = history.spec.operation(exchange.operation).response(exchange.status or 0)
        seen = response is not None and any(name.lower() in exchange.headers for name in response.headers)
        yield from _shape_findings(exchange, _problems(exchange, "header"), seen)


def no_server_error(contract: Contract, history: History) -> Iterator[Finding]:
    """No request gets a 5xx or no reply, save a documented passing failure that does not recur."""
    unlucky = []
    culprit = blame(history)
    for exchange in history:
        if exchange.logged or not _demanded(history, exchange) or contract.is_staged(history, exchange):
            continue
        if _lost(exchange):
            # Only a run knows that it was not the client that gave up.
            unlucky += [exchange] if history.complete else []
        elif exchange.status and exchange.status >= 500 and contract.is_passing(exchange):
            unlucky.append(exchange)
        elif exchange.status:
            actual = f"status {exchange.status}"
            cause = f"{actual} {culprit(exchange)}"
            yield holds(exchange.status < 500, "a status below 500", actual, exchange, cause=cause)
    # A recording may lack the successes between the failures.
    for failures in _recurring(history, unlucky) if history.complete else ():
        first = failures[0]
        what = _LOSSES.get(first.failure) or f"status {first.status}"
        yield holds(False, "an answer", f"{what}, {len(failures)} times", *failures[:RECURS], cause=what)


def invalid_input_refused(contract: Contract, history: History) -> Iterator[Finding]:
    """A request that breaks the schema gets a 4xx, unless the document says that it is clamped or ignored."""
    for exchange in _answered(history):
        problems = [
            each
            for each in exchange.inputs.problems
            if not (contract.tolerates(exchange, each) or may_accept(history.spec, exchange, each))
        ]
        if problems and (exchange.ok or (exchange.refused and contract.refused_as_invalid(exchange))):
            yield holds(
                not exchange.ok,
                f"a 4xx, since {problems[0]}",
                f"status {exchange.status}",
                exchange,
                cause=cause_of(problems[0]),
            )


def valid_input_accepted(contract: Contract, history: History) -> Iterator[Finding]:
    """A request that satisfies the schema and the rules in prose is not refused as invalid."""
    for exchange in _answered(history):
        if not exchange.valid or exchange.faults or exchange.body is None:
            continue
        if exchange.ok:
            yield holds(True, "", "", exchange)
        elif (
            exchange.credential != "bogus"
            and not (exchange.credential != "offered" and history.spec.operation(exchange.operation).secured)
            and contract.refused_as_invalid(exchange)
            and not may_refuse(exchange)
            and contract.keeps_rules(history, exchange)
        ):
            actual = f"status {exchange.status}"
            yield holds(False, "no refusal as invalid", actual, exchange, cause=exchange.operation)


def auth_enforced(contract: Contract, history: History) -> Iterator[Finding]:
    """A secured operation refuses a missing, malformed or unknown credential."""
    for exchange in _answered(history):
        uninvited = exchange.credential in ("none", "bogus")
        decided = exchange.ok or exchange.status in (401, 403)
        if uninvited and decided and history.spec.operation(exchange.operation).secured:
            had = "no credential" if exchange.credential == "none" else "a made-up credential"
            actual = f"status {exchange.status} with {had}"
            yield holds(not exchange.ok, "401 or 403", actual, exchange, cause=had)


_LOSSES = {
    "timeout": "no reply in time",
    "dropped": "the connection dropped",
    "too-large": "an endless reply",
}


def _without_optional(
    judge: Callable[[Contract, History], Iterator[Finding]], contract: Contract, history: History
) -> Iterator[Finding]:
    for finding in judge(contract, history):
        shown = finding.evidence[0]
        if not (isinstance(shown, Exchange) and shown.operation in contract.optional):
            yield finding


def _answered(history: History, logged: bool = False) -> Iterator[Exchange]:
    """A log of messages shows no handshake, so it bears only on the messages' shapes."""
    seen = (each for each in history if each.status is not None and (logged or not each.logged))
    return (exchange for exchange in seen if _demanded(history, exchange))


def _demanded(history: History, exchange: Exchange) -> bool:
    """A route that is known only from the vendor's client may be missing, with whatever reply that brings."""
    missing = exchange.operation and exchange.status in (404, 405, 501)
    optional = missing and history.spec.operation(exchange.operation).raw.get("x-troth-client-only")
    return bool(exchange.operation) and not optional


def _problems(exchange: Exchange, where: str) -> list[Problem]:
    return [problem for problem in exchange.problems if problem.where == where]


def _content(history: History, exchange: Exchange) -> dict[str, Part]:
    response = history.spec.operation(exchange.operation).response(exchange.status or 0)
    return response.content if response and exchange.status not in BODILESS else {}


def _shape_findings(exchange: Exchange, problems: list[Problem], checked: bool) -> Iterator[Finding]:
    for problem in problems:
        field = ".".join(map(str, problem.field))
        expected = "JSON" if problem.kind == "syntax" else f"what the schema's `{problem.kind}` allows"
        yield holds(False, expected, str(problem), exchange, field=field, cause=cause_of(problem))
    if checked and not problems:
        yield holds(True, "", "", exchange)


def _is_excused(contract: Contract, history: History, exchange: Exchange) -> bool:
    # A crash is one fault, and `no_server_error` reports it.
    crashed = (exchange.status or 0) >= 500 and not (
        contract.is_passing(exchange) or contract.is_staged(history, exchange)
    )
    return crashed or _unavoidable(history, exchange) or contract.is_unavoidable(history, exchange)


def _unavoidable(history: History, exchange: Exchange) -> bool:
    """Whether another promise demands this refusal, and the operation lists no status to give it with."""
    listed = history.spec.operation(exchange.operation).response
    demanded = {
        (400, 422): not exchange.valid and exchange.status in (400, 415, 422),
        (401, 403): exchange.credential != "offered" and exchange.status in (401, 403),
    }
    return any(due and not any(map(listed, fitting)) for fitting, due in demanded.items())


def _lost(exchange: Exchange) -> bool:
    # A stream may be meant to go on for ever.
    return exchange.failure == "dropped" or (exchange.failure in _LOSSES and not exchange.streamed)


def _recurring(history: History, unlucky: list[Exchange]) -> Iterator[list[Exchange]]:
    """The failures of each request that failed again and again, or of an operation that never worked."""
    for operation, failures in history.group(lambda each: each.operation, unlucky).items():
        worked = {_identity(each) for each in history.ok(operation)}
        alike = history.group(_identity, failures).items() if worked else [((), failures)]
        yield from (same for identity, same in alike if len(same) >= RECURS and identity not in worked)


def _identity(exchange: Exchange) -> tuple[object, ...]:
    return exchange.request.path, exchange.request.query, exchange.request.body, exchange.caller
