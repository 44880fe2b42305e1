from collections.abc import Iterator

from troth.checking import Finding, History, derived, expect, moment

from ..api import APPEND, route, schema
from ..contract import contract
from ..views.balances import BALANCE, ROUNDING, credits, intervals
from ..views.conditions import server_time
from ..views.observations import Sight, outcome, polled_models, polled_rounds, session_rounds, states, whole
from ..views.order import Series, only_breach, peaks, series
from ..views.writes import acks, reuses

DEADLINE = 60  # seconds from the failure to the credit
STAGES = {"none": 0, "pending": 1, "credited": 2}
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
def replies(history: History) -> list[Sight]:
    """The acks that have to show a refund: every append's, and a create's if it shows one at all."""
    return [
        Sight(write.exchange, write.exchange.json, "", write.session, write.round or "")
        for write in acks(history)
        if write.reshaped or write.exchange.operation == APPEND
    ]


@derived
def refunds(history: History) -> dict[str, Series[Sight]]:
    """By round, each sight of its refund's status."""
    reshaped = [each for each in replies(history) if each.get("refund_status")]
    return series([*polled_rounds(history), *reshaped], lambda each: each.round)


@contract.promise("replay-reshaped-while-pending", cites=RESHAPING)
def reshaped_while_pending(history: History) -> Iterator[Finding]:
    """While a refund is on its way, a replay says so, gives the cause and counts down to the deadline."""
    pending = []
    for reply in replies(history):
        seen = refunds(history)[reply.round]
        around = [each for each in (seen.before(reply.exchange), seen.after(reply.exchange)) if each]
        around = [each for each in around if each["refund_status"] == "pending"]
        if len(around) < 2 and reply["status"] != "processing_refund":
            continue
        because = [each.exchange for each in around]
        yield expect(reply.exchange, status="processing_refund", refund_status="pending", because=because)
        if reply["status"] == "processing_refund":
            left = reply.get("retry_after_ms")
            yield reply.holds("failure_code", reply.get("failure_code"), "the cause of the failure")
            yield reply.holds(
                "retry_after_ms", left is not None and 0 <= left <= DEADLINE * 1000, "0 to 60000"
            )
            for poll in around[:1]:
                yield reply.equal("failure_code", poll.get("failure_code"), poll.exchange)
            pending += [reply] if left is not None else []
            if left is not None and around and (deadline := moment(around[0].get("refund_deadline_at"))):
                earliest, latest = server_time(history, reply.exchange)
                fits = deadline - latest <= left / 1000 <= max(deadline - earliest, 0)
                yield reply.holds("retry_after_ms", fits, "the time left until the deadline", because[0])
    for earlier, later in peaks(pending, lambda each: each.round, lambda each: -each["retry_after_ms"]):
        most = earlier["retry_after_ms"]
        yield later.holds(
            "retry_after_ms", later["retry_after_ms"] <= most, f"at most {most}", earlier.exchange
        )


@contract.promise("replay-reshaped-once-credited", cites=RESHAPING)
def reshaped_once_credited(history: History) -> Iterator[Finding]:
    """After the refund has landed, a replay reports a failed and credited round, with nothing to wait for."""
    for reply in replies(history):
        credit = credits(history).get(reply.round)
        because = credit.exchange if credit and credit.exchange.before(reply.exchange) else None
        if because or reply["status"] == "failed":
            yield expect(
                reply.exchange,
                status="failed",
                refund_status="credited",
                retry_after_ms=None,
                because=because,
            )


@contract.promise("reshaped-replay-keeps-ack", cites=schema("ReplayAck"))
def reshaped_replay_keeps_ack(history: History) -> Iterator[Finding]:
    """A replay that tells of a refund is still a whole ack, for the same round under the same key."""
    for write in acks(history):
        for field in ACK_FIELDS if write.reshaped else ():
            yield whole(write.exchange).holds(field, field in write.exchange.json, f"the ack's {field}")
    for reuse in reuses(history):
        if reuse.again.reshaped and reuse.first.acked and reuse.remembered:
            for field in ("session_id", "round_id", "round_index", "idempotency_key", "progress_url"):
                yield whole(reuse.exchange).equal(
                    field, reuse.first.exchange.get(field), reuse.first.exchange
                )


@contract.promise("refund-moves-forward", cites=schema("ProgressRound.refund_status"))
def refund_moves_forward(history: History) -> Iterator[Finding]:
    """A refund never returns to an earlier stage, and has a time of credit only once it is credited."""

    def stage(each: Sight) -> int:
        return STAGES.get(each["refund_status"], 0)

    for seen in list(refunds(history).values()):
        for earlier, later in seen.peaks(stage):
            if stage(earlier):
                wanted = f"{earlier['refund_status']} or a later stage"
                yield later.holds("refund_status", stage(later) >= stage(earlier), wanted, earlier.exchange)
    for polled in polled_rounds(history):
        if polled["refund_status"] != "credited":
            yield from only_breach(polled.equal("refund_credited_at", None))


@contract.promise("refund-deadline", cites=schema("ProgressRound.refund_deadline_at"))
def refund_deadline(history: History) -> Iterator[Finding]:
    """A pending refund, and no other, shows a deadline a minute after the failure, and that is met."""
    for polled in polled_rounds(history):
        failed, due = moment(polled["failure_event_at"]), moment(polled["refund_deadline_at"])
        if polled["refund_status"] == "pending":
            exact = failed and due and abs(due - failed - DEADLINE) <= 1
            yield polled.holds("refund_deadline_at", exact, "60 s after failure_event_at")
            overdue = due and server_time(history, polled.exchange)[0] > due
            yield from only_breach(polled.holds("refund_status", not overdue, "credited by the deadline"))
        else:
            yield from only_breach(polled.equal("refund_deadline_at", None))
        if failed and (credited := moment(polled["refund_credited_at"])):
            in_time = credited - failed <= DEADLINE + 1
            yield polled.holds("refund_credited_at", in_time, "at most 60 s after failure_event_at")


@contract.promise("refund-restores-wallet", cites=schema("ProgressRound.refund_status"))
def refund_restores_wallet(history: History) -> Iterator[Finding]:
    """A refund gives back just what the failed round took, and is paid a single time."""
    refunded = series(credits(history).values(), lambda each: each.exchange.caller)
    for interval in intervals(history):
        before, after, within = interval
        credit = refunded[after.exchange.caller].before(after.exchange)
        if credit and all(commit.round in credits(history) for commit in within):
            # With no round in the interval, only a second refund is at issue.
            restored = abs(interval.drop) < ROUNDING if within else interval.drop > -ROUNDING
            wanted = f"{before[BALANCE]} again"
            finding = after.holds(BALANCE, restored, wanted, credit.exchange, before.exchange)
            yield from [finding] if within else only_breach(finding)


@contract.promise("partial-round-is-delivered", cites=schema("ProgressRound.refund_status"))
def partial_round_is_delivered(history: History) -> Iterator[Finding]:
    """A round where some models answered and others failed counts as delivered, so no refund applies."""
    for polled in polled_rounds(history):
        ended = polled["moderation_status"] in ("complete", "failed")
        if ended and states(polled) == {"final", "error"} and polled["failure_code"] not in OWN_FAILURES:
            yield polled.equal("refund_status", "not_applicable")


@contract.promise("refund-fits-outcome", cites=schema("ProgressRound.refund_status"))
def refund_fits_outcome(history: History) -> Iterator[Finding]:
    """A round that went well has no refund, and one without any answer never counts as delivered."""
    for polled in polled_rounds(history):
        if outcome(polled) == "complete" and states(polled) == {"final"}:
            yield polled.holds("refund_status", polled["refund_status"] == "none", "none")
            yield polled.equal("failure_code", None)
        elif states(polled) == {"error"}:
            yield polled.holds("refund_status", polled["refund_status"] != "not_applicable", "a refund")


@contract.promise(
    "failure-codes-are-canonical",
    cites=[schema("ProgressRound.failure_code"), schema("FailedModel.error_code")],
)
def failure_codes_are_canonical(history: History) -> Iterator[Finding]:
    """A round's or a model's failure has a code from the list that the document gives for it."""
    rounds = [each for each in (*polled_rounds(history), *replies(history)) if each.get("failure_code")]
    for each in rounds:
        yield each.holds("failure_code", each["failure_code"] in ROUND_FAILURES, "a round's failure code")
    failed = [model for each in session_rounds(history) for model in each.each("failed_models")]
    for each in (*failed, *polled_models(history)):
        if each["error_code"]:
            yield each.holds("error_code", each["error_code"] in MODEL_FAILURES, "a model's failure code")
