"""From histories to verdicts."""

import traceback
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from troth._errors import printable
from troth._gate.known import KnownFailure
from troth._gate.settings import KEY_VARIABLES, matches
from troth._registry import Api
from troth._runner.preflight import ACCOUNTS, refusals_after_expiry
from troth._runner.secrecy import findings_of, hide_secrets
from troth.checking._contract import Contract, Promise
from troth.checking._findings import Doubt, Finding
from troth.checking._general import GENERAL, general_promises
from troth.history import Exchange, History, Span, derived
from troth.history._record import Outcome, Record, RunMetadata, SkipReason
from troth.spec import Spec

MAX_CAUSES = 1000  # of one promise. Any more are counted together, so that none is lost.
FURTHER_CAUSES = "further causes"

# A reply that breaks one of these leaves nothing for the other general promises to judge.
_FUNDAMENTAL = ("no-server-error", "status-documented", "content-type-documented")
_ABOUT_TIME = ("--wait", "--max-time")

Result = Literal["held", "broken", "not_exercised", "error"]


@dataclass
class Breach:
    """All the findings with one cause, by operation. One that shows in no operation is under ""."""

    examples: dict[str, Finding] = field(default_factory=dict)  # the easiest to follow
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def finding(self) -> Finding:
        return min(self.examples.values(), key=_bulk)

    @property
    def operations(self) -> set[str]:
        return set(self.counts) - {""}

    @property
    def count(self) -> int:
        return self.counts.total()

    def add(self, operation: str, finding: Finding, count: int = 1) -> None:
        self.examples[operation] = min(self.examples.get(operation, finding), finding, key=_bulk)
        self.counts[operation] += count

    def on(self, operations: Iterable[str]) -> "Breach":
        """The part of it that shows in these operations."""
        examples = {name: self.examples[name] for name in operations}
        return Breach(examples, Counter({name: self.counts[name] for name in examples}))


@dataclass
class Tally:
    """One promise's findings, added up."""

    witnessed: Counter[str] = field(default_factory=Counter)  # by operation
    example: Finding | None = None  # one that held
    breaches: dict[str, Breach] = field(default_factory=dict)  # by cause
    doubts: Counter[Doubt] = field(default_factory=Counter)
    broken_in: set[str] = field(default_factory=set)  # the labels of tasks
    error: str = ""

    @property
    def witnesses(self) -> int:
        return self.witnessed.total()

    def count(self, finding: Finding) -> None:
        shown = finding.evidence[0] if finding.evidence else None
        operation = shown.operation if isinstance(shown, Exchange) else ""
        if finding.doubt:
            self.doubts[finding.doubt] += 1
        elif finding.held:
            self.witnessed[operation] += 1
            self.example = self.example or finding
        else:
            self._breach(finding.cause).add(operation, finding)
            self.broken_in.update(each.source for each in finding.evidence)

    def merge(self, other: "Tally") -> None:
        self.witnessed += other.witnessed
        self.doubts += other.doubts
        self.broken_in |= other.broken_in
        self.example = self.example or other.example
        self.error = self.error or other.error
        for cause, breach in other.breaches.items():
            for operation, finding in breach.examples.items():
                self._breach(cause).add(operation, finding, breach.counts[operation])

    def ranked(self) -> list[tuple[str, Breach]]:
        """The causes, the easiest to follow first."""
        return sorted(self.breaches.items(), key=lambda item: _bulk(item[1].finding))

    def is_broken_on(self, operations: Iterable[str]) -> bool:
        wanted = set(operations)
        return any(breach.counts.keys() & wanted for breach in self.breaches.values())

    def _breach(self, cause: str) -> Breach:
        if cause not in self.breaches and len(self.breaches) >= MAX_CAUSES:
            cause = FURTHER_CAUSES
        return self.breaches.setdefault(cause, Breach())


@dataclass
class Verdict:
    """What a run makes of one promise. The last three fields are for one that was not exercised."""

    promise: Promise
    tally: Tally
    gaps: list[SkipReason]  # why it was not
    remedy: str = ""  # what to do, where the gaps name no option
    blocked_by: list[str] = field(default_factory=list)  # the broken promises that are the cause

    @property
    def result(self) -> Result:
        if self.tally.breaches:
            return "broken"
        if self.tally.error:
            return "error"
        if not self.tally.witnesses or any(doubt.prevents_pass for doubt in self.tally.doubts):
            return "not_exercised"
        return "held"


@dataclass
class Checked:
    """One API's traffic, and the verdicts on it."""

    api: Api
    record: Record
    verdicts: list[Verdict]


def promises_of(api: Api, only: Iterable[str] = ()) -> list[Promise]:
    """The general promises and the contract's own, or those of them that a glob names."""
    general = {promise.id: promise for promise in general_promises(api.spec, api.contract)}
    promises = (general | api.contract.promises).values()
    return [each for each in promises if not only or matches(only, each.id, f"{api.name}/{each.id}")]


def tally(promise: Promise, history: History) -> Tally:
    """Judge one promise on one history."""
    found, expired = Tally(), _after_expiry(history)
    try:
        for finding in findings_of(promise, history):
            if not expired or expired.isdisjoint(finding.evidence):
                found.count(finding)
    except Exception:
        if any(exchange.malformed and exchange.status for exchange in history):
            # A malformed reply is reported under the general promises, and must not hide the rest.
            again = tally(promise, history.well_formed())
            again.breaches |= found.breaches
            return again
        found.error = hide_secrets(traceback.format_exc(limit=-3), history)
    return found


def judge(api: Api, record: Record, promises: list[Promise] | None = None) -> Checked:
    """Judge a whole record: on these promises, or else on those that its run selected."""
    arbiter = Judge(api.contract, promises or promises_of(api, record.metadata.only))
    for world, history in record.histories(api.spec):
        arbiter.evaluate(world, history)
    return Checked(api, record, arbiter.verdicts(record.metadata))


class Judge:
    """Judges each world as its traffic ends, and adds them up."""

    def __init__(self, contract: Contract, promises: list[Promise]) -> None:
        self._contract = contract
        self.promises = promises
        self.witnessed: set[str] = set()
        self.broken: set[str] = set()
        self._worlds: dict[str, list[Tally]] = {}
        self._spec: Spec | None = None  # known once there is traffic
        self._started: set[str] = set()  # the labels of the tasks that sent something
        self._setbacks: dict[str, Exchange] = {}  # by task, its last exchange that was no sound success

    def evaluate(self, world: str, history: History) -> None:
        """Judge a world's whole history, in place of any earlier part of it."""
        self._spec = history.spec
        self._started.update(each.source for each in history)
        self._setbacks |= {each.source: each for each in history if _is_setback(each)}
        self._worlds[world] = [tally(promise, history) for promise in self.promises]
        for promise, found in zip(self.promises, self._worlds[world], strict=True):
            if found.breaches:
                self.broken.add(promise.id)
            elif found.witnesses:
                self.witnessed.add(promise.id)

    def has_new_breach(self, api: str, known: Sequence[KnownFailure]) -> bool:
        """Whether a breach so far is one that no known failure accepts."""
        shown = (
            (f"{api}/{promise.id}", operation, printable(cause))
            for tallies in self._worlds.values()
            for promise, found in zip(self.promises, tallies, strict=True)
            for cause, breach in found.breaches.items()
            for operation in breach.counts
        )
        return not all(
            any(entry.promise == promise and entry.accepts(operation, cause) for entry in known)
            for promise, operation, cause in shown
        )

    def verdicts(self, metadata: RunMetadata) -> list[Verdict]:
        verdicts = []
        for index, promise in enumerate(self.promises):
            total = Tally()
            for world in sorted(self._worlds):
                total.merge(self._worlds[world][index])
            errors = (each.error for each in metadata.outcomes if each.error and self._serves(each, promise))
            total.error = total.error or next(errors, "")
            verdicts.append(Verdict(promise, total, []))
        broken = {each.promise.id: each.tally for each in verdicts if each.result == "broken"}
        for verdict in verdicts:
            if verdict.result == "not_exercised":
                verdict.gaps, verdict.remedy, blocked_by = self._explain(verdict, metadata, broken)
                verdict.blocked_by = list(blocked_by)
        return verdicts

    def _serves(self, outcome: Outcome, promise: Promise) -> bool:
        """Every task serves the general promises. With none of those chosen, an error must still show."""
        own = self._contract.promises
        if promise.id not in own:
            return True
        if outcome.task.kind == "scenario":
            scenario = self._contract.scenarios.get(outcome.task.name)
            return scenario is not None and scenario.proves(promise.id)
        return bool(outcome.error) and all(each.id in own for each in self.promises)

    def _explain(self, verdict: Verdict, metadata: RunMetadata, broken: Mapping[str, Tally]) -> "_SkipCauses":
        """Why a promise has no verdict."""
        promise, doubts = verdict.promise, list(verdict.tally.doubts)
        if doubts := [each for each in doubts if each.prevents_pass] or doubts:
            return _SkipCauses([SkipReason(each.reason) for each in doubts[:3]], doubts[0].remedy)
        if promise.id in GENERAL and promise.id not in self._contract.promises:
            return self._explain_general(promise.id, metadata, broken)
        if metadata.mode != "check":
            return _SkipCauses(
                [SkipReason("the traffic holds no request that puts it to the test")], _RECORD_MORE
            )
        served = [each for each in metadata.outcomes if self._serves(each, promise)]
        return self._explain_scenarios(served, metadata, broken)

    def _explain_general(
        self, name: str, metadata: RunMetadata, broken: Mapping[str, Tally]
    ) -> "_SkipCauses":
        general, spec = GENERAL[name], self._spec
        unseen = [SkipReason(general.unseen)]
        outcomes = metadata.outcomes
        if spec:
            concerned = {each.id for each in spec.operations.values() if general.applies_to(each)}
            blockers = [
                each for each in _FUNDAMENTAL if each in broken and broken[each].is_broken_on(concerned)
            ]
            if blockers:
                return _SkipCauses(unseen, blocked_by=blockers)
            generated = (each for each in outcomes if each.task.kind == "generated")
            outcomes = [each for each in generated if each.task.name in concerned]
            if not general.needs_bad_requests:  # one plain request will do, which may take fewer options
                withheld = metadata.withheld
                outcomes = [Outcome(each.task, withheld.get(each.task.name, each.gaps)) for each in outcomes]
        if metadata.mode != "check":
            return _SkipCauses(unseen, _RECORD_MORE)
        if not outcomes:
            return _SkipCauses([SkipReason("the run sent no generated requests")], "Let the search run.")
        if nearest := _nearest(outcomes, self._started):
            return _SkipCauses(_with_figures(nearest.gaps, metadata), _CHECK_AGAIN)
        return _SkipCauses(
            unseen, "See why its operations did not succeed. --set NAME=VALUE gives them real values."
        )

    def _explain_scenarios(
        self, outcomes: list[Outcome], metadata: RunMetadata, broken: Mapping[str, Tally]
    ) -> "_SkipCauses":
        if not outcomes and metadata.interrupted:
            return _SkipCauses([SkipReason("the run was interrupted")], _CHECK_AGAIN)
        if not outcomes:
            reason = SkipReason("no scenario is aimed at it, and no other request put it to the test")
            return _SkipCauses([reason], "Add a scenario that proves it to the contract.")
        nearest = _nearest(outcomes, self._started)
        lacks_option = nearest and any(gap.flag and gap.flag not in _ABOUT_TIME for gap in nearest.gaps)
        # A scenario that ran to its end lacked no option, so what broke in it comes first.
        suspects = [each for each in outcomes if not each.gaps or (each is nearest and not lacks_option)]
        blockers = sorted({name for each in suspects for name in self._blockers(each.task.label, broken)})
        if nearest and not (lacks_option and blockers):
            return _SkipCauses(_with_figures(nearest.gaps, metadata), _CHECK_AGAIN, blockers)
        label = suspects[0].task.label
        reason = SkipReason(f"{label} ran, but no reply was a case of this promise")
        if setback := self._setbacks.get(label):
            reason = SkipReason(f"{reason}; its last failure was {setback.operation} {_outcome(setback)}")
        return _SkipCauses(
            [reason], "Look at that scenario's requests in history.har: it may need more data.", blockers
        )

    def _blockers(self, task: str, broken: Mapping[str, Tally]) -> list[str]:
        """The promises that broke in a task, and can be why it got no further."""
        setback = self._setbacks.get(task)
        return [
            name
            for name, found in broken.items()
            if task in found.broken_in
            if (found.is_broken_on([setback.operation]) if setback else name in self._contract.promises)
        ]


class _SkipCauses(NamedTuple):
    gaps: list[SkipReason]
    remedy: str = ""
    blocked_by: Iterable[str] = ()


_RECORD_MORE = "Record traffic in which it comes up, or let `troth check` make some."
_CHECK_AGAIN = "Put that right, and check again."


@derived
def _after_expiry(history: History) -> set[Span]:
    """The refusals of a key that has stopped working. They say nothing about the server."""
    return {each for role in ACCOUNTS for each in refusals_after_expiry(history.spec, role, history)}


def _is_setback(exchange: Exchange) -> bool:
    return exchange.malformed or exchange.status is None or exchange.status >= 400


def _outcome(exchange: Exchange) -> str:
    if exchange.ok:
        return "with a reply that the document does not describe"
    return f"with status {exchange.status}" if exchange.status else "with no reply"


def _nearest(outcomes: list[Outcome], started: set[str]) -> Outcome | None:
    """Of the tasks that lacked something, the one that is easiest to supply."""

    def effort(outcome: Outcome) -> tuple[bool, bool, bool, int]:
        # A control API is the most to ask for. A missing key comes first, as nothing else helps without it.
        flags = {gap.flag for gap in outcome.gaps}
        # One that never began may also lack whatever stopped another on the way.
        unstarted = outcome.task.label not in started
        return "--control" in flags, KEY_VARIABLES["key"] not in flags, unstarted, len(outcome.gaps)

    return min((each for each in outcomes if each.gaps), key=effort, default=None)


def _with_figures(gaps: list[SkipReason], metadata: RunMetadata) -> list[SkipReason]:
    """Say how much time and budget the run had, and how much to try next."""
    seconds, budget = max(round(metadata.seconds), 1), metadata.budget or 0
    figures = {
        "--max-time": SkipReason(
            f"more time than this run's {seconds:,} s", "--max-time", str(max(3 * seconds, 60))
        ),
        "--budget": SkipReason(f"a larger budget than {budget}", "--budget", str(max(2 * budget, 25))),
    }
    return [figures.get(gap.flag, gap) for gap in gaps]


def _bulk(finding: Finding) -> tuple[bool, int, bool, int]:
    """How hard a finding is to follow. A missing credential would look like part of the cause."""
    shrunk = all(each.shrunk for each in finding.evidence)
    exchanges = [each for each in finding.evidence if isinstance(each, Exchange)]
    uninvited = any(each.credential in ("none", "bogus") for each in exchanges)
    sent = sum(len(each.request.body) + len(each.url) for each in exchanges)
    return not shrunk, len(finding.evidence), uninvited, sent
