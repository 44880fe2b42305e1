"""The proxy's history, judged as it grows and kept within bounds."""

import asyncio
import time
from collections.abc import Callable, Iterable
from itertools import count
from urllib.parse import urlsplit

from troth._gate.transport import now
from troth._proxy.in_flight import InFlightExchange
from troth._registry import Api
from troth._runner.judging import Checked, Tally, Verdict, judge, tally
from troth.checking._contract import Promise
from troth.history import Exchange
from troth.history._links import Links
from troth.history._record import Record, RunMetadata
from troth.history._recorder import Recorder
from troth.history._redaction import Redactor

# Past either, the older half is judged for good and forgotten.
MAX_EXCHANGES = 20_000
MAX_BYTES = 64 * 2**20
CONTEXT = 1000  # earlier exchanges that are judged again beside the new ones
PAUSE = 0.2  # seconds between two hearings, and at least four times as long as the last one took
MAX_LINKS = 10_000


class LiveHistory:
    def __init__(
        self,
        api: Api,
        promises: list[Promise],
        metadata: RunMetadata,
        clock: Callable[[], float] = now,
        secret_names: Iterable[str] = (),
    ) -> None:
        self.url, self.clock = metadata.url, clock
        self.forgotten = 0
        self._api, self._promises = api, promises
        self._record = Record(api.name, metadata)
        self._recorder = Recorder(api.spec, Redactor([*api.contract.secret_fields, *secret_names]))
        metadata.values = self._recorder.public_values(metadata.values)
        self._links = Links(MAX_LINKS)
        self._numbers = count(1)
        self._open: set[InFlightExchange] = set()
        self._past = [Tally() for _ in promises]
        self._bytes = self._heard = 0
        metadata.started = clock()

    def open(self, passage: InFlightExchange) -> None:
        """Only the API's own traffic is kept: its operations, and the URLs that its replies hand out."""
        exchange = passage.exchange
        request = passage.exchange.request
        base = urlsplit(self.url).path.rstrip("/")
        found = self._api.spec.route(request.method, request.path, request.query, base)
        followed = request.method == "GET" and exchange.url in self._links
        if (found or followed) and "access-control-request-method" not in request.headers:
            exchange.operation = found.operation.id if found else ""
            request.path = found.path if found else request.path.removeprefix(base)
            exchange.number = next(self._numbers)
            self._open.add(passage)

    def close(self, passage: InFlightExchange) -> None:
        if passage in self._open:
            self._open.remove(passage)
            raw = passage.so_far(self.clock())
            self._links.note(raw)
            if self._is_full(2):  # the judging cannot keep up, and a recording with gaps is still sound
                self.forgotten += 1
            elif raw.status != 101 or "websocket" in raw.headers.get("upgrade", "").lower():
                self._record.exchanges.append(self._recorded(raw))
                self._bytes += _size(self._record.exchanges[-1])

    async def watch(self, tell: Callable[[Verdict], None]) -> None:
        """Tell of each promise that the latest traffic breaks, open streams and sockets included."""
        pause, progress = PAUSE, 0
        while True:
            await asyncio.sleep(pause)
            began, kept = time.monotonic(), self._record.exchanges
            flowing = [each for each in self._open if each.messages or each.exchange.streamed]
            before = progress
            progress = sum(len(each.messages) + len(each.received) for each in flowing)
            if self._heard < len(kept) or progress != before:
                latest = kept[max(self._heard - CONTEXT, 0) :]
                self._heard = len(kept)
                for verdict in await asyncio.to_thread(self._breaches, latest, flowing):
                    tell(verdict)
            if self._is_full(1):
                await self._forget_older_half()
            pause = PAUSE if self._is_full(1) else max(PAUSE, 4 * (time.monotonic() - began))

    def checked(self) -> Checked:
        """The verdicts on all that has passed."""
        record = self._record
        record.metadata.seconds = self.clock() - record.metadata.started
        record.exchanges.sort(key=lambda each: each.number)
        self._recorder.hide_in_hindsight(record.exchanges)
        checked = judge(self._api, record, self._promises)
        for verdict, past in zip(checked.verdicts, self._past, strict=True):
            verdict.tally.merge(past)
            verdict.gaps = verdict.gaps if verdict.result == "not_exercised" else []
        return checked

    def _recorded(self, raw: Exchange) -> Exchange:
        if self._recorder.is_anonymous(raw.request) and not self._record.metadata.certified:
            raw.credential = "none"
        return self._recorder.record(raw, routed=bool(raw.operation))

    def _tallies(self, exchanges: Iterable[Exchange]) -> list[Tally]:
        history = self._record.history(self._api.spec, list(exchanges), [])
        return [tally(promise, history) for promise in self._promises]

    def _breaches(self, kept: list[Exchange], flowing: list[InFlightExchange]) -> list[Verdict]:
        partial = [self._recorded(each.so_far(self.clock())) for each in flowing]
        verdicts = zip(self._promises, self._tallies([*kept, *partial]), strict=True)
        return [Verdict(promise, found, []) for promise, found in verdicts if found.breaches]

    async def _forget_older_half(self) -> None:
        whole = list(self._record.exchanges)
        older = whole[: (len(whole) + 1) // 2]
        found = await asyncio.to_thread(lambda: (self._tallies(older), self._tallies(whole)))
        for past, own, wider in zip(self._past, *found, strict=True):
            own.breaches = wider.breaches | own.breaches  # one may lie across the cut
            past.merge(own)
        del self._record.exchanges[: len(older)]
        self._heard = max(self._heard - len(older), 0)
        self._bytes -= sum(map(_size, older))
        self.forgotten += len(older)
        self._recorder.redactor.forget_older()

    def _is_full(self, times: int) -> bool:
        return len(self._record.exchanges) > times * MAX_EXCHANGES or self._bytes > times * MAX_BYTES


def _size(exchange: Exchange) -> int:
    texts = [exchange.url, *exchange.request.headers.values(), *exchange.headers.values()]
    messages = sum(200 + len(each.text or "") for each in exchange.messages)
    size = sum(map(len, texts)) + len(exchange.request.body) + len(exchange.body or b"") + messages
    return 2 * size if exchange.original else size
