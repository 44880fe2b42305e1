"""Refunds, the wallet and the catalogue."""

from datetime import datetime, timedelta

from .seeds import PROGRESS, SESSION, WRITES, account_of, charge, defects, each, error, without_header


def later(text, **span):
    return (datetime.fromisoformat(text) + timedelta(**span)).isoformat()


@each("refund-moves-forward", PROGRESS, "rounds")
def refund_is_cleared_once_paid(round, call):
    if round["refund_status"] == "credited":
        round |= {"refund_status": "none", "refund_credited_at": None}


@each("refund-moves-forward", PROGRESS, "rounds")
def credit_is_dated_in_advance(round, call):
    round["refund_credited_at"] = round["refund_credited_at"] or round["refund_deadline_at"]


@each("refund-deadline", PROGRESS, "rounds")
def deadline_stays_after_the_credit(round, call):
    if round["failure_event_at"]:
        round["refund_deadline_at"] = later(round["failure_event_at"], seconds=60)


@each("refund-deadline", PROGRESS, "rounds")
def deadline_of_two_minutes(round, call):
    if round["refund_deadline_at"]:
        round["refund_deadline_at"] = later(round["refund_deadline_at"], seconds=60)


@each("refund-deadline", PROGRESS, "rounds")
def refund_never_lands(round, call):
    if round["refund_status"] == "credited":
        due = later(round["failure_event_at"], seconds=60)
        round |= {"refund_status": "pending", "refund_credited_at": None, "refund_deadline_at": due}


@defects.patch("refund-restores-wallet", "wallet.Wallet.charge")
def refund_is_only_announced(original):
    return lambda self, at, amount, refund_at: original(self, at, amount, None)


@defects.middleware("refund-restores-wallet")
async def replay_refunds_again(call, proceed):
    account = account_of(call)
    if call.operation_id in WRITES and account and not call.faults:
        for session in account.sessions.in_order:
            if session.rounds[-1].refund_status(call.now) == "credited":
                account.wallet._ledger.credit(call.now, "free", 1000)
    return await proceed(call)


@each("partial-round-is-delivered", PROGRESS, "rounds")
def partial_round_is_undecided(round, call):
    round["refund_status"] = round["refund_status"].replace("not_applicable", "none")


@each("refund-fits-outcome", PROGRESS, "rounds")
def failed_round_counts_as_delivered(round, call):
    if round["moderation_status"] == "failed":
        round["refund_status"] = "not_applicable"


@each("failure-codes-are-canonical", PROGRESS, "rounds")
def round_has_its_models_code(round, call):
    round["failure_code"] = round["failure_code"] and round["models"][0]["error_code"]


@defects.rewrite("buckets-sum", "getCredit")
def refill_is_left_out(wallet, call):
    wallet["effective_balance_usd"] -= wallet["buckets"]["refill"]["balance_usd"]


@defects.patch("debits-in-order", "wallet.Wallet.__init__")
def refill_goes_before_the_subscription(original):
    def init(self, now):
        original(self, now)
        self._ledger._order = ["free", "refill", "subscription"]

    return init


@defects.patch("work-is-charged", "account.price")
def appends_are_free(original):
    return lambda round, panel: (original(round, panel)[0], 0) if round.index else original(round, panel)


@defects.middleware("work-is-charged")
async def reading_costs(call, proceed):
    if call.operation_id == PROGRESS and account_of(call):
        charge(call, 10)
    return await proceed(call)


@defects.middleware("admission-above-zero")
async def minimum_gates_admission(call, proceed):
    account = account_of(call)
    poor = call.operation_id in WRITES and account and account.wallet.balance(call.now) < 50_000
    return error(403, "credit_exhausted") if poor else await proceed(call)


@defects.patch("admission-above-zero", "writes._admit_round")
def zero_is_enough(original):
    return lambda call, account, panel: account.wallet.balance(call.now) and original(call, account, panel)


@defects.rewrite("wallet-fields", "getCredit")
def refill_amount_is_always_shown(wallet, call):
    wallet["buckets"]["refill"].setdefault("auto_refill_amount_usd", 20)


@each("wallet-fields", "getCredit", "buckets.free")
def reset_at_local_midnight(free, call):
    free["resets_at"] = later(free["resets_at"], hours=5)


@defects.middleware("wallet-is-private")
async def no_key_is_the_first_account(call, proceed):
    if call.operation_id == "getCredit" and not call.header("Authorization"):
        call.request.headers = {**call.request.headers, "authorization": "Bearer mmo_live_test"}
    return await proceed(call)


@defects.rewrite("catalogue-is-public", "listModels")
def only_tier_zero_without_a_key(models, call):
    models[:] = [model for model in models if account_of(call) or not model["min_user_tier"]]


@defects.middleware("catalogue-is-public")
async def bad_key_falls_back(call, proceed):
    if call.operation_id == "listModels" and not account_of(call):
        without_header(call, "authorization")
    return await proceed(call)


@each("availability-has-reason", "listModels", "")
def available_without_a_key(model, call):
    if model.get("unavailable_reason") == "api_key_required":
        model["available"] = bool(model.pop("unavailable_reason"))


@each("availability-has-reason", "listModels", "")
def credit_comes_before_preferences(model, call):
    if account_of(call) and account_of(call).wallet.balance(call.now) <= 0:
        model["unavailable_reason"] = "credit_exhausted"


@each("cache-writes-priced", "listModels", "pricing")
def cache_writes_at_the_input_price(pricing, call):
    pricing["cache_write_per_million"] = pricing["input_per_million"]


@defects.rewrite("defaults-are-known", "getDefaults")
def retired_default(defaults, call):
    defaults["models"][-1] = "gpt-4"


@each("budget-resets-daily", "getDefaults", "daily_budget")
def last_reset_is_shown(budget, call):
    budget["resets_at"] = later(budget["resets_at"], days=-1, seconds=-10)


@defects.rewrite("usage-adds-up", SESSION)
def total_is_the_last_rounds(session, call):
    session["total_cost_usd"] = session["rounds"][-1]["cost_usd"]


@each("cache-writes-priced", SESSION, "rounds.responses.usage")
def every_model_counts_cache_writes(usage, call):
    usage["tokens_cache_write"] = usage["tokens_in"]


@each("views-agree", SESSION, "rounds.in_progress_models")
def deadline_is_in_local_time(model, call):
    model["deadline_at"] = later(model["deadline_at"], hours=2)
