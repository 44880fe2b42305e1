"""The shape of `report.json`."""

from typing import Literal

from msgspec import Struct

from troth.history.record import Gap

FORMAT = 1


class Message(Struct):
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


class Breach(Struct, kw_only=True):
    """One cause, however many exchanges and operations show it. The first evidence is where it shows."""

    cause: str
    count: int
    operations: list[str]
    expected: str
    actual: str
    field: str
    evidence: list[Evidence]


class PromiseReport(Struct, kw_only=True):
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


class OperationReport(Struct, kw_only=True):
    id: str
    method: str
    path: str
    documented: dict[str, int]  # how often each status was reached
    undocumented: dict[str, int]


class RunReport(Struct, kw_only=True):
    api: str
    title: str
    document_version: str
    document_sha256: str
    mode: Literal["check", "audit", "proxy"]
    url: str  # empty for troth's own mock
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


class Report(Struct, kw_only=True):
    format: int
    troth: str
    runs: list[RunReport]
    promises: list[PromiseReport]

    def having(self, verdict: str) -> list[PromiseReport]:
        return [promise for promise in self.promises if promise.verdict == verdict]
