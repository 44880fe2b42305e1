from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, expect
from troth.patterns import SUCCESS, schema, setting

from ..api import APPEND, CREATE, RETIRED, Shown, body_of, code, route, trimmed
from ..contract import contract, for_each
from ..views.observations import own_sessions, raw_rounds, session_rounds, sessions, summaries
from ..views.writes import Write, appending, creations, judged_on_body, origins

BODIES = {CREATE: "CreateDeliberationRequest", APPEND: "AppendRoundRequest"}
CONSENT = "improvement_consent"


@for_each(
    judged_on_body, "blank-prompt-refused", cites=[schema(f"{body}.prompt") for body in BODIES.values()]
)
def blank_prompt_refused(history: History, exchange: Exchange) -> Iterator[Finding]:
    """A prompt with nothing left after trimming is refused with 400."""
    prompt = body_of(exchange).get("prompt")
    if isinstance(prompt, str) and prompt and not prompt.strip(" \t\r\n"):
        yield expect(exchange, 400)


@for_each(judged_on_body, "retired-fields-refused", cites=[route(CREATE), route(APPEND)])
def retired_fields_refused(history: History, exchange: Exchange) -> Iterator[Finding]:
    """A create that names a moderator model or a recap is invalid, and so is an append that sets consent."""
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
            yield expect(exchange, SUCCESS)
    for session, made in own_sessions(history):
        for name in ("id", "created_at", "share_url", "confidence_disclaimer"):  # none can match by chance
            if made.sent.get(name):
                yield session.holds(name, session[name] != made.sent[name], "the server's own value", made)


@contract.promise(
    "request-reads-back", cites=[schema("Session"), schema("AppendRoundRequest.moderator_name")]
)
def request_reads_back(history: History) -> Iterator[Finding]:
    """A session shows the prompts, panel and names that were sent, and the latest moderator name wins."""
    for session in summaries(history):
        if made := creations(history).get(session.session):
            yield _text(session, "initial_prompt", made, "prompt")
            yield from session.check({"mode": "remote", "moderator_model": None}, made)
            if models := made.sent.get("models"):
                same = set(session["active_models"]) == set(models)
                yield session.holds("active_models", same, ", ".join(models), made.exchange)
    for session, made in own_sessions(history):
        yield from session.check({"source": {"api", "mcp"}}, made)
        if trimmed(made.sent.get("application")):
            yield _text(session, "application", made, "application")
    for session in sessions(history):
        if naming := _last_naming(history, session):
            yield _text(session, "moderator_name", naming, "moderator_name")
    for shown in (*session_rounds(history), *raw_rounds(history)):
        if write := origins(history).get(shown.round):
            yield _text(shown, "prompt", write, "prompt")


@for_each(own_sessions, "consent-only-narrows", cites=schema(f"CreateDeliberationRequest.{CONSENT}"))
def consent_only_narrows(history: History, session: Shown, made: Write) -> Iterator[Finding]:
    """A session records the consent asked for, and is opted out if either it or its account says no."""
    chosen, staged = setting(history, made.exchange, CONSENT)
    yield session.equal(f"{CONSENT}.requested", made.sent.get(CONSENT), made)
    if made.sent.get(CONSENT) is False or (made.fresh and chosen is False):
        yield session.equal(f"{CONSENT}.enabled", False, made, staged)


def _text(shown: Shown, field: str, write: Write, name: str) -> Finding:
    sent = write.sent[name]
    return shown.holds(field, trimmed(shown[field]) == trimmed(sent), sent[:400], write)


def _last_naming(history: History, session: Shown) -> Write | None:
    """The write that last named the moderator, if every round since is accounted for."""
    if appending(history)[session.session].touching(session.exchange):
        return None
    for each in reversed(session["rounds"]):
        write = origins(history).get(each["id"])
        if not write or "moderator_name" in write.sent:
            return write if write and trimmed(write.sent["moderator_name"]) else None
    return None
