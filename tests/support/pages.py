"""The tables of an API's page in docs/apis, so that a test can hold the page to the mock."""

import re
from pathlib import Path


def table(api, heading):
    """The rows under a heading that begin with a name in backticks, by that name."""
    page = (Path(__file__).parents[2] / f"docs/apis/{api}.md").read_text(encoding="utf-8")
    section = page.split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*) \|$", section, re.MULTILINE)
    return {name: rest for name, *rest in (row.replace("`", "").split(" | ") for row in rows)}
