"""A debate as a job. Its whole life and its bill are fixed when it starts."""

from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple

from troth.serving import Timeline, World
from troth.spec import Json

from .council import Council, SessionType
from .quota import Bill
from .stages import Done, JobResult, Stage, stages
from .transcript import Transcript, transcribe

SLOW_SECONDS = 30 * 60


class Order(NamedTuple):
    """What was asked for."""

    question: str
    council: Council
    file_names: tuple[str, ...] = ()
    private: bool = False
    retrieval: Json = None  # a summary, which holds no token


class JobOptions(NamedTuple):
    """How it is going to go."""

    result: JobResult = JobResult.COMPLETES
    slow: bool = False
    uses_all_rounds: bool = False
    reserves_upfront: bool = False
    failure_is_free: bool = False


@dataclass(eq=False)
class Job:
    id: str
    conversation_id: str
    order: Order
    timeline: Timeline[Stage]
    rounds_used: int
    share_id: str | None = None
    final_pdf: bytes | None = None

    @cached_property
    def transcript(self) -> Transcript:
        order = self.order
        return transcribe(order.question, order.file_names, order.council, self.rounds_used, Random(self.id))

    def identity(self) -> dict[str, Json]:
        session_type = self.order.council.session_type
        return {"job_id": self.id, "conversation_id": self.conversation_id, "session_type": session_type}

    def view(self, now: float) -> dict[str, Json]:
        stage, said = self.timeline.at(now), self.transcript
        metadata = {"meta_statistics": said.statistics, "rounds_used": self.rounds_used}
        return self.identity() | {
            "status": stage.status,
            "progress": stage.progress,
            "stage1": said.answers if stage.done >= Done.ANSWERS else None,
            "stage2": said.reviews if stage.done >= Done.REVIEWS else None,
            "stage3": said.verdict if stage.done >= Done.VERDICT else None,
            "metadata": metadata if stage.done >= Done.STATISTICS else None,
            "llm_cost": said.dollars if stage.done >= Done.VERDICT else None,
            "error": stage.error,
        }


def new_job(world: World, order: Order, options: JobOptions, starts: float) -> Job:
    first, *later = stages(order.council.session_type, options.result, bool(order.file_names))
    seconds = SLOW_SECONDS / len(later) if options.slow else world.takes(quick=0.25, real=60)
    timeline = Timeline(starts, first)
    for stage in later:
        timeline.then(seconds, stage)
    return Job(world.uuid(), world.uuid(), order, timeline, rounds_used(order.council, options))


def rounds_used(council: Council, options: JobOptions) -> int:
    if options.result == JobResult.COMPLETES:
        if options.uses_all_rounds:
            return council.most_rounds
        return (council.most_rounds + 1) // 2
    if options.result == JobResult.FAILS_EARLY or options.failure_is_free:
        return 0
    return 1


def bill_of(job: Job, options: JobOptions, now: float) -> Bill:
    council = job.order.council
    # Only the vendor's client tells of competitive debates, and it says that they reserve their whole budget.
    reserves = options.reserves_upfront or council.session_type == SessionType.COMPETITIVE
    return Bill(now, council.most_rounds if reserves else 1, job.timeline.end, job.rounds_used)
