"""The worlds that one server holds."""

import secrets
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Self

from troth._errors import TrothError
from troth.serving import _variants
from troth.serving._mock import Middleware, Mock
from troth.serving._oauth import OAuth
from troth.serving._world import World, WorldOptions
from troth.spec import Spec

MAX_WORLDS = 5000
PREFIX = "/_worlds/"


def is_under(path: str, base: str) -> bool:
    return (path + "/").startswith(base + "/")


class Worlds:
    """The main world of one API's mock, and the named ones that were made through the control API."""

    def __init__(self, name: str, spec: Spec, mock: Mock, conditions: WorldOptions) -> None:
        self.name = name
        self.spec = spec
        self.mock = mock
        self.faults = mock.faults(spec)
        self.variants = _variants.offered(mock)
        self.oauth = OAuth.of(spec)
        self.named: dict[str, World] = {}
        self.main = self.create(conditions)

    def afresh(self, conditions: WorldOptions, mock: Mock) -> Self:
        """Worlds that share no state with these, and cost less than new ones.

        The mock must offer the same faults and variants as this one's.
        """
        fresh = copy(self)
        fresh.mock, fresh.named = mock, {}
        fresh.main = fresh.create(conditions)
        return fresh

    def reloaded(self, spec: Spec, mock: Mock) -> tuple["Worlds", list[str]]:
        """The same worlds under an edited document, with their records and stubs, and what was lost."""

        def stale(world: World) -> WorldOptions:
            data = world.conditions.data
            return replace(world.conditions, data=replace(data, stale=True) if data else None)

        fresh = Worlds(self.name, spec, mock, stale(self.main))
        losses = list(_carry_over(self.main, fresh.main))
        for name, world in self.named.items():
            fresh.named[name] = fresh.create(stale(world))
            losses += _carry_over(world, fresh.named[name])
        return fresh, list(dict.fromkeys(losses))

    def end(self) -> None:
        for world in (self.main, *self.named.values()):
            world.hang_up()

    def create(self, conditions: WorldOptions) -> World:
        chosen = _variants.in_force(self.variants, conditions)
        base_path = _variants.GATEWAY if _variants.BASE_PATH in chosen else ""
        return World(self.mock, self.spec, self.faults, conditions, chosen, base_path)

    def add(self, conditions: WorldOptions) -> str:
        """Make a world that is served under `PREFIX` and the returned name."""
        if len(self.named) >= MAX_WORLDS:
            raise TrothError(f"This mock already holds its limit of {MAX_WORLDS} worlds. Delete some.")
        name = secrets.token_hex(6)
        self.named[name] = self.create(conditions)
        return name

    def remove(self, name: str) -> None:
        if world := self.named.pop(name, None):
            world.end()

    def locate(self, root: World | None, path: str) -> tuple[World | None, str]:
        """The world that a path leads to, and the part that leads there. Each world reaches the others."""
        world = root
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
        return [*_variants.middleware_of(self.variants, world.variants), *self.mock.middleware]


def _carry_over(old: World, new: World) -> Iterator[str]:
    records = old.dump_records()
    kept = new.load_records(records, replace=True, adapt=True)
    for collection in records:
        if records[collection] and collection not in kept:
            yield f"Dropped the records of {collection}, which the document no longer has."
    for stub in old.stubs:
        try:
            new.stubs.add(stub)
        except TrothError as error:
            yield f"Dropped stub {stub.id}. {error}"
