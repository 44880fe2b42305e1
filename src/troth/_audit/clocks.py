"""A recording's times are rough. Each end is moved out until no two entries seem ordered that were not."""

from dataclasses import replace

from troth.history import Exchange

_GRAINS = (1, 0.1, 0.01, 0.001)
_PHASES = 4  # a duration is a sum of phases, each of which was rounded
_DAY = 86400


def seconds_of(stamp: float) -> float:
    """A time since the epoch, which some tools give in milliseconds."""
    return stamp / 1000 if stamp > 1e11 else stamp


def allow_for_clock(exchanges: list[Exchange], omits_queues: bool) -> None:
    timed = [each.ended - each.started for each in exchanges if each.ended > each.started]
    rounding = _grain(timed)
    uncertainty = max(_grain([each.started for each in exchanges]), 0.001) + max(
        rounding, _PHASES * min(rounding, 0.001)
    )
    for exchange in exchanges:
        _cover_messages(exchange)
    last = max((each.ended for each in exchanges), default=0)
    busy_until = 0.0
    for exchange in sorted(exchanges, key=lambda each: each.started):
        seconds = exchange.ended - exchange.started
        more = uncertainty
        if seconds <= 0:  # it was not timed, and may have gone on to the end
            more += last - exchange.ended
        elif omits_queues and not (exchange.streamed or exchange.status == 101):
            # It may have waited for the requests before it, and for a preflight as slow as itself.
            waited = max(busy_until - exchange.started, 0)
            busy_until = exchange.ended + waited
            more += waited
            if exchange.request.headers.get("sec-fetch-site") in ("same-site", "cross-site"):
                more += seconds
        exchange.ended += more
        exchange.slack += more


def _cover_messages(socket: Exchange) -> None:
    if socket.messages:
        shift = socket.started - socket.messages[0].at
        if abs(shift) > _DAY:  # older Chromes count from the machine's start
            socket.messages = [replace(each, at=each.at + shift) for each in socket.messages]
        socket.ended = max(socket.ended, *(each.at for each in socket.messages))


def _grain(times: list[float]) -> float:
    """The largest step that all the times are multiples of, or 0."""
    fitting = (step for step in _GRAINS if all(abs(t - round(t / step) * step) < 2e-6 for t in times))
    return next(fitting, 0) if times else 0
