"""A debate's config with its gaps filled, and what it may cost."""

from enum import IntEnum
from itertools import cycle
from typing import NamedTuple

from troth.spec import Json

from .catalogue import ROLES, models_of

USUAL_ROLES = ("technology", "strategy", "finance")
USUAL_MAX_ROUNDS = 5
USUAL_BUDGET = 5


class SessionType(IntEnum):
    COUNCIL = 1
    ADVERSARIAL = 2
    COMPETITIVE = 3


class Seat(NamedTuple):
    role_name: str
    model: str


class Council(NamedTuple):
    session_type: SessionType
    experts: tuple[Seat, ...]
    chairman: str  # a model
    most_rounds: int


def resolved(config: Json) -> Json:
    """All that was sent stays in, so a `max_rounds` at the top level is repeated and has no effect."""
    session_type = int(config.get("session_type", SessionType.COUNCIL))
    tier = config.get("tier", "balanced")
    models = models_of(tier)
    seats = config.get("experts") or [{"role_preset": preset} for preset in USUAL_ROLES]
    full = config | {
        "session_type": session_type,
        "tier": tier,
        "experts": [
            _filled(seat, role_name=_role_name(seat), temperature=0.5, model=model)
            for seat, model in zip(seats, cycle(models))
        ],
        "chairman": _filled(config.get("chairman", {}), temperature=0.4, model=models[0]),
    }
    if session_type == SessionType.ADVERSARIAL:
        full["adf_settings"] = _filled(config.get("adf_settings", {}), max_rounds=USUAL_MAX_ROUNDS)
    if session_type == SessionType.COMPETITIVE:
        full["adf_settings"] = _filled(config.get("adf_settings", {}), initial_budget=USUAL_BUDGET)
    return full


def council_of(config: Json) -> Council:
    """From a resolved config."""
    experts = tuple(Seat(seat["role_name"], seat["model"]) for seat in config["experts"])
    return Council(SessionType(config["session_type"]), experts, config["chairman"]["model"], _price(config))


def _price(config: Json) -> int:
    match config["session_type"]:
        case SessionType.ADVERSARIAL:
            return int(config["adf_settings"]["max_rounds"])
        case SessionType.COMPETITIVE:
            return int(config["adf_settings"]["initial_budget"]) * len(config["experts"])
    return 1


def _role_name(seat: Json) -> str:
    role = ROLES.get(seat.get("role_preset"))
    return role.name if role else "Expert"


def _filled(given: Json, **usual: Json) -> Json:
    return given | {name: value for name, value in usual.items() if given.get(name) in (None, "")}
