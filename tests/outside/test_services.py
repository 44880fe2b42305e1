"""A slice of `python -m benchmarks.services`: two services written without sight of the patterns."""

from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# A check of the rest costs a few seconds each, so it is left to the benchmark.
CAUGHT_BY = {
    ("tracker", "task_delete_skips_owner"): "other-account-kept-out",
    ("tracker", "priority_filter_lost"): "filter-keeps-what-matches",
    ("tracker", "slug_duplicated_by_update"): "unique-stays-unique",
    ("tracker", "tasks_outlive_project"): "child-goes-with-parent",
    ("tracker", "stream_always_succeeds"): "job-agrees-with-output",
    ("depot", "count_result_skips_tenant"): "other-account-kept-out",
    ("depot", "item_list_not_refreshed"): "created-is-listed",
    ("depot", "refused_patch_applies"): "refused-write-changes-nothing",
    ("depot", "created_at_from_client"): "read-only-field-ignored",
    ("depot", "count_result_short"): "job-agrees-with-output",
}


@pytest.fixture
def check_service(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return import_module("benchmarks.services.trials").check_service


@pytest.mark.parametrize("service", ["tracker", "depot"])
def test_a_correct_service_breaks_nothing_and_is_left_clean(check_service, service):
    checked = check_service(service, None)

    faults = {each.promise.id: [*each.tally.breaches, each.tally.error] for each in checked.verdicts}
    assert {name: found for name, found in faults.items() if any(found)} == {}
    assert [left for outcome in checked.record.metadata.outcomes for left in outcome.left] == []


@pytest.mark.parametrize(("service", "bug"), CAUGHT_BY)
def test_a_bug_breaks_its_promise(check_service, service, bug):
    [verdict] = check_service(service, bug, only=CAUGHT_BY[service, bug]).verdicts

    assert verdict.result == "broken", verdict.gaps
