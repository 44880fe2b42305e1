"""The worlds that one server holds."""

import secrets

from troth.errors import TrothError, unknown
from troth.serving.mock import Mock
from troth.serving.world import Conditions, World
from troth.spec import Spec

MOST_WORLDS = 5000
PREFIX = "/_worlds/"


class Worlds:
    def __init__(self, name: str, spec: Spec, mock: Mock, conditions: Conditions) -> None:
        self.name = name
        self.spec = spec
        self.mock = mock
        self.faults = mock.faults(spec)
        self.conditions = conditions
        self.named: dict[str, World] = {}
        self.main = self.create(conditions)

    def create(self, conditions: Conditions) -> World:
        for variant in conditions.variants - self.mock.variants.keys():
            raise unknown("variant", variant, self.mock.variants)
        return World(self.mock, self.spec, self.faults, conditions)

    def add(self, conditions: Conditions) -> str:
        """Make a world that is served under `PREFIX` and the returned name."""
        if len(self.named) >= MOST_WORLDS:
            raise TrothError(f"This mock already holds its limit of {MOST_WORLDS} worlds. Delete some.")
        name = secrets.token_hex(6)
        self.named[name] = self.create(conditions)
        return name
