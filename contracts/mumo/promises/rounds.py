from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, expect, holds, parse_timestamp
from troth.patterns import (
    SUCCESS,
    at_least,
    breach_if,
    by_caller,
    grouped,
    only_breach,
    peaks,
    repeats,
    restaged,
    schema,
    series,
    server_time,
    setting,
    wait_fits,
)

from ..api import APPEND, CREATE, DEFAULTS, IN_FLIGHT, PROGRESS, ROUNDS, Shown, code, route, session_of
from ..contract import contract, for_each
from ..views.observations import (
    is_working,
    own_sessions,
    panels,
    polled_rounds,
    retried,
    round_lists,
    session_rounds,
    sessions,
)
from ..views.writes import Write, acks, answered, replays, writes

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
        yield from write.check({"round_index": 0 if write.exchange.operation == CREATE else at_least(1)})
    for earlier, later in peaks(acks(history), lambda ack: ack.session, lambda ack: ack["round_index"]):
        if later.fresh:
            yield from later.check({"round_index": at_least(earlier["round_index"] + 1)}, earlier)


@for_each(own_sessions, "caller-drives-rounds", cites=schema("CreateDeliberationRequest.rounds"))
def caller_drives_rounds(history: History, session: Shown, made: Write) -> Iterator[Finding]:
    """However many rounds a create asks for, only an append starts the next one."""
    if made.sent.get("rounds", 1) > 1:
        most = 1 + replays.committing(history, ("rounds", session.session)).touching(made, session)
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
        if write.acked and (still := by_round[write.session, write["round_index"] - 1].after(exchange)):
            yield expect(exchange, 409, error="session_busy", because=still.exchange)
        elif code(exchange) == "session_busy":
            yield expect(exchange, 409)
            rivals = view and replays.committing(history, ("rounds", write.session)).touching(view, exchange)
            if view and view["status"] == "ready" and not rivals and history.exclusive:
                yield expect(exchange, SUCCESS, because=view.exchange)
    for first, second in repeats((w for w in appends if w.acked), lambda w: (w.session, w["round_index"])):
        yield from only_breach(second.equal("round_id", first.round, first))
    yield from replays.nothing_added(history, (e for e in history.of(APPEND) if code(e) == "session_busy"))


@contract.promise("append-limits", cites=route(APPEND, "responses/429"))
def append_limits(history: History) -> Iterator[Finding]:
    """An append over the session's rate or the day's budget gets its own 429, and makes no round."""
    known = [w for w in map(writes(history).__getitem__, history.of(APPEND)) if history.complete and w.fresh]
    appends = [
        w.exchange for w in known if (w.exchange.ok or w.exchange.status == 429) and not w.exchange.faults
    ]
    yield from _within_budget(history, appends)
    for group in grouped(appends, session_of).values():
        accepted: list[Exchange] = []
        for append in group:
            rate, staged = setting(history, append, "appends_per_minute")
            full = rate and len(accepted) >= rate and accepted[-1].before(append)
            if full and append.ended - accepted[-rate].started < RATE_WINDOW and code(append) != LIMITS[1]:
                yield expect(append, 429, error="rate_limited", because=staged)
                yield from wait_fits(append, append.get("retry_after_seconds"), RATE_WINDOW)
            accepted += [append] if append.ok else []
    yield from replays.nothing_added(history, (each for each in history.of(APPEND) if code(each) in LIMITS))


def _within_budget(history: History, appends: list[Exchange]) -> Iterator[Finding]:
    budgets = by_caller(history.ok(DEFAULTS))
    for budget, since in grouped(appends, lambda append: budgets[append.caller].before(append)).items():
        if not budget or not budget.get("daily_budget.limit"):
            continue
        room = budget.get("daily_budget.limit") - budget.get("daily_budget.used")
        resets = parse_timestamp(budget.get("daily_budget.resets_at")) or 0
        for append in since:
            if server_time(history, append)[1] >= resets or restaged(history, budget, append):
                break
            if room <= 0 and code(append) != LIMITS[0]:
                yield expect(append, 429, error="daily_limit_reached", because=budget)
            room -= append.ok
