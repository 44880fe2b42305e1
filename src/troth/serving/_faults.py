"""Legal bad luck, on request."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from troth._errors import TrothError, unknown
from troth.spec import Operation, Spec

HEADER = "x-troth-fault"
MOST_QUEUED = 1000
LONGEST_DELAY = 3600
FRAMES_BEFORE_CUT = 2

DELAY, RESET, RESET_AFTER, CUT, SPLIT = "delay", "reset", "reset-after-commit", "stream-cut", "split-frames"


@dataclass(frozen=True)
class Fault:
    name: str
    about: str
    operations: frozenset[str] = frozenset()  # none means all
    status: int | None = None  # set if the fault is simply the API's usual refusal with that status

    def fits(self, operation: Operation | None) -> bool:
        return not self.operations or (operation is not None and operation.id in self.operations)


NETWORK = (
    Fault(DELAY, "The reply is held back for a second of real time, or for N with `delay=N`."),
    Fault(RESET, "The connection is reset before the request takes effect."),
    Fault(RESET_AFTER, "The request takes effect, and the connection is reset in place of the reply."),
    Fault(CUT, "The connection drops halfway through a body, or after two frames or messages."),
    Fault(SPLIT, "The reply arrives in pieces that end inside lines and inside characters."),
)


def status_faults(spec: Spec) -> list[Fault]:
    """One fault for each error status that the document lists."""
    listed: dict[int, set[str]] = {}
    for operation in spec.operations.values():
        for status in operation.responses:
            if status.isdecimal() and int(status) >= 400:
                listed.setdefault(int(status), set()).add(operation.id)
    return [
        Fault(f"status-{status}", f"The request is refused with {status}.", frozenset(operations), status)
        for status, operations in sorted(listed.items())
    ]


@dataclass
class Queued:
    fault: Fault
    argument: str
    operation: str | None
    times: int


@dataclass
class Faults:
    """The faults that one world offers, and those that wait for a request."""

    known: Mapping[str, Fault]
    spec: Spec
    queued: list[Queued] = field(default_factory=list)

    def add(self, name: str, operation: str | None = None, times: int = 1) -> None:
        """Apply a fault, `name` or `name=argument`, to the next requests that it fits."""
        fault, argument = self._parse(name)
        if operation and not fault.fits(self.spec.operation(operation)):
            raise TrothError(f"The fault {fault.name!r} fits only {', '.join(sorted(fault.operations))}.")
        if times < 1 or len(self.queued) >= MOST_QUEUED:
            raise TrothError(f"A fault applies at least once, and at most {MOST_QUEUED} can wait.")
        self.queued.append(Queued(fault, argument, operation, times))

    def clear(self) -> None:
        self.queued.clear()

    def take(self, operation: Operation | None, header: str) -> dict[str, str]:
        """One request's faults with their arguments: those in its header, or else the first queued one."""
        if header:
            asked = [self._parse(name.strip()) for name in header.split(",") if name.strip()]
            return {fault.name: argument for fault, argument in asked if fault.fits(operation)}
        for waiting in self.queued:
            if operation and waiting.operation in (None, operation.id) and waiting.fault.fits(operation):
                waiting.times -= 1
                if not waiting.times:
                    self.queued.remove(waiting)
                return {waiting.fault.name: waiting.argument}
        return {}

    def _parse(self, text: str) -> tuple[Fault, str]:
        name, _, argument = text.partition("=")
        if name not in self.known:
            raise unknown("fault", name, self.known)
        if name == DELAY:
            delay_of(argument)
        return self.known[name], argument


def delay_of(argument: str) -> float:
    try:
        seconds = float(argument or 1)
    except ValueError:
        seconds = -1
    if not 0 <= seconds <= LONGEST_DELAY:
        raise TrothError(f"A delay is from 0 to {LONGEST_DELAY} seconds, not {argument!r}.")
    return seconds
