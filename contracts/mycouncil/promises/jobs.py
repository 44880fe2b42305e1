"""A debate's job, from its start to its end."""

from collections.abc import Iterator

from troth.checking import Finding, History, expect
from troth.patterns import FILLED, PRESENT, SUCCESS, Observation, Resource, between, other_than

from ..api import DEBATE, JOB, QUICK_START
from ..contract import contract, for_each
from ..steps import plain_body
from ..views.debates import COUNCIL, ENDINGS, debates, files_sent, is_plain

OCR = "ocr_in_progress"
STAGES = ("stage1", "stage2_step1", "stage2_step2", "aggregation", "stage3")
RUNNING = [OCR, *(f"{stage}_in_progress" for stage in STAGES)]
ENDED = {"status": set(ENDINGS)}
OUTCOME = ("status", "progress", "llm_cost", "error", "stage1", "stage2", "stage3")
# The page says neither how long a job is kept nor how long it may run. These are past any doubt.
SURELY_KEPT, SURELY_OVER = 3600, 86_400


jobs = Resource(
    contract,
    create="startDebate",
    read="getJob",
    key="job_id",
    body=plain_body,
    ends=ENDED,
    faults=["job-fails"],
    proves="complete-has-* auto-config-only-*",
)
jobs.readable("job-is-readable", lasts=SURELY_KEPT, cites=[QUICK_START, JOB])
jobs.has("progress-in-range", {"progress": between(0, 100)}, cites=JOB)
jobs.stays("job-ends-and-stays", OUTCOME, when=ENDED, cites=[QUICK_START, JOB])
jobs.eventually("job-ends-and-stays", ENDED, within=SURELY_OVER)
jobs.only_when("cost-only-when-complete", "llm_cost", {"status": "complete"}, cites=JOB)
jobs.only_when("error-only-when-failed", "error", {"status": "failed"}, required=True, cites=JOB)


@for_each(jobs.observations, "stages-move-forward", cites=JOB)
def statuses_are_listed(history: History, poll: Observation) -> Iterator[Finding]:
    """A job takes only the listed statuses and never goes back, and a council takes no `adf_` one."""
    debate, status = debates(history).named_by(poll.exchange), poll.get("status")
    council = debate.start if debate and debate.session_type == COUNCIL else None
    if status not in (*RUNNING, *ENDINGS, None) and (council or not str(status).startswith("adf_")):
        yield poll.holds("status", False, "a status of this kind of debate", council)


jobs.moves_forward("stages-move-forward", "status", RUNNING)
# Of the `adf_` statuses it is known only that they come after the reading of files.
jobs.moves_forward("stages-move-forward", "status", [OCR, other_than(OCR, *ENDINGS)])


@contract.promise("ocr-only-with-files", cites=[DEBATE, JOB])
def ocr_only_with_files(history: History) -> Iterator[Finding]:
    """PDF, DOCX and TXT files may be sent together, for the job to read."""
    # The page does not forbid `ocr_in_progress` to a job that has no files.
    for exchange in history.decided("startDebate"):
        if files_sent(exchange) and exchange.status != 403 and is_plain(history, exchange):
            yield expect(exchange, SUCCESS)


@for_each(jobs.observations, "complete-has-transcript", cites=[QUICK_START, JOB])
def complete_has_transcript(history: History, poll: Observation) -> Iterator[Finding]:
    """A council that is complete shows all three stages and its `llm_cost`."""
    debate = debates(history).named_by(poll.exchange)
    if debate and debate.session_type == COUNCIL and poll.get("status") == "complete":
        # A council of one has nothing to review, and its cost may be zero.
        yield from poll.check({"stage1": FILLED, "stage2": PRESENT, "stage3": FILLED, "llm_cost": PRESENT})
