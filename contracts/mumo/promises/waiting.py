from collections.abc import Iterator

from troth.checking import Finding, History, derived, expect, holds
from troth.patterns import SUCCESS, breach, only_breach, setting

from ..api import APPEND, CREATE, LONGEST_WAIT, WRITES, route, waits
from ..contract import contract, for_each
from ..views.observations import polled_rounds, rounds_of
from ..views.writes import Write, answered, replays

SHIM = [route(CREATE, "parameters/0"), route(APPEND, "parameters/1")]
OVERDUE = LONGEST_WAIT + 15  # seconds, with time to commit the round and to send the reply


@derived
def awaited(history: History) -> list[Write]:
    """The accepted writes that asked to wait. A replay may be answered from the cache."""
    return [w for w in answered(history) if waits(w.exchange) and w.exchange.ok and w.fresh]


@for_each(
    awaited, "wait-returns-session", cites=[route(CREATE, "responses/201"), route(APPEND, "responses/200")]
)
def wait_returns_session(history: History, write: Write) -> Iterator[Finding]:
    """A write that waits is answered with the session once its round has ended: 201 if new, else 200."""
    exchange = write.exchange
    if exchange.get("wait_timeout") is True:
        return
    yield expect(exchange, 201 if exchange.operation == CREATE else 200)
    yield write.holds("rounds", exchange.get("rounds"), "the session, with its rounds")
    if not exchange.get("rounds"):
        return
    for shown in rounds_of(write):
        if shown.round == write.round:
            yield shown.holds("completion_state", shown["completion_state"] != "in_progress", "an end")


@contract.promise("wait-times-out", cites=[*SHIM, route(CREATE, "responses/200")])
def wait_times_out(history: History) -> Iterator[Finding]:
    """After three minutes a wait gives up with the ack and `wait_timeout`, and the round runs on."""
    given_up = {}
    for write in awaited(history):
        exchange = write.exchange
        if exchange.get("wait_timeout") is True:
            given_up[write.round] = exchange
            yield expect(exchange, 200, status="processing")
        elif exchange.seconds > OVERDUE and history.complete:
            yield breach("a timeout after 180 s", f"a wait of {exchange.seconds:.0f} s", exchange)
    for exchange in history.sent(*WRITES):
        if waits(exchange) and exchange.failure == "timeout" and exchange.seconds > OVERDUE:
            yield breach("a timeout after 180 s", f"no reply in {exchange.seconds:.0f} s", exchange)
    for polled in polled_rounds(history):
        if polled.round in given_up and history.exclusive:
            going = polled["execution_status"] not in ("cancelling", "cancelled")
            yield from only_breach(polled.holds("execution_status", going, "work", given_up[polled.round]))


@for_each(awaited, "wait-is-marked-deprecated", cites=SHIM)
def wait_is_marked_deprecated(history: History, write: Write) -> Iterator[Finding]:
    """The reply to a write that waits announces the shim's end in three headers."""
    headers = write.exchange.headers
    if not headers:
        return
    for name in ("Deprecation", "Sunset", "Link"):
        yield holds(headers.get(name.lower()), f"a {name} header", "none", write.exchange)


@contract.promise("wait-sunset", cites=[*SHIM, route(CREATE, "responses/410")])
def wait_sunset(history: History) -> Iterator[Finding]:
    """After the sunset, a write that waits gets 410 and starts nothing, while other writes still work."""
    for write in answered(history):
        exchange = write.exchange
        enforced, staged = setting(history, exchange, "wait_sunset")
        if exchange.status == 410 and "wait" not in exchange.query:
            yield expect(exchange, SUCCESS)
        elif exchange.status == 410 or (enforced and waits(exchange) and exchange.ok and write.fresh):
            yield expect(exchange, 410, error="wait_sunset", because=staged)
    yield from replays.nothing_added(history, (each for each in history.of(*WRITES) if each.status == 410))
