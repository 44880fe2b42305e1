from collections.abc import Iterator

from troth.checking import Finding, History, expect

from ..api import APPEND, CREATE, RETIRED, body_of, code, route, schema, trimmed
from ..contract import contract
from ..views.census import appending
from ..views.conditions import setting
from ..views.observations import Sight, raw_rounds, session_rounds, sessions, summaries
from ..views.writes import Write, creations, judged_on_body, origins

BODIES = {CREATE: "CreateDeliberationRequest", APPEND: "AppendRoundRequest"}
CONSENT = "improvement_consent"


@contract.promise("blank-prompt-refused", cites=[schema(f"{body}.prompt") for body in BODIES.values()])
def blank_prompt_refused(history: History) -> Iterator[Finding]:
    """A prompt with nothing left after trimming is refused with 400."""
    for exchange in judged_on_body(history):
        prompt = body_of(exchange).get("prompt")
        if isinstance(prompt, str) and prompt and not prompt.strip(" \t\r\n"):
            yield expect(exchange, 400)


@contract.promise("retired-fields-refused", cites=[route(CREATE), route(APPEND)])
def retired_fields_refused(history: History) -> Iterator[Finding]:
    """A create that names a moderator model or a recap is invalid, and so is an append that sets consent."""
    for exchange in judged_on_body(history):
        sent = any(body_of(exchange).get(name) is not None for name in RETIRED[exchange.operation])
        if sent and not code(exchange).endswith("_models"):
            yield expect(exchange, 400, error="invalid_request")


@contract.promise("unknown-fields-ignored", cites=[schema(body) for body in BODIES.values()])
def unknown_fields_ignored(history: History) -> Iterator[Finding]:
    """A key that the document does not mention is neither refused nor stored in the session."""
    schemas = history.spec.document["components"]["schemas"]
    known = {operation: schemas[body]["properties"].keys() for operation, body in BODIES.items()}
    for exchange in judged_on_body(history):
        unknown = exchange.valid and body_of(exchange).keys() - known[exchange.operation]
        if unknown and contract.keeps_rules(history, exchange) and not code(exchange).endswith("_models"):
            yield expect(exchange, range(200, 300))
    for session in sessions(history):
        made = creations(history).get(session.session)
        sent = body_of(made.exchange) if made else {}
        for name in ("id", "created_at", "share_url", "confidence_disclaimer"):  # none can match by chance
            if made and sent.get(name):
                yield session.holds(
                    name, session[name] != sent[name], "the server's own value", made.exchange
                )


@contract.promise(
    "request-reads-back", cites=[schema("Session"), schema("AppendRoundRequest.moderator_name")]
)
def request_reads_back(history: History) -> Iterator[Finding]:
    """A session shows the prompts, panel and names that were sent, and the latest moderator name wins."""
    for session in summaries(history):
        if made := creations(history).get(session.session):
            yield _text(session, "initial_prompt", made, "prompt")
            yield session.equal("mode", "remote", made.exchange)
            yield session.equal("moderator_model", None, made.exchange)
            if models := body_of(made.exchange).get("models"):
                same = set(session["active_models"]) == set(models)
                yield session.holds("active_models", same, ", ".join(models), made.exchange)
    for session in sessions(history):
        if made := creations(history).get(session.session):
            yield session.holds("source", session["source"] in ("api", "mcp"), "api", made.exchange)
            if trimmed(body_of(made.exchange).get("application")):
                yield _text(session, "application", made, "application")
        if naming := _last_naming(history, session):
            yield _text(session, "moderator_name", naming, "moderator_name")
    for shown in (*session_rounds(history), *raw_rounds(history)):
        if write := origins(history).get(shown.round):
            yield _text(shown, "prompt", write, "prompt")


@contract.promise("consent-only-narrows", cites=schema(f"CreateDeliberationRequest.{CONSENT}"))
def consent_only_narrows(history: History) -> Iterator[Finding]:
    """A session records the consent asked for, and is opted out if either it or its account says no."""
    for session in sessions(history):
        if made := creations(history).get(session.session):
            asked = body_of(made.exchange).get(CONSENT)
            chosen, staged = setting(history, made.exchange, CONSENT)
            yield session.equal(f"{CONSENT}.requested", asked, made.exchange)
            if asked is False or (made.fresh and chosen is False):
                yield session.equal(f"{CONSENT}.enabled", False, made.exchange, staged)


def _text(shown: Sight, field: str, write: Write, name: str) -> Finding:
    sent = body_of(write.exchange)[name]
    if trimmed(shown[field]) == trimmed(sent):
        return shown.holds(field, True, "", write.exchange)
    return shown.equal(field, sent, write.exchange)


def _last_naming(history: History, session: Sight) -> Write | None:
    """The write that last named the moderator, if every round since is accounted for."""
    if appending(history)[session.session].touching(session.exchange):
        return None
    for each in reversed(session["rounds"]):
        write = origins(history).get(each["id"])
        if not write or "moderator_name" in body_of(write.exchange):
            return write if write and trimmed(body_of(write.exchange)["moderator_name"]) else None
    return None
