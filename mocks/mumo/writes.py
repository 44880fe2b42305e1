"""The two operations that start a round, and the `wait` shim."""

from collections.abc import Awaitable

from troth.serving import Call, RateWindow, Reply
from troth.spec import Json

from . import asking, faults, refusals, variants
from .account import MumoAccount
from .catalogue import Panel, ids
from .replays import Receipt
from .script import Luck
from .service import APPEND, CREATE, mock, session_of, waits
from .sessions import IN_FLIGHT, Round, Session
from .views import session_view

LONGEST_WAIT = 180
RATE_SECONDS = 60


@mock.operation(CREATE)
def create_deliberation(call: Call, account: MumoAccount) -> Reply | Awaitable[Reply]:
    meaning, body = asking.meaning_of_create(call), call.body
    if earlier := _earlier(call, account, meaning):
        news = earlier.refund_news(call.now) if call.world.has_variant(variants.CREATE_RESHAPED) else {}
        return _acknowledge(call, earlier, 202, news)
    panel, luck = asking.panel_of(call, account), asking.luck_of(call)
    _admit_round(call, account, panel)

    session = account.open_session(panel)
    session.application, session.consent_requested = body.get("application"), body.get("improvement_consent")
    round = _draft(call, account, session, luck)
    round.characters += len(body.get("reference", ""))
    return _commit(call, account, session, round, meaning)


@mock.operation(APPEND)
def append_round(call: Call, account: MumoAccount) -> Reply | Awaitable[Reply]:
    meaning, session = asking.meaning_of_append(call), session_of(call, account)
    # A replay comes first: it must succeed while the session is busy, and when the wallet is empty.
    if earlier := _earlier(call, account, meaning):
        status = 200 if call.world.has_variant(variants.REPLAY_200) else 202
        return _acknowledge(call, earlier, status, earlier.refund_news(call.now))
    luck = asking.luck_of(call)
    session.appends = session.appends or RateWindow(RATE_SECONDS)
    if wait := session.appends.wait(call.now, account.settings.appends_per_minute):
        raise refusals.rate_limited(wait)
    if account.rounds_today(call.now) >= account.settings.daily_limit:
        raise refusals.daily_limit_reached(call)
    if session.status(call.now) in IN_FLIGHT:
        raise refusals.plain("session_busy")
    _admit_round(call, account, session.panel)

    session.appends.count(call.now)
    round = _draft(call, account, session, luck)
    round.steers = asking.steers_of(call)
    return _commit(call, account, session, round, meaning)


def _endpoint(call: Call) -> str:
    """The scope of an idempotency key, within an account."""
    own_keys = call.operation_id == APPEND and call.world.has_variant(variants.KEY_PER_SESSION)
    return str(call.path["id"]) if own_keys else call.operation_id


def _earlier(call: Call, account: MumoAccount, meaning: bytes) -> Receipt | None:
    return account.replays.earlier(_endpoint(call), call.header("Idempotency-Key"), meaning, call.now)


def _admit_round(call: Call, account: MumoAccount, panel: Panel) -> None:
    if faults.UNKNOWN_MODELS in call.faults:
        raise refusals.unknown_models(ids(panel)[-1:], ids(panel))
    if account.wallet.balance(call.now) <= 0:
        raise refusals.credit_exhausted(call.now, account.wallet.breakdown(call.now), ids(panel))


def _draft(call: Call, account: MumoAccount, session: Session, luck: Luck) -> Round:
    as_authored = call.world.has_variant(variants.PROMPT_AS_AUTHORED)
    prompt = call.body["prompt"] if as_authored else asking.trimmed_prompt(call)
    round = account.draft_round(session, call.now, prompt, luck)
    round.takeaway = call.body.get("takeaway", False)
    return round


def _commit(
    call: Call, account: MumoAccount, session: Session, round: Round, meaning: bytes
) -> Reply | Awaitable[Reply]:
    session.moderator_name = call.body.get("moderator_name", session.moderator_name)
    account.commit(session, round)
    account.count_round(call.now)
    key = call.header("Idempotency-Key") or call.world.uuid()
    receipt = Receipt(session, round, key, call.header("X-Client-Request-Id"))
    account.replays.keep((_endpoint(call), key), meaning, receipt, call.now)
    return _acknowledge(call, receipt, 202, {})


def _acknowledge(
    call: Call, receipt: Receipt, status: int, refund_news: dict[str, Json]
) -> Reply | Awaitable[Reply]:
    if faults.ERROR_AFTER_COMMIT in call.faults:
        raise refusals.plain("internal_error")
    ack = receipt.ack(poll_after=call.world.takes(quick=0.2, real=5))
    if waits(call) and not refund_news:
        return _wait(call, receipt, ack)
    return Reply(status, ack | refund_news)


async def _wait(call: Call, receipt: Receipt, ack: dict[str, Json]) -> Reply:
    if faults.WAIT_DEFERS not in call.faults:
        clock, gives_up = call.world.clock, call.now + LONGEST_WAIT
        await clock.work_until(min(receipt.round.ends, gives_up))
        if receipt.round.ends <= gives_up:
            call.now = clock.now()
            return Reply(201 if call.operation_id == CREATE else 200, session_view(call, receipt.session))
    return Reply(200, ack | {"wait_timeout": True})
