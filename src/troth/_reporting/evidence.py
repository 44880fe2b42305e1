"""An exchange as a report shows it: cut to size, with its caller and its notable facts in words."""

import re
from collections.abc import Iterable, Iterator

from troth._json import Json, encode_json, shorten
from troth._reporting.report import Evidence, Message
from troth.history import ControlEvent, Exchange, Span, alias_of
from troth.spec import Spec, Upload

MAX_EVIDENCE = 8
MAX_FACTS = 6
LONGEST_BODY = 12_000  # of a breach's exchanges
LONGEST_EXAMPLE = 1500
LONG_VALUE = 200  # characters or items, from which a value's size is worth saying

_CONTROL_ACTIONS = {
    "view": "read the account",
    "stage": "changed the account",
    "account": "opened the account",
    "key": "issued a key for",
    "clock": "moved the clock",
}
_ACCOUNTS = {alias_of("key"): "the first account", alias_of("other"): "the other account"}
_NOTABLE_IN_REQUEST = re.compile(r"if-.*|range|prefer|x-troth-fault|.*idempotency.*")
_NOTABLE_IN_REPLY = re.compile(r"etag|retry-after|location")


def evidence_of(spec: Spec, entries: Iterable[Span], longest: int) -> list[Evidence]:
    """`longest` bounds each body."""
    distinct = list(dict.fromkeys(entries))[:MAX_EVIDENCE]
    return [
        _exchange(spec, each, longest) if isinstance(each, Exchange) else _control_event(each)
        for each in distinct
    ]


def outline_of(exchange: Exchange) -> Evidence:
    """Its place in time, and no more."""
    summary = shorten(str(exchange), 300)
    return Evidence(number=exchange.number, summary=summary, started=exchange.started, ended=exchange.ended)


def _exchange(spec: Spec, exchange: Exchange, longest: int) -> Evidence:
    request = exchange.request
    messages = [
        Message(
            each.at, each.sender, shorten(each.text or f"({each.size} bytes of binary data)", longest // 12)
        )
        for each in exchange.messages[: longest // 120]
    ]
    return Evidence(
        number=exchange.number,
        summary=shorten(str(exchange), 300),
        started=exchange.started,
        ended=exchange.ended,
        operation=exchange.operation,
        caller=exchange.caller,
        method=request.method,
        url=shorten(exchange.url, 2000),
        request_headers={name: shorten(value, 500) for name, value in request.headers.items()},
        request_body=shorten(request.body.decode(errors="replace"), min(longest, 4000)),
        status=exchange.status,
        headers={name: shorten(value, 500) for name, value in exchange.headers.items()},
        body=shorten((exchange.body or b"").decode(errors="replace"), longest),
        messages=messages,
        sender=_sender(spec, exchange),
        request_facts=list(_request_facts(spec, exchange))[:MAX_FACTS],
        reply_facts=list(_reply_facts(spec, exchange))[:MAX_FACTS],
    )


def _control_event(event: Span) -> Evidence:
    assert isinstance(event, ControlEvent)
    asked = encode_json(event.asked).decode() if event.asked else ""
    summary = f"control API: {_CONTROL_ACTIONS[event.action]} {event.account} {asked}"
    return Evidence(
        number=event.number,
        summary=shorten(" ".join(summary.split()), 300),
        started=event.started,
        ended=event.ended,
        staging=True,
        body=shorten(encode_json(event.shown).decode(), 4000) if event.shown else "",
    )


def _sender(spec: Spec, exchange: Exchange) -> str:
    if exchange.credential == "bogus":
        return "a made-up credential"
    if exchange.credential == "none":
        secured = exchange.operation and spec.operation(exchange.operation).secured
        return "no credential" if secured else ""
    if not exchange.caller:
        return ""
    return _ACCOUNTS.get(exchange.caller, f"the credential {exchange.caller}")


def _request_facts(spec: Spec, exchange: Exchange) -> Iterator[str]:
    request, inputs = exchange.request, exchange.inputs
    declared = {name.lower() for name in inputs.header}
    for name, value in request.headers.items():
        if name in declared or _NOTABLE_IN_REQUEST.fullmatch(name):
            yield _header(name, value)
    takes = spec.operation(exchange.operation).body if exchange.operation else {}
    if takes and exchange.request_seen and not request.body:
        yield "no body"
    if any(problem.kind == "media-type" for problem in inputs.problems):
        yield _header("content-type", request.headers.get("content-type", "(none)"))
    for where in ("path", "query", "header", "body"):
        yield from _sizes(getattr(inputs, where), where)


def _reply_facts(spec: Spec, exchange: Exchange) -> Iterator[str]:
    faulty = {
        str(each.field[0]).lower() for each in exchange.problems if each.where == "header" and each.field
    }
    if any(problem.where == "content-type" for problem in exchange.problems):
        faulty.add("content-type")
    for name, value in exchange.headers.items():
        if name in faulty or _NOTABLE_IN_REPLY.fullmatch(name):
            yield _header(name, value)
    if exchange.body == b"" and exchange.status not in (101, 204, 304) and exchange.request.method != "HEAD":
        yield "no body"


def _header(name: str, value: str) -> str:
    return f"{'ETag' if name == 'etag' else name.title()}: {shorten(value, 100)}"


def _sizes(value: Json, name: str, depth: int = 0) -> Iterator[str]:
    """The size of each long value, which is lost when a report cuts it."""
    if isinstance(value, str) and len(value) >= LONG_VALUE:
        yield f"{name} has {len(value):,} characters"
    elif isinstance(value, Upload):
        yield f"{name} is a file of {len(value.content):,} bytes"
    elif isinstance(value, list) and depth < 8:
        if len(value) >= LONG_VALUE // 10:
            yield f"{name} has {len(value):,} items"
        for index, item in enumerate(value[:3]):
            yield from _sizes(item, f"{name}.{index}", depth + 1)
    elif isinstance(value, dict) and depth < 8:
        for key, item in value.items():
            yield from _sizes(item, f"{name}.{shorten(key, 60)}", depth + 1)
