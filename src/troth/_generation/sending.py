"""From a draft to a request on the wire."""

import re
from dataclasses import replace

from troth._gate.addresses import NOWHERE
from troth._gate.calls import PlannedCall
from troth._gate.needs import Skip
from troth._generation.harmless import REFUSES_INVALID_MAIL, disarm_addresses
from troth.checking._contract import Draft
from troth.checking._run import Run
from troth.history import Exchange

_DEAD_MAIL = re.compile(rb"(@|%40)[\w.-]+" + re.escape(NOWHERE.encode()))


def write_draft(run: Run, draft: Draft) -> PlannedCall | None:
    """None for a request that HTTP cannot carry, or would not carry unchanged to its operation."""
    try:
        call = run.prepare(
            draft.operation.id,
            draft.body,
            key=draft.key,
            path=draft.path,
            query=draft.query,
            headers=draft.headers,
            cookies=draft.cookies,
            media_type=draft.media_type,
        )
    except (KeyError, TypeError, ValueError):
        return None
    request = call.request
    plain = all(
        text.isascii() and text.isprintable() and text == text.strip() for text in request.headers.values()
    )
    found = run.spec.router.find(request.method, request.path, request.query)
    if not (plain and found and found[0] is draft.operation):
        return None
    return replace(call, generated=True)


def send(run: Run, draft: Draft) -> Exchange:
    """Send a draft, and once more with another domain if the server refuses a mail address in it."""
    call = write_draft(run, draft)
    if call is None:
        raise Skip(f"troth could not write a request for {draft.operation.id}")
    exchange = run.send(call)
    blames_mail = exchange.status in (400, 422) and b"mail" in (exchange.body or b"").lower()
    if blames_mail and _DEAD_MAIL.search(call.request.body):
        run.learned[REFUSES_INVALID_MAIL] = True
        disarm_addresses(run, draft)
        if (again := write_draft(run, draft)) and again.request != call.request:
            return run.send(again)
    return exchange
