"""Who is let in, and how a refusal looks."""

from troth.serving import Call, Mock, Refusal, World
from troth.spec import Json

from . import refusals, variants
from .account import Key, ToneAccount
from .catalogue import MODELS, SYNTHESIS_PRICE, answer_price


class AskTone(Mock[ToneAccount]):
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
        if world.has_variant(variants.LIVED_IN):
            for account in self.accounts(world):
                _live_in(world, account)

    def admit(self, call: Call, account: ToneAccount) -> None:
        if account.settings.blocked:
            raise self.usual_refusal(call, 403)
        window = key_of(call).window
        limit = account.settings.rate_limit
        full = window.used(call.now) >= limit
        if call.world.has_variant(variants.REFUSALS_COUNT):
            window.count(call.now)
        if full:
            raise refusals.rate_limited(call, window.wait(call.now, limit))

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        if status != 429:
            return refusals.usual(status)
        return refusals.rate_limited(call, 1)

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


mock = AskTone()
mock.values["models"] = ",".join(map(str, MODELS))
variants.offer(mock)
