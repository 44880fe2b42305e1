"""Every promise holds on the clean mock, and breaks under a seeded defect."""

import pytest

from support.seeding import all_defects
from troth._gate.settings import Settings
from troth._registry import catalogue, find_api
from troth._reporting.build import compile_report
from troth._reporting.wording import explain
from troth._runner.judging import promises_of
from troth.checking.runner import check

DEFECTS = all_defects()


def not_held(checked):
    promises = compile_report([checked]).promises
    return {
        p.id: (p.verdict, p.missing, p.error, list(explain(p))[2:]) for p in promises if p.verdict != "held"
    }


@pytest.mark.parametrize("variants", [[], ["mixed"]], ids=["plain", "mixed"])
@pytest.mark.parametrize("api", catalogue())
def test_every_promise_holds_on_the_clean_mock(api, variants):
    found = not_held(check(find_api(api), Settings(variants=variants, shrink=False)))

    # A variant may take away all that a promise could be judged on.
    assert {name: why for name, why in found.items() if not variants or why[0] != "not_exercised"} == {}


def test_a_page_of_the_newest_may_show_the_oldest_first():
    settings = Settings(variants=["oldest-first", "lived-in"], search=False, shrink=False)

    assert "list-pages" not in not_held(check(find_api("cosmo"), settings))


@pytest.mark.parametrize("api", catalogue())
def test_every_promise_has_a_defect(api):
    seeded = {defect.promise for defect in DEFECTS if defect.api == api}

    assert seeded == {promise.id for promise in promises_of(find_api(api))}


@pytest.mark.parametrize("defect", [each for each in DEFECTS if not each.searched], ids=str)
def test_a_defect_breaks_its_promise(defect):
    with defect.seeded() as api:
        [verdict] = check(api, Settings(only=[defect.promise], fail_fast=True, shrink=False)).verdicts

    assert verdict.result == "broken", (verdict.gaps, verdict.tally.error)


@pytest.mark.parametrize("defect", [each for each in DEFECTS if each.searched], ids=str)
def test_the_search_finds_and_shrinks_what_no_scenario_does(defect):
    with defect.seeded() as api:
        scripted = check(api, Settings(search=False))
        searched = check(api, Settings(only=[defect.promise]))

    assert [each.promise.id for each in scripted.verdicts if each.result == "broken"] == []
    [(_, breach), *_] = searched.verdicts[0].tally.ranked()
    world = breach.finding.evidence[0].world
    assert world.startswith("walk")
    assert sum(exchange.world == world for exchange in searched.record.exchanges) <= 6
