"""The contract against a server that offers no staging hook."""

import pytest

from troth._gate.settings import Settings
from troth._registry import find_api
from troth.checking.runner import check

RETIRED = "0d6f5a3e-8b21-4c97-a4e0-63b9f1c7d258"


@pytest.fixture
def tone(troth):
    return troth("asktone", pace="instant", frozen=False)


def checked(tone, **values):
    settings = Settings(url=tone.url, keys=tone.keys, allow=["write", "spend"], values=values, budget=30)
    return check(find_api("asktone"), settings)


def ids_that_are(result, run):
    return {each.promise.id for each in run.verdicts if each.result == result}


def test_the_default_budget_covers_all_that_needs_no_staging(tone):
    run = checked(tone, **tone.values)

    assert run.record.metadata.spent <= Settings().budget
    assert len(ids_that_are("held", run)) == 25
    assert ids_that_are("broken", run) | ids_that_are("error", run) == set()


def test_as_much_holds_with_no_model_ids(tone):
    assert len(ids_that_are("held", checked(tone))) == 25


def test_a_mistyped_id_is_not_blamed_on_the_server(tone):
    tone.stage(rate_limit=100)
    good = tone.values["models"].split(",")[0]

    run = checked(tone, models=f"{RETIRED},{good}")

    assert ids_that_are("broken", run) | ids_that_are("error", run) == set()
