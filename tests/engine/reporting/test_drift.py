import json
from pathlib import Path

import pytest
import yaml

DOCUMENT = """
openapi: 3.1.0
info: {title: Jobs, version: "1"}
paths:
  /jobs:
    get:
      description: A page has at most 20 jobs, the newest first.
      responses: {"200": {$ref: "#/components/responses/Page"}}
  /jobs/{id}:
    delete: {description: A running job stops., responses: {"204": {description: Gone.}}}
components:
  responses:
    Page: {description: Caf\xe9 jobs., content: {application/json: {schema: {maxItems: 20, type: array}}}}
"""
POINTERS = {
    "page-size": ["#/paths/~1jobs/get/description", "#/paths/~1jobs/get/responses/200/content"],
    "stops": ["#/paths/~1jobs~1{id}/delete"],
}
PAGE = """# Jobs

Send a *key*, 'as is'.

## GET /jobs

A page has at most 20 jobs,
the newest first.

```bash
# not a heading
curl /jobs?limit=20
```

## Ending

| Method | Path |
|---|---|
| DELETE | `/jobs/{id}` |

### Refunds

- A [stopped](https://jobs.test/stop) job is free.
"""
HEADINGS = {"key": ["#Jobs"], "page-size": ["#GET /jobs"], "stops": ["#Ending"]}
PAGE_REFORMATTED = """Jobs
====
Send a _key_, \u2018as is\u2019.

GET /jobs
---------
A page has at most
20 jobs,   the newest first.
~~~sh
# not a heading
curl   /jobs?limit=20
~~~

## Ending ##

Method | Path
:----- | :-----------
DELETE | `/jobs/{id}`

***

### Refunds
* A [stopped][1] job is free.

[1]: https://jobs.test/stop
"""


@pytest.fixture
def project(command):
    """Makes a project with these citations, records `text`, and gives a function that asks for drift."""

    def make(cites, file, text):
        Path("specs/jobs").mkdir(parents=True)
        Path("specs/jobs/openapi.yaml").write_text(DOCUMENT, encoding="utf-8")
        Path("contracts").mkdir()
        Path("contracts/jobs.py").write_text(
            "from troth.checking import Contract\ncontract = Contract()\ndef judge(history): 'A promise.'\n"
            f"for name, cites in {cites!r}.items(): contract.promise(name, cites=cites)(judge)\n"
        )

        def drift(text, *options, file=file, encoding="utf-8"):
            Path(file).write_text(text, encoding=encoding)
            status, output = command("drift", "jobs", file, *options)
            return status, [" ".join(line.split()) for line in output.splitlines() if line]

        assert text is None or drift(text, "--record")[0] == 0
        return drift

    return make


def test_hashes_are_stored_and_no_wording(project):
    project(POINTERS, "vendor.yaml", DOCUMENT)

    stored = json.loads(text := Path("specs/jobs/passages.json").read_text())

    assert list(stored["hashes"]) == sorted(cite for cites in POINTERS.values() for cite in cites)
    assert stored["operations"] == ["DELETE /jobs/{id}", "GET /jobs"]
    assert "newest" not in text


def test_saving_a_document_otherwise_changes_nothing(project):
    drift, document = project(POINTERS, "vendor.yaml", DOCUMENT), yaml.safe_load(DOCUMENT)
    folded = DOCUMENT.replace("A page has at", "|\n        A page has\n        at").replace(
        ": 20,", ": 20.0,"
    )

    assert drift(json.dumps(document, sort_keys=True, indent=8), file="vendor.json")[0] == 0
    assert drift(folded.replace("\n", "\r\n"), encoding="utf-16")[0] == 0
    assert drift(DOCUMENT.replace("title: Jobs", "title: Work"))[0] == 0


def test_a_passage_is_found_in_another_file(project):
    drift, document = project(POINTERS, "vendor.yaml", DOCUMENT), yaml.safe_load(DOCUMENT)
    page = json.dumps(document.pop("components")["responses"]["Page"])
    split = json.dumps(document).replace("#/components/responses/Page", "page.json")

    Path("page.json").write_text(page)
    assert drift(split)[0] == 0
    Path("page.json").write_text(page.replace("20", "50"))
    assert drift(split)[1][1] == "jobs/page-size #/paths/~1jobs/get/responses/200/content"


def test_changed_and_vanished_passages_and_new_operations_are_named(project):
    drift = project(POINTERS, "vendor.yaml", DOCUMENT)
    new = DOCUMENT.replace("most 20", "most 50").replace("delete:", "post:")

    assert drift(new) == (
        1,
        [
            "The cited passage changed",
            "jobs/page-size #/paths/~1jobs/get/description",
            "The cited passage vanished",
            "jobs/stops #/paths/~1jobs~1{id}/delete",
            "New operations that no promise covers",
            "POST /jobs/{id}",
            "Operations that are gone",
            "DELETE /jobs/{id}",
            "2 promises and 2 operations to review. Once the contract fits, run this with --record.",
        ],
    )


def test_a_new_operation_that_a_promise_cites_is_covered(project):
    drift = project(POINTERS, "vendor.yaml", DOCUMENT)
    older = {"format": 1, "hashes": {}, "operations": ["GET /jobs"]}
    Path("specs/jobs/passages.json").write_text(json.dumps(older))

    status, lines = drift(DOCUMENT)

    assert (status, lines[0]) == (1, "The cited passage was never recorded")
    assert lines[-1].startswith("2 promises and 0 operations")


def test_reformatting_a_page_changes_nothing(project):
    assert (
        project(HEADINGS, "api.md", PAGE)(PAGE_REFORMATTED.replace("\n", "\r\n"), encoding="utf-8-sig")[0]
        == 0
    )


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("*key*", "token", ["The cited passage changed", "jobs/key #Jobs"]),
        ("limit=20", "limit=50", ["The cited passage changed", "jobs/page-size #GET /jobs"]),
        ("is free", "is not free", ["The cited passage changed", "jobs/stops #Ending"]),
        ("/stop)", "/halt)", ["The cited passage changed", "jobs/stops #Ending"]),
        ("## Ending", "## Stopping", ["The cited passage vanished", "jobs/stops #Ending"]),
        (
            "## Ending",
            "## PUT /jobs/{id}\n## Ending",
            ["New operations that no promise covers", "PUT /jobs/{id}"],
        ),
    ],
)
def test_a_change_in_a_page_names_just_its_promise(project, old, new, lines):
    status, found = project(HEADINGS, "api.md", PAGE)(PAGE.replace(old, new))

    assert (status, found[:-1]) == (1, lines)


def test_a_citation_that_leads_nowhere_is_not_recorded(project):
    drift = project(POINTERS, "vendor.yaml", DOCUMENT)
    before = Path("specs/jobs/passages.json").read_bytes()

    status, lines = drift(DOCUMENT.replace("delete:", "post:"), "--record")

    assert (status, lines[1:]) == (2, ["jobs/stops: #/paths/~1jobs~1{id}/delete"])
    assert Path("specs/jobs/passages.json").read_bytes() == before


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("new.json", '{"openapi": "3.1.0", "paths": {', "truncated"),
        ("new.yaml", "name: a chart", "is not an OpenAPI document"),
        ("new.yaml", "openapi: 3.1.0\npaths: {/pets: {get: {}}}", "has none of the passages"),
        ("new.md", "# Pets", "has none of the passages"),
    ],
)
def test_a_foreign_document_is_refused(project, file, text, cause):
    status, [message] = project(POINTERS, "vendor.yaml", DOCUMENT)(text, file=file)

    assert (status, cause in message) == (2, True)


def test_drift_needs_a_contract_and_a_record(project, command):
    status, [message] = project(POINTERS, "vendor.yaml", None)(DOCUMENT)

    assert (status, message.endswith("troth drift jobs FILE --record")) == (2, True)
    assert "has no contract" in command("drift", "vendor.yaml", "vendor.yaml")[1]
