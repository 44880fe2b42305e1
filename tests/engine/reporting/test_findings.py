"""One cause is one finding, its evidence shows what matters, and its curl line sends the same request."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.archives import archive, entry
from support.documents import array, obj, op, write_document
from troth.checking import holds

PET = {"$ref": "#/components/schemas/Pet"}
SCHEMAS = {
    "Pet": obj(name="string", tag="string", owner=obj(name="string")),
    "Counts": {"type": "object", "additionalProperties": {"type": "integer"}},
}
KEY = "key-with-$igns-and-'quotes"
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


def causes(run, promise):
    return {each["cause"]: each["operations"] for each in run.promises[promise]["breaches"]}


def test_one_field_is_one_finding_wherever_it_shows_and_other_fields_are_apart(audit):
    operations = {
        "GET /a": op(PET),
        "GET /b": op(obj(items=array(PET))),
        "GET /c": op({"$ref": "#/components/schemas/Counts"}),
    }
    replies = {
        "a": {"name": None, "tag": None, "owner": {"name": None}},
        "b": {"items": [{"name": None}, {"name": None}]},
        "c": {"x": "1", "y": "2"},
    }
    entries = [entry(f"https://api.test/{name}", body) for name, body in replies.items()]

    assert causes(audit(operations, entries, components={"schemas": SCHEMAS}), "body-matches-schema") == {
        "body Pet.name null": ["GET /a", "GET /b"],
        "body Pet.tag null": ["GET /a"],
        "body Pet.owner.name null": ["GET /a"],
        "body Counts.* type": ["GET /c"],
    }


def test_one_unchecked_parameter_is_one_finding(audit):
    bounded = {"type": "integer", "minimum": 1, "maximum": 9}
    queries = ("limit=0", "limit=10", "limit=many", "page=many")
    entries = [entry(f"https://api.test/a?{query}", {}) for query in queries]

    run = audit({"GET /a": op(obj(), query={"limit": bounded, "page": bounded})}, entries)

    assert causes(run, "invalid-input-refused").keys() == {"query limit", "query page"}


def test_a_cause_does_not_vary_with_ids_or_positions():
    def cause(expected, field=""):
        return holds(False, expected, "", field=field).cause

    assert cause("", "rounds.0.id") == cause("", "rounds.12.id")
    assert cause("job_8f3a9c21d4 is done") == cause("job_77b0e5aa19 is done")
    assert cause("status 404") != cause("status 409")


def test_evidence_says_what_the_summary_of_a_request_cannot(audit):
    takes = obj("note", note={"type": "string", "maxLength": 100_000})
    asked = {"If-Match": '"v1"', "Content-Type": "application/json"}
    entries = [
        entry("https://api.test/a", {}, sent={"note": "a" * 100_001}, asked=asked),
        entry(
            "https://api.test/a", "", status=500, asked={"Content-Length": "0"}, request={"method": "POST"}
        ),
    ]

    output = audit({"POST /a": op(obj(), takes)}, entries).output

    for fact in ('> If-Match: "v1"', "> body.note has 100,001 characters", "> no body"):
        assert fact in output


@needs_curl
@pytest.mark.parametrize(
    ("scheme", "key"),
    [
        ({"type": "http", "scheme": "bearer"}, KEY),
        ({"type": "http", "scheme": "basic"}, f"user:{KEY}"),
        ({"type": "apiKey", "in": "header", "name": "X-Pass"}, KEY),
        ({"type": "apiKey", "in": "query", "name": "pass"}, "a-key-that-is-long"),
        ({"type": "apiKey", "in": "cookie", "name": "pass"}, "a-key-that-is-long"),
    ],
)
def test_the_curl_line_has_variables_for_the_secrets_and_sends_them(check, monkeypatch, scheme, key):
    monkeypatch.setenv("TROTH_KEY", key)
    document = {"security": [{"key": []}], "components": {"securitySchemes": {"key": scheme}}}
    options = ("-H", "X-Tenant: tenant-seven", "--only", "body-matches-schema")
    run = check({"GET /a": op(array({}))}, lambda _: (200, {}), *options, **document)
    promise = run.promises["body-matches-schema"]
    [breach] = promise["breaches"]
    first = run.server.requests[0]

    variables = os.environ | {"TROTH_X_TENANT": "tenant-seven", "no_proxy": "*"}
    subprocess.run(["sh", "-c", breach["curl"]], env=variables, check=True, capture_output=True, timeout=60)

    again = run.server.requests[-1]
    assert breach["variables"].keys() == promise["variables"].keys() == {"TROTH_KEY", "TROTH_X_TENANT"}
    assert '-H "X-Tenant: $TROTH_X_TENANT"' in promise["reproduce"]
    assert (again.path, "curl" in again.headers["user-agent"]) == (first.path, True)
    for name in ("authorization", "x-pass", "cookie", "x-tenant"):
        assert again.headers.get(name) == first.headers.get(name)


@needs_curl
@pytest.mark.parametrize(
    "text",
    ["@file $(touch made) `touch made` '\"!\\n", "two\nlines\x00\x1b\n", f"<{'a' * 150_000}1>"],
    ids=range(3),
)
def test_the_curl_line_sends_any_body_as_it_is(check, command, text):
    operations = {"POST /a": op(array({}), {"type": "string"}, media_type="text/plain")}
    server = check({"GET /a": op(obj())}, lambda _: (200, {})).server
    posted = {"method": "POST", "postData": {"mimeType": "text/plain", "text": text}}
    asked = {"Content-Type": "text/plain", "X-Note": "$(touch made)"}
    recorded = entry(f"{server.url}/a?x[]=$y", {}, request=posted, asked=asked)
    Path("traffic.har").write_text(archive(recorded))
    _, output = command("audit", write_document(Path(), operations), "traffic.har")
    [curl] = [line.split(None, 1)[1] for line in output.splitlines() if line.split()[:1] == ["curl"]]

    subprocess.run(
        ["sh", "-c", curl], env=os.environ | {"no_proxy": "*"}, check=True, capture_output=True, timeout=60
    )

    sent = server.requests[-1]
    assert (sent.path, sent.body, sent.headers["x-note"]) == ("/a?x[]=$y", text.encode(), "$(touch made)")
    assert not Path("made").exists()


ERRATA = """
overlay: 1.0.0
actions:
  - target: $.paths['/a'].get.responses['200'].content['application/json'].schema
    update: {required: [ours]}
"""


def test_what_only_the_errata_demand_is_not_called_the_vendors(command):
    folder = Path("specs/shop")
    folder.mkdir(parents=True)
    write_document(folder, {"GET /a": op(obj("theirs"))})
    (folder / "errata.overlay.yaml").write_text(ERRATA)
    Path("traffic.har").write_text(archive(entry("https://api.test/a", {})))

    command("audit", "shop", "traffic.har")

    [promise] = [
        each for each in json.loads(Path("reports/report.json").read_text())["promises"] if each["breaches"]
    ]
    found = {each["field"]: (each["errata"], "errata" in each["expected"]) for each in promise["breaches"]}
    assert found == {"theirs": (False, False), "ours": (True, True)}
