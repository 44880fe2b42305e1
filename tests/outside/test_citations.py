"""Every built-in promise cites a passage of its vendor's document, as that was recorded."""

from pathlib import Path

import pytest

from troth._registry import catalogue, find_api
from troth._reporting.drift import Drift, find_drift

VENDOR = Path(__file__).parents[3] / "shared" / "vendor"


@pytest.mark.parametrize("name", catalogue())
def test_the_citations_resolve_and_match_their_hashes(name):
    api, [document] = find_api(name), VENDOR.glob(f"{name}.*")

    assert [each.id for each in api.contract.promises.values() if not each.cites] == []
    assert find_drift(api, str(document)) == Drift({}, {}, {}, [], []), (
        f"After changing a citation, run: troth drift {name} {document} --record"
    )
