"""Who is let in, and how a refusal looks."""

from troth.serving import Call, Mock, Refusal, World
from troth.spec import Json, Problem, decode_json

from . import refusals, variants
from .account import MumoAccount
from .lived_in import add_past_work
from .refusals import plain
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


class Mumo(Mock[MumoAccount]):
    key_prefix = "mmo_live_"
    body_limit = 4 * 2**20
    free_text = ("message", "failed_models.error")
    first_request = (
        """/api/deliberation -H 'Content-Type: application/json' -d '{"prompt": "Postgres or SQLite?"}'"""
    )

    def new_account(self, world: World, name: str) -> MumoAccount:
        return MumoAccount(
            world, name, ("streaming",) if world.has_variant(variants.FILTER_EXACT) else IN_FLIGHT
        )

    def populate(self, world: World) -> None:
        if world.has_variant(variants.LIVED_IN):
            for account in self.accounts(world):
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
        if call.operation_id == "listSessions" and call.world.has_variant(variants.BAD_QUERY_IGNORED):
            bad = {problem.field[0] for problem in problems if problem.field}
            call.inputs.query = {name: value for name, value in call.query.items() if name not in bad}
            return None
        if call.operation_id not in WRITES or any(problem.where == "path" for problem in problems):
            return refusals.invalid("invalid_params", problems)
        if problems[0].kind != "too-large":
            try:
                decode_json(call.request.body)
            except ValueError as error:
                return plain("malformed_json", f"The body is not JSON: {error}")
        return refusals.invalid("invalid_request", problems)

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        writing = call.operation_id in WRITES
        if status == 400:
            return refusals.invalid("invalid_request" if writing else "invalid_params")
        if status == 403:
            return empty_wallet(call) if writing else refusals.terms_pending(call)
        if status == 429:
            return refusals.rate_limited(1)
        if status in _USUAL_CODES:
            return plain(_USUAL_CODES[status])
        if status < 500:
            return super().usual_refusal(call, status)
        failure = plain("share_failed" if call.operation_id == SHARE else "internal_error")
        return Refusal(status, failure.code, failure.message)

    def error_body(self, call: Call, refusal: Refusal) -> Json:
        return super().error_body(call, refusal) | {"retryable": refusal.code in refusals.RETRYABLE}


def waits(call: Call) -> bool:
    return call.query.get("wait") == "true"


def session_of(call: Call, account: MumoAccount) -> Session:
    if session := account.sessions.by_id.get(call.path["id"]):
        return session
    raise plain("not_found")


def empty_wallet(call: Call) -> Refusal:
    readable = call.operation_id == CREATE and not call.inputs.problems
    return refusals.credit_exhausted(call.now, {}, call.body.get("models", []) if readable else [])


mock = Mumo()
variants.offer(mock)
