"""The format of report.json, and `troth diff`."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from support.reports import hostile_report, report
from troth._json import pretty_json
from troth._reporting.diff import read_report
from troth._reporting.page import write_page
from troth._reporting.schema import PUBLISHED, report_schema

# Never rewrite this file: it stands for the reports that users have kept.
FORMAT_1 = Path(__file__).with_name("format-1.report.json")
SCHEMA = json.loads(PUBLISHED.read_text())


def test_the_published_schema_is_that_of_the_code():
    Draft202012Validator.check_schema(SCHEMA)

    assert report_schema() == SCHEMA, "Run: python -m troth._reporting.schema"


def test_reports_satisfy_the_schema_and_a_wrong_one_does_not():
    validator = Draft202012Validator(SCHEMA)
    for made in (report(only=["miscounted", "name-kept"]), hostile_report()):
        validator.validate(written := json.loads(pretty_json(made)))

    written["promises"][0]["verdict"] = "fine"
    assert not validator.is_valid(written)


def test_a_stored_report_of_format_1_still_opens():
    Draft202012Validator(SCHEMA).validate(json.loads(FORMAT_1.read_text()))
    stored = read_report(FORMAT_1)

    assert [each.standing for each in stored.promises] == ["stale", "broken", "not_exercised"]
    assert [each.id for each in stored.runs[0].reaching("succeeded")] == ["fire", "look"]
    assert b"<mark>&#34;Cup&#34;</mark>" in write_page(stored)


@pytest.fixture
def diff(command):
    def run(old, new):
        for name, content in {"old.json": old, "new.json": new}.items():
            Path(name).write_bytes(content if isinstance(content, bytes) else pretty_json(content))
        status, output = command("diff", "old.json", "new.json")
        return status, [" ".join(line.split()) for line in output.splitlines() if line]

    return run


def test_diff_names_what_broke_and_what_was_fixed(diff):
    assert diff(report(state="hot"), report(name="Cup", known={"kiln/name-kept": "Ticket 1"})) == (
        1,
        [
            "Newly broken",
            'kiln/name-kept name on look: expected name = "Bowl", found name = "Cup" '
            "(known failure: Ticket 1)",
            "Fixed",
            "kiln/starts-loading state on fire",
            "1 newly broken, 1 fixed, 0 no longer exercised, 0 still broken.",
        ],
    )


def test_a_broken_promise_that_is_no_longer_judged_is_not_fixed(diff):
    old = report(name="Cup")
    old.promises[2].verdict = "held"

    assert diff(old, report(only=["starts-loading", "empty-wallet"])) == (
        0,
        [
            "No longer exercised",
            "kiln/name-kept not in the new report",
            "kiln/empty-wallet needs permission to spend (--allow spend)",
            "0 newly broken, 0 fixed, 2 no longer exercised, 0 still broken.",
        ],
    )


def test_only_a_new_breach_fails_the_diff(diff):
    assert diff(report(name="Cup"), report(name="Mug")) == (
        0,
        ["0 newly broken, 0 fixed, 0 no longer exercised, 1 still broken."],
    )
    assert diff(report(only=["starts-loading"]), report(name="Cup"))[0] == 1


def test_causes_that_an_older_troth_named_are_compared_by_operation(diff):
    new = report(name="Cup")
    new.promises[1].breaches[0].cause = "named otherwise"
    assert diff(FORMAT_1.read_bytes(), new)[0] == 0

    new.promises[1].breaches[0].operations.append("fire")
    assert diff(FORMAT_1.read_bytes(), new)[0] == 1


def test_diff_takes_folders_and_files_as_people_save_them(command):
    Path("old").mkdir()
    Path("old/report.json").write_text(FORMAT_1.read_text().replace("\n", "\r\n"), encoding="utf-16")

    assert command("diff", "old", FORMAT_1) == (
        0,
        "0 newly broken, 0 fixed, 0 no longer exercised, 1 still broken.\n",
    )


def test_hostile_text_stays_text_in_a_diff(diff):
    status, lines = diff(report(), hostile_report())

    assert status == 1
    assert "\\x1b[2J" in lines[1]
    assert all(line.isprintable() for line in lines)


GOOD = pretty_json(report())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GOOD[:500], "truncated"),
        (b"", "new.json"),
        (b"[]", "new.json is not a report.json"),
        (b'{"log": {"entries": []}}', "new.json is not a report.json"),
        (write_page(report()), "new.json:1: is HTML or XML"),
        (GOOD.replace(b'"format": 1', b'"format": 2'), "has format 2, and this troth reads 1"),
        (GOOD.replace(b'"held"', b'"fine"'), "$.promises[0].verdict"),
        (GOOD.replace(b'"kiln', b'"oven'), "share no API: kiln against oven"),
    ],
    ids=range(8),
)
def test_diff_refuses_what_it_cannot_compare(diff, content, cause):
    status, [message] = diff(GOOD, content)

    assert status == 2
    assert cause in message
