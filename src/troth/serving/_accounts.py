"""Who calls a mock."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from troth._errors import TrothError, unknown_name
from troth._json import Json
from troth.serving._ledger import Ledger, Transaction

S = TypeVar("S", bound=msgspec.Struct)


class Resource(NamedTuple):
    """One thing that a mock holds, as its page lists it. One that has `fields` opens to show them."""

    kind: str
    id: str
    state: str
    fields: Json = None


class Account(Generic[S]):
    """An API's account. Its settings are all that a test can see and stage through the control API."""

    def __init__(self, name: str, settings: S) -> None:
        self.name = name
        self.settings = settings

    def read(self, now: float) -> S:
        """The settings now. Override this and `write` for those kept elsewhere, such as in a ledger."""
        return self.settings

    def write(self, settings: S, now: float) -> None:
        """Put changed settings in force. Raise TrothError for a combination that cannot be."""
        self.settings = settings

    def resources(self, now: float) -> Iterable[Resource]:
        """What the account holds, newest first, for people who look inside the mock."""
        return ()

    def statement(self, now: float) -> Iterable[Transaction]:
        """What the mock's page lists as the account's ledger: by default, that of its attribute `ledger`."""
        ledger = getattr(self, "ledger", None)
        return ledger.statement(now) if isinstance(ledger, Ledger) else ()

    def view(self, now: float) -> dict[str, Json]:
        """The settings now, as JSON."""
        shown: dict[str, Json] = msgspec.to_builtins(self.read(now))
        return shown

    def stage(self, changes: dict[str, Json], now: float) -> None:
        """Change some settings. Raises TrothError for an unknown name or a value of the wrong type."""
        present = self.view(now)
        if strange := changes.keys() - present.keys():
            raise unknown_name("account setting", min(strange), present)
        try:
            settings = msgspec.convert(present | changes, type(self.settings))
        except msgspec.ValidationError as error:
            raise TrothError(f"Account settings: {error}") from None
        self.write(settings, now)


@dataclass(eq=False)
class Credential:
    """A key or a token. Subclass it to carry more. It stops working at `expires`, or once `revoked`."""

    account: Account[Any]
    expires: float = float("inf")
    revoked: bool = False
    # Those of a token from the mock's OAuth2 routes. Any other credential has None, and needs none.
    oauth_scopes: frozenset[str] | None = field(default=None, kw_only=True)

    def works(self, now: float) -> bool:
        """Whether it is neither revoked nor expired."""
        return not self.revoked and now < self.expires
