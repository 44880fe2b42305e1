"""A call's whole course, fixed when it starts."""

from dataclasses import dataclass

from troth.serving import Call, prose
from troth.spec import Json

from .board import Answer, partial
from .catalogue import SYNTHESIS_PRICE, answer_price
from .faults import INTERNAL_ERROR, SYNTHESIZER_FAILS
from .variants import RESPONSES_REVERSED


@dataclass(frozen=True)
class Outcome:
    answers: list[Answer]
    draft: str | None  # what the synthesizer says, even if it then fails; None if it never starts
    error: str | None  # the code of a failure that comes after the board
    estimate: int
    cost: int
    board_ends: float
    ends: float

    def result(self, call: Call, call_id: str) -> Json:
        answers = reversed(self.answers) if call.world.has_variant(RESPONSES_REVERSED) else self.answers
        return {
            "id": call_id,
            "synthesis": None if self.error else self.draft,
            "responses": [answer.entry() for answer in answers],
            "creditsCharged": self.cost,
        }


def work_out(call: Call, answers: list[Answer]) -> Outcome:
    wants_synthesis = call.body.get("mode", "synthesis") == "synthesis"
    complete = [answer for answer in answers if answer.complete]
    price = answer_price(call.body["prompt"])
    cost = price * len(complete)
    board_ends = ends = call.now + max(answer.seconds for answer in answers)
    draft = None
    error = "internal" if INTERNAL_ERROR in call.faults else None
    if wants_synthesis and complete:
        draft = _reconcile(call, complete)
        ends += call.world.takes(quick=0.1, real=6)
        if not error and SYNTHESIZER_FAILS in call.faults:
            error = "provider_error"
        if error:
            draft = partial(draft)
        else:
            cost += SYNTHESIS_PRICE
    estimate = price * len(answers) + (SYNTHESIS_PRICE if wants_synthesis else 0)
    return Outcome(answers, draft, error, estimate, cost, board_ends, ends)


def _reconcile(call: Call, answers: list[Answer]) -> str:
    prompt = call.body["prompt"]
    slugs = [answer.slug for answer in answers]
    _, *points = prose.sentences(prompt, call.world.chance(slugs, prompt), points=2)
    opening = f"This is what the board ({', '.join(slugs)}) makes of “{prose.topic(prompt)}”."
    return " ".join([opening, *points])
