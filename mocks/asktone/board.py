"""Which models a call asks, and what each of them says."""

from dataclasses import dataclass
from uuid import UUID

from troth.serving import Call, Refusal, prose
from troth.spec import Json

from .account import Settings
from .faults import ALL_MODELS_FAIL, MODEL_FAILS, MODEL_FALLS_BACK, MODEL_HANGS
from .variants import FAILED_TEXT_EMPTY, REPEATS_COUNT_TWICE


@dataclass(frozen=True)
class Answer:
    model: UUID
    slug: str
    text: str
    complete: bool
    seconds: float

    def entry(self) -> Json:
        return {"model": self.slug, "text": self.text, "status": "complete" if self.complete else "error"}


def ask_board(call: Call, settings: Settings) -> list[Answer]:
    board = _seat(call, settings)
    struck = {
        fault: _model_at(board, fault, call.faults[fault])
        for fault in (MODEL_FAILS, MODEL_FALLS_BACK, MODEL_HANGS)
        if fault in call.faults
    }
    return [
        _answer(call, settings, model, {fault for fault in struck if struck[fault] == model})
        for model in board
    ]


def partial(text: str) -> str:
    """What a model had said when it failed."""
    return text[: len(text) // 3]


def _seat(call: Call, settings: Settings) -> list[UUID]:
    asked = map(UUID, call.body["models"]) if "models" in call.body else settings.models
    board = [model for model in asked if model in settings.models]
    if not board:
        raise Refusal(400, "invalid", "None of the ids in `models` belongs to an enabled model.")
    if call.world.has_variant(REPEATS_COUNT_TWICE):
        return board
    return list(dict.fromkeys(board))


def _model_at(board: list[UUID], fault: str, place: str) -> UUID:
    places = {str(number): model for number, model in enumerate(board, start=1)}
    if (model := places.get(place or "1")) is None:
        raise Refusal(
            400, "invalid", f"The fault {fault} takes a place on the board, from 1 to {len(board)}."
        )
    return model


def _answer(call: Call, settings: Settings, model: UUID, faults: set[str]) -> Answer:
    world = call.world
    prompt = call.body["prompt"]
    slug = settings.models[model]
    if MODEL_HANGS in faults:
        return Answer(model, slug, "", False, world.takes(quick=1.5, real=100))
    fails = MODEL_FAILS in faults or ALL_MODELS_FAIL in call.faults
    if MODEL_FALLS_BACK in faults and not fails:
        fails = slug not in settings.fallbacks
        slug = settings.fallbacks.get(slug, slug)
    chance = world.chance(slug, prompt)
    text = " ".join(prose.sentences(prompt, chance))
    if fails:
        text = "" if world.has_variant(FAILED_TEXT_EMPTY) else partial(text)
    return Answer(model, slug, text, not fails, world.takes(quick=0.2, real=12) * chance.uniform(0.5, 1))
