"""Who calls a mock."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from troth._errors import TrothError, unknown
from troth._json import Json

S = TypeVar("S", bound=msgspec.Struct)


class Resource(NamedTuple):
    kind: str
    id: str
    state: str


class Account(Generic[S]):
    """An API's account. Its settings are all that a test can see and stage through the control API."""

    def __init__(self, name: str, settings: S) -> None:
        self.name = name
        self.settings = settings

    def read(self, now: float) -> S:
        """Override this and `write` for settings that live elsewhere, such as a balance in a ledger."""
        return self.settings

    def write(self, settings: S, now: float) -> None:
        self.settings = settings

    def resources(self, now: float) -> Iterable[Resource]:
        """What the account holds, newest first, for people who look inside the mock."""
        return ()

    def view(self, now: float) -> dict[str, Json]:
        shown: dict[str, Json] = msgspec.to_builtins(self.read(now))
        return shown

    def stage(self, changes: dict[str, Json], now: float) -> None:
        present = self.view(now)
        if strange := changes.keys() - present.keys():
            raise unknown("account setting", min(strange), present)
        try:
            settings = msgspec.convert(present | changes, type(self.settings))
        except msgspec.ValidationError as error:
            raise TrothError(f"Account settings: {error}") from None
        self.write(settings, now)


@dataclass(eq=False)
class Credential:
    """A key or a token. Subclass it to carry more, such as scopes."""

    account: Account[Any]
    expires: float = float("inf")
    revoked: bool = False

    def works(self, now: float) -> bool:
        return not self.revoked and now < self.expires
