"""A debate as a job. Its whole life and its bill are fixed when it starts."""

from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple

from troth._json import Json
from troth.serving import Timeline, World

from .council import Council, SessionType
from .quota import Bill
from .stages import Done, Fate, Stage, stages
from .transcript import Transcript, transcribe

SLOW_SECONDS = 30 * 60


class Order(NamedTuple):
    """What was asked for."""

    question: str
    council: Council
    file_names: tuple[str, ...] = ()
    private: bool = False
    retrieval: Json = None  # a summary, which holds no token


class Course(NamedTuple):
    """How it is going to go."""

    fate: Fate = Fate.COMPLETES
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


def new_job(world: World, order: Order, course: Course, starts: float) -> Job:
    first, *later = stages(order.council.session_type, course.fate, bool(order.file_names))
    seconds = SLOW_SECONDS / len(later) if course.slow else world.takes(quick=0.25, real=60)
    timeline = Timeline(starts, first)
    for stage in later:
        timeline.then(seconds, stage)
    return Job(world.uuid(), world.uuid(), order, timeline, rounds_used(order.council, course))


def rounds_used(council: Council, course: Course) -> int:
    if course.fate == Fate.COMPLETES:
        return council.most_rounds if course.uses_all_rounds else (council.most_rounds + 1) // 2
    return 0 if course.fate == Fate.FAILS_EARLY or course.failure_is_free else 1


def bill_of(job: Job, course: Course, now: float) -> Bill:
    council = job.order.council
    # Only the vendor's client tells of competitive debates, and it says that they reserve their whole budget.
    reserves = course.reserves_upfront or council.session_type == SessionType.COMPETITIVE
    return Bill(now, council.most_rounds if reserves else 1, job.timeline.end, job.rounds_used)
