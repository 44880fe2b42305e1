"""The shape of `report.json`."""

from typing import Literal

from msgspec import Struct

from troth.history._record import SkipReason

FORMAT = 1  # a new field keeps the number, and so must have a default
CAUSE_NAMING = 2  # raise it when the same fault would get another `cause`

Standing = Literal["held", "broken", "known", "stale", "not_exercised", "error"]
Reach = Literal["succeeded", "refused", "withheld", "excluded", "untried"]


class Message(Struct):
    """One message on a socket."""

    at: float
    sender: str
    text: str


class Evidence(Struct, kw_only=True, omit_defaults=True):
    """An exchange, or something that the control API did. Long bodies are cut."""

    number: int
    summary: str
    started: float
    ended: float
    staging: bool = False
    operation: str = ""
    caller: str | None = None
    method: str = ""
    url: str = ""
    request_headers: dict[str, str] = {}
    request_body: str = ""
    status: int | None = None
    headers: dict[str, str] = {}
    body: str = ""
    messages: list[Message] = []
    sender: str = ""  # the caller in words, such as "the other account"
    request_facts: list[str] = []  # what is notable in the request, such as a condition or a very long value
    reply_facts: list[str] = []


class Excerpt(Struct):
    """The offending value, with the text around it. It is empty where no one value is at fault."""

    place: str
    before: str
    value: str
    after: str


class Breach(Struct, kw_only=True):
    """One cause, however many exchanges and operations show it. The first evidence is where it shows."""

    cause: str
    count: int
    operations: list[str]
    expected: str
    actual: str
    field: str
    evidence: list[Evidence]
    excerpt: Excerpt | None = None
    context: list[Evidence] = []  # what the same task did around the evidence, without bodies
    known: str = ""  # its reason in the known-failures file, if that accepts it
    errata: bool = False  # only the errata make it a breach, and the vendor's own document does not
    curl: str = ""  # sends the request again, if the breach rests on one alone
    variables: dict[str, str] = {}  # what to set for that command, each with its meaning


class PromiseReport(Struct, kw_only=True):
    """A promise and its verdict. `known` is its reason, if the known failures accept all its breaches."""

    id: str
    api: str
    topic: str
    sentence: str
    cites: list[str]
    verdict: Literal["held", "broken", "not_exercised", "error"]
    witnesses: int
    example: list[Evidence] = []  # of one witness
    breaches: list[Breach] = []
    missing: list[SkipReason] = []
    error: str = ""
    reproduce: str = ""
    required: bool = False
    known: str = ""
    known_whole: bool = False  # it is listed with no operation or cause, so a new breach is accepted too
    stale: list[str] = []  # its known failures, by operation and cause, that no longer show
    witnessed: dict[str, int] = {}  # by operation
    unjudged: list[str] = []  # what it is about, and could not be judged on
    remedy: str = ""  # how to get it exercised
    blocked_by: list[str] = []  # the broken promises that kept it from being exercised
    replay: str = ""  # a command that writes the file which `reproduce` names
    variables: dict[str, str] = {}  # what to set for `reproduce`, each with its meaning

    @property
    def standing(self) -> Standing:
        """The verdict in the light of the known failures. A listed promise that held is `stale`."""
        if self.verdict == "broken" and not self.known:
            return "broken"
        if self.stale or (self.known and self.verdict == "held"):
            return "stale"
        return "known" if self.verdict == "broken" else self.verdict

    @property
    def operations(self) -> set[str]:
        """Those on which it was put to the test."""
        return {*self.witnessed, *(name for breach in self.breaches for name in breach.operations)}

    @property
    def new_breaches(self) -> list[Breach]:
        """Those that no known failure accepts."""
        if self.known:
            return []
        return [breach for breach in self.breaches if not breach.known]


class OperationReport(Struct, kw_only=True):
    """How far a run got with one operation, and how many of its replies had each status."""

    id: str
    method: str
    path: str
    documented: dict[str, int]
    undocumented: dict[str, int]
    reach: Reach = "untried"  # `refused` is any that was sent and never succeeded
    reason: str = ""  # why it never succeeded
    refusal: str = ""  # the server's most common refusal, with its status


class RunReport(Struct, kw_only=True):
    """How one API's traffic came about. `url` is empty for troth's own mock."""

    api: str
    title: str
    document_version: str
    document_sha256: str
    mode: Literal["check", "audit", "proxy"]
    url: str
    started: str
    seconds: float
    seed: int | None
    allow: list[str]
    budget: int | None
    spent: int
    disposable: bool
    control: bool
    interrupted: bool
    exchanges: int
    operations: list[OperationReport]
    left: list[str]  # what the run made and could not remove
    only: list[str] = []
    deselected: int = 0  # the promises that `only` left out
    min_coverage: float | None = None
    flaws: list[str] = []  # of the document: what troth had to mend, or could not read
    obstacle: str = ""  # why the run tested too little to give a result, such as a key that expired
    wrong_url: bool = False  # the obstacle is that the replies were not the API's, so no breach counts
    recordings: list[str] = []  # the files of an audit
    notes: list[str] = []  # sentences on what was left out of the traffic

    def reaching(self, *reaches: Reach) -> list[OperationReport]:
        return [operation for operation in self.operations if operation.reach in reaches]

    @property
    def coverage(self) -> float:
        """The percentage of the operations, apart from the excluded ones, that got a success."""
        selected = len(self.operations) - len(self.reaching("excluded"))
        if not selected:
            return 0
        return 100 * len(self.reaching("succeeded")) / selected


class Report(Struct, kw_only=True):
    """What troth writes to report.json. Readers should ignore fields that they do not know."""

    format: int
    troth: str
    runs: list[RunReport]
    promises: list[PromiseReport]
    cause_naming: int = 1  # two reports' causes can be compared only if this is the same
    stopped: str = ""  # why the command ended before it could judge anything

    def having(self, *standings: Standing) -> list[PromiseReport]:
        return [promise for promise in self.promises if promise.standing in standings]

    def promises_of(self, run: RunReport) -> list[PromiseReport]:
        return [promise for promise in self.promises if promise.api == run.api]
