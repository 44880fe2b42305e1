import json
import re
from pathlib import Path

from troth.serving._faults import NETWORK

PAGE = (Path(__file__).parents[3] / "docs/apis/mumo.md").read_text(encoding="utf-8")


def test_the_page_names_each_fault_setting_variant_and_model(mumo):
    mock, settings = mumo.world.api.mock, mumo.world.account()
    offered = PAGE[PAGE.index("## Faults") : PAGE.index("## Models")]
    assert set(re.findall(r"^\| `([\w-]+)` \|", offered, re.MULTILINE)) == {
        *mock.own_faults,
        *mock.variants,
        *settings,
    }
    defaults = re.findall(r"^\| `(\w+)` \| [\w ]+ \| `(.*?)` \|", offered, re.MULTILINE)
    assert {name: json.loads(default) for name, default in defaults} == settings
    for name in [*(fault.name for fault in NETWORK), *(model["id"] for model in mumo.get("models"))]:
        assert f"`{name}`" in PAGE
