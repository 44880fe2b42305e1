"""From histories to verdicts."""

import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from troth._gate.settings import KEY_VARIABLES, matches
from troth._registry import Api
from troth.checking._contract import Contract, Promise
from troth.checking._findings import Finding
from troth.checking.general import general_promises
from troth.history import Exchange, History
from troth.history._record import Circumstances, Gap, Outcome, Record

MOST_CAUSES = 50

Result = Literal["held", "broken", "not_exercised", "error"]


@dataclass
class Breach:
    """All the findings with one cause, and the one of them that is easiest to follow."""

    finding: Finding
    count: int = 0
    operations: set[str] = field(default_factory=set)


@dataclass
class Tally:
    witnesses: int = 0
    example: Finding | None = None  # one that held
    breaches: dict[str, Breach] = field(default_factory=dict)
    error: str = ""

    def count(self, finding: Finding) -> None:
        if finding.held:
            self.witnesses += 1
            self.example = self.example or finding
        else:
            shown = finding.evidence[:1]
            self._note(Breach(finding, 1, {each.operation for each in shown if isinstance(each, Exchange)}))

    def merge(self, other: "Tally") -> None:
        self.witnesses += other.witnesses
        self.example = self.example or other.example
        self.error = self.error or other.error
        for breach in other.breaches.values():
            self._note(breach)

    def ranked(self) -> list[tuple[str, Breach]]:
        """The causes, the easiest to follow first."""
        return sorted(self.breaches.items(), key=lambda item: _bulk(item[1].finding))

    def _note(self, new: Breach) -> None:
        if new.finding.cause in self.breaches or len(self.breaches) < MOST_CAUSES:
            known = self.breaches.setdefault(new.finding.cause, Breach(new.finding))
            known.finding = min(known.finding, new.finding, key=_bulk)
            known.count += new.count
            known.operations |= new.operations


@dataclass
class Verdict:
    promise: Promise
    tally: Tally
    gaps: list[Gap]  # why there is no witness

    @property
    def result(self) -> Result:
        if self.tally.breaches:
            return "broken"
        return "error" if self.tally.error else "held" if self.tally.witnesses else "not_exercised"


@dataclass
class Checked:
    api: Api
    record: Record
    verdicts: list[Verdict]


def promises_of(api: Api, only: Iterable[str] = ()) -> list[Promise]:
    """The general promises and the contract's own, or those of them that a glob names."""
    known = {
        promise.id: promise for promise in general_promises(api.spec, api.contract)
    } | api.contract.promises
    return [each for each in known.values() if not only or matches(only, each.id, f"{api.name}/{each.id}")]


def tally(promise: Promise, history: History) -> Tally:
    found = Tally()
    try:
        for finding in promise.judge(history):
            found.count(finding)
    except Exception:
        if any(exchange.malformed and exchange.status for exchange in history):
            # A malformed reply is reported under the general promises, and must not hide the rest.
            again = tally(promise, history.well_formed())
            again.breaches |= found.breaches
            return again
        found.error = traceback.format_exc(limit=-3)
    return found


class Judge:
    """Judges each world as its traffic ends, and adds them up."""

    def __init__(self, contract: Contract, promises: list[Promise]) -> None:
        self._contract = contract
        self.promises = promises
        self._worlds: dict[str, list[Tally]] = {}
        self.witnessed: set[str] = set()
        self.broken: set[str] = set()

    def hear(self, world: str, history: History) -> None:
        """Judge a world's whole history, in place of any earlier part of it."""
        self._worlds[world] = tallies = [tally(promise, history) for promise in self.promises]
        for promise, found in zip(self.promises, tallies, strict=True):
            if found.breaches or found.witnesses:
                (self.broken if found.breaches else self.witnessed).add(promise.id)

    def verdicts(self, circumstances: Circumstances) -> list[Verdict]:
        verdicts = []
        for index, promise in enumerate(self.promises):
            total = Tally()
            for world in sorted(self._worlds):
                total.merge(self._worlds[world][index])
            outcomes = [each for each in circumstances.outcomes if self._aims_at(each, promise)]
            total.error = total.error or next((each.error for each in outcomes if each.error), "")
            idle = not total.witnesses and not total.breaches
            verdicts.append(Verdict(promise, total, _gaps(circumstances, outcomes) if idle else []))
        return verdicts

    def _aims_at(self, outcome: Outcome, promise: Promise) -> bool:
        """Every task serves the general promises. With none of those chosen, an error must still show."""
        own = self._contract.promises
        if outcome.task.kind == "scenario" and promise.id in own:
            scenario = self._contract.scenarios.get(outcome.task.name)
            return scenario is not None and scenario.proves(promise.id)
        return promise.id not in own or (
            bool(outcome.error) and all(each.id in own for each in self.promises)
        )


def judge(api: Api, record: Record, promises: list[Promise] | None = None) -> Checked:
    hearing = Judge(api.contract, promises or promises_of(api, record.circumstances.only))
    for world, history in record.histories(api.spec):
        hearing.hear(world, history)
    return Checked(api, record, hearing.verdicts(record.circumstances))


def _gaps(circumstances: Circumstances, outcomes: list[Outcome]) -> list[Gap]:
    """What the scenario that came nearest still lacked."""
    if circumstances.mode != "check":
        return [Gap("the traffic holds no request that puts it to the test")]
    lacking = [outcome.gaps for outcome in outcomes if outcome.gaps]
    unseen = [Gap("the run's traffic did not bring it about")]
    return min(lacking, key=_effort, default=unseen)


def _effort(gaps: list[Gap]) -> tuple[bool, bool, int]:
    """A hook is the most to ask for. A missing key is named first, since nothing else helps without it."""
    flags = {gap.flag for gap in gaps}
    return "--control" in flags, KEY_VARIABLES["key"] not in flags, len(gaps)


def _bulk(finding: Finding) -> tuple[bool, int, int]:
    shrunk = all(each.source.startswith("walk shrunk") for each in finding.evidence)
    sent = sum(
        len(each.request.body) + len(each.url) for each in finding.evidence if isinstance(each, Exchange)
    )
    return not shrunk, len(finding.evidence), sent
