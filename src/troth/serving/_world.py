"""One self-contained copy of an API: its clock, accounts, randomness, faults, stubs and journal."""

import secrets
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any, Literal, Protocol, TypeAlias, TypeVar, get_args

from msgspec import UNSET

from troth._errors import TrothError, unknown_name
from troth._json import Json
from troth.serving._accounts import Account, Credential
from troth.serving._callbacks import Outbox, body_of, callback_names, webhooks_of
from troth.serving._clock import Clock
from troth.serving._faults import Fault, Faults
from troth.serving._fitting import fit
from troth.serving._journal import Entry, Journal
from troth.serving._names import credential_names, find_operation
from troth.serving._records import Data, Records
from troth.serving._replay import Player, Recording
from troth.serving._stubs import Stubs
from troth.spec import Spec

T = TypeVar("T")

Pace: TypeAlias = Literal["instant", "quick", "real"]
MAX_ACCOUNTS = 1000
# The bits that give a UUID's version and variant, and all the others.
_UUID_FIXED = 0x4000_8000 << 48
_UUID_FREE = ~(0xF000_C000 << 48)


@dataclass(frozen=True)
class WorldOptions:
    """What is fixed when a world is made. `troth mock --help` says what each means."""

    seed: int = 0
    pace: Pace = "quick"
    frozen: bool = False
    variants: frozenset[str] = frozenset()
    strict: bool = False
    data: Data | None = None
    replay: Recording | None = None
    webhook_url: str | None = None
    callback_origins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.pace not in get_args(Pace):
            raise unknown_name("pace", self.pace, get_args(Pace))


class WorldFactory(Protocol):
    """What a world needs of its mock."""

    key_prefix: str

    def new_account(self, world: "World", name: str) -> Account[Any]: ...
    def new_key(self, account: Any) -> Credential: ...
    def populate(self, world: "World") -> None: ...
    def dump_records(self, world: "World") -> Records: ...
    def load_records(
        self, world: "World", records: Records, *, replace: bool = False, adapt: bool = False
    ) -> Records: ...


class World:
    """One copy of an API, which shares no state with any other. A handler finds it as `call.world`.

    It has a `clock`, a `journal`, `faults`, `stubs` and the document as `spec`. `accounts` are by name,
    `credentials` by their text, and `keys` by the role that each plays in a check. Take all randomness
    from `random`, `uuid`, `hex` or `chance`, so that a seed repeats a run.
    """

    def __init__(
        self,
        factory: WorldFactory,
        spec: Spec,
        faults: Mapping[str, Fault],
        conditions: WorldOptions,
        variants: frozenset[str] = frozenset(),
        base_path: str = "",
    ) -> None:
        self._factory = factory
        self.spec = spec
        self.conditions = conditions
        self.variants = variants  # those that were asked for, and those that the seed picked
        self.base_path = base_path
        self.faults = Faults(faults, spec)
        self.hang_ups: set[Callable[[], object]] = set()  # one for each exchange that is still open
        self._start()

    def reset(self) -> None:
        """Go back to the start: two funded accounts, any records that it was made with, and nothing else."""
        self.hang_up()
        self.faults.clear()
        self._start()

    def hang_up(self) -> None:
        """Drop the open streams, sockets and waits, which would outlive what they are about."""
        self.outbox.close()
        for hang_up in list(self.hang_ups):
            hang_up()

    def end(self) -> None:
        """Let go of everything now. Accounts refer back to their world, so it would linger."""
        self.hang_up()
        self.journal.clear()
        self.stubs.clear()
        for state in (self.accounts, self.credentials, self._shared):
            state.clear()

    def account(self, name: str = "test") -> Account[Any]:
        """The account of that name. `Mock.account` gives it with the mock's own type."""
        if name not in self.accounts:
            raise unknown_name("account", name, self.accounts)
        return self.accounts[name]

    def add_account(self, name: str, settings: dict[str, Any] | None = None) -> str:
        """Open a funded account, and return its key."""
        if name in self.accounts or len(self.accounts) >= MAX_ACCOUNTS:
            raise TrothError(
                f"Cannot add {name!r}: names are unique, and a world holds at most {MAX_ACCOUNTS} accounts."
            )
        account = self._factory.new_account(self, name)
        if settings:
            account.stage(settings, self.clock.now())
        self.accounts[name] = account
        return self.add_key(name, self._factory.key_prefix + name)

    def add_key(self, account: str, key: str = "") -> str:
        """Issue one more key for the named account, and return it. Without `key`, its text is random."""
        key = key or self._factory.key_prefix + self.hex()
        self.credentials[key] = self._factory.new_key(self.account(account))
        return key

    def dump_records(self) -> Records:
        """What the world stores, by collection."""
        return self._factory.dump_records(self)

    def load_records(self, records: Records, *, replace: bool = False, adapt: bool = False) -> Records:
        """Store records, as `Mock.load_records` describes."""
        return self._factory.load_records(self, records, replace=replace, adapt=adapt)

    async def send_webhook(self, name: str, *, json: Json = UNSET, url: str | None = None) -> Entry:
        """Send one of the document's webhooks now, with this body or else a made-up one."""
        known = {webhook.name: webhook for webhook in webhooks_of(self.spec)}
        if name not in known:
            raise unknown_name("webhook", name, known)
        url = url or self.conditions.webhook_url
        if not url:
            raise TrothError(f"Nothing says where to send {name!r}. Give `url`, or the world a webhook URL.")
        if refusal := self.outbox.refusal(url):
            raise TrothError(f"Cannot send {name!r}: {refusal}.")
        body = body_of(known[name])
        if json is UNSET:
            json = fit(body) if body else None
        elif (
            body
            and body.schema_pointer
            and (problems := self.spec.schemas.problems(body.schema_pointer, json))
        ):
            raise TrothError(f"The body of {name!r} breaks the document: {'; '.join(map(str, problems))}.")
        return await self.outbox.send(known[name], url, json)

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
        """Whether a variant is in force."""
        return name in self.variants

    def uuid(self) -> str:
        """A UUID of version 4 that follows from the seed."""
        # The `uuid` module takes three times as long.
        digits = (self.random.getrandbits(128) & _UUID_FREE | _UUID_FIXED).to_bytes(16).hex()
        return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

    def hex(self, length: int = 32) -> str:
        """That many hexadecimal digits, which follow from the seed."""
        return f"{self.random.getrandbits(4 * length):0{length}x}"

    def chance(self, *about: object) -> Random:
        """A source of randomness that depends on the seed and on `about`, and not on what came before."""
        return Random(repr((self.conditions.seed, about)))

    def _start(self) -> None:
        options = self.conditions
        self.instance = secrets.token_hex(6)  # tells the mock's page that the world has started anew
        self.clock = Clock(options.frozen)
        self.random = Random(options.seed)
        self.journal = Journal(partial(_journal_name, self.spec))
        self.stubs = Stubs(self.spec)
        self.player = Player(options.replay, credential_names(self.spec)) if options.replay else None
        named = filter(None, [options.webhook_url, *options.callback_origins])
        self.outbox = Outbox(self.clock, self.journal, named)
        self.accounts: dict[str, Account[Any]] = {}
        self.credentials: dict[str, Credential] = {}
        self._shared: dict[object, Any] = {}
        self.keys = {"key": self.add_account("test"), "other": self.add_account("other")}
        self._factory.populate(self)
        if data := options.data:
            try:
                self.load_records(deepcopy(data.records), replace=True, adapt=data.stale)
            except TrothError as error:
                raise TrothError(f"{data.source}: {error}") from None


def _journal_name(spec: Spec, name: str) -> str:
    """The name under which the journal holds an operation, a callback or a webhook."""
    if name in spec.operations or name in (callbacks := callback_names(spec)):
        return name
    try:
        return find_operation(spec, name).id
    except TrothError:
        raise unknown_name("operation", name, [*spec.operations, *callbacks]) from None
