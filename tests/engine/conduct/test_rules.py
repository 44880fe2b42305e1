"""Each rule, with a rude client and with the polite ones that look most like it."""

import pytest

from support import kiln
from support.archives import archive, entry, having, verdicts_in
from support.command import run_troth
from support.documents import JOB, JOBS, array, obj, op, write_document
from troth._audit import read_recordings
from troth._errors import TrothError
from troth._registry import find_api
from troth._runner.judging import judge
from troth._runner.sides import conduct_promises
from troth.testing import Server

OLD = {"type": "string", "deprecated": True}
ORDER = obj(lines=array(obj(sku="string", code=OLD)), size={"anyOf": [OLD, {"type": "integer"}]})
OPERATIONS = JOBS | {
    "POST /orders": op(JOB, ORDER),
    "GET /legacy": op(JOB, deprecated=True),
    "GET /search": op(JOB, parameters=[{"name": "sort", "in": "query", "deprecated": True, "schema": {}}]),
}
URL = "https://jobs.test"


def create(status, key=None, prompt="a", **more):
    asked = {"Accept": "*/*"} | ({"Idempotency-Key": key} if key else {})
    return entry(f"{URL}/jobs", {}, status=status, sent={"prompt": prompt}, asked=asked, **more)


def poll(state="", job=1, status=200, **more):
    return entry(f"{URL}/jobs/{job}", {"id": str(job), "status": state}, status=status, **more)


def order(**fields):
    return entry(f"{URL}/orders", {}, sent=fields)


def in_turn(*entries):
    """A second apart, save where a number between them says otherwise."""
    at = 0
    for each in entries:
        if isinstance(each, dict):
            yield each | {"startedDateTime": entry(at=at)["startedDateTime"]}
        at += 1 if isinstance(each, dict) else each - 1


WAIT = {"Retry-After": "5"}
UNTIL = {"Date": "Tue, 01 Jan 2030 00:00:00 GMT", "Retry-After": "Tue, 01 Jan 2030 00:00:09 GMT"}
DONE = poll("succeeded")
CASES = {
    "valid-requests": {
        "held": [[create(202)]],
        "broken": [[create(400, prompt=5)], [create(202, prompt=5)]],
    },
    "keeps-key": {
        "held": [
            [create(500, "k"), create(202, "k")],
            [create(0, "k"), create(202, "other work"), create(202, "k")],
        ],
        "broken": [
            [create(500, "k"), create(202, "new")],
            [create(0, "k"), create(202)],
            [create(500), create(202)],
        ],
        "not_exercised": [
            [create(202, "k"), create(202, "new")],
            [create(429, "k"), create(202, "new")],
            [create(500, "k"), create(202, "new", prompt="b")],
            [create(500, "k"), 600, create(202, "new")],
            [create(500, "k", time=1500.5), create(202, "new")],
        ],
    },
    "waits-as-told": {
        "held": [[poll(status=429, told=WAIT), 5.02, DONE], [poll(status=503, told=UNTIL), 8.1, DONE]],
        "broken": [[poll(status=429, told=WAIT), 4.9, DONE], [poll(status=503, told=UNTIL), 7, DONE]],
        "not_exercised": [
            [poll(status=429, told=WAIT), poll(job=2)],
            [poll(status=429, told={"Retry-After": "soon"}), DONE],
            [poll(status=429), DONE],
        ],
    },
    "no-futile-retry": {
        "held": [
            [create(422)],
            [create(400), create(202)],
            [create(400), create(400, prompt="b")],
            [create(400), 600, create(400)],
        ],
        "broken": [[create(400), create(400)], [create(422, "k"), create(422, "new")]],
        "not_exercised": [[poll(status=404)] * 3, [create(503)] * 3, [create(401)] * 2],
    },
    "stops-polling": {
        "held": [
            [*[poll("running")] * 5, DONE, DONE, DONE],
            [DONE, 60, DONE, 60, DONE, 60, DONE],
            [DONE, DONE, entry(f"{URL}/jobs/1/cancel", {}, sent={}), DONE, DONE],
            [poll("failed", job) for job in range(5)],
        ],
        "broken": [[poll("running"), *[DONE] * 4], [poll("failed"), *[poll(status=304)] * 3]],
        "not_exercised": [[poll("running")] * 5],
    },
    "nothing-deprecated": {
        "held": [[order(lines=[{"sku": "a"}], size=1)], [entry(f"{URL}/search?q=a")]],
        "broken": [
            [order(lines=[{"sku": "a"}, {"code": "a"}])],
            [entry(f"{URL}/legacy")],
            [entry(f"{URL}/search?sort=a")],
            [poll(told={"Deprecation": "@1688169599"})],
        ],
    },
}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    return find_api(write_document(tmp_path_factory.mktemp("jobs"), OPERATIONS))


@pytest.mark.parametrize(
    ("rule", "verdict", "entries"),
    [(rule, verdict, each) for rule, cases in CASES.items() for verdict in cases for each in cases[verdict]],
)
def test_a_bare_document_gets_what_its_structure_implies(api, tmp_path, rule, verdict, entries):
    (tmp_path / "a.har").write_text(archive(*in_turn(*entries)))
    record = read_recordings(api, [tmp_path / "a.har"]).record

    verdicts = {each.promise.id: each.result for each in judge(api, record, conduct_promises(api)).verdicts}

    assert verdicts[f"conduct-{rule}"] == verdict


@pytest.fixture
def world():
    with Server(kiln.api()) as server, server.world() as world:
        yield world


def test_one_assertion_names_the_rule_and_the_request(world):
    with pytest.raises(AssertionError, match="No request"):
        world.assert_polite()
    kiln.client_of(world.url).post("/firings", json={"name": "jug"})
    world.assert_polite()
    kiln.client_of(world.url).post("/firings", json={"name": ""})

    with pytest.raises(AssertionError, match=r"(?s)kiln/conduct-valid-requests.*#2  POST /firings -> 400"):
        world.assert_polite()
    world.assert_polite(ignore=["conduct-valid-*"])
    with pytest.raises(TrothError, match="Did you mean 'conduct-valid-requests'"):
        world.assert_polite(ignore=["valid-requests"])


def test_a_running_mocks_journal_can_be_audited(world, tmp_path):
    for _ in range(2):
        kiln.client_of(world.url, {"Authorization": "Bearer a-real-key"}).get("/firings/1")
    journal = kiln.client_of(world.url).get("/_troth/journal.har").text
    (tmp_path / "journal.har").write_text(journal)

    done = run_troth(
        "audit", "kiln", "journal.har", "--judge", "client", "--project", kiln.PROJECT, cwd=tmp_path
    )

    assert (done.returncode, having("broken", verdicts_in(tmp_path / "reports"))) == (
        1,
        {"conduct-no-futile-retry"},
    )
    assert "a-real-key" not in journal
