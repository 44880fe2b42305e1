from collections.abc import Iterator

from troth.checking import Finding, History, derived
from troth.patterns import (
    FILLED,
    NEVER,
    PRESENT,
    Lifecycle,
    Series,
    between,
    only_breach,
    peaks,
    schema,
    server_time,
    witness_if,
)

from ..api import APPEND, Shown, route
from ..contract import contract, for_each
from ..views.observations import outcome, polled_models, polled_rounds, session_rounds, states
from ..views.wallet import refunded, wallet
from ..views.writes import acks, replays, writes
from .idempotency import IDS

DEADLINE = 60  # seconds from the failure to the credit
LEFT = "retry_after_ms"
STAGES = [{"none", "not_applicable"}, "pending", "credited"]
RESHAPING = [schema("ReplayAck"), route(APPEND, "responses/200")]
ACK_FIELDS = ("idempotency_key", "client_request_id", "poll_after_ms", "progress_url", "progress_version")
# A round can fail for these causes after some of its models have answered.
OWN_FAILURES = {
    "dependency_timeout",
    "dependency_outage",
    "dependency_malformed_response",
    "stuck_reconciled",
    "internal_error",
    "test_forced_failure",
}
ROUND_FAILURES = OWN_FAILURES | {
    "model_provider_rate_limit",
    "model_provider_outage",
    "model_provider_oom",
    "model_output_malformed",
    "model_timeout",
    "all_providers_failed",
}
MODEL_FAILURES = {
    "rate_limit",
    "provider_error",
    "internal_deadline_reached",
    "deadline_expired",
    "stream_interrupted",
    "stream_ended_without_final_marker",
    "empty_completion",
    "pre_stream_provider_error",
    "provider_auth_failure",
    "pre_stream_failure",
    "max_retries_exceeded",
    "canceled",
}


@derived
def replies(history: History) -> list[Shown]:
    """The acks that have to show a refund: every append's, and a create's if it shows one at all."""
    return [ack for ack in acks(history) if ack.reshaped or ack.exchange.operation == APPEND]


refunds = Lifecycle(
    contract,
    "round",
    lambda history: [*polled_rounds(history), *(r for r in replies(history) if r.get("refund_status"))],
)


@contract.promise("replay-reshaped-while-pending", cites=RESHAPING)
def reshaped_while_pending(history: History) -> Iterator[Finding]:
    """While a refund is on its way, a replay says so, gives the cause and counts down to the deadline."""
    pending = []
    for reply in replies(history):
        seen = refunds.by_key(history)[reply.key]
        around = [s for s in (seen.before(reply), seen.after(reply)) if s and s["refund_status"] == "pending"]
        if len(around) == 2 or reply["status"] == "processing_refund":
            yield from reply.check({"status": "processing_refund", "refund_status": "pending"}, *around)
        if reply["status"] != "processing_refund":
            continue
        yield from reply.check({"failure_code": FILLED, LEFT: PRESENT})
        yield from reply.check({LEFT: between(0, DEADLINE * 1000)})
        pending += [reply] if reply.get(LEFT) is not None else []
        for poll in around[:1]:
            yield from reply.keeps(poll, "failure_code")
            if deadline := poll.time("refund_deadline_at"):
                earliest, latest = server_time(history, reply.exchange)
                left = between((deadline - latest) * 1000, max(deadline - earliest, 0) * 1000)
                yield from reply.check({LEFT: left}, poll)
    for earlier, later in peaks(pending, lambda each: each.round, lambda each: -each[LEFT]):
        yield from later.check({LEFT: between(0, earlier[LEFT])}, earlier)


@for_each(replies, "replay-reshaped-once-credited", cites=RESHAPING)
def reshaped_once_credited(history: History, reply: Shown) -> Iterator[Finding]:
    """After the refund has landed, a replay reports a failed and credited round, with nothing to wait for."""
    credit = refunded(history).get(reply.round)
    if (credit and credit.before(reply)) or reply["status"] == "failed":
        yield from reply.check({"status": "failed", "refund_status": "credited", LEFT: None}, credit)


@contract.promise("reshaped-replay-keeps-ack", cites=schema("ReplayAck"))
def reshaped_replay_keeps_ack(history: History) -> Iterator[Finding]:
    """A replay that tells of a refund is still a whole ack, for the same round under the same key."""
    for ack in acks(history):
        if ack.reshaped:
            yield from ack.check(dict.fromkeys(ACK_FIELDS, object))
    for reuse in replays.reuses(history):
        first, again = (writes(history)[each.exchange] for each in (reuse.first, reuse.again))
        if again.reshaped and first.acked and reuse.remembered:
            yield from again.keeps(first, "round_id", *IDS)


REFUND = schema("ProgressRound.refund_status")
refunds.moves_forward("refund-moves-forward", "refund_status", STAGES, cites=REFUND)
refunds.only_when("refund-moves-forward", "refund_credited_at", {"refund_status": "credited"})


@for_each(polled_rounds, "refund-deadline", cites=schema("ProgressRound.refund_deadline_at"))
def refund_deadline(history: History, polled: Shown) -> Iterator[Finding]:
    """A pending refund, and no other, shows a deadline a minute after the failure, and that is met."""
    failed, due = polled.time("failure_event_at"), polled.time("refund_deadline_at")
    if polled["refund_status"] == "pending":
        exact = failed and due and abs(due - failed - DEADLINE) <= 1
        yield polled.holds("refund_deadline_at", exact, "60 s after failure_event_at")
        overdue = due and server_time(history, polled.exchange)[0] > due
        yield from only_breach(polled.holds("refund_status", not overdue, "credited by the deadline"))
    else:
        yield from only_breach(polled.equal("refund_deadline_at", None))
    if failed and (credited := polled.time("refund_credited_at")):
        in_time = credited - failed <= DEADLINE + 1
        yield polled.holds("refund_credited_at", in_time, "at most 60 s after failure_event_at")


@contract.promise("refund-restores-wallet", cites=REFUND)
def refund_restores_wallet(history: History) -> Iterator[Finding]:
    """A refund gives back just what the failed round took, and is paid a single time."""
    credits = Series(refunded(history).values())
    for each in wallet.statements(history):
        if "round" not in each.kinds and (credit := credits.before(each.closing)):
            # With no round in between, only a second refund is at issue.
            failed = "failed round" in each.kinds
            yield from witness_if(failed, each.falls_by(0, 0 if failed else NEVER, credit))


@for_each(polled_rounds, "partial-round-is-delivered", cites=REFUND)
def partial_round_is_delivered(history: History, polled: Shown) -> Iterator[Finding]:
    """A round where some models answered and others failed counts as delivered, so no refund applies."""
    ended = polled["moderation_status"] in ("complete", "failed")
    if ended and states(polled) == {"final", "error"} and polled["failure_code"] not in OWN_FAILURES:
        yield polled.equal("refund_status", "not_applicable")


@for_each(polled_rounds, "refund-fits-outcome", cites=REFUND)
def refund_fits_outcome(history: History, polled: Shown) -> Iterator[Finding]:
    """A round that went well has no refund, and one without any answer never counts as delivered."""
    if outcome(polled) == "complete" and states(polled) == {"final"}:
        yield from polled.check({"refund_status": "none", "failure_code": None})
    elif states(polled) == {"error"}:
        yield polled.holds("refund_status", polled["refund_status"] != "not_applicable", "a refund")


@contract.promise(
    "failure-codes-are-canonical",
    cites=[schema("ProgressRound.failure_code"), schema("FailedModel.error_code")],
)
def failure_codes_are_canonical(history: History) -> Iterator[Finding]:
    """A round's or a model's failure has a code from the list that the document gives for it."""
    for each in (*polled_rounds(history), *replies(history)):
        yield from each.check({"failure_code": ROUND_FAILURES} if each.get("failure_code") else {})
    failed = [model for each in session_rounds(history) for model in each.each("failed_models")]
    for each in (*failed, *polled_models(history)):
        yield from each.check({"error_code": MODEL_FAILURES} if each["error_code"] else {})
