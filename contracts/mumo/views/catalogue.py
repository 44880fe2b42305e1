"""The catalogue of models, as it stood when a request was made."""

from troth.checking import Exchange, History, derived
from troth.patterns import Series, by_caller, restaged

from ..api import MODELS, Shown, whole

CATALOGUE_LIFE = 600  # seconds for which the registry is taken to stand still


@derived
def catalogues(history: History) -> dict[str | None, Series[Shown]]:
    return by_caller(map(whole, history.ok(MODELS)))


def catalogue_before(history: History, exchange: Exchange) -> Shown | None:
    seen = catalogues(history)[exchange.caller].before(exchange)
    return seen if seen and not seen.before(exchange, by=CATALOGUE_LIFE) else None


def model_ids(catalogue: Shown) -> set[str]:
    return {model["id"] for model in catalogue.data}


def switched_off(history: History, exchange: Exchange) -> tuple[set[str], Shown] | None:
    """The models that were off for the caller, if the catalogue says the same before and after."""
    before, after = catalogue_before(history, exchange), catalogues(history)[exchange.caller].after(exchange)
    if not (history.complete and before and after) or restaged(history, before, after):
        return None
    off, still_off = (
        {model["id"] for model in each.data if model.get("unavailable_reason") == "disabled_for_account"}
        for each in (before, after)
    )
    return (off, before) if off == still_off else None
