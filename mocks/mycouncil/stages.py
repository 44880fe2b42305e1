"""The stages that a job passes through."""

from enum import Enum, IntEnum, auto
from typing import NamedTuple

from .council import SessionType


class Done(IntEnum):
    """How much of the transcript exists."""

    NOTHING = 0
    ANSWERS = 1
    REVIEWS = 2
    STATISTICS = 3
    VERDICT = 4


class JobResult(Enum):
    COMPLETES = auto()
    FAILS = auto()
    FAILS_EARLY = auto()


class Stage(NamedTuple):
    status: str
    progress: int
    done: Done
    error: str | None = None


_OCR = Stage("ocr_in_progress", 5, Done.NOTHING)
_COUNCIL = (
    Stage("stage1_in_progress", 10, Done.NOTHING),
    Stage("stage2_step1_in_progress", 35, Done.ANSWERS),
    Stage("stage2_step2_in_progress", 55, Done.ANSWERS),
    Stage("aggregation_in_progress", 70, Done.REVIEWS),
    Stage("stage3_in_progress", 85, Done.STATISTICS),
)
_DEBATE = (
    Stage("adf_opening_in_progress", 10, Done.NOTHING),
    Stage("adf_rounds_in_progress", 35, Done.ANSWERS),
    Stage("adf_verdict_in_progress", 85, Done.STATISTICS),
)
_ENDINGS = {
    JobResult.COMPLETES: Stage("complete", 100, Done.VERDICT),
    JobResult.FAILS: Stage("failed", 100, Done.ANSWERS, "A model provider failed after the first answers."),
    JobResult.FAILS_EARLY: Stage("failed", 100, Done.NOTHING, "A model provider failed before any answer."),
}


def stages(session_type: SessionType, result: JobResult, has_files: bool) -> list[Stage]:
    work = _COUNCIL if session_type == SessionType.COUNCIL else _DEBATE
    ending = _ENDINGS[result]
    reading = [_OCR] if has_files else []
    return [*reading, *(stage for stage in work if stage.done <= ending.done), ending]
