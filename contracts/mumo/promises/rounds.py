from collections.abc import Iterator

from troth.checking import Finding, History, expect, holds, moment
from troth.history import Span

from ..api import APPEND, CREATE, DEFAULTS, IN_FLIGHT, PROGRESS, ROUNDS, body_of, code, route, schema
from ..contract import contract
from ..views.census import committing, nothing_added
from ..views.conditions import restaged, server_time, setting
from ..views.observations import (
    is_working,
    panels,
    polled_rounds,
    retried,
    round_lists,
    session_rounds,
    sessions,
    whole,
)
from ..views.order import breach_if, grouped, only_breach, peaks, repeats, series
from ..views.writes import Write, acks, answered, creations, writes

LIMITS = ("rate_limited", "daily_limit_reached")
RATE_WINDOW = 60  # seconds, as the staging hook's `appends_per_minute` has it


@contract.promise("rounds-are-consecutive", cites=[schema("Session.rounds"), schema("Ack.round_index")])
def rounds_are_consecutive(history: History) -> Iterator[Finding]:
    """Rounds are numbered from zero without a gap or a repeat, and are always shown in that order."""
    for view, rounds in round_lists(history):
        indexes = [each["index"] for each in rounds]
        # A session from the web may have closing rounds, which only some routes show.
        gapless = view.session in panels(history) or view.exchange.operation in (ROUNDS, PROGRESS)
        wanted = list(range(len(indexes))) if gapless else sorted(set(indexes))
        yield holds(indexes == wanted, f"the indexes {wanted}", indexes, view.exchange, cause="indexes")
    for write in acks(history):
        first = write.exchange.operation == CREATE
        fits = _index(write) == 0 if first else _index(write) > 0
        yield whole(write.exchange).holds("round_index", fits, "0" if first else "1 or more")
    for earlier, later in peaks(acks(history), lambda write: write.session, _index):
        if later.fresh:
            rose = _index(later) > _index(earlier)
            yield whole(later.exchange).holds(
                "round_index", rose, f"over {_index(earlier)}", earlier.exchange
            )


@contract.promise("caller-drives-rounds", cites=schema("CreateDeliberationRequest.rounds"))
def caller_drives_rounds(history: History) -> Iterator[Finding]:
    """However many rounds a create asks for, only an append starts the next one."""
    for session in sessions(history):
        made = creations(history).get(session.session)
        if made and body_of(made.exchange).get("rounds", 1) > 1:
            most = 1 + committing(history)["rounds", session.session].touching(
                made.exchange, session.exchange
            )
            count = len(session["rounds"])
            if count > most or session["status"] not in IN_FLIGHT:
                evidence = session.exchange, made.exchange
                finding = holds(count <= most, f"at most {most} rounds", count, *evidence, field="rounds")
                yield from breach_if(history.exclusive, finding)


@contract.promise("one-round-at-a-time", cites=route(APPEND, "responses/409"))
def one_round_at_a_time(history: History) -> Iterator[Finding]:
    """A session is busy to a further append while a round runs, and takes that append once it is ready."""
    appends = [write for write in answered(history) if write.exchange.operation == APPEND]
    shown = (*session_rounds(history), *polled_rounds(history))
    working = [each for each in shown if is_working(each) and each.round not in retried(history)]
    by_round = series(working, lambda each: (each.session, each["index"]))
    views = series(sessions(history), lambda each: each.session)
    for write in appends:
        exchange, view = write.exchange, views[write.session].before(write.exchange)
        if write.acked and (still := by_round[write.session, _index(write) - 1].after(exchange)):
            yield expect(exchange, 409, error="session_busy", because=still.exchange)
        elif code(exchange) == "session_busy":
            yield expect(exchange, 409)
            rivals = view and committing(history)["rounds", write.session].touching(view.exchange, exchange)
            if view and view["status"] == "ready" and not rivals and history.exclusive:
                yield expect(exchange, range(200, 300), because=view.exchange)
    for first, second in repeats((w for w in appends if w.acked), lambda w: (w.session, _index(w))):
        yield from only_breach(whole(second.exchange).equal("round_id", first.round, first.exchange))
    yield from nothing_added(history, (write for write in appends if code(write.exchange) == "session_busy"))


@contract.promise("append-limits", cites=route(APPEND, "responses/429"))
def append_limits(history: History) -> Iterator[Finding]:
    """An append over the session's rate or the day's budget gets its own 429, and makes no round."""
    appends = [write for write in writes(history) if write.exchange.operation == APPEND]
    budgets = series(map(whole, history.ok(DEFAULTS)), lambda each: each.exchange.caller)
    for group in grouped(appends, lambda write: write.session).values():
        accepted: list[Span] = []
        for write in group:
            exchange = write.exchange
            if not (history.complete and write.fresh) or exchange.faults:
                continue
            if not exchange.ok and exchange.status != 429:
                continue
            rate, staged = setting(history, exchange, "appends_per_minute")
            budget = budgets[exchange.caller].before(exchange)
            if (
                budget
                and 0 < budget.get("daily_budget.limit") <= budget.get("daily_budget.used")
                and server_time(history, exchange)[1] < (moment(budget.get("daily_budget.resets_at")) or 0)
                and not restaged(history, budget.exchange, exchange)
            ):
                yield expect(exchange, 429, error="daily_limit_reached", because=budget.exchange)
            elif rate and len(accepted) >= rate and accepted[-1].before(exchange):
                too_soon = exchange.ended - accepted[-rate].started < RATE_WINDOW
                yield from [expect(exchange, 429, error="rate_limited", because=staged)] if too_soon else []
            accepted += [exchange] if exchange.ok else []
    yield from nothing_added(history, (write for write in appends if code(write.exchange) in LIMITS))


def _index(ack: Write) -> int:
    return int(ack.exchange.json["round_index"])
