"""Failures that a correct server or a network may have, made to happen on request."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from troth._errors import TrothError, unknown_name
from troth._json import Json
from troth.serving._names import find_operation
from troth.spec import Operation, Spec

HEADER = "x-troth-fault"
MAX_QUEUED = 1000
LONGEST_DELAY = 3600
FRAMES_BEFORE_CUT = 2

DELAY, RESET, RESET_AFTER, CUT, SPLIT = "delay", "reset", "reset-after-commit", "stream-cut", "split-frames"
_ERROR_STATUS = re.compile("status-([45][0-9][0-9])")

# The values that may follow `=`, or a function that raises TrothError for a wrong one. None allows any.
Arguments: TypeAlias = Collection[str] | Callable[[str], object] | None


@dataclass(frozen=True)
class Fault:
    """A failure that a mock offers. `Mock.fault` makes one, and says what the fields mean."""

    name: str
    about: str
    operations: frozenset[str] = frozenset()  # none means all
    status: int | None = None  # set if the fault is simply the API's usual refusal with that status
    arguments: Arguments = None
    on_success: bool = False

    def fits(self, operation: Operation | None) -> bool:
        """Whether it can apply to a request. An error status fits operations that do not list it too."""
        if self.status:
            return operation is not None
        return not self.operations or (operation is not None and operation.id in self.operations)

    def check(self, argument: str) -> None:
        """Raise TrothError if the fault does not take this argument. It may always be left out."""
        allowed = () if self.status else self.arguments
        if not argument or allowed is None:
            return
        if callable(allowed):
            allowed(argument)
        elif not allowed:
            raise TrothError(f"The fault {self.name!r} takes no argument, and was given {argument!r}.")
        elif argument not in allowed:
            raise unknown_name(f"{self.name} argument", argument, allowed)


def delay_of(argument: str) -> float:
    try:
        seconds = float(argument or 1)
    except ValueError:
        seconds = -1
    if not 0 <= seconds <= LONGEST_DELAY:
        raise TrothError(f"A delay is from 0 to {LONGEST_DELAY} seconds, not {argument!r}.")
    return seconds


_PLAIN_NETWORK = {
    RESET: "The connection is reset before the request takes effect.",
    RESET_AFTER: "The request takes effect, and the connection is reset in place of the reply.",
    CUT: "The connection drops halfway through a body, or after two frames or messages.",
    SPLIT: "The reply arrives in pieces that end inside lines and inside characters.",
}
NETWORK = (
    Fault(
        DELAY,
        "The reply is held back for a second of real time, or for N with `delay=N`.",
        arguments=delay_of,
    ),
    *(Fault(name, about, arguments=()) for name, about in _PLAIN_NETWORK.items()),
)


def status_faults(spec: Spec) -> list[Fault]:
    """One fault for each error status that the document lists, to show to people. Any other works too."""
    listed: dict[int, set[str]] = {}
    for operation in spec.operations.values():
        for status in operation.responses:
            if status.isdecimal() and int(status) >= 400:
                listed.setdefault(int(status), set()).add(operation.id)
    return [_status_fault(status, frozenset(operations)) for status, operations in sorted(listed.items())]


def _status_fault(status: int, operations: frozenset[str] = frozenset()) -> Fault:
    return Fault(f"status-{status}", f"The request is refused with {status}.", operations, status)


@dataclass(eq=False)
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
        """Apply a fault, `name` or `name=argument`, to the next `times` requests that it fits.

        Raises TrothError for a name, an argument or an operation that could never apply.
        """
        fault, argument = self._parse(name)
        target = find_operation(self.spec, operation) if operation else None
        if target and not fault.fits(target):
            raise TrothError(f"The fault {fault.name!r} fits only {', '.join(sorted(fault.operations))}.")
        if times < 1 or len(self.queued) >= MAX_QUEUED:
            raise TrothError(f"A fault applies at least once, and at most {MAX_QUEUED} can wait.")
        self.queued.append(Queued(fault, argument, target.id if target else None, times))

    def clear(self) -> None:
        """Drop the faults that are still waiting."""
        self.queued.clear()

    def waiting(self) -> list[dict[str, Json]]:
        """The queued faults, as the control API lists them."""
        return [
            {
                "name": each.fault.name,
                "argument": each.argument,
                "operation": each.operation,
                "times": each.times,
            }
            for each in self.queued
        ]

    def named(self, name: str) -> Fault:
        """The fault of that name. Raises TrothError if there is none."""
        if name in self.known:
            return self.known[name]
        if status := _ERROR_STATUS.fullmatch(name):
            return _status_fault(int(status[1]))
        raise unknown_name("fault", name, self.known)

    def in_header(self, operation: Operation | None, header: str) -> dict[str, str]:
        """The faults that an `X-Troth-Fault` header names and that fit, with their arguments."""
        asked = [self._parse(name.strip()) for name in header.split(",") if name.strip()]
        return {fault.name: argument for fault, argument in asked if fault.fits(operation)}

    def next_for(self, operation: Operation) -> Queued | None:
        """The first queued fault that fits an operation."""
        for waiting in self.queued:
            if waiting.operation in (None, operation.id) and waiting.fault.fits(operation):
                return waiting
        return None

    def spend(self, waiting: Queued) -> dict[str, str]:
        """Use a queued fault once, and return its name with its argument."""
        waiting.times -= 1
        if not waiting.times:
            self.queued.remove(waiting)
        return {waiting.fault.name: waiting.argument}

    def put_back(self, waiting: Queued) -> None:
        """Undo `spend`, for a request on which the fault had no effect."""
        if not waiting.times:
            self.queued.insert(0, waiting)
        waiting.times += 1

    def _parse(self, text: str) -> tuple[Fault, str]:
        name, _, argument = text.partition("=")
        fault = self.named(name)
        fault.check(argument)
        return fault, argument
