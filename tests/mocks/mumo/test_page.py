import json

from support.pages import page_of, table, variants_named


def test_the_page_is_in_step_with_the_mock(mumo):
    mock = mumo.world.api.mock
    assert set(table("mumo", "Faults")) <= set(mock.own_faults)
    assert variants_named("mumo") == set(mock.variants)
    settings = table("mumo", "Account settings")
    assert {name: json.loads(default) for name, (_, default, _) in settings.items()} == mumo.world.account()
    for model in mumo.get("models"):
        assert f"`{model['id']}`" in page_of("mumo")
