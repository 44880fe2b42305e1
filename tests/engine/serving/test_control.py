import httpx
import pytest
from openapi_core import OpenAPI
from openapi_core.testing import MockRequest, MockResponse

from troth.serving._control.api import control_spec


@pytest.fixture(scope="module")
def document():
    """openapi-core checks the document itself as it loads it."""
    return OpenAPI.from_dict(control_spec().document)


@pytest.fixture
def control(kiln, document):
    """Call the control API, and have openapi-core judge the reply."""

    def call(method, path, body=None, status=200):
        reply = kiln.client.request(method, f"/_troth{path}", json=body)
        assert reply.status_code == status, reply.text
        document.validate_response(
            MockRequest("http://mock", method.lower(), reply.url.path),
            MockResponse(reply.content, status, content_type=reply.headers.get("content-type", "")),
        )
        call.reached.add(control_spec().router.find(method, path.partition("?")[0])[0].id)
        return reply.json() if reply.content else None

    call.reached = set()
    return call


def test_every_operation_answers_as_the_document_says(kiln, control):
    assert control("GET", "/openapi.json") == control_spec().document
    described = control("GET", "/")
    assert (described["api"], described["settings"]) == ("kiln", ["fuel", "motto"])
    assert {"cracks", "status-402", "reset"} < set(described["faults"])

    control("DELETE", f"/worlds/{control('POST', '/worlds', status=201)['id']}", status=204)

    before = control("GET", "/clock")
    assert control("POST", "/clock", {"seconds": 0}) == before
    assert control("POST", "/clock", {"seconds": 0.5})["now"] > before["now"]

    assert control("POST", "/accounts", {"name": "ada", "settings": {"fuel": 3}}, 201) == {"key": "kiln_ada"}
    assert control("PATCH", "/accounts/ada", {"motto": "Hi"})["settings"] == {"fuel": 3, "motto": "Hi"}
    kiln.client.headers["Authorization"] = (
        f"Bearer {control('POST', '/accounts/ada/keys', status=201)['key']}"
    )
    kiln.fire()
    assert control("GET", "/accounts/ada")["settings"]["fuel"] == 2
    assert control("GET", "/accounts")[2]["resources"] == [
        {"kind": "firing", "id": "Jug", "state": "loading"}
    ]

    queued = control("POST", "/faults", {"name": "cracks=wide", "times": 2})["queued"]
    assert queued == [{"name": "cracks", "argument": "wide", "operation": None, "times": 2}]
    control("DELETE", "/faults", status=204)
    assert control("GET", "/faults")["queued"] == []

    stub = control("POST", "/stubs", {"operation": "look", "status": 404, "times": 1}, 201)
    assert control("GET", "/stubs") == [stub]
    control("DELETE", f"/stubs/{stub['id']}", status=204)
    assert control("GET", "/stubs") == []
    control("DELETE", "/stubs", status=204)

    assert control("GET", "/records") == {"format": 1, "collections": {}}
    assert "no collections" in control("PUT", "/records", {"collections": {"/firings": []}}, 400)["error"]
    assert "Unknown webhook" in control("POST", "/webhooks", {"name": "cooled"}, 400)["error"]

    assert control("GET", "/journal")["entries"] == [control("GET", "/journal/1")]
    assert len(control("GET", "/journal.har")["log"]["entries"]) == 1
    assert control("GET", "/usage")["base_url"] == f"{kiln.world.url}/v1"
    instance = control("GET", "/overview")["instance"]
    control("POST", "/reset", status=204)
    assert control("GET", "/overview")["instance"] != instance
    assert control("GET", "/journal") == {"total": 0, "entries": []}
    assert control.reached == set(control_spec().operations)


@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("POST", "/clock", None, "body is required"),
        ("POST", "/clock", {"seconds": -1}, "body.seconds"),
        ("POST", "/clock", {"seconds": 1e300}, "100 years"),
        ("POST", "/worlds", {"variants": ["gzipp"]}, "Did you mean 'gzip'"),
        ("POST", "/worlds", {"pace": "slow"}, "body.pace"),
        ("POST", "/worlds", {"sede": 1}, "body.sede"),
        ("POST", "/worlds", {"variants": ["a" * 2**20]}, "larger than 1048576 bytes"),
        ("POST", "/accounts", {"name": "test"}, "names are unique"),
        ("POST", "/accounts", {"name": "ada", "settings": {"fuel": "much"}}, "$.fuel"),
        ("PATCH", "/accounts/test", {"motto": "Hi", "feul": 1}, "Did you mean 'fuel'"),
        ("PATCH", "/accounts/test", [], "object"),
        ("GET", "/accounts/tset", None, "Did you mean 'test'"),
        ("POST", "/accounts/nobody/keys", None, "Unknown account"),
        ("POST", "/faults", {"name": "cracks", "times": 0}, "body.times"),
        ("GET", "/journal?after=x", None, "query.after"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_names_its_cause_and_changes_nothing(control, method, path, body, cause):
    def everything():
        return [control("GET", part) for part in ("/accounts", "/clock", "/faults")]

    before = everything()
    assert cause in control(method, path, body, 400)["error"]
    assert everything() == before


def test_unknown_paths_methods_and_entries(kiln, control):
    assert kiln.client.get("/_troth/nothing").status_code == 404
    wrong = kiln.client.get("/_troth/reset")
    assert (wrong.status_code, wrong.headers["Allow"]) == (405, "POST")
    control("GET", "/journal/1", status=404)


def test_a_body_is_json_whatever_curl_calls_it(kiln):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert kiln.client.post("/_troth/clock", content='{"seconds": 1}', headers=form).status_code == 200


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("*/*", "application/json"),
        ("application/json, text/plain, */*", "application/json"),
        ("text/html,application/xml;q=0.9,*/*;q=0.8", "text/html; charset=utf-8"),
    ],
)
def test_the_root_is_a_page_only_for_a_browser(kiln, accept, media_type):
    for path in ("/_troth", "/_troth/"):
        assert kiln.client.get(path, headers={"Accept": accept}).headers["Content-Type"] == media_type


def test_a_revoked_key_is_refused(kiln, control):
    key = control("POST", "/accounts/test/keys", {"revoked": True}, 201)["key"]
    assert kiln.client.get("/whoami", headers={"Authorization": f"Bearer {key}"}).status_code == 401


def test_the_journal_can_be_read_in_part(kiln, control):
    for _ in range(4):
        kiln.fire()
    for query, numbers in {
        "after=3": [4],
        "last=2": [3, 4],
        "last=0": [],
        "after=1&last=9": [2, 3, 4],
    }.items():
        assert [entry["number"] for entry in control("GET", f"/journal?{query}")["entries"]] == numbers
    assert "body" not in control("GET", "/journal?brief=true")["entries"][0]


def test_the_journal_shows_no_credential(kiln, control):
    headers = dict.fromkeys(["Authorization", "Proxy-Authorization", "Cookie", "X-Api-Key"], "secret")
    kiln.client.get("/whoami?api_key=secret&api%5Fkey=secret&page=2", headers=headers)
    assert "secret" not in str(control("GET", "/journal"))
    assert control("GET", "/journal/1")["query"] == "page=2"


def test_a_reset_starts_the_world_again_and_drops_its_streams(kiln, control):
    first = kiln.fire()
    kiln.world.add_account("ada")
    kiln.world.faults.add("no-fuel")
    with kiln.watch(first) as stream, pytest.raises(httpx.TransportError):
        control("POST", "/reset", status=204)
        stream.read()
    assert [account["name"] for account in control("GET", "/accounts")] == ["test", "other"]
    assert kiln.fire()["id"] == first["id"]
    assert (kiln.world.account()["fuel"], len(kiln.world.journal)) == (9_999, 1)
