"""The callers of an inferred mock."""

from collections.abc import Iterable

import msgspec

from troth.inferred.store import Store, key_text
from troth.serving import Account, Ledger, Resource, World

BUCKET = "balance"


class Settings(msgspec.Struct):
    balance: int = 0


class InferredAccount(Account[Settings]):
    """Has a ledger for overrides to charge. The resources are the world's: all callers share them."""

    def __init__(self, world: World, name: str, balance: int) -> None:
        super().__init__(name, Settings())
        self.ledger = Ledger(**{BUCKET: balance})
        self._world = world

    def read(self, now: float) -> Settings:
        return Settings(self.ledger.balance(now))

    def write(self, settings: Settings, now: float) -> None:
        self.ledger.set(now, BUCKET, settings.balance)

    def resources(self, now: float) -> Iterable[Resource]:
        for record in reversed(self._world.shared(Store).everything()):
            state = record.stage if record.collection.lifecycle else None
            yield Resource(record.collection.noun, key_text(record.key), state or "")
