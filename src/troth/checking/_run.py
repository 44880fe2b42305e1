"""What a scenario makes its traffic with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from random import Random
from typing import TypeVar
from urllib.parse import urlsplit
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakSet

from troth._gate.calls import Key, PlannedCall, call_to
from troth._gate.destinations import Destination, Turn
from troth._gate.gate import Gate
from troth._gate.identifiers import key_text
from troth._gate.leftovers import Leftover
from troth._gate.needs import Skip, Withheld
from troth._gate.provenance import Provenance
from troth._inference.names import singular
from troth._json import Json
from troth.checking._cleanup import CreatedResources
from troth.checking._contract import Contract
from troth.checking._control import ControlCalls
from troth.checking._creates import Write, WriteTracker
from troth.checking._general import RECURS
from troth.checking._leniency import is_outage, retry_after
from troth.checking._lookups import Lookups
from troth.checking._receiver import Receiver
from troth.checking._rooms import Room, need_livekit
from troth.checking._sockets import Socket
from troth.history import Exchange
from troth.history._exchange import FAULT
from troth.history._record import SkipReason, Task
from troth.spec._wire.serialize import write_request

T = TypeVar("T")

MAX_WAITS = 8  # for a rate limit, on one call
SHORTEST_BACKOFF = 0.2
LONGEST_OUTAGE = 60  # seconds that a 503 is waited out for
MARGIN = 0.05  # seconds added to a wait, so that it is surely over


class Run(ControlCalls):
    """What a scenario or a move is given, to make its traffic with.

    Every request goes through the gate, and one that may not be sent ends the scenario with `Skip`.
    A scenario sees secrets as aliases. An alias that it sends becomes the secret again.

    Attributes:
        spec: The API's document.
        values: What the user gave with `--set`, and what the staging hook offers.
        random: A generator that the run's seed and the task decide.
        exchanges: The task's traffic so far.
        has_own_world: Whether the task has a copy of the deployment to itself, which is thrown away after it.
        learned: What scenarios have found out about the deployment, so that others need not pay for it again.
    """

    def __init__(self, gate: Gate, contract: Contract, destination: Destination, task: Task) -> None:
        super().__init__(gate, destination, task)
        self.spec = gate.spec
        self.values = gate.capabilities.values
        self.has_own_world = gate.capabilities.worlds
        self.learned = gate.learned
        self.random = Random(f"{task.seed} {task.label}")
        self.exchanges: list[Exchange] = []
        # For the engine's own generators and its runner.
        self.provenance = Provenance(destination.seen_ids, self.values, [urlsplit(destination.url).netloc])
        self.withheld: dict[str, SkipReason] = {}  # by operation
        self.case: int | None = None  # the generated request that is being sent
        self._contract = contract
        self._calls: WeakKeyDictionary[Exchange, PlannedCall] = WeakKeyDictionary()
        self._proven: WeakSet[Exchange] = WeakSet()  # the creates whose resource is ours
        self._open = ExitStack()
        self._cleaning = False
        self._down: set[str] = set()  # the operations whose outage was waited out in vain
        self._reveal = destination.recorder.redactor.reveal_text
        lookups = Lookups(gate.spec, self._send_aside)
        self._created_resources = CreatedResources(gate, destination, self.provenance, lookups, self.send)
        self._writes: WriteTracker | None = None
        if gate.capabilities.shares_data and gate.settings.allow:
            self._writes = WriteTracker(gate, destination, self.provenance, lookups, self._created_resources)

    # Requests.

    def prepare(
        self,
        operation: str,
        body: Json = None,
        /,
        *,
        key: Key = "key",
        query: Mapping[str, Json] | None = None,
        headers: Mapping[str, Json] | None = None,
        cookies: Mapping[str, Json] | None = None,
        path: Mapping[str, Json] | None = None,
        media_type: str | None = None,
        fault: str | None = None,
        retry: bool = True,
        timeout: float | None = None,
        **variables: Json,
    ) -> PlannedCall:
        """Write a request, for `send`, `together` or `start` to send.

        Args:
            operation: The operation's id, or `METHOD /path` if it has none.
            body: JSON, the fields of a form, or bytes that go as they are.
            key: Whose credential goes with it: a role such as `"other"`, a token from an earlier reply,
                `MALFORMED`, `UNKNOWN`, or None for none.
            query: The query's parameters. One that is None is left out, as with `headers` and `cookies`.
            headers: Headers, beside those that the user gives for every request.
            cookies: Cookies.
            path: The path's variables, for those whose names cannot be keywords.
            media_type: The body's type. The default is the first that the operation lists.
            fault: A fault to ask the staging hook for, as `NAME` or `NAME=ARGUMENT`.
            retry: Whether to wait out a rate limit, and to repeat it where that can do no harm.
            timeout: The seconds to wait for the whole reply.
            **variables: The path's variables.
        """
        found = self.spec.operation(operation)
        self._need_faults(fault)
        all_headers = {**(headers or {}), FAULT: fault}
        filled = {**(path or {}), **variables}
        request = write_request(found, filled, query or {}, all_headers, body, media_type, cookies)
        return PlannedCall(request, found, key, retry=retry, timeout=timeout)

    def call(
        self,
        operation: str,
        body: Json = None,
        /,
        *,
        key: Key = "key",
        query: Mapping[str, Json] | None = None,
        headers: Mapping[str, Json] | None = None,
        cookies: Mapping[str, Json] | None = None,
        path: Mapping[str, Json] | None = None,
        media_type: str | None = None,
        fault: str | None = None,
        retry: bool = True,
        timeout: float | None = None,
        **variables: Json,
    ) -> Exchange:
        """Send a request, and return whatever came of it. The arguments are those of `prepare`."""
        call = self.prepare(
            operation,
            body,
            key=key,
            query=query,
            headers=headers,
            cookies=cookies,
            path={**(path or {}), **variables},
            media_type=media_type,
            fault=fault,
            retry=retry,
            timeout=timeout,
        )
        return self.send(call)

    def must(
        self,
        operation: str,
        body: Json = None,
        /,
        *,
        key: Key = "key",
        query: Mapping[str, Json] | None = None,
        headers: Mapping[str, Json] | None = None,
        cookies: Mapping[str, Json] | None = None,
        path: Mapping[str, Json] | None = None,
        media_type: str | None = None,
        fault: str | None = None,
        retry: bool = True,
        timeout: float | None = None,
        **variables: Json,
    ) -> Exchange:
        """As `call`, but the scenario ends here, without blame, unless the reply is a 2xx."""
        exchange = self.call(
            operation,
            body,
            key=key,
            query=query,
            headers=headers,
            cookies=cookies,
            path={**(path or {}), **variables},
            media_type=media_type,
            fault=fault,
            retry=retry,
            timeout=timeout,
        )
        if not exchange.ok or exchange.failure:
            outcome = exchange.failure or exchange.status
            raise Skip(f"{operation} answered {outcome}, where a success was needed")
        return exchange

    def send(self, call: PlannedCall) -> Exchange:
        """Send a prepared call, and return its last try.

        A call with `retry` waits out a 429. After an outage or a lost reply it is sent again only where
        that can do no harm. Every try enters the history.
        """
        failures = 0
        for _ in range(MAX_WAITS):
            [exchange] = self.together(call)
            if not call.retry or exchange.faults:
                break
            if exchange.status == 429:
                if not self._back_off(call, exchange):
                    break
                continue
            failures += 1
            if not self._try_again(call, exchange, failures):
                break
        return exchange

    def together(self, *calls: PlannedCall) -> list[Exchange]:
        """Open a connection for each call, then release them all at once. None is sent again.

        The exchanges are in the order of the calls. If any call may not be sent, none is.
        """
        writes = [self._writes.plan(call) if self._writes else None for call in calls]
        turns: list[Turn] = []
        try:
            for key in {call.key for call in calls}:
                turns.append(self._take_turn([call for call in calls if call.key == key]))
            self._admit(calls)
            for write in writes:
                if self._writes and write:
                    self._writes.announce(write)
            exchanges = self._gate.send(self._destination, calls, self._cleaning)
        finally:
            for turn in turns:
                turn.ended = self._destination.latest()
        for call, exchange in zip(calls, exchanges, strict=True):
            self._keep(exchange, call)
        for call, write, exchange in zip(calls, writes, exchanges, strict=True):
            self._learn_from(call, write, exchange)
        return exchanges

    def start(self, call: PlannedCall) -> Future[Exchange]:
        """Send a prepared call while the scenario goes on. The future gives its exchange."""
        return self._open.enter_context(ThreadPoolExecutor(1)).submit(self.send, call)

    def repeat(self, exchange: Exchange, fault: bool = False) -> Exchange:
        """Send the very same request again. Its fault is left out, unless `fault` is true."""
        call = self._calls[exchange]
        headers = {name: value for name, value in call.request.headers.items() if fault or name != FAULT}
        return self.send(replace(call, request=replace(call.request, headers=headers)))

    def fetch(self, url: str, *, key: Key = None, headers: Mapping[str, str] | None = None) -> Exchange:
        """GET a URL from a reply, with no credential unless a `key` is named.

        A bare path is taken as relative to the API's base. Another origin needs `--origin`.
        """
        return self.send(call_to(self.spec, self._destination.url, url, key, headers))

    def connect(
        self, url: str, *, subprotocol: str = "", key: Key = None, fault: str | None = None
    ) -> Socket:
        """Open a WebSocket at a URL from a reply. It enters the history when it is closed."""
        self._need_faults(fault)
        call = call_to(self.spec, self._destination.url, url, key, {FAULT: fault} if fault else None)
        self._admit([call])
        return self._open.enter_context(Socket(self._gate, self._destination, call, subprotocol, self._keep))

    def join(self, url: str, token: str, *, methods: Iterable[str] = ()) -> Room:
        """Join the LiveKit room at a URL from a reply, and offer these RPC methods.

        It has the effect `spend`, and takes one call from the budget.
        """
        need_livekit()
        call = call_to(self.spec, self._destination.url, url.rstrip("/") + "/rtc/v1", None, None)
        call = replace(call, effects=frozenset({"spend"}))
        self._admit([call])
        return self._open.enter_context(Room(self._gate, self._destination, call, token, methods, self._keep))

    def receive(self) -> Receiver:
        """Open a URL on the loopback interface, which takes callbacks until the task ends."""
        receiver = self._open.enter_context(Receiver(self._gate, self._destination, self._keep))
        self.provenance.own_hosts.add(receiver.host)
        return receiver

    def objection(self, call: PlannedCall) -> SkipReason | None:
        """Why the gate would withhold a prepared call as possibly harmful, or None if it would not."""
        return self._gate.objection(self._destination, call, self.provenance)

    # Time.

    def sleep(self, seconds: float) -> None:
        """Let time pass. On the run's own mock the clock is moved instead."""
        if self._gate.settings.is_deployment:
            self._gate.deadline.sleep(seconds)
        else:
            self._check_deadline()
            self.advance(seconds)

    def until(self, condition: Callable[[], T | None], within: float = 120, every: float = 0.15) -> T:
        """Try until the condition gives something true, and return that.

        The pauses begin at `every` seconds, and grow. The scenario ends after `within` seconds, or `--wait`.
        """
        within = self._gate.settings.wait or self._gate.deadline.patience(within)
        deadline = self._destination.earliest() + within
        while not (result := condition()):
            if self._destination.earliest() > deadline:
                if self._gate.settings.is_deployment:
                    self._gate.deadline.vain_waits += 1
                too_long = f"what a scenario waited for took over {within:g} s"
                raise Skip(SkipReason(too_long, "--wait", "SECONDS"))
            self.sleep(every)
            every = min(every * 1.3, max(every, 5))
        return result

    # What the run makes.

    def uuid(self) -> str:
        """A value that no server has seen, even under the same seed: for a key, or an id of nothing."""
        fresh = str(uuid4())
        self.own(fresh)
        return fresh

    def made(self, kind: str, name: Json, remove: PlannedCall | None = None, visible: bool = True) -> None:
        """Note something that the run created. It may then be changed, and is removed or listed at the end.

        Only an operation that the contract labels needs this. The run follows the others by itself.

        Args:
            kind: What it is, as its path has it: `"order"` for `/orders/{id}`.
            name: Its id, or None if the reply gave none.
            remove: The prepared call that removes it.
            visible: Whether the credential of `remove` surely sees it, so that a 404 means that it is gone.
        """
        if not self._gate.capabilities.shares_data:
            return  # it all goes with the world
        if name is None:
            self._created_resources.add(Leftover("", f"{kind} with no id in the reply"))
            return
        key = self._reveal(key_text(name))
        self.provenance.vouch(singular(kind.rpartition(" ")[2]), key)
        removal = self._gate.inspect(self._destination, remove) if remove else None
        named = [each.resource for each in removal.path if each.value.text == key] if removal else []
        resource = named[-1] if named else None
        if resource:
            self.provenance.vouch(resource.noun, key)
        self._created_resources.add(Leftover("", f"{kind} {key}", resource), remove, visible)

    def own(self, name: Json) -> None:
        """Note a made-up value that nothing on the server can have, so that a write may name it."""
        self.provenance.invent(key_text(name))

    def owns(self, name: Json) -> bool:
        """Whether the run made something with this id, or made the id up."""
        return self.has_own_world or self.provenance.has_key(self._reveal(key_text(name)))

    def created(self, exchange: Exchange) -> bool:
        """Whether what a successful create gave is the run's own, and not something that was there."""
        return self.has_own_world or exchange in self._proven

    def gone(self, kind: str, name: Json) -> None:
        """Note that something which was given to `made` needs no removing any more."""
        self._created_resources.forget(f"{kind} {self._reveal(key_text(name))}")

    def finish(self, inherited: Iterable[Leftover] = ()) -> list[str]:
        """Close what is open, remove what was made, and return what is left. The runner calls this."""
        with suppress(Skip):
            self._open.close()
        if self.has_own_world:
            return []  # it all goes with the world
        self._cleaning = True
        self.case = None
        self._put_settings_back()
        self._created_resources.inherit(inherited)
        return self._created_resources.clear()

    def _check_deadline(self) -> None:
        if not self._cleaning:
            self._gate.deadline.check()

    def _admit(self, calls: Sequence[PlannedCall]) -> None:
        self._check_deadline()
        try:
            self._gate.admit(self._destination, calls, self.provenance)
        except Withheld as withheld:
            if not self.case:  # a plain request says what its operation needs, and an odd one does not
                self.withheld.setdefault(withheld.operation.id, withheld.gaps[0])
            raise

    def _send_aside(self, call: PlannedCall) -> Exchange:
        """Send a request that is no part of the generated case at hand. The reply has no aliases."""
        case, self.case = self.case, None
        try:
            return self.send(call).revealed()
        finally:
            self.case = case

    def _take_turn(self, calls: list[PlannedCall]) -> Turn:
        """Wait until the calls, which have one key, fit in its rate limit."""
        key, deadline = calls[0].key, self._gate.deadline
        rate = self._contract.rate if isinstance(key, str) else None
        retry = all(call.retry for call in calls)
        limiter = self._destination.rate_limiters[str(key)]
        while (turn := limiter.take(self._destination.earliest(), rate, len(calls), retry)).wait:
            if not self._gate.settings.is_deployment:
                self.sleep(turn.wait + MARGIN)
                continue
            deadline.check()
            if (told := limiter.blocked_until - self._destination.earliest()) >= deadline.left:
                raise Skip(f"the server said to wait {told:,.0f} s, which is longer than the run")
            deadline.check(turn.wait)
            self.sleep(min(turn.wait, 2) + MARGIN)  # a call that ends meanwhile may make room
        return turn

    def _back_off(self, call: PlannedCall, refusal: Exchange) -> bool:
        """Hold a key back after a 429. Returns whether waiting will help."""
        seconds = self._contract.wait_after(refusal)
        if seconds is not None:
            limiter = self._destination.rate_limiters[str(call.key)]
            limiter.blocked_until = refusal.ended + max(seconds, SHORTEST_BACKOFF)
        return seconds is not None

    def _try_again(self, call: PlannedCall, exchange: Exchange, failures: int) -> bool:
        """Whether to send a call again. If the server has said when to, this waits until then."""
        is_read = self._gate.is_read(call)
        if exchange.failure in ("timeout", "dropped", "too-large") and not exchange.streamed:
            return is_read and failures < RECURS
        if not (is_read or self._gate.settings.throwaway):
            return False
        if is_outage(exchange):
            return self._wait_out(exchange, failures)
        return failures < RECURS and (exchange.status or 0) >= 500 and self._contract.is_transient(exchange)

    def _wait_out(self, outage: Exchange, failures: int) -> bool:
        seconds = retry_after(outage) or 0
        if failures >= RECURS:
            self._down.add(outage.operation)  # or each of its requests would wait as long
        if outage.operation in self._down or seconds > LONGEST_OUTAGE or seconds >= self._gate.deadline.left:
            return False
        self.sleep(seconds + MARGIN)
        return True

    def _keep(self, exchange: Exchange, call: PlannedCall | None = None) -> None:
        exchange.source = self._task.label
        exchange.shrunk = self._task.shrunk
        exchange.case = self.case
        kept = self._gate.bodies.admit(exchange)
        self.exchanges.append(kept)
        if call:
            self._calls[exchange] = self._calls[kept] = call
        self._destination.settle()

    def _learn_from(self, call: PlannedCall, write: Write | None, exchange: Exchange) -> None:
        """Note what a reply shows to exist, to have been made or to be gone."""
        if self._writes and write:
            if self._writes.settle(write, call, exchange.revealed()):
                self._proven.add(exchange)
        elif self._writes:
            self._writes.note_read(exchange.revealed())
        if exchange.ok and not self._gate.is_read(call):
            self._created_resources.note_success(call)
            self._contract.note_made(self, exchange)
