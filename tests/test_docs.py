"""The examples in the docs are run, each page in a folder of its own."""

import re
import runpy
from pathlib import Path

import pytest

from support.examples import BLOCK, assert_runs, script_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=name_of)
def test_the_examples_work(page, tmp_path):
    assert_runs(script_of(page), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", BLOCK.sub("", page.read_text()))

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_python_reference_is_current_and_complete():
    tool = runpy.run_path(str(ROOT / "tools" / "reference.py"))

    assert tool["undocumented"]() == []
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["reference"](), "Run `python tools/reference.py`."
