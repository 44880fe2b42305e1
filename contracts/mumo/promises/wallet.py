from collections.abc import Iterator
from datetime import UTC, datetime
from math import inf

from troth.checking import Finding, History, expect
from troth.patterns import NEVER, SUCCESS, Statement, schema, series, server_time, setting, witness_if

from ..api import BALANCE, CREATE, CREDIT, ROUNDING, code, route, whole
from ..contract import contract, for_each
from ..views.observations import session_rounds
from ..views.wallet import wallet
from ..views.writes import answered, writes
from .access import keys

BUCKETS = {name: f"buckets.{name}.balance_usd" for name in ("free", "subscription", "refill")}
EXHAUSTED = "credit_exhausted"


@contract.promise("buckets-sum", cites=schema(f"CreditWallet.{BALANCE}"))
def buckets_sum(history: History) -> Iterator[Finding]:
    """The effective balance is the free, subscription and refill balances added together."""
    for credit in map(whole, history.ok(CREDIT)):
        yield credit.near(BALANCE, sum(map(credit.get, BUCKETS.values())), ROUNDING)


@for_each(wallet.statements, "debits-in-order", cites=schema("CreditWallet.debit_order"))
def debits_in_order(history: History, each: Statement) -> Iterator[Finding]:
    """Money leaves a bucket only when those before it in `debit_order` are empty."""
    if "failed round" not in each.kinds:  # which bucket a refund goes to is not stated
        order = [BUCKETS[name] for name in each.after("debit_order") if name in BUCKETS]
        yield from each.drains_in_order(order)


@contract.promise("work-is-charged", cites=["#/info/description", schema("Round.cost_usd")])
def work_is_charged(history: History) -> Iterator[Finding]:
    """The wallet pays at least the ledger cost of each complete round, and nothing for reading."""
    shown = series(session_rounds(history), lambda each: each.round)
    for each in wallet.statements(history):
        if not each.movements:
            yield each.holds(each.fall() <= 0, "no charge for reading", each.fall())
        paid = (writes(history)[m.cause].round for m in each.movements if m.kind == "round")
        done = [
            r
            for name in paid
            if (r := shown[name].before(each.closing)) and r["completion_state"] == "complete"
        ]
        if cost := sum(r["cost_usd"] for r in done):
            yield each.falls_by(cost, NEVER, done[0])


@contract.promise("admission-above-zero", cites=[route(CREDIT), route(CREATE, "responses/403")])
def admission_above_zero(history: History) -> Iterator[Finding]:
    """The least credit is enough to start a round, and with none the refusal shows what the wallet holds."""
    for write in answered(history):
        exchange, exhausted = write.exchange, code(write.exchange) == EXHAUSTED
        if exhausted and isinstance(write.get(BALANCE), int | float):
            yield write.holds(BALANCE, write[BALANCE] <= 0, "no refusal above zero")
        credit = wallet.standing(history, exchange)
        if not credit or not (exhausted or (exchange.ok and write.fresh)):
            continue
        if credit.get(BALANCE) > 0:
            small = credit.get(BALANCE) < credit.get("per_model_minimum_usd_default")
            yield from witness_if(small, expect(exchange, SUCCESS, because=credit))
            continue
        yield expect(exchange, 403, error=EXHAUSTED, because=credit)
        if not exhausted:
            continue
        for name, path in BUCKETS.items():
            yield write.near(f"{name}_usd", credit.get(path), ROUNDING, credit)


@contract.promise("wallet-fields", cites=schema("CreditWallet.buckets"))
def wallet_fields(history: History) -> Iterator[Finding]:
    """Refill amounts are absent while auto-refill is off, and free credit renews with the UTC month."""
    for credit in map(whole, history.ok(CREDIT)):
        refill = credit["buckets"]["refill"]
        if not refill["auto_refill_enabled"]:
            for name in ("threshold", "amount"):
                field = f"auto_refill_{name}_usd"
                yield credit.holds(f"buckets.refill.{field}", field not in refill, "no such field")
        resets = credit.time("buckets.free.resets_at")
        earliest, latest = server_time(history, credit.exchange)
        fits = resets and resets == _next_month(resets - 1) and resets > earliest
        fits = fits and resets and (latest == inf or resets <= _next_month(latest))
        yield credit.holds("buckets.free.resets_at", fits, "the next first of a month, at midnight UTC")


@contract.promise("wallet-is-private", cites=[route(CREDIT), route(CREDIT, "responses/401")])
def wallet_is_private(history: History) -> Iterator[Finding]:
    """To a guest, or without a good key, the wallet is refused or shows only zeros."""
    revoked = keys.revocations(history)
    for exchange in history.of(CREDIT):
        guest = setting(history, exchange, "registered").value is False or exchange.caller in revoked
        if (guest or exchange.credential in ("none", "bogus")) and not exchange.faults:
            if exchange.ok and exchange.body:
                yield from whole(exchange).check(dict.fromkeys([BALANCE, *BUCKETS.values()], 0))
            elif exchange.status == 401:
                yield expect(exchange, 401)


def _next_month(seconds: float) -> float:
    day = datetime.fromtimestamp(seconds, UTC)
    return datetime(day.year + day.month // 12, day.month % 12 + 1, 1, tzinfo=UTC).timestamp()
