"""What the engine needs to know about mumo."""

from collections.abc import Mapping

from troth.checking import Contract, Draft, Exchange, History, Run, derived
from troth.patterns import Pattern, Series, series
from troth.spec import Json, Operation, Problem

from .api import (
    APPEND,
    CREATE,
    LIST,
    MODELS,
    RETIRED,
    SESSION,
    SHARE,
    UUID,
    WRITES,
    body_of,
    code,
    session_of,
    trimmed,
)

LONGEST_BACKOFF = 120
# Nothing says how long a text or how large a number a server has to take.
ORDINARY_BYTES, ORDINARY_NUMBER = 20_000, 2**31


class Mumo(Contract):
    # A first share may bill for the takeaways that it adds, which is part of publishing.
    effects: Mapping[str, str] = {CREATE: "write spend", APPEND: "write spend", SHARE: "write publish"}
    key_prefix = "mmo_live_"

    def longest_reply(self, operation: Operation) -> float:
        return 60 if operation.id == SHARE else super().longest_reply(operation)

    def wait_after(self, refusal: Exchange) -> float | None:
        told = refusal.get("retry_after_seconds")
        if code(refusal) == "daily_limit_reached":
            return None
        if isinstance(told, int | float):
            return told if told <= LONGEST_BACKOFF else None
        return super().wait_after(refusal)

    def fixtures_for(self, run: Run, operation: Operation) -> dict[str, Json]:
        if operation.id == CREATE:
            return {"models": [each["id"] for each in run.must(MODELS).json if each["available"]]}
        if "{id}" not in operation.path:
            return {}
        # Only a session of the run's own is ever appended to or shared.
        if operation.method == "GET" and (found := run.must(LIST).get("items.0.id")):
            return {"id": found}
        run.need("disposable")
        made = run.must(CREATE, {"prompt": "Which of two caches should a small team run?"})
        run.sleep(1.5)
        return {"id": made.get("session_id")}

    def adapt_request(self, run: Run, draft: Draft, stock: Mapping[str, Json]) -> None:
        super().adapt_request(run, draft, stock)
        if draft.query.get("wait") == "true":
            del draft.query["wait"]  # it may block for minutes
        for name in draft.headers:
            if name.lower() == "idempotency-key":
                draft.headers[name] = run.uuid()  # an earlier run may have used a generated one
        if draft.valid and isinstance(draft.body, dict) and stock.get("models") and "models" in draft.body:
            size = min(len(draft.body["models"]), len(stock["models"]))
            draft.body["models"] = run.random.sample(stock["models"], size)

    def note_made(self, run: Run, exchange: Exchange) -> None:
        # The API can neither delete a session nor take a share back.
        if exchange.operation == CREATE:
            run.made("session", exchange.get("session_id") or exchange.get("id"))
        elif exchange.operation == SHARE:
            run.made("public page", exchange.get("share_url"))

    def refused_as_invalid(self, exchange: Exchange) -> bool:
        about_models = ("unknown_models", "ineligible_models", "insufficient_active_models")
        return super().refused_as_invalid(exchange) and code(exchange) not in about_models

    def keeps_rules(self, history: History, exchange: Exchange) -> bool:
        if "id" in exchange.path and not UUID.fullmatch(session_of(exchange)):
            return False
        if any(isinstance(value, int) and abs(value) >= ORDINARY_NUMBER for value in exchange.query.values()):
            return False
        if exchange.operation not in WRITES:
            return True
        body = body_of(exchange)
        creating = exchange.operation == CREATE
        models = body.get("models", []) if creating else []
        snippets = [] if creating else body.get("snippets", [])
        # A limit on length may count UTF-16 units.
        names = [body.get(name, "") for name in ("moderator_name", "application") if name in body]
        return (
            bool(trimmed(body.get("prompt")))
            and len(exchange.request.body) < ORDINARY_BYTES
            and all(len(str(name).encode("utf-16-le")) <= 200 for name in names)
            and len(set(models)) == len(models)
            and all(_is_verbatim(history, exchange, snippet) for snippet in snippets)
        )

    def tolerates(self, exchange: Exchange, problem: Problem) -> bool:
        # The document lists no refusal for a bad query or for another media type.
        name = problem.field[0] if problem.field else None
        unset = name in RETIRED.get(exchange.operation, ()) and body_of(exchange).get(str(name)) is None
        return problem.where == "query" or problem.kind == "media-type" or unset

    def is_transient(self, exchange: Exchange) -> bool:
        return code(exchange) == "share_failed" or (
            code(exchange) == "internal_error" and exchange.operation in WRITES
        )


def _is_verbatim(history: History, exchange: Exchange, snippet: Json) -> bool:
    read = _sessions_read(history)[session_of(exchange)].before(exchange)
    answers = (answer for each in (read.json["rounds"] if read else ()) for answer in each["responses"])
    return any(
        each["model"] == snippet["quoted_model"] and snippet["quote"] in each["text"] for each in answers
    )


@derived
def _sessions_read(history: History) -> dict[str, Series[Exchange]]:
    return series(history.ok(SESSION), session_of)


contract = Mumo()
for_each = Pattern(contract).for_each
