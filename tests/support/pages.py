"""The tables of an API's page in docs/apis, so that a test can hold the page to the mock."""

import re
from pathlib import Path


def page_of(api):
    return (Path(__file__).parents[2] / f"docs/apis/{api}.md").read_text(encoding="utf-8")


def table(api, heading):
    """The rows under a heading that begin with a name in backticks, by that name."""
    section = page_of(api).split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*) \|$", section, re.MULTILINE)
    return {name: rest for name, *rest in (row.replace("`", "").split(" | ") for row in rows)}


def variants_named(api):
    """The variants in the last column of the table that gives each one's default."""
    return set(re.findall(r"\| `([\w-]+)` \|$", page_of(api).split("| Variant |")[1].split("\n\n")[0], re.M))
