from collections.abc import Iterator

from troth.checking import Finding, History, expect, holds
from troth.patterns import Series, breach_if, schema, server_time, setting

from ..api import BALANCE, DEFAULTS, MODELS, route, whole
from ..contract import contract
from ..views.catalogue import CATALOGUE_LIFE, catalogue_before, model_ids
from ..views.observations import answers
from ..views.wallet import wallet
from ..views.writes import creations

REASON = "unavailable_reason"
LONGEST_DAY = 25 * 3600


@contract.promise("catalogue-is-public", cites=route(MODELS))
def catalogue_is_public(history: History) -> Iterator[Finding]:
    """Anyone may see the whole catalogue, but a bearer token that is offered has to be a good one."""
    for exchange in history.of(MODELS):
        if (exchange.ok or exchange.status == 401) and not exchange.faults:
            bearer = exchange.request.headers.get("authorization", "").lower().startswith("bearer ")
            if exchange.credential == "none":
                yield expect(exchange, 200)
            elif exchange.credential == "bogus" and bearer:
                yield expect(exchange, 401)
    keyed = Series(whole(each) for each in history.ok(MODELS) if each.credential == "offered")
    for public in map(whole, history.ok(MODELS)):
        own = keyed.before(public) or keyed.after(public)
        near = own and abs(own.exchange.started - public.exchange.started) < CATALOGUE_LIFE
        if own and near and public.exchange.credential == "none":
            apart = sorted(model_ids(own) ^ model_ids(public))
            actual = f"only one list has {', '.join(apart)}"
            yield holds(not apart, "the same models as with a key", actual, public.exchange, own.exchange)


@contract.promise("availability-has-reason", cites=[route(MODELS), schema(f"Model.{REASON}")])
def availability_has_reason(history: History) -> Iterator[Finding]:
    """Just the models that cannot be used have a reason: no key first, then switched off, then no credit."""
    key_holders = {write.exchange.caller for write in creations(history).values()}
    for exchange in history.ok(MODELS):
        off, staged = setting(history, exchange, "disabled_models")
        credit = wallet.standing(history, exchange)
        guest = setting(history, exchange, "registered").value is False
        keyed = history.complete and exchange.caller in key_holders and not guest
        for model in whole(exchange).each():
            reason = model.get(REASON)
            yield model.holds(REASON, (REASON in model.data) != model["available"], "one only if unavailable")
            if exchange.credential == "none" or guest:
                yield model.equal(REASON, "api_key_required")
            elif reason == "api_key_required":
                # The credential may be a browser's token, unless it has created a session.
                yield from breach_if(keyed, model.holds(REASON, False, "another reason, with a key"))
            elif off and model["id"] in off:
                yield model.equal(REASON, "disabled_for_account", staged)
            elif credit and (staged or reason != "disabled_for_account"):
                yield model.equal(REASON, None if credit.get(BALANCE) > 0 else "credit_exhausted", credit)


@contract.promise("cache-writes-priced", cites=schema("ModelPricing.cache_write_per_million"))
def cache_writes_priced(history: History) -> Iterator[Finding]:
    """Where a model bills cache writes, they cost a quarter more than its input, and only it counts them."""
    for model in (model for each in history.ok(MODELS) for model in whole(each).each()):
        if model.get(price := "pricing.cache_write_per_million") is not None:
            yield model.near(price, 1.25 * model["pricing"]["input_per_million"], 0.006)
    for answer in answers(history):
        if answer.get("usage.tokens_cache_write") and (listed := catalogue_before(history, answer.exchange)):
            prices = [model["pricing"] for model in listed.data if model["id"] == answer["model"]]
            billed = all("cache_write_per_million" in each for each in prices)
            yield answer.holds("usage.tokens_cache_write", billed, "no count where it is free", listed)


@contract.promise("defaults-are-known", cites=schema("Defaults.models"))
def defaults_are_known(history: History) -> Iterator[Finding]:
    """There are no more than three default models, and the catalogue lists each."""
    for defaults in map(whole, history.ok(DEFAULTS)):
        yield defaults.holds("models", len(defaults["models"]) <= 3, "at most 3 models")
        if catalogue := catalogue_before(history, defaults.exchange):
            known = model_ids(catalogue).issuperset(defaults["models"])
            yield defaults.holds("models", known, "models of the catalogue", catalogue.exchange)


@contract.promise("budget-resets-daily", cites=schema("Defaults.daily_budget.resets_at"))
def budget_resets_daily(history: History) -> Iterator[Finding]:
    """The daily budget's next reset lies ahead, and no more than a day away."""
    for defaults in map(whole, history.ok(DEFAULTS)):
        resets = defaults.time("daily_budget.resets_at")
        earliest, latest = server_time(history, defaults.exchange)
        fits = resets and earliest < resets <= latest + LONGEST_DAY
        yield defaults.holds("daily_budget.resets_at", fits, "a time within the coming day")
