"""An outcome as server-sent events, each at its moment."""

from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from troth.serving import Call, Event, prose
from troth.spec import Json

from .board import Answer
from .outcome import Outcome
from .variants import FAILED_MODEL_COMPLETES


class _Frame(NamedTuple):
    at: float
    name: str
    fields: dict[str, Json]


async def events(call: Call, outcome: Outcome, result: Json) -> AsyncIterator[Event]:
    clock = call.world.clock
    for at, name, fields in _frames(call, outcome, result):
        await clock.work_until(at)
        yield Event(name, {"type": name, **fields})


def _frames(call: Call, outcome: Outcome, result: Json) -> Iterator[_Frame]:
    # A model that sits twice speaks once: its two answers could not be told apart in the stream.
    speakers = dict.fromkeys(outcome.answers)
    board = [numbered for answer in speakers for numbered in enumerate(_answer_frames(call, answer))]
    # Ties go by number, so that the models interleave even where work takes no time.
    yield from (frame for _, frame in sorted(board, key=lambda numbered: (numbered[1].at, numbered[0])))
    if outcome.draft is not None:
        yield _Frame(outcome.board_ends, "synthesis_start", {})
        for at, delta in _paced(call, outcome.draft, outcome.board_ends, outcome.ends):
            yield _Frame(at, "synthesis_chunk", {"delta": delta})
    if outcome.error:
        yield _Frame(outcome.ends, "error", {"code": outcome.error, "message": "The call could not finish."})
    yield _Frame(outcome.ends, "done", result)


def _answer_frames(call: Call, answer: Answer) -> Iterator[_Frame]:
    model = {"modelId": str(answer.model)}
    ends = call.now + answer.seconds
    for at, delta in _paced(call, answer.text, call.now, ends):
        yield _Frame(at, "response_chunk", model | {"delta": delta})
    if answer.complete or call.world.has_variant(FAILED_MODEL_COMPLETES):
        yield _Frame(ends, "response_complete", model)


def _paced(call: Call, text: str, start: float, end: float) -> Iterator[tuple[float, str]]:
    deltas = prose.fragments(text, call.world.chance(text)) if text else []
    for number, delta in enumerate(deltas, start=1):
        yield start + (end - start) * number / (len(deltas) + 1), delta
