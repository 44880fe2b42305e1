import json

from support.pages import table, variants_named


def test_the_page_is_in_step_with_the_mock(tone):
    api, account = tone.world.api, tone.world.account()
    assert set(table("asktone", "Faults")) <= set(api.mock.own_faults)
    assert variants_named("asktone") == set(api.mock.variants)
    assert list(table("asktone", "Account settings")) == list(account)
    for name, (kind, default, _) in table("asktone", "Account settings").items():
        assert kind == "object" or json.loads(default) == account[name]
    after = account["fallbacks"]
    assert table("asktone", "Models") == {
        model: [slug, after[slug], after[after[slug]]] for model, slug in account["models"].items()
    }
