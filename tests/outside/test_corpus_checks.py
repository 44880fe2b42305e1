"""A check of a real document breaks no promise on troth's own mock of it."""

from pathlib import Path

import pytest

from troth._gate.settings import Settings
from troth._registry import find_api
from troth.checking.runner import check

SPECS = Path(__file__).parents[3] / "shared/corpus/specs"
DOCUMENTS = sorted(each for each in SPECS.iterdir() if each.suffix != ".md")


def test_the_corpus_is_there():
    assert len(DOCUMENTS) >= 16


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda each: each.name)
def test_a_short_check_breaks_nothing(document):
    api = find_api(str(document))

    # On a busy machine, a few seconds may pass before anything is answered.
    for seconds in (5, 20, 80):
        verdicts = check(api, Settings(max_time=seconds, shrink=False)).verdicts
        faults = {each.promise.id: [*each.tally.breaches, each.tally.error] for each in verdicts}
        assert {name: found for name, found in faults.items() if any(found)} == {}
        if any(each.result == "held" for each in verdicts):
            return
    pytest.fail("Nothing was exercised.")
