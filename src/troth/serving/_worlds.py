"""The worlds that one server holds."""

import secrets
from copy import copy
from typing import Self

from troth._errors import TrothError
from troth.serving import _variants as variants
from troth.serving._mock import Middleware, Mock
from troth.serving._world import Conditions, World
from troth.spec import Spec

MOST_WORLDS = 5000
PREFIX = "/_worlds/"


def is_under(path: str, base: str) -> bool:
    return (path + "/").startswith(base + "/")


class Worlds:
    def __init__(self, name: str, spec: Spec, mock: Mock, conditions: Conditions) -> None:
        self.name = name
        self.spec = spec
        self.mock = mock
        self.faults = mock.faults(spec)
        self.variants = variants.offered(mock)
        self.named: dict[str, World] = {}
        self.main = self.create(conditions)

    def afresh(self, conditions: Conditions) -> Self:
        """Worlds of the same mock that share no state with these, and cost less than new ones."""
        fresh = copy(self)
        fresh.named, fresh.main = {}, self.create(conditions)
        return fresh

    def create(self, conditions: Conditions) -> World:
        chosen = variants.in_force(self.variants, conditions)
        base_path = variants.GATEWAY if variants.BASE_PATH in chosen else ""
        return World(self.mock, self.spec, self.faults, conditions, chosen, base_path)

    def add(self, conditions: Conditions) -> str:
        """Make a world that is served under `PREFIX` and the returned name."""
        if len(self.named) >= MOST_WORLDS:
            raise TrothError(f"This mock already holds its limit of {MOST_WORLDS} worlds. Delete some.")
        name = secrets.token_hex(6)
        self.named[name] = self.create(conditions)
        return name

    def remove(self, name: str) -> None:
        if world := self.named.pop(name, None):
            world.end()

    def locate(self, root: World, path: str) -> tuple[World | None, str]:
        """The world that a path leads to, and the part that leads there. Each world reaches the others."""
        world: World | None = root
        prefix = ""
        while world:
            if world.base_path and is_under(path, prefix + world.base_path):
                prefix += world.base_path
            if not path.startswith(PREFIX, len(prefix)):
                break
            name = path[len(prefix) + len(PREFIX) :].partition("/")[0]
            world, prefix = self.named.get(name), prefix + PREFIX + name
        return world, prefix

    def middleware(self, world: World) -> list[Middleware]:
        """What wraps each answer in a world, outermost first."""
        if not world.variants:
            return self.mock.middleware
        return [*variants.middleware_of(self.variants, world.variants), *self.mock.middleware]
