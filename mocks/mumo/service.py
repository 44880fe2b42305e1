"""Who is let in, how a refusal looks, and the faults and variants on offer."""

from troth._json import Json, decode
from troth.serving import Call, Mock, Refusal, World
from troth.spec import Problem

from . import refusals
from .account import MumoAccount
from .lived_in import add_past_work
from .refusals import plain
from .replays import conflict, fingerprint
from .sessions import IN_FLIGHT, Session

CREATE, APPEND, SHARE = "createDeliberation", "appendRound", "shareSession"
WRITES = (CREATE, APPEND)
NEED_TERMS = (*WRITES, "listSessions", "getSession", "listRounds", "getRoundProgress", SHARE)

_USUAL_CODES = {
    401: "unauthorized",
    404: "not_found",
    405: "method_not_allowed",
    409: "session_busy",
    410: "wait_sunset",
}
_WAIT_HEADERS = {
    "Deprecation": "@1775001600",  # April 2026, when writes became asynchronous
    "Sunset": "Thu, 01 Jan 2099 00:00:00 GMT",
    "Link": '</docs/api>; rel="deprecation"',
}


class Mumo(Mock):
    key_prefix = "mmo_live_"
    body_limit = 4 * 2**20
    free_text = ("message", "failed_models.error")
    first_request = (
        """/api/deliberation -H 'Content-Type: application/json' -d '{"prompt": "Postgres or SQLite?"}'"""
    )

    def new_account(self, world: World, name: str) -> MumoAccount:
        return MumoAccount(world, name, ("streaming",) if world.has_variant(FILTER_EXACT) else IN_FLIGHT)

    def populate(self, world: World) -> None:
        if world.has_variant(LIVED_IN):
            for account in world.accounts.values():
                assert isinstance(account, MumoAccount)
                add_past_work(account, world.clock.now())

    def admit(self, call: Call, account: MumoAccount | None) -> None:
        if account is None:
            return
        operation = call.operation_id
        if waits(call):
            call.reply_headers |= _WAIT_HEADERS
        if not account.settings.registered and operation in (*WRITES, SHARE):
            raise plain("registration_required" if operation == SHARE else "unauthorized")
        if account.settings.terms_pending and operation in NEED_TERMS:
            raise refusals.terms_pending(call)
        if account.settings.wait_sunset and waits(call):
            raise plain("wait_sunset")

    def refuse_invalid(self, call: Call, problems: list[Problem]) -> Refusal | None:
        if call.operation_id == "listSessions" and call.world.has_variant(BAD_QUERY_IGNORED):
            bad = {problem.field[0] for problem in problems if problem.field}
            call.inputs.query = {name: value for name, value in call.query.items() if name not in bad}
            return None
        if call.operation_id not in WRITES or any(problem.where == "path" for problem in problems):
            return refusals.invalid("invalid_params", problems)
        if problems[0].kind != "too-large":
            try:
                decode(call.request.body)
            except ValueError as error:
                return plain("malformed_json", f"The body is not JSON: {error}")
        return refusals.invalid("invalid_request", problems)

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        writing = call.operation_id in WRITES
        if status == 400:
            return refusals.invalid("invalid_request" if writing else "invalid_params")
        if status == 403:
            return _empty_wallet(call) if writing else refusals.terms_pending(call)
        if status == 429:
            return refusals.rate_limited(1)
        failure = "share_failed" if call.operation_id == SHARE else "internal_error"
        return plain(_USUAL_CODES.get(status, failure))

    def error_body(self, call: Call, refusal: Refusal) -> Json:
        return super().error_body(call, refusal) | {"retryable": refusal.code in refusals.RETRYABLE}


def waits(call: Call) -> bool:
    return call.query.get("wait") == "true"


def session_of(call: Call, account: MumoAccount) -> Session:
    if session := account.sessions.by_id.get(call.path["id"]):
        return session
    raise plain("not_found")


def _empty_wallet(call: Call) -> Refusal:
    readable = call.operation_id == CREATE and not call.inputs.problems
    return refusals.credit_exhausted(call.now, {}, call.body.get("models", []) if readable else [])


mock = Mumo()


def _refusal_fault(name: str, about: str, code: str, *operations: str, message: str = "") -> None:
    mock.fault(name, about, *operations, refuse=lambda _: plain(code, message))


ROUND_FAILS = mock.fault(
    "round-fails", "Every model fails, and the round is refunded. `=CODE` sets `failure_code`.", *WRITES
)
REFUND_SLOW = mock.fault("refund-slow", "The round fails, and its refund stays pending for 55 s.", *WRITES)
MODEL_FAILS = mock.fault("model-fails", "The last model ends in error. `=CODE` sets `error_code`.", *WRITES)
MODEL_STALLS = mock.fault("model-stalls", "The last model streams past its deadline, and is swept.", *WRITES)
ROUND_SLOW = mock.fault("round-slow", "Every model streams 240 s longer, so `wait=true` times out.", *WRITES)
ANSWER_TRUNCATED = mock.fault("answer-truncated", "The first model's answer is cut short.", *WRITES)
MODEL_RETRIED = mock.fault("model-retried", "The first model's answer comes from a second attempt.", *WRITES)
WAIT_DEFERS = mock.fault("wait-defers", "`wait=true` answers at once, with `wait_timeout`.", *WRITES)
ERROR_AFTER_COMMIT = mock.fault("error-after-commit", "The round commits, and the reply is a 500.", *WRITES)
SHARE_PUBLISHED = mock.fault("share-published", "The platform lists the page, for good.", SHARE)
UNKNOWN_MODELS = mock.fault("unknown-models", "400: the panel's last model has left the registry.", *WRITES)
INELIGIBLE_MODELS = mock.fault("ineligible-models", "400: the panel's last model is turned off.", CREATE)

_refusal_fault("malformed-json", "400: the body is taken for broken JSON.", "malformed_json", *WRITES)
_refusal_fault(
    "registration-required", "403: the caller is taken for a guest.", "registration_required", SHARE
)
_refusal_fault("session-busy", "409: a round is said to be running.", "session_busy", *WRITES)
_refusal_fault(
    "summaries-pending",
    "500: summaries are still being made, and nothing is shared.",
    "share_failed",
    SHARE,
    message="Round summaries are still generating. Try again in a moment.",
)
mock.fault(
    "insufficient-active-models",
    "400: no panel can be curated.",
    CREATE,
    refuse=lambda _: refusals.insufficient_active_models(1),
)
mock.fault("credit-exhausted", "403: the wallet is said to be empty.", *WRITES, refuse=_empty_wallet)
mock.fault("terms-pending", "403: new terms must be accepted.", *NEED_TERMS, refuse=refusals.terms_pending)
mock.fault(
    "idempotency-conflict",
    "409: the key is said to belong to another request.",
    *WRITES,
    refuse=lambda _: conflict(fingerprint()),
)
mock.fault("rate-limited", "429: try again in a second.", *WRITES, refuse=lambda _: refusals.rate_limited(1))
mock.fault(
    "daily-limit-reached", "429: today's rounds are used.", APPEND, refuse=refusals.daily_limit_reached
)

REPLAY_200 = mock.variant("replay-200", "A replayed append answers 200.")
CREATE_RESHAPED = mock.variant("create-replay-reshaped", "A replayed create tells of a refund too.")
KEY_PER_SESSION = mock.variant("key-per-session", "Each session has idempotency keys of its own.")
ANONYMOUS_WALLET = mock.variant("anonymous-wallet", "Without a key, the wallet answers with zeros.")
PROMPT_AS_AUTHORED = mock.variant("prompt-as-authored", "A prompt reads back untrimmed.")
FILTER_EXACT = mock.variant("streaming-filter-exact", "`status=streaming` leaves out processing sessions.")
OLDEST_FIRST = mock.variant("oldest-first", "Sessions are listed oldest first.")
BAD_QUERY_IGNORED = mock.variant("bad-query-ignored", "Bad values in the list's query are ignored.")
LIVED_IN = mock.variant("lived-in", "Both accounts start with ended sessions and a part-spent wallet.")
