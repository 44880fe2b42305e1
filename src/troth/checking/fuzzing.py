"""Sending an operation's generated requests, with live ids and real credentials."""

from contextlib import suppress
from dataclasses import replace

from troth.checking.calls import MALFORMED, UNKNOWN, Call
from troth.checking.contract import Contract, Draft
from troth.checking.needs import Unmet
from troth.checking.run import Run
from troth.history.record import Task


def fuzz(run: Run, contract: Contract, task: Task) -> None:
    from troth.checking.generated import drafts  # Schemathesis takes most of a second to import

    operation = run.spec.operation(task.name)
    stock = {}
    with suppress(Unmet):  # without live values, the requests still show how it refuses
        stock = contract.stock(run, operation)
    refusals: list[Unmet] = []
    for number, draft in enumerate(drafts(run.spec, operation, task.seed, contract.cases)):
        if task.cases and number not in task.cases:
            continue
        contract.shape(run, draft, stock)
        if call := _prepare(run, draft):
            # The bad credentials go first, while the thing that the path names is still there.
            for key in [
                *([None, MALFORMED, UNKNOWN] if number == 0 and operation.secured else []),
                draft.key,
            ]:
                try:
                    run.send(replace(call, key=key)).source += f" case {number}"
                except Unmet as unmet:
                    refusals.append(unmet)
    if refusals:
        raise refusals[0]


def _prepare(run: Run, draft: Draft) -> Call | None:
    """None for a request that HTTP cannot carry, or would not carry unchanged."""
    try:
        call = run.prepare(
            draft.operation.id,
            draft.body,
            path=draft.path,
            query=draft.query,
            headers=draft.headers,
            cookies=draft.cookies,
            media_type=draft.media_type,
        )
    except (KeyError, TypeError, ValueError):
        return None
    texts = call.request.headers.values()
    return (
        call
        if all(text.isascii() and text.isprintable() and text == text.strip() for text in texts)
        else None
    )
