"""How to say what a sample should hold, and where in a sample a walk has come to."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Literal, Protocol

from troth._json import Json
from troth.spec._schema.view import Outline

EPOCH = 1_736_933_400.0  # invented times are near this one, so that they do not depend on the day


class _Mark(Enum):
    ANY = "invent a value"
    BLANK = "nothing if the property is optional, else the least that it allows"
    FAIL = "no value was found"


ANY, BLANK, FAIL = _Mark


class Draft(dict[str, Json]):
    """An object to be completed: optional properties are invented, and those the schema lacks are dropped."""

    seed: str | None = None  # set it for an object that must come out the same wherever it stands
    now = EPOCH


@dataclass(frozen=True, slots=True)
class Spot:
    seed: str
    name: str
    owner: str = ""
    depth: int = 0
    lean: bool = False  # whether to invent only what is required
    examples: bool = True
    now: float = EPOCH
    trail: tuple[Outline, ...] = ()  # the objects around it that are being invented
    steps: list[int] = field(default_factory=lambda: [0])  # one count, shared by the whole walk

    def into(self, key: str | int) -> Spot:
        name, owner = (self.name, self.owner) if isinstance(key, int) else (key, self.name)
        seed, depth = f"{self.seed}/{key}", self.depth + 1
        return Spot(seed, name, owner, depth, self.lean, self.examples, self.now, self.trail, self.steps)

    def leaner(self) -> Spot:
        return replace(self, lean=True)


class Walk(Protocol):
    role: Literal["request", "reply"]

    def value(self, outline: Outline, wanted: Json, spot: Spot) -> Json:
        """A valid value, or FAIL."""

    def examples(self, outline: Outline, spot: Spot) -> list[Json]: ...
