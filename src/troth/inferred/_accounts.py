"""The callers of an inferred mock."""

import msgspec

from troth.serving import Account, Ledger

BUCKET = "balance"


class Settings(msgspec.Struct):
    balance: int = 0


class InferredAccount(Account[Settings]):
    """A caller of an inferred mock, as a handler gets it.

    `ledger` is there for overrides to charge and refund. All callers share the world's resources.
    """

    def __init__(self, name: str, balance: int) -> None:
        super().__init__(name, Settings())
        self.ledger = Ledger(**{BUCKET: balance})

    def read(self, now: float) -> Settings:
        return Settings(self.ledger.balance(now))

    def write(self, settings: Settings, now: float) -> None:
        self.ledger.set(now, BUCKET, settings.balance)
