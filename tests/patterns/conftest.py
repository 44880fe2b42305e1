"""Printers: a small API with switchable bugs, served with a control API so that time costs nothing."""

import asyncio
import json
from dataclasses import dataclass, field

import msgspec
import pytest

from troth._gate.settings import Settings
from troth._registry import Api
from troth.checking import Contract
from troth.checking.runner import check
from troth.serving import Account, Event, Mock, RateWindow, Refusal, Reply

ANY = {"description": "", "content": {"application/json": {"schema": {}}, "text/event-stream": {}}}
REPLIES = {"200": ANY, "304": {"description": ""}, "4XX": ANY, "500": ANY}
TITLED = {
    "type": "object",
    "required": ["title"],
    "properties": {"title": {"type": "string", "minLength": 8}},
}
BODY = {"required": True, "content": {"application/json": {"schema": TITLED}}}


def parameter(name, where, **schema):
    return {"name": name, "in": where, "required": where == "path", "schema": schema or {"type": "string"}}


def operation(name, *parameters, body=False):
    described = {"operationId": name, "parameters": list(parameters), "responses": REPLIES}
    return described | ({"requestBody": BODY} if body else {})


ID, LIMIT = parameter("id", "path"), parameter("limit", "query", type="integer")
STATUS = parameter("status", "query", enum=["queued", "done"])
DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "Printers", "version": "1"},
    "security": [{"bearer": []}],
    "components": {"securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
    "paths": {
        "/jobs": {
            "post": operation("createJob", parameter("Idempotency-Key", "header"), body=True),
            "get": operation("listJobs", LIMIT, parameter("offset", "query", type="integer"), STATUS),
        },
        "/jobs/{id}": {
            "get": operation("getJob", ID, parameter("If-None-Match", "header")),
            "patch": operation("renameJob", ID, parameter("If-Match", "header"), body=True),
        },
        "/jobs/{id}/log": {"get": operation("getLog", ID, parameter("verbose", "query", type="boolean"))},
        "/feed": {"get": operation("readFeed", LIMIT, parameter("after", "query"))},
        "/balance": {"get": operation("getBalance")},
        "/ping": {"get": operation("ping")},
        "/proofs": {"post": operation("proofread", body=True)},
    },
}


class Credits(msgspec.Struct):
    credits: int = 1000


@dataclass
class Job:
    id: str
    title: str
    made: float
    jams: bool


@dataclass
class Shared:
    jobs: list = field(default_factory=list)  # each with its account
    keys: dict = field(default_factory=dict)
    windows: dict = field(default_factory=dict)


class Printers(Mock):
    def __init__(self, bug):
        super().__init__()
        self.bug = bug
        self.fault("jams", "The job fails.", "createJob")
        self.fault("late-error", "The job is made, and the reply is a 500.", "createJob")
        self.fault("smudges", "The stream tells of an error.", "proofread")
        for path in DOCUMENT["paths"].values():
            for described in path.values():
                self.operation(described["operationId"])(getattr(self, described["operationId"]))

    def new_account(self, world, name):
        return Account(name, Credits())

    def identify(self, call, scheme, token):
        if self.bug == "revoked-key-pages-on" and "offset" in call.query:
            return call.world.credentials.get(token)
        return super().identify(call, scheme, token)

    def refuse(self, call, refusal):
        if self.bug == "no-key-is-told" and not call.header("Authorization"):
            refusal = Refusal(401, "no_key")
        if self.bug == "refusal-costs" and call.credential:
            call.credential.account.settings.credits -= 1
        return super().refuse(call, refusal)

    def shown(self, job, now):
        age = now - job.made
        status = "queued" if age < 0.2 else "running"
        if age > 0.6 and not (self.bug == "jam-never-ends" and job.jams):
            status = "failed" if job.jams else "done"
        if self.bug == "goes-back" and age > 1.5:
            status = "running"
        extra = {"pages": 3} if self.bug == "pages-early" or status == "done" else {}
        progress = 0 if self.bug == "progress-resets" and age > 1.5 else min(int(age * 100), 60)
        progress *= 2 if self.bug == "progress-overshoots" else 1
        refunded = job.jams and age > (90 if self.bug == "late-refund" else 30)
        return {
            "id": job.id,
            "title": job.title,
            "status": status,
            "progress": progress,
            "refunded": refunded,
            **extra,
        }

    def own(self, call, account, everyones=False):
        return [job for owner, job in call.world.shared(Shared).jobs if everyones or owner is account]

    def find(self, call, account, everyones=False):
        for job in self.own(call, account, everyones):
            if job.id == call.path["id"]:
                return job
        raise Refusal(404, "missing" if self.bug == "odd-code" else "not_found")

    def tag(self, job, now):
        shown = self.shown(job, now) | ({"title": ""} if self.bug == "tag-ignores-title" else {})
        return f'"{abs(hash(json.dumps(shown)))}"'

    async def createJob(self, call, account):
        shared, key = call.world.shared(Shared), call.header("Idempotency-Key")
        scope = key and (key, "" if self.bug == "keys-are-global" else account.name)
        life = {"key-dies-early": 3600, "key-never-dies": 10**9, "key-ignored": 0}.get(self.bug, 86_400)
        earlier = shared.keys.get(scope)
        if earlier and call.now - earlier.made < life:
            if earlier.title != call.body["title"] and self.bug != "conflict-ignored":
                raise Refusal(409, "conflict")
            return Reply(200, self.shown(earlier, call.now))
        credits = account.settings.credits
        if credits < 10:
            raise Refusal(402, "no_credit")
        if self.bug in ("key-race", "lost-debit", "overdraft"):
            await asyncio.sleep(0.3)
        if self.bug != "lost-debit":
            credits = account.settings.credits
        account.settings.credits = credits - {"dear": 11, "free": 0}.get(self.bug, 10)
        job = Job(call.world.uuid(), call.body["title"], call.now, "jams" in call.faults)
        shared.jobs.append((account, job))
        if scope and not (self.bug == "key-lost-in-error" and "late-error" in call.faults):
            shared.keys[scope] = job
        if "late-error" in call.faults:
            raise Refusal(500, "internal")
        return Reply(200, self.shown(job, call.now))

    def getJob(self, call, account):
        offered = call.header("If-None-Match")
        job = self.find(call, account, self.bug == "tag-before-owner" and bool(offered))
        if self.bug == "unreadable-at-first" and call.now - job.made < 30:
            raise Refusal(404, "not_found")
        tag = self.tag(job, call.now)
        if offered and self.bug != "never-304" and (offered == tag or self.bug == "always-304"):
            return Reply(304, headers={"ETag": tag})
        return Reply(200, self.shown(job, call.now), headers={"ETag": tag})

    def renameJob(self, call, account):
        job = self.find(call, account, self.bug == "anyone-renames")
        if call.header("If-Match") not in (None, self.tag(job, call.now)) and self.bug != "if-match-ignored":
            raise Refusal(412, "stale")
        job.title = call.body["title"]
        return Reply(200, self.shown(job, call.now))

    def getLog(self, call, account):
        if self.bug != "log-of-nothing":
            self.find(call, account, self.bug == "verbose-log-leaks" and call.query.get("verbose"))
        return Reply(200, [])

    def listJobs(self, call, account):
        limit, offset = call.query.get("limit", 4), max(call.query.get("offset", 0), 0)
        if self.bug == "zero-refused" and limit < 1:
            raise Refusal(400, "invalid")
        jobs = self.own(call, account, self.bug == "later-page-leaks" and offset > 0)
        if self.bug == "ties-flip" and offset:
            titles = [job.title for job in jobs]
            jobs = sorted(jobs, key=lambda job: (titles.index(job.title), -jobs.index(job)))
        shown = [self.shown(job, call.now) for job in jobs]
        if "status" in call.query and self.bug != "filter-ignored":
            shown = [job for job in shown if job["status"] == call.query["status"]][
                self.bug == "filter-drops" :
            ]
        page = shown[offset:][: min(max(limit, 1), 10)]
        return Reply(200, {"items": page, "total": len(page if self.bug == "total-of-page" else shown)})

    def readFeed(self, call, account):
        ids = [job.id for job in self.own(call, account)]
        start = 0
        if "after" in call.query:
            start = ids.index(call.query["after"]) + {"overlaps": 0, "skips": 2}.get(self.bug, 1)
        limit = 100 if self.bug == "size-ignored" else call.query.get("limit", 4)
        page = ids[start : start + limit]
        more = start + limit < len(ids)
        return Reply(200, {"items": [{"id": name} for name in page], "next": page[-1] if more else None})

    def getBalance(self, call, account):
        return Reply(200, {"credits": account.settings.credits})

    async def ping(self, call, account):
        windows, key = call.world.shared(Shared).windows, call.header("Authorization")
        limit = {"one-too-many": 6, "one-too-few": 4}.get(self.bug, 5)
        wait = windows.setdefault(key, RateWindow(60)).wait(call.now, limit)
        if wait:
            told = {"wait-absurd": 86_400, "wait-short": 1}.get(self.bug, int(wait) + 1)
            return Reply(429, {"code": "slow_down"}, headers={"Retry-After": str(told)})
        if self.bug == "counted-late":
            await asyncio.sleep(0.3)
        windows[key].count(call.now)
        return Reply(200, {})

    def proofread(self, call, account):
        names = ["line", "line", *(["error"] if "smudges" in call.faults else []), "done"]
        if self.bug == "line-after-done":
            names.append("line")
        if self.bug == "error-ends-it" and "error" in names:
            names.pop()
        if self.bug == "stray-event":
            names.insert(0, "ping")

        async def events():
            for name in names:
                yield Event(name, {"type": name})

        if call.body.get("stream") and self.bug != "never-streams":
            return Reply.stream(events())
        return Reply(200, {})


@pytest.fixture(scope="session")
def document(tmp_path_factory):
    file = tmp_path_factory.mktemp("printers") / "printers.json"
    file.write_text(json.dumps(DOCUMENT))
    return file


@pytest.fixture
def contract():
    made = Contract()
    made.effects = {"createJob": "write spend", "renameJob": "write", "proofread": "write"}
    return made


@pytest.fixture
def verdicts(document, contract):
    """Check the contract against Printers with one bug, and give the result of each of its own promises."""

    def run(bug=None, only=()):
        api = Api("printers", str(document)).with_mock(Printers(bug))
        api.contract = contract.bind(api.spec)
        settings = Settings(only=list(only or contract.promises), search=False, shrink=False)
        run.checked = check(api, settings)
        assert [each.tally.error for each in run.checked.verdicts if each.tally.error] == []
        return {each.promise.id: each.result for each in run.checked.verdicts}

    return run
