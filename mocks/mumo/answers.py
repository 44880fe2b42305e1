"""What each model says in a round. It is written when it is read, the same each time."""

from dataclasses import dataclass
from random import Random

from troth.serving import World, prose

from .catalogue import Model
from .script import Turn
from .sessions import Round, Session

_MAX_SEEDING = 200  # characters of a prompt


@dataclass(slots=True)
class Answer:
    model: Model
    turn: Turn
    text: str  # all that it will have said when it ends
    claim: str  # the sentence that its peers react to
    confidence: float
    chance: Random  # for its own reactions


def answers_in(world: World, session: Session, round: Round) -> list[Answer]:
    # A follow-up such as "go on" says little, so later answers keep to the opening question's terms too.
    about = f"{round.prompt}\n{session.rounds[0].prompt}" if round.index else round.prompt
    seats = zip(session.panel, round.script.turns, strict=True)
    return [_answer(world, round, about, model, turn) for model, turn in seats]


def _answer(world: World, round: Round, about: str, model: Model, turn: Turn) -> Answer:
    chance = world.chance(round.prompt[:_MAX_SEEDING], round.index, model.id)
    opening = prose.sentences(round.prompt, chance, 0)[0]
    _, claim, second, *rest = prose.sentences(about, chance, model.points)
    said = [second[: len(second) // 2].rstrip()] if turn.cut_short else [second, *rest]
    text = " ".join([opening, claim, *said]) if turn.chunks else ""
    return Answer(model, turn, text, claim, chance.randrange(55, 96) / 100, chance)
