from dataclasses import fields

import pytest

from support.recording import recording
from support.till import KEY, make_project, till
from troth._errors import TrothError
from troth._gate.settings import Settings
from troth.pytest_items import CheckOptions, contract_tests

TESTS = """
from troth.pytest_items import contract_tests

test_till = contract_tests("till", url={url!r}, keys={{"key": {key!r}}}, search=False, {options})
"""


@pytest.fixture
def run_items(pytester):
    make_project(pytester.path)

    def run(server, options, *arguments):
        pytester.makepyfile(TESTS.format(url=server.url, key=KEY, options=options))
        return pytester.runpytest_subprocess("-pno:schemathesis", "-rs", *arguments)

    return run


@pytest.mark.parametrize("workers", ["0", "2"])
def test_each_promise_is_a_test_and_the_check_runs_once(run_items, workers):
    with recording(till(paid=False)) as server:
        result = run_items(server, 'allow=["write", "spend"], budget=5', "-n", workers)

    result.assert_outcomes(passed=5, failed=1, skipped=1)
    result.stdout.fnmatch_lines(["*till/sale-is-paid: broken", "*expected  paid = true"])
    assert server.lines.count("POST /sales") == 5


def test_an_unexercised_promise_is_a_skip_with_its_reason(run_items):
    with recording(till()) as server:
        result = run_items(server, "", "-k", "sale-is-paid")

    result.assert_outcomes(skipped=1, deselected=6)
    result.stdout.fnmatch_lines(["*--allow spend,write*"])


def test_a_required_promise_is_not_skipped(run_items):
    with recording(till()) as server:
        run_items(server, 'require=["sale-*"]').assert_outcomes(passed=5, failed=1, skipped=1)


@pytest.mark.parametrize(("paid", "outcome"), [(False, "xfailed"), (True, "failed")])
def test_a_known_failure_is_expected_until_it_holds(run_items, pytester, paid, outcome):
    pytester.makefile(".toml", known='"till/sale-is-paid" = "Ticket 1"')

    with recording(till(paid)) as server:
        result = run_items(server, 'allow=["write", "spend"], only=["sale-*"], known_failures="known.toml"')

    result.assert_outcomes(**{outcome: 1})


def test_a_document_may_be_a_path_or_a_dict_and_coverage_is_a_test(pytester):
    make_project(pytester.path)
    with recording(till()) as server:
        pytester.makepyfile(f"""
            import json
            from pathlib import Path
            from troth.pytest_items import contract_tests

            file = Path("specs/till/openapi.json")
            options = dict(url={server.url!r}, keys={{"key": {KEY!r}}}, only=["status-documented"])
            test_path = contract_tests(file, min_coverage=30, **options)
            test_dict = contract_tests(json.loads(file.read_text()), min_coverage=90, **options)
        """)
        result = pytester.runpytest_subprocess("-pno:schemathesis")

    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines(["*33.3% of the selected operations*asks for 90%."])


def test_a_mistyped_keyword_is_named():
    with pytest.raises(TrothError, match="Did you mean 'max_time'"):
        contract_tests("asktone", maxtime=3)


def test_each_typed_keyword_is_a_setting():
    assert CheckOptions.__annotations__.keys() <= {each.name for each in fields(Settings)}
