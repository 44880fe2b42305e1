import json
import re
from pathlib import Path

from troth.serving.faults import NETWORK

PAGE = Path(__file__).parents[3] / "docs/apis/asktone.md"


def table(heading):
    section = PAGE.read_text(encoding="utf-8").split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*) \|$", section, re.MULTILINE)
    return {name: rest for name, *rest in (row.replace("`", "").split(" | ") for row in rows)}


def test_the_page_is_in_step_with_the_mock(tone):
    api, account = tone.world.api, tone.world.account()
    assert set(table("Faults")) == api.mock.faults(api.spec).keys() - {fault.name for fault in NETWORK}
    assert set(table("Variants")) == set(api.mock.variants)
    assert list(table("Account settings")) == list(account)
    for name, (kind, default, _) in table("Account settings").items():
        assert kind == "object" or json.loads(default) == account[name]
    after = account["fallbacks"]
    assert table("Models") == {
        model: [slug, after[slug], after[after[slug]]] for model, slug in account["models"].items()
    }
