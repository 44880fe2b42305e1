"""What a scenario makes its traffic with."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from random import Random
from typing import Any, TypeVar
from uuid import uuid4

from troth._gate.calls import Call, Key, call_to
from troth._gate.destinations import Site
from troth._gate.needs import Unmet
from troth._json import Json
from troth.checking._control import Stagehand
from troth.checking._sockets import Socket
from troth.checking.gate import Gate
from troth.checking.general import RECURS
from troth.checking.removals import Removal
from troth.history import Exchange
from troth.history._exchange import FAULT
from troth.history._record import Gap
from troth.spec._wire.serialize import write_request

T = TypeVar("T")

MOST_WAITS = 8  # for a rate limit, on one call


class Run(Stagehand):
    """A scenario sees secrets as aliases. An alias that it sends becomes the secret again."""

    def __init__(self, gate: Gate, site: Site, source: str, seed: int) -> None:
        super().__init__(gate, site, source)
        self.spec = gate.spec
        self.values = gate.means.values
        self.has_own_world = gate.means.worlds
        self.random = Random(f"{seed} {source}")
        self.exchanges: list[Exchange] = []
        self._calls: dict[Exchange, Call] = {}
        self._owned: set[str] = set()
        self._made: dict[str, Removal | None] = {}  # by description
        self._open = ExitStack()
        self._cleaning = False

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
        patient: bool = True,
        timeout: float | None = None,
        **variables: Json,
    ) -> Call:
        """A call that is not sent yet. Other keywords fill the path. A body of bytes goes as it is."""
        found = self.spec.operation(operation)
        self._need_faults(fault)
        all_headers = {**(headers or {}), FAULT: fault}
        filled = {**(path or {}), **variables}
        request = write_request(found, filled, query or {}, all_headers, body, media_type, cookies)
        return Call(request, found, key, patient=patient, timeout=timeout)

    def call(self, operation: str, body: Json = None, /, **options: Any) -> Exchange:
        """Send a call, with the options of `prepare`, and return whatever came of it."""
        return self.send(self.prepare(operation, body, **options))

    def must(self, operation: str, body: Json = None, /, **options: Any) -> Exchange:
        """As `call`, but the scenario ends here unless the reply is a 2xx."""
        exchange = self.call(operation, body, **options)
        if not exchange.ok or exchange.failure:
            raise Unmet(
                f"{operation} answered {exchange.failure or exchange.status}, where a success was needed"
            )
        return exchange

    def send(self, call: Call) -> Exchange:
        """A patient call waits out a 429. After bad luck it is sent again only where that can do no harm."""
        failures = 0
        for _ in range(MOST_WAITS):
            [exchange] = self.together(call)
            if not call.patient or exchange.faults:
                break
            if exchange.status == 429:
                if (seconds := self._gate.contract.wait_after(exchange)) is None:
                    break
                self._site.turns[str(call.key)].blocked_until = exchange.ended + max(seconds, 0.2)
            elif (failures := failures + 1) >= RECURS or not self._worth_repeating(call, exchange):
                break
        return exchange

    def together(self, *calls: Call) -> list[Exchange]:
        """Open a connection for each call, then release them all at once. None is sent again."""
        slots = [
            self._take_turn([each for each in calls if each.key == key]) for key in {c.key for c in calls}
        ]
        try:
            self._check_pulse()
            self._gate.admit(self._site, calls, self._owned)
            exchanges = self._gate.send(self._site, calls, self._cleaning)
        finally:
            for slot in slots:
                slot[0] = self._site.latest()
        for call, exchange in zip(calls, exchanges, strict=True):
            self._keep(exchange, call)
        return exchanges

    def start(self, call: Call) -> Future[Exchange]:
        """Send a call while the scenario goes on."""
        return self._open.enter_context(ThreadPoolExecutor(1)).submit(self.send, call)

    def repeat(self, exchange: Exchange, fault: bool = False) -> Exchange:
        """Send the very same request again, without its fault unless asked."""
        call = self._calls[exchange]
        headers = {name: value for name, value in call.request.headers.items() if fault or name != FAULT}
        return self.send(replace(call, request=replace(call.request, headers=headers)))

    def fetch(self, url: str, *, key: Key = None, headers: Mapping[str, str] | None = None) -> Exchange:
        """GET a URL from a reply. A bare path is taken as relative to the API's base."""
        return self.send(call_to(self.spec, self._site.url, url, key, headers))

    def connect(
        self, url: str, *, subprotocol: str = "", key: Key = None, fault: str | None = None
    ) -> Socket:
        """Open a WebSocket at a URL from a reply. It enters the history when it is closed."""
        self._need_faults(fault)
        call = call_to(self.spec, self._site.url, url, key, {FAULT: fault} if fault else None)
        self._check_pulse()
        self._gate.admit(self._site, [call], self._owned)
        return self._open.enter_context(Socket(self._gate, self._site, call, subprotocol, self._keep))

    # Time.

    def sleep(self, seconds: float) -> None:
        """Let time pass. On the run's own mock the clock is moved instead."""
        if self._gate.means.settings.url is None:
            self._check_pulse()
            self.advance(seconds)
        else:
            self._gate.pulse.sleep(seconds)

    def until(self, condition: Callable[[], T | None], within: float = 120, every: float = 0.15) -> T:
        """Try, less and less often, until the condition gives something true, and return that."""
        within = self._gate.means.settings.wait or self._gate.pulse.patience(within)
        deadline = self._site.earliest() + within
        while not (result := condition()):
            if self._site.earliest() > deadline:
                self._gate.pulse.vain_waits += bool(self._gate.means.settings.url)
                raise Unmet(Gap(f"what a scenario waited for took over {within:g} s", "--wait", "SECONDS"))
            self.sleep(every)
            every = min(every * 1.3, max(every, 5))
        return result

    # What the run makes.

    def uuid(self) -> str:
        """A value that no server has seen, even under the same seed: for a key, or an id of nothing."""
        fresh = str(uuid4())
        self.own(fresh)
        return fresh

    def made(self, kind: str, name: Json, remove: Call | None = None, visible: bool = True) -> None:
        """Note something that the run created. Only such things can be deleted, and they are at the end.

        Unless it is sure to be `visible` to the credential of `remove`, a 404 does not show that it is gone.
        """
        if name is None:
            self._made[f"{kind} with no id in the reply"] = None
            return
        self.own(name)
        self._made[f"{kind} {name}"] = Removal(remove, len(self._calls), visible) if remove else None

    def own(self, name: Json) -> None:
        """Note a key under which there is nothing but what the run puts there, so that it may be deleted."""
        self._owned.add(str(name))

    def owns(self, name: Json) -> bool:
        return str(name) in self._owned

    def gone(self, kind: str, name: Json) -> None:
        """Note that something which the run made needs no removing any more."""
        self._made.pop(f"{kind} {name}", None)

    def finish(self) -> list[str]:
        """Close what is open and remove what was made. Returns what is left behind."""
        with suppress(Unmet):
            self._open.close()
        if self.has_own_world:
            return []  # it all goes with the world
        self._cleaning = True
        self._put_settings_back()
        made = reversed(list(self._made.items()))
        return [what for what, removal in made if not (removal and removal.see_to(self._calls, self.send))]

    def _check_pulse(self) -> None:
        if not self._cleaning:
            self._gate.pulse.check()

    def _take_turn(self, calls: list[Call]) -> list[float]:
        key = calls[0].key
        rate = self._gate.contract.rate if isinstance(key, str) else None
        patient = all(call.patient for call in calls)
        turns = self._site.turns[str(key)]
        while not isinstance(slot := turns.take(self._site.earliest(), rate, len(calls), patient), list):
            self._gate.pulse.check(slot if self._gate.means.settings.url else 0)
            self.sleep(min(slot, 2) + 0.05 if self._gate.means.settings.url else slot + 0.05)
        return slot

    def _worth_repeating(self, call: Call, exchange: Exchange) -> bool:
        harmless = self._gate.effects(call) == {"read"}
        if exchange.failure in ("timeout", "dropped", "too-large") and not exchange.streamed:
            return harmless
        passing = (exchange.status or 0) >= 500 and self._gate.contract.is_passing(exchange)
        return passing and (harmless or self._gate.means.settings.throwaway)

    def _keep(self, exchange: Exchange, call: Call | None = None) -> None:
        exchange.source = self._source
        self.exchanges.append(exchange)
        self._site.settle()
        if call:
            self._calls[exchange] = call
            if exchange.ok and self._gate.effects(call) != {"read"}:
                self._gate.contract.note_made(self, exchange)
