from collections.abc import Iterator
from datetime import UTC, datetime
from math import inf

from troth.checking import Finding, History, expect, moment

from ..api import CREATE, CREDIT, WRITES, code, route, schema
from ..contract import contract
from ..views.balances import BALANCE, ROUNDING, balance_at, credits, intervals, wallets
from ..views.conditions import server_time, setting
from ..views.observations import Sight, session_rounds, whole
from ..views.order import only_breach, series, spans
from ..views.writes import answered

BUCKETS = ("free", "subscription", "refill")
EXHAUSTED = "credit_exhausted"


@contract.promise("buckets-sum", cites=schema(f"CreditWallet.{BALANCE}"))
def buckets_sum(history: History) -> Iterator[Finding]:
    """The effective balance is the free, subscription and refill balances added together."""
    for wallet in wallets(history):
        total = sum(_held(wallet, name) for name in BUCKETS)
        yield wallet.holds(BALANCE, abs(wallet[BALANCE] - total) < ROUNDING, f"{total:.10g}")


@contract.promise("debits-in-order", cites=schema("CreditWallet.debit_order"))
def debits_in_order(history: History) -> Iterator[Finding]:
    """Money leaves a bucket only when those before it in `debit_order` are empty."""
    for before, after, within in intervals(history):
        order = [name for name in after["debit_order"] if name in BUCKETS]
        # Which bucket a refund goes to is not stated.
        if any(commit.round in credits(history) for commit in within):
            continue
        funded = [name for name in order if _held(before, name) > 0]
        for place, name in enumerate(order):
            if _held(after, name) < _held(before, name) and len(funded) > 1:
                full = [earlier for earlier in order[:place] if _held(after, earlier) > ROUNDING]
                wanted = f"no debit while {' and '.join(full)} holds credit"
                yield after.holds(f"buckets.{name}.balance_usd", not full, wanted, before.exchange)


@contract.promise("work-is-charged", cites=["#/info/description", schema("Round.cost_usd")])
def work_is_charged(history: History) -> Iterator[Finding]:
    """The wallet pays at least the ledger cost of each complete round, and nothing for reading."""
    shown = series(session_rounds(history), lambda each: each.round)
    writing = spans((each.caller, each) for each in history.sent(*WRITES))
    for interval in intervals(history):
        before, after, within = interval
        if not writing[after.exchange.caller].touching(before.exchange, after.exchange):
            yield after.holds(BALANCE, interval.drop <= 0, f"still {before[BALANCE]}", before.exchange)
        rounds = [shown[commit.round or ""].before(after.exchange) for commit in within]
        done = [
            r for r in rounds if r and r["completion_state"] == "complete" and r.round not in credits(history)
        ]
        if cost := sum(each["cost_usd"] for each in done):
            wanted = f"at most {before[BALANCE] - cost:.10g}"
            paid = interval.drop >= cost - ROUNDING
            yield after.holds(BALANCE, paid, wanted, done[0].exchange, before.exchange)


@contract.promise("admission-above-zero", cites=[route(CREDIT), route(CREATE, "responses/403")])
def admission_above_zero(history: History) -> Iterator[Finding]:
    """The least credit is enough to start a round, and with none the refusal shows what the wallet holds."""
    for write in answered(history):
        exchange, refusal = write.exchange, whole(write.exchange)
        exhausted = code(exchange) == EXHAUSTED
        if exhausted and isinstance(told := refusal.get(BALANCE), int | float):
            yield refusal.holds(BALANCE, told <= 0, "no refusal above zero")
        wallet = balance_at(history, exchange, own=exchange.ok)
        if not wallet or not (exhausted or (exchange.ok and write.fresh)):
            continue
        if wallet[BALANCE] > 0:
            admitted = expect(exchange, range(200, 300), because=wallet.exchange)
            small = wallet[BALANCE] < wallet["per_model_minimum_usd_default"]
            yield from [admitted] if small else only_breach(admitted)
            continue
        yield expect(exchange, 403, error=EXHAUSTED, because=wallet.exchange)
        for name in BUCKETS if exhausted else ():
            told, held = refusal.get(f"{name}_usd"), _held(wallet, name)
            same = isinstance(told, int | float) and abs(told - held) < ROUNDING
            yield refusal.holds(f"{name}_usd", same, f"{held:g}", wallet.exchange)


@contract.promise("wallet-fields", cites=schema("CreditWallet.buckets"))
def wallet_fields(history: History) -> Iterator[Finding]:
    """Refill amounts are absent while auto-refill is off, and free credit renews with the UTC month."""
    for wallet in wallets(history):
        refill = wallet["buckets"]["refill"]
        for name in () if refill["auto_refill_enabled"] else ("threshold", "amount"):
            field = f"auto_refill_{name}_usd"
            yield wallet.holds(f"buckets.refill.{field}", field not in refill, "no such field")
        resets = moment(wallet.get("buckets.free.resets_at"))
        earliest, latest = server_time(history, wallet.exchange)
        fits = resets and resets == _next_month(resets - 1) and resets > earliest
        fits = fits and resets and (latest == inf or resets <= _next_month(latest))
        yield wallet.holds("buckets.free.resets_at", fits, "the next first of a month, at midnight UTC")


@contract.promise("wallet-is-private", cites=[route(CREDIT), route(CREDIT, "responses/401")])
def wallet_is_private(history: History) -> Iterator[Finding]:
    """To a guest, or without a good key, the wallet is refused or shows only zeros."""
    for exchange in history.of(CREDIT):
        guest = setting(history, exchange, "registered")[0] is False
        if (guest or exchange.credential in ("none", "bogus")) and not exchange.faults:
            if exchange.ok and exchange.body:
                for field in (BALANCE, *(f"buckets.{name}.balance_usd" for name in BUCKETS)):
                    yield whole(exchange).equal(field, 0)
            elif exchange.status == 401:
                yield expect(exchange, 401)


def _held(wallet: Sight, bucket: str) -> float:
    return float(wallet["buckets"][bucket]["balance_usd"])


def _next_month(seconds: float) -> float:
    day = datetime.fromtimestamp(seconds, UTC)
    return datetime(day.year + day.month // 12, day.month % 12 + 1, 1, tzinfo=UTC).timestamp()
