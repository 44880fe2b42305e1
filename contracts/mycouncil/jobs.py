"""A debate's job, from its start to its end."""

from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, derived, equal, expect, holds

from .api import DEBATE, JOB, QUICK_START
from .contract import contract
from .order import with_highest_before
from .views.debates import COUNCIL, ENDINGS, debates, files_sent, is_plain, polls

OCR = "ocr_in_progress"
STAGES = ("stage1", "stage2_step1", "stage2_step2", "aggregation", "stage3")
RANKS = {status: rank for rank, status in enumerate([OCR, *(f"{stage}_in_progress" for stage in STAGES)])}
TRANSCRIPT = ("stage1", "stage2", "stage3")
# The page says neither how long a job is kept nor how long it may run. These are past any doubt.
SURELY_KEPT = 3600
SURELY_OVER = 86_400


@contract.promise("job-is-readable", cites=[QUICK_START, JOB])
def job_is_readable(history: History) -> Iterator[Finding]:
    """Whoever starts a debate can poll its job from that moment on."""
    for exchange in history.decided("getJob"):
        debate = debates(history).named_by(exchange)
        own = debate and exchange.caller and exchange.caller == debate.start.caller
        if (
            debate
            and own
            and debate.start.before(exchange)
            and exchange.ended - debate.start.ended < SURELY_KEPT
        ):
            yield expect(exchange, range(200, 300), because=debate.start)


@contract.promise("stages-move-forward", cites=JOB)
def stages_move_forward(history: History) -> Iterator[Finding]:
    """A job takes only the listed statuses and never goes back, and a council takes no `adf_` one."""
    for job, seen in polls(history).items():
        debate = debates(history).by_job.get(job)
        council = debate.start if debate and debate.session_type == COUNCIL else None
        for poll in seen:
            status = poll.get("status")
            if status not in (*RANKS, *ENDINGS) and (council or not status.startswith("adf_")):
                yield holds(False, "a status of this kind of debate", status, poll, council, field="status")
        # Of the `adf_` statuses it is known only that they come after the reading of files.
        staged = [(each, RANKS[each.get("status")]) for each in seen if each.get("status") in RANKS]
        past_files = [
            (each, int(each.get("status") != OCR)) for each in seen if each.get("status") not in ENDINGS
        ]
        for poll, earlier, onward in [*with_highest_before(staged), *with_highest_before(past_files)]:
            due = f"{earlier.get('status')} or later"
            yield holds(onward, due, poll.get("status"), poll, earlier, field="status", cause="went back")


@contract.promise("ocr-only-with-files", cites=[DEBATE, JOB])
def ocr_only_with_files(history: History) -> Iterator[Finding]:
    """PDF, DOCX and TXT files may be sent together, and only a job that has files stops to read them."""
    for exchange in history.decided("startDebate"):
        if files_sent(exchange) and exchange.status != 403 and is_plain(history, exchange):
            yield expect(exchange, range(200, 300))
    for debate in debates(history).by_job.values():
        running = [each for each in debate.polls if each.get("status") not in ENDINGS]
        if running and debate.start.valid and not files_sent(debate.start):
            poll = next((each for each in running if each.get("status") == OCR), running[0])
            yield holds(
                poll.get("status") != OCR, "no OCR without files", OCR, poll, debate.start, field="status"
            )


@contract.promise("progress-in-range", cites=JOB)
def progress_in_range(history: History) -> Iterator[Finding]:
    """`progress` is a percentage, from 0 to 100."""
    for poll in _all_polls(history):
        if isinstance(progress := poll.get("progress"), int | float):
            yield holds(0 <= progress <= 100, "from 0 to 100", progress, poll, field="progress")


@contract.promise("job-ends-and-stays", cites=[QUICK_START, JOB])
def job_ends_and_stays(history: History) -> Iterator[Finding]:
    """A job comes to `complete` or `failed`, and from then on every poll tells the same story."""
    for seen in polls(history).values():
        over = [each for each in seen if each.get("status") in ENDINGS]
        end, last = min(over, key=lambda each: each.ended, default=None), seen[-1]
        if not end and last.started - seen[0].ended > SURELY_OVER:
            yield holds(False, "an end within a day", last.get("status"), last, seen[0], field="status")
        for poll in seen:
            if end and end.before(poll):
                fields = ("status", "progress", "llm_cost", "error", *TRANSCRIPT)
                changed = next((name for name in fields if poll.get(name) != end.get(name)), "status")
                yield equal(changed, poll.get(changed), end.get(changed), poll, end)


@contract.promise("complete-has-transcript", cites=[QUICK_START, JOB])
def complete_has_transcript(history: History) -> Iterator[Finding]:
    """A council that is complete shows all three stages and its `llm_cost`."""
    for debate in debates(history).by_job.values():
        for poll in debate.polls if debate.session_type == COUNCIL else ():
            if poll.get("status") == "complete":
                # A council of one has nothing to review, and its cost may be zero.
                lacking = [name for name in ("stage1", "stage3") if not poll.get(name)]
                lacking += [name for name in ("stage2", "llm_cost") if poll.get(name) is None]
                name = next(iter(lacking), "")
                yield holds(not name, f"a value for {name}", "none", poll, debate.start, field=name)


@contract.promise("cost-only-when-complete", cites=JOB)
def cost_only_when_complete(history: History) -> Iterator[Finding]:
    """A job that is not complete has no `llm_cost`."""
    yield from (
        expect(poll, llm_cost=None) for poll in _all_polls(history) if poll.get("status") != "complete"
    )


@contract.promise("error-only-when-failed", cites=JOB)
def error_only_when_failed(history: History) -> Iterator[Finding]:
    """A failed job gives its reason in `error`, and no other job has one."""
    for poll in _all_polls(history):
        if poll.get("status") == "failed":
            yield holds(
                poll.get("error"), "a reason", poll.get("error"), poll, field="error", cause="no reason"
            )
        elif poll.get("error"):
            yield expect(poll, error=None)


@derived
def _all_polls(history: History) -> list[Exchange]:
    return [poll for seen in polls(history).values() for poll in seen]
