"""The promises that every API makes by having a document."""

from collections.abc import Callable, Iterator
from functools import partial, update_wrapper
from typing import NamedTuple
from urllib.parse import urlsplit

from troth._json import shorten
from troth.checking._contract import Contract, Promise
from troth.checking._deduplication import blame, reply_cause, request_cause
from troth.checking._findings import Doubt, Finding, holds, undecided, witness
from troth.checking._leniency import is_outage, may_accept, may_refuse, needs_no_listing, retry_after
from troth.history import Exchange, History
from troth.spec import Operation, Problem, Spec, media
from troth.spec._operations import Parameter, Part, Response
from troth.spec._schema.regex import LONGEST_FOR_LOOKAROUND
from troth.spec._wire.replies import BODILESS, FRAMES, MESSAGES, unread_reasons

RECURS = 3  # failures of one request, before chance is ruled out
LONGEST_OUTAGE = 6 * 3600  # seconds that a 503 may name, and still be temporary
LONGEST_QUOTA = 365 * 86400  # seconds. No rate limit or quota makes a client wait so long.
EARLY = 0.1  # seconds by which a wait may fall short, and count as waited out

_LOSSES = {
    "timeout": "no reply in time",
    "dropped": "the connection dropped",
    "too-large": "an endless reply",
}
_TEXT_CONSTRAINTS = {"enum", "const", "pattern", "minLength", "maxLength", "not"}
_MEND_DOCUMENT = "Mend the document, or correct it with --overlay."


class General(NamedTuple):
    """A general promise, and what it takes to witness it."""

    judge: Callable[[Contract, History], Iterator[Finding]]
    applies_to: Callable[[Operation], bool]
    unseen: str  # what a history without a witness lacks
    needs_bad_requests: bool = False  # which only the search sends


def general_promises(spec: Spec, contract: Contract) -> list[Promise]:
    """Those that the document has something to apply to."""
    promises = []
    for name, general in GENERAL.items():
        if any(map(general.applies_to, spec.operations.values())):
            judge = update_wrapper(partial(_without_optional, general.judge, contract), general.judge)
            promises.append(Promise.of(name, judge, "#/paths", "General"))
    return promises


def status_documented(contract: Contract, history: History) -> Iterator[Finding]:
    """The status is one that the operation lists."""
    for exchange in _answered(history):
        operation = history.spec.operation(exchange.operation)
        if not _problems(exchange, "status"):
            if operation.responses:
                yield witness(exchange)
        elif not _is_excused(contract, history, exchange):
            actual = f"status {exchange.status}"
            yield holds(False, f"one of {', '.join(operation.responses)}", actual, exchange, cause=actual)


def content_type_documented(contract: Contract, history: History) -> Iterator[Finding]:
    """The media type is one that the document lists for that status."""
    for exchange in _answered(history):
        if listed := _content(contract, history, exchange):
            actual = exchange.media_type or "no content type"
            kept = not _problems(exchange, "content-type")
            yield holds(kept, " or ".join(listed), actual, exchange, cause=actual)


def body_matches_schema(contract: Contract, history: History) -> Iterator[Finding]:
    """The body, and each frame of a stream or message on a socket, satisfies its schema."""
    for exchange in _answered(history, logged=True):
        described = media.select(_content(contract, history, exchange), exchange.media_type)
        problems = _problems(exchange, "body")
        if problems and (described or exchange.messages):
            yield from _breaches(history.spec, exchange, problems, described)
        elif _has_messages(exchange):
            if "server" in history.spec.operation(exchange.operation).raw.get(MESSAGES, ()):
                yield witness(exchange)
        elif described and _has_shape(described):
            yield from _body_witness(history.spec, exchange, described)
    for room in (each for each in history if each.is_room and _has_messages(each)):
        problems = _problems(room, "body")
        yield from _breaches(history.spec, room, problems, None) if problems else [witness(room)]


def headers_match_schema(contract: Contract, history: History) -> Iterator[Finding]:
    """The declared response headers are there and well formed."""
    for exchange in _answered(history):
        if not (response := _response(contract, history, exchange)):
            continue
        sent = [header for name, header in response.headers.items() if name.lower() in exchange.headers]
        schemas = filter(None, (header.schema_pointer for header in sent))
        if problems := _problems(exchange, "header"):
            yield from _breaches(history.spec, exchange, problems, None)
        elif dropped := [flaw for schema in schemas for flaw in history.spec.dropped_parts(schema)]:
            reason = f"a header of {exchange.operation} was not judged in full: {dropped[0]}"
            yield undecided(Doubt(reason, _MEND_DOCUMENT), exchange)
        elif any(map(_is_demanding, sent)):
            yield witness(exchange)


def no_server_error(contract: Contract, history: History) -> Iterator[Finding]:
    """Every request is answered, and none with a 5xx, apart from a temporary failure that does not recur."""
    failures = []
    culprit = blame(history)
    for exchange in history:
        if exchange.logged or not _demanded(history, exchange) or contract.is_injected(history, exchange):
            continue
        if exchange.status == 503 and (wait := retry_after(exchange) or 0) > LONGEST_OUTAGE:
            actual = f"status 503, with a wait of {wait:,.0f} s"
            yield holds(False, "an outage that ends soon", actual, exchange, cause="status 503 with no end")
        elif exchange.status == 429 and (wait := retry_after(exchange) or 0) >= LONGEST_QUOTA:
            actual = f"status 429, with a wait of {wait:,.0f} s"
            yield holds(False, "a limit that is lifted", actual, exchange, cause="status 429 with no end")
        elif _is_lost(exchange) or _is_temporary(contract, exchange):
            failures.append(exchange)
        elif exchange.status and exchange.status < 500:
            yield witness(exchange)
        elif exchange.status:
            actual = f"status {exchange.status}"
            yield holds(False, "a status below 500", actual, exchange, cause=f"{actual} {culprit(exchange)}")
    # A recording may lack the successes between the failures, and cannot say who hung up.
    if history.complete:
        for same_operation in history.group(lambda each: each.operation, failures).values():
            yield from _judge_failures(history, same_operation)


def invalid_input_refused(contract: Contract, history: History) -> Iterator[Finding]:
    """A request that breaks the schema gets a 4xx, unless the document says that it is clamped or ignored."""
    for exchange in _answered(history):
        problems = [
            each
            for each in exchange.inputs.problems
            if not (contract.tolerates(exchange, each) or may_accept(history.spec, exchange, each))
        ]
        if problems and exchange.ok:
            cause = request_cause(history.spec, exchange, problems[0])
            actual = f"status {exchange.status}"
            yield holds(False, f"a 4xx, since {problems[0]}", actual, exchange, cause=cause)
        elif problems and exchange.refused and contract.refused_as_invalid(exchange):
            yield witness(exchange)


def valid_input_accepted(contract: Contract, history: History) -> Iterator[Finding]:
    """A request that satisfies the schema and the rules in prose is not refused as invalid."""
    for exchange in _answered(history):
        if not exchange.valid or exchange.faults or not _has_body(exchange):
            continue
        if exchange.ok:
            yield witness(exchange)
        elif (
            _had_access(history, exchange)
            and contract.refused_as_invalid(exchange)
            and not may_refuse(exchange)
            and contract.keeps_rules(history, exchange)
        ):
            actual = f"status {exchange.status}"
            yield holds(False, "no refusal as invalid", actual, exchange, cause=exchange.operation)


def auth_enforced(contract: Contract, history: History) -> Iterator[Finding]:
    """A secured operation refuses a missing, malformed or unknown credential."""
    for exchange in _answered(history):
        operation = history.spec.operation(exchange.operation)
        if exchange.credential not in ("none", "bogus") or not operation.secured:
            continue
        if exchange.status in (401, 403):
            yield witness(exchange)
        elif exchange.ok and not (operation.takes_certificate and _may_be_certified(history, exchange)):
            had = "no credential" if exchange.credential == "none" else "a made-up credential"
            yield holds(False, "401 or 403", f"status {exchange.status} with {had}", exchange, cause=had)


def _lists_statuses(operation: Operation) -> bool:
    return bool(operation.responses)


def _lists_content(operation: Operation) -> bool:
    return any(response.content for response in operation.responses.values())


def _describes_a_body(operation: Operation) -> bool:
    parts = (part for response in operation.responses.values() for part in response.content.values())
    return MESSAGES in operation.raw or any(map(_has_shape, parts))


def _lists_headers(operation: Operation) -> bool:
    headers = (header for response in operation.responses.values() for header in response.headers.values())
    return any(map(_is_demanding, headers))


def _constrains_input(operation: Operation) -> bool:
    return bool(operation.body) or any(map(_can_be_wrong, operation.parameters))


GENERAL = {
    "status-documented": General(status_documented, _lists_statuses, "no operation gave a reply"),
    "content-type-documented": General(
        content_type_documented, _lists_content, "no reply had a status for which the document lists content"
    ),
    "body-matches-schema": General(
        body_matches_schema, _describes_a_body, "no reply had a body for which the document has a schema"
    ),
    "headers-match-schema": General(
        headers_match_schema, _lists_headers, "no reply had a header that the document declares"
    ),
    "no-server-error": General(no_server_error, lambda operation: True, "no operation gave a reply"),
    "invalid-input-refused": General(
        invalid_input_refused,
        _constrains_input,
        "no invalid request was accepted, or refused as invalid",
        needs_bad_requests=True,
    ),
    "valid-input-accepted": General(
        valid_input_accepted, lambda operation: True, "no valid request got a success"
    ),
    "auth-enforced": General(
        auth_enforced,
        lambda operation: operation.secured,
        "no request without a valid credential was accepted, or refused with 401 or 403",
        needs_bad_requests=True,
    ),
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
    if not exchange.operation:
        return False
    missing = exchange.status in (404, 405, 501)
    return not (missing and history.spec.operation(exchange.operation).raw.get("x-troth-client-only"))


def _has_messages(exchange: Exchange) -> bool:
    return any(each.sender == "server" and each.text for each in exchange.messages)


def _has_body(exchange: Exchange) -> bool:
    return exchange.body is not None or exchange.body_dropped


def _had_access(history: History, exchange: Exchange) -> bool:
    if history.spec.operation(exchange.operation).secured:
        return exchange.credential == "offered"
    return exchange.credential != "bogus"


def _may_be_certified(history: History, exchange: Exchange) -> bool:
    """A certificate does not show in a request. Only a run knows that it offered none."""
    return exchange.url.startswith(("https:", "wss:")) and not history.complete


# The shapes of replies.


def _problems(exchange: Exchange, where: str) -> list[Problem]:
    return [problem for problem in exchange.problems if problem.where == where]


def _response(contract: Contract, history: History, exchange: Exchange) -> Response | None:
    """The description that a reply is held to.

    A range or `default` says nothing of a gateway's own reply, nor of a crash, which is one fault and
    `no_server_error`'s to report.
    """
    operation = history.spec.operation(exchange.operation)
    if str(exchange.status) not in operation.responses and (
        needs_no_listing(exchange) or _is_crash(contract, history, exchange)
    ):
        return None
    return operation.response(exchange.status or 0)


def _content(contract: Contract, history: History, exchange: Exchange) -> dict[str, Part]:
    response = _response(contract, history, exchange)
    return response.content if response and exchange.status not in BODILESS else {}


def _has_shape(described: Part) -> bool:
    """Whether the document says anything of a body that the body could contradict."""
    if described.item_pointer or FRAMES in described.raw:
        return True
    view = described.view
    if view.binary and view.types <= {"string"}:
        return False
    if media.is_json(described.media_type):
        return bool(described.raw)
    return bool(view.types - {"string"}) or (bool(view.types) and described.media_type == media.TEXT)


def _is_demanding(header: Part) -> bool:
    """An optional header with no schema cannot be wrong."""
    return header.required or header.schema_pointer is not None


def _can_be_wrong(parameter: Parameter) -> bool:
    """Any text will do for a plain string, and a path variable cannot be left out."""
    if parameter.required and parameter.where != "path":
        return True
    view = parameter.view
    return bool(view.types - {"string"}) or any(each.keys() & _TEXT_CONSTRAINTS for each in view.branches)


def _body_witness(spec: Spec, exchange: Exchange, described: Part) -> Iterator[Finding]:
    """A body with no problems is a witness only if it was really read, and held to its whole schema."""
    if exchange.request.method == "HEAD":
        return
    prefix = f"a body of {exchange.operation} was not judged"
    operation, content_type = spec.operation(exchange.operation), exchange.headers.get("content-type", "")
    if reasons := unread_reasons(spec, operation, exchange.status or 0, content_type, exchange.body):
        yield undecided(Doubt(f"{prefix} in full: {reasons[0]}", _MEND_DOCUMENT), exchange)
    elif patterns := _skipped_patterns(spec, exchange, described):
        reason = (
            f"a text of over {LONGEST_FOR_LOOKAROUND:,} characters is not held to {shorten(patterns[0], 60)}"
        )
        remedy = "Write the pattern without a lookaround, or give the text a maxLength."
        yield undecided(Doubt(f"{prefix} in full: {reason}", remedy), exchange)
    elif exchange.media_type == media.EVENT_STREAM:
        if exchange.frames or exchange.body_dropped:
            yield witness(exchange)
    elif not _has_body(exchange) and not exchange.failure:
        yield undecided(Doubt(f"{prefix}: the recording leaves it out", "Record the bodies too."), exchange)
    elif not exchange.failure:
        yield witness(exchange)


def _skipped_patterns(spec: Spec, exchange: Exchange, described: Part) -> list[str]:
    pointer = described.schema_pointer or described.item_pointer
    is_short = len(exchange.body or b"") <= LONGEST_FOR_LOOKAROUND and not exchange.body_dropped
    if is_short or not pointer or not (possible := spec.skipped_patterns(pointer)):
        return []
    is_readable = exchange.body is not None and media.is_json(exchange.media_type)
    return spec.skipped_patterns(pointer, exchange.json) if is_readable else possible


def _breaches(
    spec: Spec, exchange: Exchange, problems: list[Problem], described: Part | None
) -> Iterator[Finding]:
    for problem in problems:
        expected = f"what the schema's `{problem.kind}` allows"
        if problem.kind == "syntax":
            expected = "well-formed content"
        cause = reply_cause(spec, exchange, problem, described.schema_pointer if described else None)
        field = ".".join(map(str, problem.field))
        yield holds(False, expected, str(problem), exchange, field=field, cause=cause)


# Statuses that need no listing.


def _is_excused(contract: Contract, history: History, exchange: Exchange) -> bool:
    return (
        _is_crash(contract, history, exchange)
        or needs_no_listing(exchange)
        or _is_demanded_refusal(history, exchange)
        or contract.is_unavoidable(history, exchange)
    )


def _is_demanded_refusal(history: History, exchange: Exchange) -> bool:
    """Whether another rule demands this refusal, and the operation lists no status to give it with."""
    listed = history.spec.operation(exchange.operation).response
    if not exchange.valid and exchange.status in (400, 415, 422):
        return not (listed(400) or listed(422))
    if exchange.credential != "offered" and exchange.status in (401, 403):
        return not (listed(401) or listed(403))
    # RFC 6749 gives a token route these refusals, so the security scheme has listed them.
    return exchange.status in (400, 401) and _is_token_route(history.spec, exchange.operation)


def _is_token_route(spec: Spec, operation: str) -> bool:
    flows = (flow for scheme in spec.schemes.values() for flow in scheme.flows)
    urls = (url for flow in flows for url in (flow.token_url, flow.refresh_url) if url)
    routes = (spec.route("POST", "/" + urlsplit(url).path.lstrip("./")) for url in urls)
    return any(route and route.operation.id == operation for route in routes)


# Failures.


def _is_crash(contract: Contract, history: History, exchange: Exchange) -> bool:
    if (exchange.status or 0) < 500:
        return False
    return not (_is_temporary(contract, exchange) or contract.is_injected(history, exchange))


def _is_temporary(contract: Contract, exchange: Exchange) -> bool:
    return (exchange.status or 0) >= 500 and (is_outage(exchange) or contract.is_transient(exchange))


def _is_lost(exchange: Exchange) -> bool:
    # A stream may be meant to go on for ever.
    return exchange.failure == "dropped" or (exchange.failure in _LOSSES and not exchange.streamed)


def _judge_failures(history: History, failures: list[Exchange]) -> Iterator[Finding]:
    """One operation's lost replies and temporary 5xx. They are a breach once they recur."""
    operation = failures[0].operation
    worked = {_identity(each) for each in history.ok(operation)}
    answered = {_identity(each) for each in history.of(operation) if _is_answer(each)}
    # A write is not sent again, so its failures add up over different requests.
    lost_writes = [
        each
        for each in failures
        if each.status is None and each.request.method not in ("GET", "HEAD")
        if _identity(each) not in answered
    ]
    groups = [failures]
    if worked:
        never_worked = (each for each in failures if _identity(each) not in worked)
        groups = [lost_writes, *history.group(_identity, never_worked).values()]
    recurring = [tries for tries in map(_fair_tries, groups) if len(tries) >= RECURS]
    for tries in recurring:
        what = _describe_failure(tries[0])
        yield holds(False, "an answer", f"{what}, {len(tries)} times", *tries[:RECURS], cause=what)
    unexplained = lost_writes if answered else failures
    if unexplained and not recurring:
        yield undecided(_doubt_after(unexplained[0]), unexplained[0])


def _doubt_after(failure: Exchange) -> Doubt:
    if is_outage(failure):
        reason = f"{failure.operation} was down, and said to come back in {retry_after(failure):,.0f} s"
        return Doubt(reason, "Check again when the outage is over.", prevents_pass=True)
    reason = f"{failure.operation} failed ({_describe_failure(failure)}), but too seldom to rule out chance"
    remedy = "Look for that request in the server's log, and check again. For a slow reply, raise --timeout."
    return Doubt(reason, remedy, prevents_pass=True)


def _is_answer(exchange: Exchange) -> bool:
    return exchange.status is not None and exchange.status < 500 and not _is_lost(exchange)


def _fair_tries(failures: list[Exchange]) -> list[Exchange]:
    """Without those that were sent while an outage, by the server's own word, was still going on."""
    tries, outage_ends = [], 0.0
    for failure in failures:
        if is_outage(failure) and failure.started + EARLY < outage_ends:
            continue
        tries.append(failure)
        if is_outage(failure):
            outage_ends = failure.ended + (retry_after(failure) or 0)
    return tries


def _describe_failure(exchange: Exchange) -> str:
    return _LOSSES.get(exchange.failure) or f"status {exchange.status}"


def _identity(exchange: Exchange) -> tuple[object, ...]:
    return exchange.request.path, exchange.request.query, exchange.request.body, exchange.caller
