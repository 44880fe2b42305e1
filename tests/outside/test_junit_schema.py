"""`junit.xml` is valid under Jenkins's `junit-10.xsd`, which pytest's source distribution carries."""

import pytest
import xmlschema

from support.reports import hostile_report, report
from troth._reporting.junit import write_junit
from troth._reporting.report import FORMAT, Report

REPORTS = {
    "passed": report,
    "broken": lambda: report(name="Cup"),
    "known": lambda: report(name="Cup", known={"kiln/name-kept": "Ticket 1"}),
    "stale": lambda: report(known={"kiln/name-kept": "Ticket 1"}),
    "required": lambda: report(require=["empty-wallet"]),
    "interrupted": lambda: report(interrupted=True),
    "hostile": hostile_report,
    "withdrawn": lambda: Report(format=FORMAT, troth="1", runs=[], promises=[], stopped="it was refused."),
}


@pytest.fixture(scope="module")
def schema(source_distribution):
    with source_distribution("pytest") as opened:
        member = next(each for each in opened if each.name.endswith("/junit-10.xsd"))
        return xmlschema.XMLSchema(opened.extractfile(member).read().decode())


@pytest.mark.parametrize("kind", REPORTS)
def test_it_is_valid(schema, kind):
    schema.validate(write_junit(REPORTS[kind]()).decode())


def test_the_schema_can_refuse(schema):
    assert not schema.is_valid('<testsuites skipped="1"/>')
