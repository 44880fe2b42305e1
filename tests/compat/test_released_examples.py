"""Every example in the docs of 0.1.0 still runs. `examples/` has each page's as a script, never edited."""

from pathlib import Path

import pytest

from support.examples import assert_runs

SCRIPTS = sorted((Path(__file__).parent / "examples").glob("*.sh"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_released_example_still_runs(script, tmp_path):
    assert_runs(script.read_text(), tmp_path)
