"""Rounds that go wrong, as a staging hook can make them."""

from concurrent import futures

from troth.checking import Exchange, Run

from ..api import LIST, LONGEST_WAIT, PROGRESS, SESSION, SHARE
from ..contract import contract
from ..steps import (
    SPEND,
    WAIT,
    commit,
    poll_again,
    read_all,
    ready,
    refund_reaches,
    session_in,
    settle,
    start,
    watch,
    write,
)

REFUNDS = (
    "replay-reshaped-* reshaped-* refund-moves-forward refund-deadline refund-fits-outcome failure-codes-*"
)
OUTCOMES = """models-partition-panel completion-state-follows-models views-agree usage-adds-up
status-moves-forward estimate-* progress-* model-state-moves-forward round-end-is-final etag-*"""


@contract.scenario(needs=f"{SPEND} fault:round-fails", proves=f"{REFUNDS} {OUTCOMES}")
def fail_a_first_round(run: Run) -> None:
    ack = commit(run, once=run.uuid(), fault="round-fails")
    watch(run, session := session_in(ack))
    _follow_refund(run, ack)
    read_all(run, session)
    run.call(LIST, query={"status": "ready"})


@contract.scenario(needs=f"{SPEND} fault:round-fails", proves=REFUNDS)
def fail_an_appended_round(run: Run) -> None:
    fault = "refund-slow" if run.can("fault:refund-slow clock") else "round-fails"
    _follow_refund(run, commit(run, ready(run), once=run.uuid(), fault=fault))


@contract.scenario(needs=f"{SPEND} fault:model-fails", proves=f"partial-round-* failure-codes-* {OUTCOMES}")
def lose_one_model(run: Run) -> None:
    settle(run, session := start(run, {"takeaway": True}, fault="model-fails"))
    read_all(run, session)


@contract.scenario(
    needs=f"{SPEND} fault:answer-truncated fault:model-retried", proves=f"cut-answer-* quotes-* {OUTCOMES}"
)
def get_an_odd_answer(run: Run) -> None:
    settle(run, session := start(run, fault="answer-truncated"))
    settle(run, session_in(commit(run, session, fault="model-retried")))
    read_all(run, session)


@contract.scenario(needs=f"{SPEND} fault:model-stalls clock", proves="expired-at-read etag-tracks-change")
def stall_a_model(run: Run) -> None:
    session = start(run, fault="model-stalls")
    run.advance(60)
    poll = run.must(PROGRESS, id=session)
    run.advance(6)
    poll_again(run, poll)

    def expired() -> bool:
        run.advance(20)
        models = run.must(PROGRESS, id=session).get("rounds.0.models")
        return any(m["expired_at_read"] for m in models) or all(m["state"] != "streaming" for m in models)

    run.until(expired, within=900)
    run.advance(135)
    run.sleep(1)
    read_all(run, session)


@contract.scenario(needs=f"{SPEND} fault:round-slow clock", proves="wait-times-out wait-is-marked-deprecated")
def outlast_a_wait(run: Run) -> None:
    before = run.must(LIST).json["total"]
    reply = run.start(write(run, fault="round-slow", **WAIT))
    try:
        # The clock may jump only once the request has arrived.
        run.until(lambda: futures.wait([reply], 0.05).done or run.must(LIST).json["total"] > before)
        run.advance(LONGEST_WAIT + 1)
    finally:  # a run that is stopped must not be left waiting either
        futures.wait([reply], 2)
        run.advance(2 * LONGEST_WAIT)
    if (answer := reply.result()).ok:
        read_all(run, session_in(answer))


@contract.scenario(needs=f"{SPEND} fault:round-slow clock", proves="expired-at-read")
def follow_a_slow_round(run: Run) -> None:
    session = start(run, fault="round-slow")
    run.sleep(1)
    run.call(PROGRESS, id=session)
    run.advance(135)
    run.sleep(1)
    run.call(PROGRESS, id=session)
    run.advance(2 * LONGEST_WAIT)  # or it would keep the account busy


@contract.scenario(needs=f"{SPEND} fault:wait-defers", proves="wait-times-out wait-is-marked-deprecated")
def have_a_wait_deferred(run: Run) -> None:
    session = ready(run)
    commit(run, session, fault="wait-defers", **WAIT)
    run.call(PROGRESS, id=session)


@contract.scenario(
    needs=f"{SPEND} publish fault:share-published", proves="share-is-idempotent share-reads-back"
)
def share_a_listed_page(run: Run) -> None:
    session = ready(run)
    for fault in (None, "share-published", None):
        run.call(SHARE, id=session, fault=fault)
        run.call(SESSION, id=session)


@contract.scenario(
    needs=f"{SPEND} publish fault:summaries-pending", proves="error-envelope retryable-fits-cause"
)
def fail_to_share(run: Run) -> None:
    session = ready(run)
    for fault in ("summaries-pending", "registration-required"):
        run.call(SHARE, id=session, fault=fault)


def _follow_refund(run: Run, ack: Exchange) -> None:
    session = session_in(ack)
    refund_reaches(run, session, "pending", "credited")
    for _ in range(2):
        run.repeat(ack)
        poll = run.must(PROGRESS, id=session)
        run.sleep(0.2)
    if ack.faults.keys() == {"refund-slow"}:
        run.sleep(30)
        run.repeat(ack)
        run.call(PROGRESS, id=session)
        run.sleep(20)
    refund_reaches(run, session, "credited")
    poll_again(run, poll)
    run.repeat(ack)
    run.call(PROGRESS, id=session)
