"""The shape of `report.json`."""

from typing import Literal

from msgspec import Struct

from troth.history._record import Gap

FORMAT = 1  # a new field keeps the number, and so must have a default

Standing = Literal["held", "broken", "known", "stale", "not_exercised", "error"]


class Message(Struct):
    """One message on a socket."""

    at: float
    sender: str
    text: str


class Evidence(Struct, kw_only=True, omit_defaults=True):
    """An exchange, or something that the staging hook did. Long bodies are cut."""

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


class PromiseReport(Struct, kw_only=True):
    """A promise and its verdict. `known` is its reason in the known-failures file, if it is listed."""

    id: str
    api: str
    topic: str
    sentence: str
    cites: list[str]
    verdict: Literal["held", "broken", "not_exercised", "error"]
    witnesses: int
    example: list[Evidence] = []  # of one witness
    breaches: list[Breach] = []
    missing: list[Gap] = []
    error: str = ""
    reproduce: str = ""
    required: bool = False
    known: str = ""

    @property
    def standing(self) -> Standing:
        """The verdict in the light of the known failures. A listed promise that held is `stale`."""
        if self.known and self.verdict in ("broken", "held"):
            return "known" if self.verdict == "broken" else "stale"
        return self.verdict


class OperationReport(Struct, kw_only=True):
    """How many replies had each status."""

    id: str
    method: str
    path: str
    documented: dict[str, int]
    undocumented: dict[str, int]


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


class Report(Struct, kw_only=True):
    """What troth writes to report.json. Readers should ignore fields that they do not know."""

    format: int
    troth: str
    runs: list[RunReport]
    promises: list[PromiseReport]

    def having(self, *standings: Standing) -> list[PromiseReport]:
        return [promise for promise in self.promises if promise.standing in standings]

    def promises_of(self, run: RunReport) -> list[PromiseReport]:
        return [promise for promise in self.promises if promise.api == run.api]
