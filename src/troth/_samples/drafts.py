"""How to say what a sample should hold."""

from enum import Enum

from troth._json import Json
from troth._samples.moments import EPOCH


class _Mark(Enum):
    ANY = "invent a value"
    BLANK = "nothing if the property is optional, else the least that it allows"


ANY, BLANK = _Mark


class Draft(dict[str, Json]):
    """An object to be completed: optional properties are invented, and those the schema lacks are dropped."""

    seed: str | None = None  # set it for an object that must come out the same wherever it stands
    now = EPOCH  # the times that are invented for it are near this one
