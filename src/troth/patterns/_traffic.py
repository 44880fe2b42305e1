"""Steps that the scenarios of many APIs share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from troth._generation.cases import outlines_of, plain_draft
from troth._json import Json
from troth._samples import Unsatisfiable, sample
from troth.checking import ACCOUNTS, Draft, Exchange, Key, PlannedCall, Run, Skip
from troth.patterns._observations import Fields, Observation
from troth.spec import Operation

NOTHING = "7c2e4b91-d05a-4f68-a3b7-18e9c6f40d52"
"""An id that names nothing on any server, since it was drawn at random for this file."""

LONGEST_REAL_WAIT = 130  # seconds. A longer wait needs a control API that moves the clock.
MAX_CHOICES = 4  # of one parameter's enum

Body: TypeAlias = Json
"""A request's body, or a function that takes a `Run` and an operation's id and returns one."""

Options: TypeAlias = Mapping[str, Sequence[Json]]
"""The values to try for optional parameters, by name."""


def accounts(run: Run) -> list[str]:
    """The roles of the accounts that the run has a key for: `key`, and `other` if there is a second."""
    return ["key", "other"] if run.can("key:other") else ["key"]


def key_of(exchange: Exchange) -> str:
    """The `key=` with which to send another request as the caller of this one."""
    for role, account in ACCOUNTS.items():
        if account == exchange.account and exchange.caller is not None:
            return role
    return exchange.caller or "key"


def succeeded(exchange: Exchange) -> Exchange:
    """Return the exchange if it got a whole 2xx reply, and otherwise end the scenario."""
    if not exchange.ok or exchange.failure:
        outcome = exchange.failure or exchange.status
        raise Skip(f"{exchange.operation} answered {outcome}, where a success was needed")
    return exchange


def pass_time(run: Run, seconds: float) -> None:
    """Move the clock where a control API offers that. Otherwise wait, if that takes a minute or two."""
    if run.can("clock") or seconds > LONGEST_REAL_WAIT:
        run.advance(seconds)
    else:
        run.sleep(seconds)


def poll(run: Run, call: PlannedCall, until: Fields, *, within: float = 300, every: float = 0.15) -> Exchange:
    """Send a read again and again until its reply has these fields, and return that reply.

    The scenario ends if a read is refused, or after `within` seconds.
    """

    def look() -> Exchange | None:
        reply = run.send(call)
        if reply.refused:
            succeeded(reply)
        return reply if reply.ok and Observation.of(reply).matches(until) else None

    return run.until(look, within, every)


def varied(items: Sequence[Json], field: str, count: int = 4) -> list[Json]:
    """Pick a few of a list's items: one for each value of a field first, and then the rest in order."""
    one_of_each = list({repr(item[field]): item for item in reversed(items)}.values())
    return [*one_of_each, *(item for item in items if item not in one_of_each)][:count]


def with_header(call: PlannedCall, name: str, value: str) -> PlannedCall:
    return replace(call, request=replace(call.request, headers={**call.request.headers, name.lower(): value}))


def prepare(
    run: Run,
    operation: str,
    body: Body = None,
    *,
    key: Key = "key",
    path: Mapping[str, Json] | None = None,
    query: Mapping[str, Json] | None = None,
    headers: Mapping[str, Json] | None = None,
    fields: Mapping[str, Json] | None = None,
    fault: str | None = None,
) -> PlannedCall:
    """A call in which whatever the operation requires and is not given comes from its schemas.

    A path variable that is not given gets the user's `--set` value, or else an id that names nothing.
    `fields` are laid over the body.
    """
    found = run.spec.operation(operation)
    own = None
    if found.body:
        own = body(run, found.id) if callable(body) else body
    draft = _sample_request(run, found, with_body=own is None)
    sent = draft.body if own is None else own
    given = {**run.values, **(path or {})}
    variables = (parameter.name for parameter in found.parameters if parameter.where == "path")
    return run.prepare(
        found.id,
        {**sent, **fields} if fields else sent,
        key=key,
        path={name: given[name] if name in given else run.uuid() for name in variables},
        query={**draft.query, **(query or {})},
        headers={**draft.headers, **(headers or {})},
        cookies=draft.cookies,
        media_type=draft.media_type if own is None else None,
        fault=fault,
    )


def try_every_way(
    run: Run,
    operations: Iterable[str],
    key: Key,
    *,
    path: Mapping[str, Json] | None = None,
    body: Body = None,
    options: Options | None = None,
) -> None:
    """Call each operation with one credential: plainly, and then with each optional parameter in turn.

    A server often checks access on its usual path only, and not on a later page, under a filter or for a
    conditional request. A read gets every optional query parameter and header. A write gets only those in
    `options`, which also replaces the values that a schema suggests. What the run may not send is left out.
    """
    for name in operations:
        operation = run.spec.operation(name)
        for query, headers in _variations(run, operation, options or {}):
            with suppress(Skip):
                run.send(prepare(run, name, body, key=key, path=path, query=query, headers=headers))


def _sample_request(run: Run, operation: Operation, with_body: bool) -> Draft:
    required = any(each.required and each.where != "path" for each in operation.parameters)
    if not required and not (with_body and operation.body):
        return Draft(operation, True, {}, {}, {}, {}, None, None)
    try:
        return plain_draft(run.spec, operation, str(run.random.random()))
    except Unsatisfiable:
        raise Skip(f"troth found no valid request for {operation.id}") from None


def _variations(
    run: Run, operation: Operation, options: Options
) -> Iterator[tuple[dict[str, Json], dict[str, Json]]]:
    """The query and the headers of each request to try."""
    yield {}, {}
    for parameter in operation.parameters:
        if parameter.required or parameter.where not in ("query", "header"):
            continue
        values = options.get(parameter.name)
        if values is None and operation.method == "GET":
            values = _suggested(run, parameter.schema_pointer, parameter.name)
        for value in values or ():
            chosen = {parameter.name: value}
            yield (chosen, {}) if parameter.where == "query" else ({}, chosen)


def _suggested(run: Run, pointer: str | None, name: str) -> list[Json]:
    """Values that are likely to take a request down another path of the server's code."""
    schema = outlines_of(run.spec).at(pointer)
    if choices := schema.first("enum"):
        return list(choices[:MAX_CHOICES])
    if not schema.accepts("text", "request"):
        # As a limit, an offset or a page's number, one of 1 and 2 leads past the first page.
        for values in ([True], [1, 2]):
            if all(schema.accepts(value, "request") for value in values):
                return list(values)
    try:
        return [sample(schema, str(run.random.random()), role="request", name=name, lean=True)]
    except Unsatisfiable:
        return []
