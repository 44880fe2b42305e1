"""A name that a contract gets wrong stops the run before anything is sent."""

import pytest

from troth._errors import TrothError
from troth._registry import catalogue
from troth.checking import Effect, Made
from troth.checking._validation import validate_contract


def idle(run, **parameters):
    pass


MISTAKES = {
    "Unknown operation 'Order'. Did you mean 'order'": lambda c: c.effects.update(Order="write spend"),
    "Unknown effect 'spnd'": lambda c: c.effects.update(order="write spnd"),
    "give the effects as one text": lambda c: c.effects.update(order=""),
    "In contract.optional: Unknown operation": lambda c: setattr(c, "optional", {"lisst"}),
    "every API has 'spend' already": lambda c: c.own_effects.update(spend=Effect()),
    "In the scenario idle: Unknown need 'wrte'": lambda c: c.scenario(needs="wrte")(idle),
    "Unknown credential 'admin'": lambda c: c.scenario(needs="key:admin")(idle),
    "must be written as value:NAME": lambda c: c.scenario(needs="value")(idle),
    "Unknown promise 'no-such-": lambda c: c.scenario(proves="status-* no-such-*")(idle),
    "In the move idle: Unknown kind of thing 'oder'": lambda c: c.move(name=Made("oder"))(idle),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistyped_name_is_an_error(shop, message):
    server = shop.serve()
    MISTAKES[message](shop.contract)

    with pytest.raises(TrothError, match=message):
        shop.check(server, allow=["write"])
    assert server.lines == []


def test_an_unknown_effect_cannot_be_allowed(shop):
    with pytest.raises(TrothError, match="Unknown effect 'wrte'"):
        shop.check(shop.serve(), allow="wrte")


def test_an_api_declares_its_own_credentials(shop, monkeypatch):
    server, shop.contract.credentials = shop.serve(), {"admin": "SHOP_ADMIN_KEY"}

    shop.check(server, lambda run: run.call("list", key="admin"))
    assert (server.lines, shop.gaps) == ([], ["the admin credential (SHOP_ADMIN_KEY)"])

    monkeypatch.setenv("SHOP_ADMIN_KEY", "the-admins-key")
    shop.check(server, lambda run: run.call("list", key="admin"))
    assert [each.headers["authorization"] for each in server.requests] == ["Bearer the-admins-key"]


@pytest.mark.parametrize("name", catalogue())
def test_a_built_in_contract_labels_all_but_its_reads(name):
    api = catalogue()[name]
    contract = validate_contract(api.contract, api.spec)

    unlabelled = [each for each in api.spec.operations.values() if not contract.vouches_for(each)]
    assert [each.id for each in unlabelled if contract.effects_of(each) != {"read"}] == []
