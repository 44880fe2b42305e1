"""The faults on offer."""

from functools import partial

from .service import mock

# A fault that ends in a refusal, and one that strikes the work of a request that was accepted.
_refusing = partial(mock.fault, arguments=())
_in_work = partial(mock.fault, arguments=(), on_success=True)

_PLANNING = ("autoConfig", "startDebate")
PLANNER_FAILS = _refusing("planner-fails", "Planning ends in 500, and no round is lost.", *_PLANNING)
PLANNER_PICKS_ADVERSARIAL = _in_work(
    "planner-picks-adversarial", "The plan is an adversarial debate of up to three rounds.", *_PLANNING
)
JOB_FAILS = _in_work("job-fails", "The job fails after the experts' first answers.", "startDebate")
JOB_FAILS_EARLY = _in_work("job-fails-early", "The job fails before any answer, for free.", "startDebate")
JOB_SLOW = _in_work("job-slow", "The job takes 30 minutes at any pace.", "startDebate")
ALL_ROUNDS_USED = _in_work("all-rounds-used", "The debate uses all the rounds that it may.", "startDebate")
