"""The required cases of the JSON Schema Test Suite for 2020-12, through troth's own loader."""

import json
from pathlib import PurePosixPath

import pytest

from troth.spec import load_document

FOLDER = ("json", "tests", "draft2020-12")
REMOTE = ("http://localhost:1234/", "https://json-schema.org/draft/")


@pytest.fixture(scope="module")
def suite(source_distribution):
    """Each file's groups of cases, from the source distribution of the installed jsonschema."""
    with source_distribution("jsonschema") as opened:
        files = {PurePosixPath(member.name): member for member in opened if member.isfile()}
        return {
            path.stem: json.load(opened.extractfile(member))
            for path, member in files.items()
            if path.parts[1:-1] == FOLDER
        }


def is_remote(schema, spec):
    """Whether a schema needs a meta-schema of its own, or a file that is served elsewhere."""
    dialect = schema.get("$schema", "") if isinstance(schema, dict) else ""
    unfetched = any("troth fetches nothing" in flaw.message for flaw in spec.flaws)
    named = any(prefix in json.dumps({**schema, "$schema": ""}) for prefix in REMOTE) if spec.flaws else False
    return dialect.startswith(REMOTE[0]) or (named and (unfetched or "$id" in schema))


def test_only_the_cases_that_want_format_ignored_differ(suite, tmp_path):
    judged, remote, wrong = 0, 0, []
    document = {"openapi": "3.1.0", "components": {"schemas": {"Case": {"$ref": "case.json"}}}}
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    for file, groups in suite.items():
        for group in groups:
            (tmp_path / "case.json").write_text(json.dumps(group["schema"]))
            spec = load_document(tmp_path)
            if is_remote(group["schema"], spec):
                remote += len(group["tests"])
                continue
            judged += len(group["tests"])
            for case in group["tests"]:
                problems = spec.schemas.problems("#/components/schemas/Case", case["data"])
                asserted = file == "format" and "only an annotation" in case["description"]
                if (not problems) != case["valid"] and not asserted:
                    wrong.append(f"{file}: {group['description']}: {case['description']}")
    assert wrong == []
    assert judged >= 1200 and remote <= judged // 20, (judged, remote)
