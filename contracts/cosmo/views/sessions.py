"""Each session's story, from every request that made, showed or touched it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from troth.checking import Exchange, History, derived
from troth.patterns import Observation, Series
from troth.spec import Json

from ..api import DELETE, DIAL, GET, IMPORT, LIST, LONG_AFTER, READS, STARTS, TIMELINE, USAGE
from .callers import Caller, caller_of
from .conversations import Conversation, conversations

SUMMARY = {USAGE: "usage_status", TIMELINE: "timeline_status"}


@dataclass(eq=False)
class Session:
    history: History
    id: str
    made: Exchange | None = None  # its start or its import
    talk: Conversation | None = None
    records: list[Observation] = field(default_factory=list)
    requests: dict[str, list[Exchange]] = field(default_factory=lambda: defaultdict(list))  # that name it
    shown: list[Exchange] = field(default_factory=list)  # the replies that prove it was there

    def sent(self, *operations: str) -> list[Exchange]:
        return [each for name in operations for each in self.requests.get(name, ())]

    def ok(self, operation: str) -> list[Exchange]:
        return [each for each in self.sent(operation) if is_sound(each)]

    @property
    def start(self) -> Exchange | None:
        return self.made if self.made and self.made.operation in STARTS else None

    @cached_property
    def owner(self) -> Caller:
        first = self.made or next(iter(self.shown), None)
        return caller_of(self.history, first) if first else Caller(None)

    @cached_property
    def states(self) -> list[Observation]:
        """Its records and the reads of its usage, both of which show its status and its provider."""
        return [*self.records, *(Observation.of(each, self.id) for each in self.ok(USAGE))]

    @cached_property
    def over(self) -> Observation | None:
        """The first reply to show that it had ended."""
        return Series(each for each in self.states if each["status"] != "active").earliest()

    @cached_property
    def settled(self) -> Exchange | None:
        """The first reply to show its summary as final."""
        reads = (*self.ok(USAGE), *self.ok(TIMELINE))
        return Series(each for each in reads if each.json[SUMMARY[each.operation]] != "pending").earliest()

    @cached_property
    def running_until(self) -> float:
        active = [each.exchange.started for each in self.states if each["status"] == "active"]
        return max([self.talk.alive_until if self.talk else 0, *active])

    def is_running(self, at: Exchange) -> bool:
        return bool(self.start and self.start.before(at)) and at.ended < self.running_until

    def is_over(self, at: Exchange, by: float = 0) -> bool:
        return bool(self.over and self.over.exchange.ended + by < at.started)

    def is_settled(self, at: Exchange) -> bool:
        return bool(self.settled and self.settled.before(at)) or self.is_over(at, LONG_AFTER)

    @cached_property
    def doomed_from(self) -> float:
        """When the first deletion was sent that may have taken effect."""
        return min((each.started for each in self.sent(DELETE) if not each.refused), default=inf)

    @cached_property
    def deleted(self) -> Exchange | None:
        """The first deletion by someone who could see it. To anyone else a 204 may mean nothing."""
        done = [each for each in self.sent(DELETE) if each.ok]
        return Series(each for each in done if self.was_seen(caller_of(self.history, each), each)).earliest()

    def was_seen(self, caller: Caller, before: Exchange) -> bool:
        return self._seen.get(caller.viewer, (inf, 0))[0] < before.started

    def is_there(self, caller: Caller, at: Exchange) -> bool:
        """Whether this caller had seen it, and it surely had not been deleted since."""
        seen_again = self._seen.get(caller.viewer, (inf, 0))[1] > at.ended
        spared = at.ended < self.doomed_from and (seen_again or self.history.exclusive)
        return self.was_seen(caller, at) and spared

    @cached_property
    def _seen(self) -> dict[Hashable, tuple[float, float]]:
        """By viewer: the end of the first reply that showed it, and the start of the last."""
        spans: dict[Hashable, tuple[float, float]] = {}
        for exchange in self.shown:
            viewer = caller_of(self.history, exchange).viewer
            first, last = spans.get(viewer, (inf, 0))
            spans[viewer] = min(first, exchange.ended), max(last, exchange.started)
        return spans


def is_sound(exchange: Exchange) -> bool:
    return exchange.ok and exchange.json is not None and not exchange.malformed


def replies(history: History, operation: str) -> Iterator[tuple[Session, Exchange]]:
    """The successes of one of the five reads."""
    return ((session, each) for session in sessions(history).values() for each in session.ok(operation))


@derived
def sessions(history: History) -> dict[str, Session]:
    found: dict[str, Session] = {}

    def named(name: Json) -> Session:
        name = str(name).lower()
        return found.get(name) or found.setdefault(name, Session(history, name))

    for exchange in history.sent(*STARTS, IMPORT, LIST, DELETE, DIAL, *READS):
        operation = exchange.operation
        if "session_id" in exchange.path:
            named(exchange.path["session_id"]).requests[operation].append(exchange)
        if not is_sound(exchange) or operation in (DELETE, DIAL):
            continue
        for record in exchange.json if operation == LIST else [exchange.json]:
            id_field = "session_id" if operation in STARTS else "id"
            session = named(exchange.path.get("session_id") or record[id_field])
            session.shown.append(exchange)
            if operation in (*STARTS, IMPORT):
                session.made = session.made or exchange
            if operation in (IMPORT, LIST, GET):
                session.records.append(Observation(exchange, record, key=session.id))
    for talk in conversations(history):
        session = named(talk.session_id)
        session.talk = session.talk or talk
    return found
