"""One self-contained copy of an API: its clock, accounts, chance, faults and journal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any, Literal, Protocol, TypeVar, get_args

from troth._errors import TrothError, unknown
from troth.serving._accounts import Account, Credential
from troth.serving._clock import Clock
from troth.serving._faults import Fault, Faults
from troth.serving._journal import Journal
from troth.spec import Spec

T = TypeVar("T")

Pace = Literal["instant", "quick", "real"]
MOST_ACCOUNTS = 1000


@dataclass(frozen=True)
class Conditions:
    seed: int = 0
    pace: Pace = "quick"
    frozen: bool = False
    variants: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.pace not in get_args(Pace):
            raise unknown("pace", self.pace, get_args(Pace))


class Founder(Protocol):
    """What a world needs of its mock."""

    key_prefix: str

    def new_account(self, world: "World", name: str) -> Account[Any]: ...
    def new_key(self, account: Any) -> Credential: ...
    def populate(self, world: "World") -> None: ...


class World:
    def __init__(
        self,
        founder: Founder,
        spec: Spec,
        faults: Mapping[str, Fault],
        conditions: Conditions,
        variants: frozenset[str] = frozenset(),
        base_path: str = "",
    ) -> None:
        self._founder = founder
        self.spec = spec
        self.conditions = conditions
        self.variants = variants  # those that were asked for, and those that the seed picked
        self.base_path = base_path
        self.faults = Faults(faults, spec)
        self.hang_ups: set[Callable[[], object]] = set()  # one for each exchange that is still open
        self.reset()

    def reset(self) -> None:
        """Go back to the start: two funded accounts and nothing else."""
        self.hang_up()
        self.clock = Clock(self.conditions.frozen)
        self.random = Random(self.conditions.seed)
        self.journal = Journal()
        self.accounts: dict[str, Account[Any]] = {}
        self.credentials: dict[str, Credential] = {}
        self._shared: dict[object, Any] = {}
        self.faults.clear()
        # By the role that each plays in a check. `populate` may add more.
        self.keys = {"key": self.add_account("test"), "other": self.add_account("other")}
        self._founder.populate(self)

    def hang_up(self) -> None:
        """Drop the open streams, sockets and waits, which would outlive what they are about."""
        for hang_up in list(self.hang_ups):
            hang_up()

    def end(self) -> None:
        """Let go of everything now. Accounts refer back to their world, so it would linger."""
        self.hang_up()
        self.journal, self.accounts, self.credentials, self._shared = Journal(), {}, {}, {}

    def account(self, name: str = "test") -> Account[Any]:
        if name not in self.accounts:
            raise unknown("account", name, self.accounts)
        return self.accounts[name]

    def add_account(self, name: str, settings: dict[str, Any] | None = None) -> str:
        """Open a funded account, and return its key."""
        if name in self.accounts or len(self.accounts) >= MOST_ACCOUNTS:
            raise TrothError(
                f"Cannot add {name!r}: names are unique, and a world holds at most {MOST_ACCOUNTS} accounts."
            )
        account = self._founder.new_account(self, name)
        if settings:
            account.stage(settings, self.clock.now())
        self.accounts[name] = account
        return self.add_key(name, self._founder.key_prefix + name)

    def add_key(self, account: str, key: str = "") -> str:
        key = key or self._founder.key_prefix + self.hex()
        self.credentials[key] = self._founder.new_key(self.account(account))
        return key

    def shared(self, kind: Callable[[], T]) -> T:
        """The world's one instance of a class, for state that belongs to no account."""
        if kind not in self._shared:
            self._shared[kind] = kind()
        instance: T = self._shared[kind]
        return instance

    def takes(self, quick: float, real: float) -> float:
        """How many seconds a piece of work takes at this world's pace."""
        return {"instant": 0.0, "quick": quick, "real": real}[self.conditions.pace]

    def has_variant(self, name: str) -> bool:
        return name in self.variants

    def uuid(self) -> str:
        """One of version 4. The `uuid` module takes three times as long to spell it."""
        digits = f"{self.random.getrandbits(128):032x}"
        variant = "89ab"[int(digits[16], 16) % 4]
        return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:]}"

    def hex(self, length: int = 32) -> str:
        return f"{self.random.getrandbits(4 * length):0{length}x}"

    def chance(self, *about: object) -> Random:
        """A source of chance that depends on the seed and on `about`, and not on what came before."""
        return Random(repr((self.conditions.seed, about)))
