"""An account: its pool of rounds, its jobs, its team and its keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, cast

import msgspec

from troth.serving import Account, Credential, Resource, Transaction, World
from troth.spec import Json, TrothError

from .job import Job
from .quota import Bill, Pool, Usage, month_of

FREE_ROUNDS = 10

Count = Annotated[int, msgspec.Meta(ge=0)]


class Settings(msgspec.Struct):
    questions_remaining: Count = FREE_ROUNDS
    questions_total: Count = FREE_ROUNDS
    autoconfig_mode: Literal["standard", "advanced"] = "standard"
    owner: str | None = None
    max_file_bytes: Count = 10 * 2**20


@dataclass(eq=False, kw_only=True)
class Key(Credential):
    id: str
    created: float
    name: str = "API key"


class CouncilAccount(Account[Settings]):
    def __init__(self, world: World, name: str, rounds: int) -> None:
        super().__init__(name, Settings())
        self.id = world.uuid()
        self.usage = Usage()
        self.jobs: dict[str, Job] = {}
        self.conversations: dict[str, Job] = {}
        self.keys: dict[str, Key] = {}
        self.owner: CouncilAccount | None = None
        self.members: dict[str, CouncilAccount] = {}
        self.invites: dict[str, str] = {}  # addresses, by id
        self._own_pool = Pool(rounds)
        self._world = world

    @property
    def pool(self) -> Pool:
        return (self.owner or self)._own_pool

    @property
    def is_advanced(self) -> bool:
        return self.settings.autoconfig_mode == "advanced"

    def new_key(self) -> Key:
        key = Key(self, id=self._world.uuid(), created=self._world.clock.now())
        self.keys[key.id] = key
        return key

    def active_keys(self) -> list[Key]:
        return [key for key in self.keys.values() if not key.revoked]

    def pay(self, bill: Bill) -> None:
        self.usage.note(bill, self.pool.enter(bill))

    def take_on(self, job: Job, bill: Bill) -> None:
        self.jobs[job.id] = self.conversations[job.conversation_id] = job
        self.usage.sessions[month_of(bill.starts)] += 1
        self.pay(bill)

    def join(self, owner: "CouncilAccount | None") -> None:
        if owner is self.owner:
            return
        if owner and (owner is self or owner.owner or self.members):
            raise TrothError(
                f"{self.name!r} cannot join {owner.name!r}: no account is both owner and member."
            )
        if self.owner:
            del self.owner.members[self.id]
        if owner:
            owner.members[self.id] = self
        self.owner = owner

    def read(self, now: float) -> Settings:
        return msgspec.structs.replace(
            self.settings,
            questions_remaining=self.pool.remaining(now),
            questions_total=self.pool.total(now),
            owner=self.owner.name if self.owner else None,
        )

    def write(self, settings: Settings, now: float) -> None:
        owner = None if settings.owner is None else self._world.account(settings.owner)
        self.join(cast("CouncilAccount | None", owner))
        self.settings = settings

    def stage(self, changes: dict[str, Json], now: float) -> None:
        super().stage(changes, now)
        # Only the figures that were named, or a new member would overwrite the team's with its own.
        if "questions_total" in changes:
            self.pool.granted = self.settings.questions_total
        if "questions_remaining" in changes:
            self.pool.set_remaining(now, self.settings.questions_remaining)

    def statement(self, now: float) -> list[Transaction]:
        return self.pool.statement(now)

    def resources(self, now: float) -> Iterator[Resource]:
        for job in reversed(self.jobs.values()):
            yield Resource("job", job.id, job.timeline.at(now).status)
        for member in reversed(self.members.values()):
            yield Resource("member", member.id, "active")
        for invite_id in self.invites:
            yield Resource("member", invite_id, "invited")
