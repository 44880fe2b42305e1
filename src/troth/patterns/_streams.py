"""A reply that comes as server-sent events."""

from collections.abc import Collection, Iterator, Sequence

from troth._json import Json
from troth.checking import Contract, Exchange, Finding, History, Run, equal, get_path, holds
from troth.patterns._order import grouped
from troth.patterns._pattern import Cites, Judgement, Pattern
from troth.patterns._traffic import Body, prepare
from troth.patterns._witnesses import breach
from troth.spec import media


def events_of(exchange: Exchange) -> list[str]:
    """The names of a stream's events, in order."""
    return [frame.event for frame in exchange.frames]


def joined(exchange: Exchange, event: str, field: str, by: str = "") -> dict[str, str]:
    """The text that a field of one kind of event spells out, for each value of the field `by`."""
    frames = (frame for frame in exchange.frames if frame.event == event)
    groups = grouped(frames, lambda frame: str(get_path(frame.json, by)) if by else "")
    return {
        name: "".join(str(get_path(each.json, field)) for each in group) for name, group in groups.items()
    }


class Stream(Pattern):
    """Promises about an operation that answers with server-sent events.

    Args:
        contract: The contract to add to.
        operation: The operation's id.
        switch: The field of the request's body that asks for a stream, if the reply is not always one.
        body: The body to send, without the switch, or a function that makes it.
        faults: The control API's faults after which a stream must still come to its proper end.
        proves: See `Pattern`.
    """

    def __init__(
        self,
        contract: Contract,
        operation: str,
        *,
        switch: str = "",
        body: Body = None,
        faults: Sequence[str] = (),
        proves: str = "",
    ) -> None:
        super().__init__(contract, proves=proves)
        self._operation = operation
        self._switch = switch
        self._body = body
        self._faults = faults

    def streams(self, history: History) -> list[Exchange]:
        """The successes that have at least one event."""
        return [each for each in history.of(self._operation) if each.ok and each.frames]

    def only_when_asked(self, promise: str, *, cites: Cites = (), says: str = "") -> None:
        """The reply is a stream if the `switch` is true, and JSON if it is not."""

        def judge(history: History) -> Iterator[Finding]:
            for reply in history.of(self._operation):
                if reply.ok and reply.valid and (reply.media_type or history.complete):
                    due = media.EVENT_STREAM if get_path(reply.sent, self._switch) else media.JSON
                    yield equal("the media type", reply.media_type, due, reply)

        sentence = (
            f"A result comes as server-sent events if `{self._switch}` is true, and as JSON if it is not."
        )
        self._add(promise, judge, sentence, cites, says)

    def has_events(
        self, promise: str, known: Collection[str], *, named_in: str = "", cites: Cites = (), says: str = ""
    ) -> None:
        """Every event is one of those `known` and fits its schema. Its field `named_in` repeats its name."""

        def judge(history: History) -> Iterator[Finding]:
            for stream in self.streams(history):
                named = ((frame.event, str(get_path(frame.json, named_in))) for frame in stream.frames)
                for event, name in dict.fromkeys(named):
                    if event not in known:
                        yield breach("a documented event", event, stream)
                    elif named_in and name != event:
                        yield equal(f"<{event}>.{named_in}", name, event, stream)
                yield self.shaped(stream, *known)

        repeated = f", and repeats its name in `{named_in}`" if named_in else ""
        self._add(promise, judge, f"Each event is a documented one, has its fields{repeated}.", cites, says)

    def ends_with(self, promise: str, last: str, *, cites: Cites = (), says: str = "") -> None:
        """A stream ends with its only event of this name, and is then closed."""

        def judge(history: History) -> Iterator[Finding]:
            for reply in history.of(self._operation):
                events = events_of(reply) if reply.ok else []
                if last in events:
                    after = events[events.index(last) + 1 :]
                    yield holds(not after, f"no event after {last}", after, reply)
                    if reply.failure == "timeout" and not reply.faults:
                        yield breach(f"the stream closes after {last}", "it stayed open", reply)
                elif reply.ok and reply.streamed and not reply.failure and (events or history.complete):
                    yield breach(f"{last} as the last event", events[-1:], reply)

        self._add(promise, judge, f"A stream ends with its only `{last}`, and is then closed.", cites, says)

    def survives(self, promise: str, error: str, last: str, *, cites: Cites = (), says: str = "") -> None:
        """An `error` event is not the end, and none of the `faults` cuts a stream: `last` still follows."""

        def judge(history: History) -> Iterator[Finding]:
            for reply in history.of(self._operation):
                events = events_of(reply) if reply.ok else []
                if error in events and not reply.failure:
                    yield equal("the last event", events[-1], last, reply)
                # The general promises excuse whatever follows a fault.
                injected = reply.faults and reply.faults.keys() <= set(self._faults)
                if injected and reply.ok and reply.streamed and reply.failure == "dropped":
                    yield holds(last in events, f"{last} after the failure", "a dropped stream", reply)

        self._add(promise, judge, f"An `{error}` event is not the end: `{last}` follows it.", cites, says)

    def shaped(self, stream: Exchange, *events: str) -> Finding:
        """A finding on whether a stream's events of these names fit their schemas."""
        places = [f"<{event}>" for event in events]
        flaws = [str(problem) for problem in stream.problems if problem.field and problem.field[0] in places]
        return holds(not flaws, "the fields of the event", "; ".join(flaws), stream)

    def _add(self, promise: str, judge: Judgement, sentence: str, cites: Cites, says: str) -> None:
        self.add_promise(promise, judge, sentence, cites, says)
        needs = self.effects(self._operation)

        def add(name: str, fault: str | None, needs: str) -> None:
            self.add_scenario(name, lambda run: self._listen(run, fault), promise, needs)

        add(f"stream_{self._operation}", None, needs)
        for fault in self._faults:
            add(f"stream_{self._operation}_with_{fault}", fault, f"{needs} fault:{fault}")

    def _listen(self, run: Run, fault: str | None) -> None:
        operation = run.spec.operation(self._operation)
        path = self.contract.fixtures_for(run, operation) if "{" in operation.path else {}
        switch: dict[str, Json] = {self._switch: True} if self._switch else {}
        run.send(prepare(run, self._operation, self._body, path=path, fields=switch, fault=fault))
