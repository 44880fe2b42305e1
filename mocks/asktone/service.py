"""Who is let in, how a refusal looks, and the faults and variants on offer."""

import math

from troth._json import Json
from troth.serving import Call, Mock, Refusal, World

from .account import Key, ToneAccount
from .catalogue import MODELS, SYNTHESIS_PRICE, answer_price

_REFUSALS = {
    400: ("invalid", "The request is not valid."),
    401: ("unauthorized", "A valid API key is required."),
    402: ("insufficient_credits", "The account has too few credits for this call."),
    403: ("forbidden", "This account cannot use the API at present."),
    409: ("idempotency_conflict", "The call collided with another. Try once more."),
    429: ("rate_limited", "This key has made too many calls in the last minute."),
    500: ("provider_error", "The model providers could not be reached."),
}


class AskTone(Mock):
    key_prefix = "tone_live_"
    body_limit = 4 * 2**20  # the longest prompt takes 1.2 MB if every character is escaped
    free_text = ("message",)
    first_request = (
        """/synthesize -H 'Content-Type: application/json' -d '{"prompt": "Is SQLite enough for us?"}'"""
    )

    def new_account(self, world: World, name: str) -> ToneAccount:
        return ToneAccount(name)

    def new_key(self, account: ToneAccount) -> Key:
        return Key(account)

    def populate(self, world: World) -> None:
        if world.has_variant(LIVED_IN):
            for account in world.accounts.values():
                assert isinstance(account, ToneAccount)
                _live_in(world, account)

    def admit(self, call: Call, account: ToneAccount) -> None:
        if account.settings.blocked:
            raise self.usual_refusal(call, 403)
        window, limit = key_of(call).window, account.settings.rate_limit
        full = window.used(call.now) >= limit
        if call.world.has_variant(REFUSALS_COUNT):
            window.count(call.now)
        if full:
            raise _rate_limited(call, window.wait(call.now, limit))

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        if status == 429:
            return _rate_limited(call, 1)
        refusal = Refusal(status, *_REFUSALS.get(status, _REFUSALS[400]))
        if status == 402:
            refusal.extras["options"] = ["topup", "upgrade", "lite"]
        return refusal

    def error_body(self, call: Call, refusal: Refusal) -> Json:
        return {"error": {"code": refusal.code, "message": refusal.message, **refusal.extras}}


def key_of(call: Call) -> Key:
    assert isinstance(call.credential, Key)
    return call.credential


def _live_in(world: World, account: ToneAccount) -> None:
    """Make a call on each of the last three days."""
    for days in (3, 2, 1):
        then = world.clock.now() - days * 86400
        account.ledger.charge(then, len(MODELS) * answer_price("") + SYNTHESIS_PRICE)
        account.note_call(world, then, then + 18)


def _rate_limited(call: Call, wait: float) -> Refusal:
    refusal = Refusal(429, *_REFUSALS[429])
    if not call.world.has_variant(NO_RETRY_AFTER):
        refusal.extras["retryAfter"] = math.ceil(wait)
    return refusal


mock = AskTone()
mock.values["models"] = ",".join(map(str, MODELS))

MODEL_FAILS = mock.fault("model-fails", "The board's first model, or its Nth with `=N`, fails for good.")
ALL_MODELS_FAIL = mock.fault("all-models-fail", "Every model fails, and nothing is charged.")
MODEL_FALLS_BACK = mock.fault(
    "model-falls-back", "The first model's fallback answers, or the Nth's with `=N`."
)
MODEL_HANGS = mock.fault("model-hangs", "The first model, or the Nth with `=N`, is silent until given up.")
SYNTHESIZER_FAILS = mock.fault("synthesizer-fails", "The board answers, and the synthesis fails.")
INTERNAL_ERROR = mock.fault(
    "internal-error", "A 500 `internal`, or in a stream an `error` frame of that code."
)

FAILED_MODEL_COMPLETES = mock.variant("failed-model-completes", "A failing model gets a `response_complete`.")
FAILED_TEXT_EMPTY = mock.variant("failed-text-empty", "A failing model sends no text at all.")
RESPONSES_REVERSED = mock.variant("responses-reversed", "`responses` is in the reverse of the board's order.")
REPEATS_COUNT_TWICE = mock.variant("repeats-count-twice", "A repeated id answers, and is charged, each time.")
REFUSALS_COUNT = mock.variant("refusals-count", "Refused calls count toward the rate window.")
NO_RETRY_AFTER = mock.variant("no-retry-after", "A 429 has no `retryAfter`.")
LIVED_IN = mock.variant("lived-in", "Both accounts have already made, and paid for, three calls.")
