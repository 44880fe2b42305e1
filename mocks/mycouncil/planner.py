"""Auto-config: a council chosen to suit a question."""

import re
from random import Random
from typing import NamedTuple

from troth.serving import prose
from troth.spec import Json

from .catalogue import ROLES
from .council import SessionType, resolved

FEWEST_EXPERTS, MAX_EXPERTS = 2, 5
PLANNED_ROUNDS = 3
MAX_READ = 5000  # characters


class Plan(NamedTuple):
    config: Json
    observation: str


def plan(question: str, file_names: list[str], chance: Random, advanced: bool, adversarial: bool) -> Plan:
    about = " ".join([question, *file_names])[:MAX_READ]
    seats: list[Json] = [{"role_preset": preset} for preset in _presets(about, chance)]
    if advanced:
        seats[-1] = _tailored(prose.terms(question)[0])
    config: Json = {"session_type": SessionType.COUNCIL, "experts": seats}
    if adversarial:
        config |= {"session_type": SessionType.ADVERSARIAL, "adf_settings": {"max_rounds": PLANNED_ROUNDS}}
    config = resolved(config)
    names = ", ".join(seat["role_name"] for seat in config["experts"])
    form = "two sides to argue" if adversarial else "several views to weigh"
    return Plan(config, f"“{prose.topic(question)}” has {form}, so the council is: {names}.")


def _presets(about: str, chance: Random) -> list[str]:
    """The roles that the question calls for, and one more for an outside view."""
    called = [name for name, role in ROLES.items() if re.search(rf"\b({role.cues})", about, re.IGNORECASE)]
    others = [name for name in ROLES if name not in called]
    chance.shuffle(others)
    return (called + others)[: min(max(len(called) + 1, FEWEST_EXPERTS), MAX_EXPERTS)]


def _tailored(subject: str) -> Json:
    return {
        "role_name": f"Specialist in {subject}",
        "role_preset": "custom",
        "role_description": f"Has worked with {subject} for years, and knows where it goes wrong.",
    }
