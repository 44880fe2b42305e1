from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, derived, expect
from troth.patterns import SUCCESS, schema, witness_if

from ..api import APPEND, CREATE, Shown, body_of, code, route, whole
from ..contract import contract, for_each
from ..views.catalogue import catalogue_before, model_ids, switched_off
from ..views.observations import own_sessions, panels, polled_rounds, raw_rounds, session_rounds, summaries
from ..views.writes import Write, judged_on_body, writes


@derived
def seatings(history: History) -> list[tuple[Exchange, set[str]]]:
    """The creates that only their panel can be refused for, with the models that they name."""
    return [
        (exchange, set(body_of(exchange).get("models", ())))
        for exchange in judged_on_body(history)
        if exchange.operation == CREATE
        and exchange.valid
        and (exchange.refused or writes(history)[exchange].fresh)
        if contract.keeps_rules(history, exchange)
    ]


@for_each(own_sessions, "curated-panel", cites=route(CREATE))
def curated_panel(history: History, session: Shown, made: Write) -> Iterator[Finding]:
    """Left to the platform, a panel has two or three enabled models, no two from one provider."""
    if "models" in made.sent:
        return
    panel, about = session["active_models"], session["model_metadata"]
    providers = {about[model]["provider"] if model in about else model for model in panel}
    fits = 2 <= len(panel) == len(providers) <= 3
    yield session.holds("active_models", fits, "2 or 3 models, each of its own provider", made.exchange)
    if made.fresh and (known := switched_off(history, made.exchange)):
        enabled = model_ids(known[1]) - known[0]
        yield session.holds("active_models", enabled >= set(panel), "enabled models only", made, known[1])


@for_each(seatings, "unknown-models-named", cites=route(CREATE, "responses/400"))
def unknown_models_named(history: History, exchange: Exchange, asked: set[str]) -> Iterator[Finding]:
    """A panel with ids outside the catalogue is refused, and the refusal lists those ids and no others."""
    catalogue = catalogue_before(history, exchange)
    if not catalogue or code(exchange) == "ineligible_models":
        return
    unknown = asked - model_ids(catalogue)
    if unknown:
        yield expect(exchange, 400, error="unknown_models", because=catalogue.exchange)
    if code(exchange) == "unknown_models":
        yield _names(exchange, unknown, catalogue.exchange)


@for_each(
    seatings,
    "disabled-models-refused",
    cites=[route(CREATE, "responses/400"), schema("Model.unavailable_reason")],
)
def disabled_models_refused(history: History, exchange: Exchange, asked: set[str]) -> Iterator[Finding]:
    """A model that the account switched off cannot be seated, and no panel is curated from one provider."""
    if not (known := switched_off(history, exchange)) or code(exchange) == "unknown_models":
        return
    off, catalogue = known
    providers = {model["provider"] for model in catalogue.data if model["id"] not in off}
    if asked & off:
        yield expect(exchange, 400, error="ineligible_models", because=catalogue.exchange)
    elif not asked and len(providers) < 2:
        yield expect(exchange, 400, error="insufficient_active_models", because=catalogue.exchange)
    elif not off and code(exchange) == "insufficient_active_models":
        yield expect(exchange, SUCCESS, because=catalogue.exchange)
    if code(exchange) == "ineligible_models":
        yield _names(exchange, asked & off, catalogue.exchange)


@contract.promise("panel-is-fixed", cites=route(APPEND))
def panel_is_fixed(history: History) -> Iterator[Finding]:
    """The models that a session began with are the targets of all its rounds."""
    seated = [(each, "active_models", each["active_models"]) for each in summaries(history)]
    seated += [(each, "target_models", each["target_models"]) for each in raw_rounds(history)]
    seated += [(each, "models", [m["model"] for m in each["models"]]) for each in polled_rounds(history)]
    for shown, field, models in seated:
        if first := panels(history).get(shown.session):
            panel = sorted(first["active_models"])
            finding = shown.holds(field, sorted(models) == panel, ", ".join(panel), first)
            yield from witness_if(shown.get("index"), finding)


@contract.promise("models-partition-panel", cites=schema("Round"))
def models_partition_panel(history: History) -> Iterator[Finding]:
    """A round lists each of its models once: as answered, as failed or as still at work."""
    lists = ("responses", "failed_models", "in_progress_models")
    for shown in session_rounds(history):
        models = sorted(each["model"] for name in lists for each in shown[name])
        first = panels(history).get(shown.session)
        panel = sorted(first["active_models"] if first else set(models))
        finding = shown.holds("responses", models == panel, f"once each: {', '.join(panel)}")
        yield finding if finding.held else finding._replace(actual=", ".join(models) or "no model")


@for_each(
    own_sessions, "panel-is-described", cites=[schema("Session.model_metadata"), schema("ModelMetadata")]
)
def panel_is_described(history: History, session: Shown, _: Write) -> Iterator[Finding]:
    """A new session describes each model of its panel, under the provider that the catalogue gives it."""
    catalogue = catalogue_before(history, session.exchange)
    providers = {model["id"]: model["provider"] for model in catalogue.data} if catalogue else {}
    for model in session["active_models"]:
        about = session["model_metadata"].get(model)
        fits = about and about["provider"] == providers.get(model, about["provider"])
        yield session.holds("model_metadata", fits, f"an entry for {model}, with its provider", catalogue)


def _names(refusal: Exchange, wanted: set[str], catalogue: Exchange) -> Finding:
    named = refusal.get(code(refusal))
    exact = isinstance(named, list) and wanted and set(map(str, named)) == wanted
    return whole(refusal).holds(code(refusal), exact, ", ".join(sorted(wanted)) or "no refusal", catalogue)
