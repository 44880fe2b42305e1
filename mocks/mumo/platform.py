"""The operations that concern no session: the catalogue, the wallet, the defaults and health."""

from troth.serving import Call, Reply, iso
from troth.spec import Json

from .account import MumoAccount, Settings, next_midnight
from .catalogue import CONTEXT_WINDOW, MINIMUM_USD, MODELS, Model, ids
from .refusals import plain
from .service import mock
from .variants import ANONYMOUS_WALLET
from .wallet import BUCKETS, MONTHLY_GRANT_USD, next_month, usd

ROLLOVER_CAP_USD = 30


@mock.operation("listModels")
def list_models(call: Call, account: MumoAccount | None) -> Reply:
    shown = [
        _model(model, place * 10, _unavailable_reason(model, account, call.now))
        for place, model in enumerate(MODELS.values(), 1)
    ]
    return Reply(200, shown)


@mock.operation("getCredit")
def get_credit(call: Call, account: MumoAccount | None) -> Reply:
    if account and account.settings.registered:
        return Reply(200, _wallet(account.wallet.breakdown(call.now), account.settings, call.now))
    if account is None and not call.world.has_variant(ANONYMOUS_WALLET):
        raise plain("unauthorized")
    return Reply(200, _wallet(dict.fromkeys(BUCKETS, 0), Settings(subscription_status=None), call.now))


@mock.operation("getDefaults")
def get_defaults(call: Call, account: MumoAccount) -> Reply:
    budget = {
        "limit": account.settings.daily_limit,
        "used": account.rounds_today(call.now),
        "resets_at": iso(next_midnight(call.now)),
    }
    return Reply(200, {"models": ids(account.curated), "daily_budget": budget})


@mock.operation("getHealth")
def get_health(call: Call, account: None) -> Reply:
    return Reply(200, {"status": "ok", "version": "v1", "supabase": True})


def _unavailable_reason(model: Model, account: MumoAccount | None, now: float) -> str | None:
    if account is None or not account.settings.registered:
        return "api_key_required"
    if model.id in account.settings.disabled_models:
        return "disabled_for_account"
    if account.wallet.balance(now) <= 0:
        return "credit_exhausted"
    return None


def _model(model: Model, sort_order: int, unavailable_reason: str | None) -> Json:
    pricing = {
        "input_per_million": model.input_price,
        "output_per_million": model.output_price,
        "cached_input_per_million": model.cached_price,
        "minimum_usd": MINIMUM_USD,
    }
    if model.cache_write_price:
        pricing["cache_write_per_million"] = model.cache_write_price
    return {
        "id": model.id,
        "provider": model.provider,
        "display_name": model.name,
        "available": unavailable_reason is None,
        **({"unavailable_reason": unavailable_reason} if unavailable_reason else {}),
        "min_user_tier": model.tier,
        "context_window": CONTEXT_WINDOW,
        "max_output_tokens": 16384,
        "pricing": pricing,
        "reasoning": model.size != "cheap",
        "sort_order": sort_order,
    }


def _wallet(balances: dict[str, int], settings: Settings, now: float) -> Json:
    buckets: dict[str, Json] = {bucket: {"balance_usd": usd(left)} for bucket, left in balances.items()}
    buckets["free"] |= {"monthly_grant_usd": MONTHLY_GRANT_USD, "resets_at": iso(next_month(now))}
    buckets["subscription"] |= {
        "rollover_cap_usd": ROLLOVER_CAP_USD,
        "subscription_status": settings.subscription_status,
    }
    buckets["refill"]["auto_refill_enabled"] = settings.auto_refill_enabled
    if settings.auto_refill_enabled:
        buckets["refill"] |= {
            "auto_refill_threshold_usd": settings.auto_refill_threshold_usd,
            "auto_refill_amount_usd": settings.auto_refill_amount_usd,
        }
    return {
        "effective_balance_usd": usd(sum(balances.values())),
        "buckets": buckets,
        "per_model_minimum_usd_default": MINIMUM_USD,
        "debit_order": list(BUCKETS),
    }
