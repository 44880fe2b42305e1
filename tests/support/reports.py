"""Reports of made-up traffic to Kiln, judged by a small contract."""

from support import kiln
from troth._gate.known import KnownFailure
from troth._json import encode_json
from troth._registry import Api
from troth._reporting.build import compile_report
from troth._runner.judging import judge
from troth.checking import Contract, expect, holds
from troth.history import Exchange
from troth.history._record import Outcome, Record, RunMetadata, SkipReason, Task
from troth.spec import Request

START = 1_767_225_600.0  # 1 January 2026
HOSTILE = (
    '</pre></code></title></script><script>document.title="owned"</script><img src=x onerror="alert(1)">'
    "]]> &amp; {{ 7*7 }} `` ` [link](http://a.invalid) @everyone #12 | \x1b[2J\x00\u202e[/bold]\n# heading"
)

contract = Contract()


@contract.promise("starts-loading", cites="#/components/schemas/Firing/properties/state", topic="Life")
def starts_loading(history):
    """A new firing is `loading`."""
    for made in history.ok("fire"):
        yield expect(made, state="loading")


@contract.promise("name-kept", cites="#/paths/~1firings~1{id}/get", topic="Life")
def name_kept(history):
    """A firing keeps its name."""
    for made in history.ok("fire"):
        for read in history.ok("look"):
            yield expect(read, name=made.get("name"), because=made)


@contract.promise("empty-wallet", cites="#Paying", topic="Money")
def empty_wallet(history):
    """With no credit there is no firing."""
    for refusal in history.of("fire"):
        if refusal.status == 402:
            yield holds(True, "", "", refusal)


@contract.promise("miscounted", cites="#/info", topic="Money")
def miscounted(history):
    """This one has a bug."""
    yield 1 / 0


@contract.scenario(proves="empty-wallet", needs="spend")
def spend_it_all(run):
    pass


def exchange(line="GET /firings/f1", body=None, at=0.0, seconds=0.01, **fields):
    method, path = line.split(" ", 1)
    usual = {
        "operation": "fire" if method == "POST" else "look",
        "status": 201 if method == "POST" else 200,
        "headers": {"content-type": "application/json"},
        "request": Request(method, path),
        "body": body if isinstance(body, bytes) else encode_json(body),
    }
    return Exchange(
        url=f"https://kiln.test{path}", started=START + at, ended=START + at + seconds, **usual | fields
    )


def checked(name="Bowl", state="loading", only=("starts-loading", "name-kept", "empty-wallet"), **metadata):
    """With another `name` or `state`, the promise about it is broken. `empty-wallet` is never exercised."""
    api = Api("kiln", kiln.api().location)
    api.spec, api.contract = kiln.api().spec, contract
    unplayed = Outcome(
        Task("scenario", "spend_it_all"), [SkipReason("permission to spend", "--allow", "spend")]
    )
    usual = {"mode": "check", "url": "https://kiln.test", "started": START, "seed": 3, "allow": ["write"]}
    known = RunMetadata(**usual | {"only": list(only), "outcomes": [unplayed]} | metadata)
    exchanges = [
        exchange("POST /firings", {"id": "f1", "name": "Bowl", "state": state}),
        exchange("GET /firings/f0", {"error": "odd"}, at=1, status=418),
        exchange("GET /firings/f1", {"id": "f1", "name": name, "state": "hot"}, at=90),
    ]
    record = Record("kiln", known, exchanges)
    record.number()
    return judge(api, record)


def report(require=(), known=None, **options):
    """`known` has a reason for each whole promise that is accepted."""
    listed = [KnownFailure(*entry) for entry in (known or {}).items()]
    return compile_report([checked(**options)], require, listed)


def hostile_report():
    """Hostile text wherever a server, a recording, a document or a user can put some."""
    made = report(name=HOSTILE, state=HOSTILE, known={"kiln/starts-loading": HOSTILE})
    [run] = made.runs
    run.title = run.document_version = run.url = run.operations[0].path = run.operations[0].id = HOSTILE
    run.left = run.only = run.flaws = [HOSTILE]
    run.operations[-1].reason = run.operations[-1].refusal = HOSTILE
    for promise in made.promises:
        promise.sentence, promise.topic, promise.reproduce, promise.cites = (
            HOSTILE,
            HOSTILE,
            HOSTILE,
            [HOSTILE],
        )
        promise.missing = [SkipReason(HOSTILE)] * len(promise.missing)
        promise.remedy, promise.unjudged, promise.variables = HOSTILE, [HOSTILE], {HOSTILE: HOSTILE}
        for breach in promise.breaches:
            breach.expected = breach.actual = breach.cause = breach.curl = HOSTILE
            for entry in breach.evidence:
                entry.summary = entry.body = entry.request_body = entry.sender = HOSTILE
                entry.request_facts = [HOSTILE]
                entry.headers = {HOSTILE: HOSTILE}
    return made
